"""What is being read stays where it is, and an address shows the same later and elsewhere."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness import DECISION
from tests.viewer import scenes
from tests.viewer.browser import Ui
from tests.viewer.test_browser import MARKUP, browser, enter, page, press, visit

__all__ = ["browser", "page"]
pytestmark = pytest.mark.browser

# Every text in the window, with its height in it. Facts and labels may be reworded in place.
IN_VIEW = """within => {
    const texts = document.createTreeWalker(document.querySelector(within), NodeFilter.SHOW_TEXT);
    const range = new Range(), found = [];
    while (texts.nextNode()) {
        const { data, parentElement } = texts.currentNode;
        range.selectNode(texts.currentNode);
        const { top, bottom } = range.getBoundingClientRect();
        const isShown = parentElement.checkVisibility() && bottom > 0 && top < innerHeight;
        if (isShown && !parentElement.closest(".facts, button")) found.push([data, top]);
    }
    return found;
}"""
COUNT = re.compile(r"(?<![\w.])\d+(?![\w.])")  # so may a count
SCROLL_TO = "element => scrollBy(0, element.getBoundingClientRect().top - 300)"
SUBJECTS = ["invoices", "carts", "exports", "avatars", "coupons", "refunds", "reviews", "parcels"]


def in_view(page, within="main"):
    found = page.evaluate(IN_VIEW, within)
    assert found
    return [(COUNT.sub("N", text), top) for text, top in found]


def assert_still(page, before):
    now = in_view(page)
    for text, top in before:
        assert any(text == other and abs(top - at) <= 1 for other, at in now), (text, top, now)


def held(page):
    return page.get_by_role("button", name="Show what has changed")


def decide(home, subject):
    chat = home.chat(subject)
    chat.turn(f"We chose a queue for {subject}, because {subject} came in bursts.", "It is set.")
    chat.end()


@pytest.mark.parametrize("width", [1280, 390])
def test_a_decision_moves_nothing_on_a_scrolled_project_page(page, home, width):
    for subject in SUBJECTS:
        decide(home, subject)
    page.set_viewport_size({"width": width, "height": 400})
    page.goto(Ui(home).link)
    main = page.locator("main")
    expect(main).to_contain_text("parcels")
    for subject, y in [("badges", 40), ("tickets", 10_000)]:
        page.evaluate("y => scrollTo(0, y)", y)
        before = in_view(page)
        decide(home, subject)
        arrived = main.get_by_text(subject).or_(held(page))
        expect(arrived.first).to_be_visible()
        assert_still(page, before)
        if held(page).is_visible():
            held(page).click()
        expect(main).to_contain_text(subject)
        expect(held(page)).to_be_hidden()


def test_a_row_in_view_is_not_pushed_to_the_next_page_or_moved_to_the_top(page, home):
    scenes.history(home, 29)
    resumed = home.chat("resumed")
    resumed.turn("Rename the cart module.")
    enter(page, home)
    page.evaluate("scrollTo(0, 10_000)")
    before = in_view(page)
    home.chat().turn("Tidy the imports.")
    expect(held(page)).to_be_visible()
    assert_still(page, before)
    held(page).click()
    expect(page.get_by_role("link", name="Task 0.0")).to_have_count(0)

    page.evaluate("scrollTo(0, 40)")
    before = in_view(page)
    resumed.turn("And its tests.")
    expect(held(page)).to_be_visible()
    assert_still(page, before)


@pytest.mark.parametrize("is_scrolled", [False, True])
def test_a_watched_turn_grows_at_its_end_and_moves_nothing_above(page, home, is_scrolled):
    chat = home.chat("watched")
    chat.prompt(DECISION)
    for number in range(10 if is_scrolled else 0):
        chat.bash(f"make part{number}")
    page.set_viewport_size({"width": 1280, "height": 500})
    enter(page, home)
    record = visit(page, "turn", id=scenes.ids(home, "watched")[0]).locator(".record")
    if is_scrolled:
        record.get_by_text("make part7").evaluate(SCROLL_TO)
    before = in_view(page, ".record")
    chat.bash("make check", "Error: no rule", ok=False)
    chat.edit("Makefile", "chek", "check")
    expect(record).to_contain_text("Makefile")
    assert_still(page, before)
    chat.answer("I renamed the target, because it was misspelt.")
    expect(record).to_contain_text("I renamed the target")
    assert_still(page, before)
    if not is_scrolled:
        held(page).click()
    expect(page.get_by_role("list", name="Episode")).to_contain_text("no rule")


def test_a_watched_session_grows_at_its_end(page, home):
    chat = home.chat("watched")
    for subject in SUBJECTS:
        chat.turn(f"Tidy the {subject}.", f"The {subject} are tidy.")
    enter(page, home)
    main = visit(page, "session", session="watched")
    page.evaluate("scrollTo(0, 10_000)")
    before = in_view(page, ".cards")
    chat.prompt("Now the docs.")
    expect(main).to_contain_text("Now the docs.")
    chat.answer("They are up to date.")
    expect(main).to_contain_text("They are up to date.")
    assert_still(page, before)


def test_a_reload_shows_a_watched_turn_as_it_was(page, home):
    chat = home.chat("watched")
    chat.prompt(f"Build **every** part. {MARKUP}")
    chat.bash("make clean")
    page.set_viewport_size({"width": 1280, "height": 500})
    enter(page, home)
    record = visit(page, "turn", id=scenes.ids(home, "watched")[0]).locator(".record")
    press(page, "Show as typed")
    expect(record).to_contain_text("**every**")
    for number in range(25):
        chat.bash(f"make part{number}", f"built {number} of them")
    record.get_by_text("make part24").wait_for()
    record.locator("summary", has_text="make part18").click()
    output = record.get_by_text("built 18 of them")
    output.evaluate(SCROLL_TO)
    before = in_view(page, ".record")
    page.reload()
    expect(output).to_be_in_viewport()
    assert_still(page, before)
    expect(record).to_contain_text(f"**every** part. {MARKUP}")


def test_an_address_names_its_project_and_dataset_and_survives_signing_in(page, browser, home):
    decide(home, "invoices")
    ui = Ui(home)
    page.goto(ui.link)
    expect(page.locator("h1")).to_have_text("shop")
    scenes.reports(home)
    page.reload()
    expect(page.locator("h1")).to_have_text("shop")
    copied, token = page.url, page.evaluate("localStorage.token")
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".card")).to_have_count(2)  # naming the project did not choose it

    other = Ui(home, "--no-open", "--dataset", "other")
    for viewer, in_new_tab in [(ui, False), (other, True)]:
        link = viewer.link if in_new_tab else viewer.next_link()
        with browser.new_context() as fresh:
            urls = []
            fresh.on("request", lambda request, urls=urls: urls.append(request.url))
            first = fresh.new_page()
            first.goto(copied.replace(ui.origin, viewer.origin))
            expect(first.get_by_role("alert")).to_contain_text("has not been let in")
            second = fresh.new_page() if in_new_tab else first
            second.goto(link)
            for tab in (second, first):
                expect(tab.locator("h1")).to_have_text("shop")
                assert tab.url == copied.replace(ui.origin, viewer.origin)
            secrets = [token, first.evaluate("localStorage.token"), link.partition("=")[2]]
            assert not any(secret in url for secret in secrets for url in [copied, *urls])


def test_a_bad_parameter_gives_the_usual_page_or_says_what_is_missing(page, lived_in):
    enter(page, lived_in)
    views = {
        "project": {},
        "timeline": {},
        "session": {"session": "checkout"},
        "files": {},
        "file": {"path": "src/cart.py"},
        "search": {"query": "why? retries?"},
        "injections": {},
        "marked": {},
    }
    for view, params in views.items():
        usual = visit(page, view, **params).locator("h1").inner_text(), page.url
        for offset, before in [("x", "-1"), ("1.5", MARKUP), ("9" * 30, "9" * 30), ("-1", "nan_0")]:
            main = visit(page, view, **params, offset=offset, before=before)
            assert (main.locator("h1").inner_text(), page.url) == usual
    for name in ("dataset", "project", "of"):
        alert = visit(page, "project", **{name: MARKUP}).get_by_role("alert")
        expect(alert).to_contain_text("dataset")
        alert.get_by_role("link", name="Go to the first page").click()
        expect(page.locator("h1")).to_have_text("shop")

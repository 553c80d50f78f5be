"""A project's page as its lessons, in Chromium. The tests share a daemon, and no project."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.harness import DECISION, Home, context_of
from tests.viewer import scenes
from tests.viewer.browser import Ui, chromium

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

BRIEFED = "New chats get it"
THINGS = (  # noqa: SIM905
    "invoices refunds coupons baskets parcels labels vendors prices taxes reviews photos banners"
    " wishlists vouchers couriers pallets receipts ledgers quotas locales sitemaps"
).split()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("lessons")) as home:
        home.patient = True  # it is made before any test says so
        home.start()
        yield home


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def own(shared, request):
    return shared.project(request.node.originalname[5:25])


@pytest.fixture
def visit(shared, browser, own):
    """Each visit is a new run of the command and a new browser."""
    errors, opened = [], []

    def visit(env=None):
        ui, page = Ui(shared, env=env), browser.new_page(viewport={"width": 1280, "height": 800})
        opened.append((ui, page))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(ui.link)
        page.wait_for_selector("h1")
        page.goto(f"{ui.origin}/#/project?{urlencode({'project': own})}")
        expect(page.locator("h1")).to_have_text(own.name)
        return page

    yield visit
    for ui, page in opened:
        page.close()
        ui.process.terminate()
    assert errors == []


def lesson(page, text):
    return page.locator(".belief", has=page.locator(".statement", has_text=text))


def tab(page, name):
    return page.get_by_role("group", name="Lessons").get_by_role("button", name=name)


def statements(page):
    return page.locator(".lessons .statement")


def test_what_holds_is_what_the_command_lists_with_reasons_words_and_history(shared, own, visit):
    scenes.lessons(shared, own)
    chat = shared.chat(cwd=own)
    chat.turn(DECISION)
    chat.turn("Speed up the client.", "We now use HTTP/2, because it multiplexes the requests.")
    page = visit()

    listed = [each["statement"].replace("`", "") for each in shared.call("lessons", cwd=str(own))]
    assert sorted(statements(page).all_inner_texts()) == sorted(listed)
    expect(page.locator(".lessons h2")).to_contain_text(["Rules", "How", "Decisions", "Pitfalls"])
    expect(page.locator(".lessons")).not_to_contain_text("HTTP/2")
    expect(lesson(page, "two checkout retries")).to_contain_text("Your words")

    ticket = lesson(page, "ticket number")
    for text in ("Why: The release script", "Written by a model", "Came up 2 times"):
        expect(ticket).to_contain_text(text)
    expect(ticket.get_by_role("img", name="Weight 3 of 3")).to_be_visible()
    expect(lesson(page, "make db").locator("figcaption")).to_contain_text("The agent")
    expect(lesson(page, "from a queue")).to_contain_text("Replaced: Receipts are sent during")

    tab(page, "No longer holds").click()
    expect(statements(page)).to_have_text(["Receipts are sent during checkout."])
    expect(lesson(page, "during")).to_contain_text("Replaced by: Receipts are sent from a queue")
    tab(page, "What holds").click()
    ticket.get_by_text("The words behind it").click()
    ticket.get_by_role("link", name="You,").last.click()
    expect(page.locator("h1")).to_have_text("ticket number first in the commit message, again")


def test_a_choice_that_was_dropped_says_why_and_leads_to_those_words(shared, own, visit):
    chat = shared.chat(cwd=own)
    chat.prompt("Let's use HTTP/2 for the gateway client, because it multiplexes the requests.")
    chat.bash("git checkout -b http2")
    chat.edit("src/client.py", "http2=False", "http2=True")
    chat.answer("Done.")
    chat.prompt(scenes.DROPPED_FOR)
    chat.bash("git checkout main && git branch -D http2")
    chat.answer("Deleted the branch.")
    page = visit()
    expect(statements(page)).to_have_count(0)
    tab(page, "No longer holds").click()
    for text in ("Tried and dropped", scenes.DROPPED_FOR):
        expect(lesson(page, "HTTP/2")).to_contain_text(text)
    page.get_by_role("link", name="What ended it").click()
    expect(page.locator("h1")).to_have_text(scenes.DROPPED_FOR)


def test_each_kind_of_a_hundred_lessons_is_a_step_away(shared, own, visit):
    kinds = ("decision", "pitfall", "dead_end", "procedure")
    for kind in kinds:
        said = [f"The {kind} on {THINGS[n % 21]} has number {n}." for n in range(25)]
        drawn = [{"kind": kind, "statement": text, "words": [text]} for text in said]
        drawn[-1]["weight"] = 3
        scenes.taught(shared, "Tell me", *drawn, cwd=own, answer=" ".join(said))
    page = visit()
    expect(tab(page, "What holds 100")).to_be_visible()
    expect(statements(page)).to_have_count(20)
    page.get_by_role("navigation", name="Kinds").get_by_text("Pitfalls").click()
    weightiest = page.get_by_role("region", name="Pitfalls").locator(".statement").first
    expect(weightiest).to_contain_text("number 24")
    expect(weightiest).to_be_in_viewport()


def test_of_21_rules_those_that_a_new_chat_gets_are_marked(shared, own, visit):
    parts = ("schemas", "queries", "views", "jobs", "fixtures")
    rules = [f"Keep {' and '.join(t + part for part in parts)} apart." for t in THINGS]
    for rule in rules:
        shared.call("remember", text=rule, rule=True, cwd=str(own))
    shared.chat(cwd=own).turn("Tidy the changelog")
    (own / "CLAUDE.md").write_text(rules[-1])
    (own / "GEMINI.md").write_text(rules[-2])  # which this agent does not read
    counts = "SELECT (SELECT count(*) FROM injections), count(*) FROM sessions"
    before = shared.query(counts)
    page = visit()
    page.get_by_role("button", name="Show 16 more").click()
    expect(statements(page)).to_have_count(21)
    page.reload()
    expect(statements(page)).to_have_count(21)
    assert shared.query(counts) == before

    handed = context_of(shared.chat(cwd=own).fire("SessionStart", source="startup"))
    given = sorted(rule for rule in rules if rule in handed)
    assert 0 < len(given) < 20 and rules[-2] in given
    marked = page.locator(".belief", has_text=BRIEFED).locator(".statement")
    assert sorted(marked.all_inner_texts()) == given
    expect(lesson(page, rules[-1])).to_contain_text("Already in CLAUDE.md")
    panel = page.get_by_role("region", name="A new chat")
    expect(panel).to_contain_text(f"Claude Code chat starts with {len(given)} of 21 lessons")
    expect(panel).to_contain_text(re.compile("It reads 1 more in.*The others come when"))
    assert panel.locator("pre").text_content() == handed
    tab(page, "New chats get").click()
    expect(statements(page)).to_have_count(len(given))


def test_a_decision_on_an_unmerged_branch_is_not_said_to_reach_a_new_chat(shared, own):
    shared.git(own, "commit", "-q", "--allow-empty", "-m", "Begin")
    shared.git(own, "checkout", "-qb", "queue")
    decision = {"statement": "Receipts go on a queue.", "weight": 3}
    scenes.taught(shared, "receipts on a queue from here", decision, cwd=own)
    shared.git(own, "commit", "-q", "--allow-empty", "-m", "Queue")
    (shown,) = shared.call("browse.project", cwd=str(own))["lessons"]
    assert shown["briefed"]
    shared.git(own, "checkout", "-q", "main")
    (shown,) = shared.call("browse.project", cwd=str(own))["lessons"]
    assert not shown["briefed"]


def test_news_last_through_a_reload_and_until_the_next_visit(shared, own, visit):
    scenes.taught(shared, "prices are net", {"statement": "Prices are stored net."}, cwd=own)
    with visit() as first:
        expect(tab(first, "New since")).to_have_count(0)

    scenes.taught(shared, "labels are A6", {"statement": "Labels are printed on A6."}, cwd=own)
    shared.call("remember", text="Staging is blue.", cwd=str(own))  # the user's own is no news
    page = visit()
    page.reload()
    tab(page, "New since your last visit 1").click()
    expect(statements(page)).to_have_text(["Labels are printed on A6."])
    expect(tab(visit(), "New since")).to_have_count(0)
    page.get_by_role("button", name="Mark all as seen").click()
    expect(statements(page)).to_have_count(3)
    expect(tab(page, "New since")).to_have_count(0)


def test_dozens_that_wait_keep_to_their_box_and_are_settled_together(shared, own, visit):
    shared.call("remember", text="Money is integer cents.", rule=True, cwd=str(own))
    for text in (f"{verb} the {thing}." for thing in THINGS for verb in ("Cache", "Audit")):
        shared.call("remember", text=text, rule=True, by_agent=True, cwd=str(own))
    page = visit()
    waiting = page.get_by_role("region", name="Waiting for a yes or no")
    expect(waiting.locator(".belief")).to_have_count(42)
    expect(lesson(page, "integer cents")).to_be_in_viewport(ratio=1)

    lesson(page, "Cache the taxes").get_by_role("button", name="Yes").click()
    waiting.get_by_role("button", name="No to all 41 suggestions").click()
    page.get_by_role("dialog").get_by_role("button", name="Turn down").click()
    expect(waiting).to_have_count(0)
    left = {each["statement"] for each in shared.call("lessons", cwd=str(own))}
    assert left == {"Money is integer cents.", "Cache the taxes."}


def test_with_no_lesson_and_no_reader_the_page_says_what_to_do(shared, own, visit):
    shared.chat(cwd=own).turn("Tidy the changelog")
    main = visit().locator("main")
    expect(main).to_contain_text("No lesson holds here yet")
    expect(main).to_contain_text(re.compile("No reader is on.*cognee-memd learn"))
    reader = {"COGNEE_READER": "claude"}
    expect(visit(reader).locator("main")).not_to_contain_text("No reader")


def test_hostile_text_in_any_field_of_a_lesson_stays_text(shared, own, visit):
    markup = "<img src=x onerror=alert(1)> [safe](evil) **b** " + "W" * 150
    fields = {"reason": f"r {markup}", "when": ["<i>cue</i>"], "files": ["<u>f.py"]}
    said = f"coupons {markup} <u>f.py"
    (old,) = scenes.taught(shared, said, {"statement": f"Old {markup}"} | fields, cwd=own)
    later = {"statement": f"Later {markup}", "replaces": old, "scope": "paths", "weight": 3}
    (id,) = scenes.taught(shared, f"now {said}", later | fields, cwd=own)
    # The check takes such controls out of a reply, but a backup may hold anything.
    shared.execute("UPDATE lessons SET body = replace(body, '**b** ', ?)", "**b** \u202e")
    shared.call("pin", id=id)
    page = visit()
    page.set_viewport_size({"width": 390, "height": 800})
    for name in ("What holds", "No longer holds"):
        tab(page, name).click()
        expect(tab(page, name)).to_have_attribute("aria-pressed", "true")
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        for part in (".statement", ".reason", ".clamp", "blockquote"):
            expect(page.locator(f".belief {part}")).to_contain_text(markup.rstrip("W") + "\ufffd")
        expect(page.locator(".belief")).to_contain_text(re.compile("<i>cue</i>"))
        expect(page.locator(".belief")).to_contain_text("<u>f.py")
        expect(page.locator("main").locator("img, i, u, strong, script")).to_have_count(0)
        assert "\u202e" not in page.locator("main").text_content()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

"""An open page follows the daemon, keeps the reader's place, and shows what memory did."""

import pytest
from playwright.sync_api import expect

from tests.harness import DECISION, QUESTION, wait_for
from tests.server.fake import FakeServer, Reply
from tests.server.launching import use
from tests.viewer import scenes
from tests.viewer.test_browser import browser, enter, page, press, visit

__all__ = ["browser", "page"]
pytestmark = pytest.mark.browser

SELECT = "element => getSelection().selectAllChildren(element)"


def top_of(locator):
    return round(locator.bounding_box()["y"])


def test_new_work_appears_and_nothing_under_the_readers_eyes_or_hands_moves(page, home):
    scenes.history(home, 25)
    enter(page, home)
    row = page.get_by_role("link", name="Task 8.0")
    row.focus()
    row.evaluate(SELECT)
    top = top_of(row)
    assert page.evaluate("scrollY") > 0
    chat = home.chat("new")
    chat.prompt("Rename the cart module.")
    expect(page.locator(".card").first).to_contain_text("Rename the cart module.")
    assert abs(top_of(row) - top) <= 1
    expect(row).to_be_focused()
    assert page.evaluate("getSelection().toString().trim()") == "Task 8.0"

    visit(page, "files")
    page.get_by_label("Path", exact=True).press_sequentially("src/c")
    page.keyboard.press("ArrowLeft")
    chat.edit("src/basket.py", "cart", "basket")
    expect(page.locator("main")).to_contain_text("src/basket.py")
    page.keyboard.type("x")
    expect(page.get_by_label("Path", exact=True)).to_have_value("src/xc")

    chat.bash("make check", "all is green")
    main = visit(page, "turn", id=scenes.ids(home, "new")[0])
    main.locator("summary", has_text="make check").click()
    for number in range(14):  # enough for a list of steps to be folded
        chat.bash(f"make part{number}")
    expect(main.get_by_text("make part13").first).to_be_visible()
    expect(main.get_by_text("all is green")).to_be_visible()


def test_back_and_reload_keep_the_position_and_the_focus_and_store_no_words(page, home):
    scenes.history(home, 25)
    enter(page, home)
    row = page.get_by_role("link", name="Task 8.0")
    row.focus()
    top = top_of(row)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Task 8.0")
    home.chat().turn("Rename the cart module.")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(row).to_be_focused()
        assert abs(top_of(row) - top) <= 1
    expect(page.locator(".card").first).to_contain_text("Rename the cart module.")
    assert "Task" not in page.evaluate("JSON.stringify({ ...sessionStorage })")


def test_an_idle_page_only_waits_and_says_when_the_daemon_or_the_viewer_stops(page, home):
    ui = enter(page, home)
    visit(page, "health")
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    def is_at_rest():
        asked.clear()
        page.wait_for_timeout(2_500)
        return not asked

    wait_for(is_at_rest)
    home.call("stop")
    outage = page.locator("#outage")
    expect(outage).to_contain_text("The daemon has stopped")
    wait_for(lambda: not home.state.daemon_lives())
    for _ in range(2):
        page.wait_for_event("response")
    assert not home.state.daemon_lives()
    expect(page.locator("h1")).to_have_text("Health")
    press(page, "Start it")
    expect(outage).to_be_empty()
    ui.process.terminate()
    expect(outage).to_contain_text("The viewer has stopped")


def test_a_prompt_shows_the_passages_labels_and_credit_and_health_the_cost(page, home, decided):
    home.call("pin", id=decided, pinned=True)
    home.chat(env={"COGNEE_PLUGIN_DATASET": "other"}).turn("Tidy the imports.")
    enter(page, home)
    main = visit(page, "injections")
    chat = home.chat("asking")
    block = chat.prompt(QUESTION)
    memory = main.locator(".card", has_text=QUESTION).locator(".memories > li")
    for text in (
        "It matches the prompt, and shares “checkout”",
        "Labelled “pinned”",
        "No answer yet",
    ):
        expect(memory).to_contain_text(text)
    expect(memory.locator(".seen")).to_contain_text(f"User: {DECISION}")
    assert DECISION in block and "pinned" in block
    chat.answer(f"Two.\nCognee: the retry limit [{decided}]")
    expect(memory.locator(".badge.good")).to_have_text("Credited")

    visit(page, "health")
    expect(main.locator(".overall h2")).to_have_text("All is well")
    expect(main.locator(".tiles div", has_text="Turns").locator("dd")).to_have_text("2")
    costs = main.locator("tr", has_text="With prompts").locator("td")
    expect(costs).to_have_text(["With prompts", "1", f"{len(block):,}", "1 of 1"])


def test_a_problem_comes_in_plain_words_and_goes_when_it_is_cured(page, cold_home):
    with FakeServer() as server:
        use(cold_home, server.settings)
        cold_home.start()
        enter(page, cold_home)
        server.fault = lambda request: Reply(401)
        cold_home.chat().turn(DECISION)
        expect(page.locator("#problems")).to_contain_text("problem")
        main = visit(page, "health")
        expect(main.locator(".overall h2")).to_contain_text("your attention")
        expect(main).to_contain_text("Key refused")
        assert "wrong_cognee_key" not in main.inner_text().lower()
        server.heal()
        cold_home.chat().turn(QUESTION)
        expect(main.locator(".overall h2")).to_have_text("All is well")
        expect(page.locator("#problems")).to_be_hidden()

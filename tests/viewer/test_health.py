"""Health: its verdict, the reader's work, and its layout."""

import pytest
from playwright.sync_api import expect

from tests.harness import DECISION, wait_for
from tests.reader.endpoint import Endpoint
from tests.reader.test_background import settled, talk
from tests.viewer.test_browser import browser, enter, page, visit

__all__ = ["browser", "page"]
pytestmark = pytest.mark.browser

# The words that lie on more than one line.
BROKEN = """main => {
    const walker = document.createTreeWalker(main, NodeFilter.SHOW_TEXT), found = [];
    for (let node; (node = walker.nextNode()); ) {
        for (const word of node.parentNode.closest("code") ? [] : node.data.matchAll(/\\w+/g)) {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            if (range.getClientRects().length > 1) found.push(word[0]);
        }
    }
    return found;
}"""


def test_it_says_that_no_agent_is_connected_until_one_is(page, home):
    enter(page, home)
    verdict = visit(page, "health").locator(".overall")
    expect(verdict.locator("h2")).to_have_text("No agent is connected")
    expect(verdict.locator("code")).to_have_text("cognee-memd setup")

    home.chat().turn(DECISION)

    expect(verdict.locator("h2")).to_have_text("All is well")


def tile(main, name):
    return main.locator(".tiles div", has_text=name).locator("dd")


def test_the_verdict_is_for_the_chosen_project(page, home):
    for name in ("shop", "secret"):
        home.chat(cwd=home.project(name)).turn(DECISION)
    (home.project("secret") / ".cognee-memd.conf").write_text(
        "COGNEE_CAPTURE=false\nCOGNEE_READER=off"
    )
    enter(page, home)
    main = visit(page, "health")
    page.get_by_label("Project").select_option(label="secret")
    expect(main.locator(".overall h2")).to_have_text("Capture is off in secret")
    expect(tile(main, "Capture")).to_have_text("Off")
    expect(tile(main, "Live sessions")).to_have_text("1")
    expect(main.locator(".panel", has_text="The reader")).to_contain_text("Off here, because")

    page.get_by_label("Project").select_option(label="shop")
    expect(main.locator(".overall h2")).to_have_text("All is well")
    expect(tile(main, "Capture")).to_have_text("On")
    home.write_settings("COGNEE_CAPTURE=false")
    page.reload()
    expect(main.locator(".overall h2")).to_have_text("Capture is off")


def test_it_shows_the_readers_work_and_breaks_no_word_in_large_text(page, home):
    for name in ("shop", "shop", "reports"):
        talk(home, "Tidy the imports, please.", cwd=home.project(name))
    settled(home)
    with Endpoint() as endpoint:
        home.write_settings(f"COGNEE_READER={endpoint.url}\nCOGNEE_READER_MODEL=small")
        talk(home)
        wait_for(lambda: endpoint.requests)
        settled(home)
    enter(page, home)
    main = visit(page, "health")
    reader = main.locator(".panel", has_text="The reader")
    expect(reader.locator("td")).to_have_text(
        ["Today", "1 of 50", "900", "40", "14 days", "1", "900", "40"]
    )
    expect(reader).to_contain_text("3 chats in this dataset are unread")
    page.get_by_label("Project").select_option(label="reports")
    expect(reader).to_contain_text("1 chat in this project is unread")

    page.evaluate("document.documentElement.style.fontSize = '200%'")
    for width in (1280, 700, 390):
        page.set_viewport_size({"width": width, "height": 720})
        assert main.evaluate(BROKEN) == []
        overflowing = (
            "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.textContent)"
        )
        assert main.locator(".wide, .tiles div, .panel").evaluate_all(overflowing) == []

"""The viewer in Chromium, on memories that only the real cognee server holds."""

import pytest
from playwright.sync_api import expect

from tests.harness import QUESTION, REASON, wait_for
from tests.server.launching import found, server_status, turn_id
from tests.server.test_real_team import ASKED, KEPT, decide, team
from tests.viewer.browser import Ui, chromium

__all__ = ["team"]
pytestmark = [pytest.mark.server, pytest.mark.timeout(1800)]
expect.set_options(timeout=30_000)


def test_a_teammates_memory_is_found_opened_and_forgotten(team, cold_home, teammate):
    owner, _ = team
    decide(cold_home)
    id = turn_id(cold_home, ASKED)
    wait_for(lambda: REASON in "".join(found(teammate, QUESTION)), 300, every=1)
    assert teammate.status()["stored"]["turns"] == 0

    with chromium() as browser:
        page = browser.new_page()
        page.goto(Ui(teammate).link)
        page.wait_for_selector("main h1")
        card = page.locator(".card", has_text=REASON)
        for query, label in ((id, "Found by its id"), (QUESTION, "From the server")):
            page.get_by_label("Search memories").fill(query)
            page.keyboard.press("Enter")
            expect(page.locator("h1")).to_contain_text(query[:20])
            expect(card).to_contain_text(label)
        card.get_by_role("link").click()
        expect(page.locator(".record")).to_contain_text(REASON)
        expect(page.locator(".heading button")).to_have_text(["Forget"])
        page.get_by_role("button", name="Forget").click()
        page.get_by_role("dialog").get_by_role("button", name="Forget").click()
        expect(page.locator("#toast")).to_contain_text("Forgot", timeout=300_000)

    wait_for(lambda: not server_status(teammate)["pending_deletes"], 180, every=1)
    left = str([owner.documents("team"), owner.graph("team")])
    assert KEPT in left and "overloaded" not in left
    assert found(teammate, QUESTION) == []

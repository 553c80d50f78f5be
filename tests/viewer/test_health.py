"""Health's verdict does not call a memory well that nothing reaches."""

import pytest
from playwright.sync_api import expect

from tests.harness import DECISION
from tests.viewer.test_browser import browser, enter, page, visit

__all__ = ["browser", "page"]
pytestmark = pytest.mark.browser


def test_it_says_that_no_agent_is_connected_until_one_is(page, home):
    enter(page, home)
    verdict = visit(page, "health").locator(".overall")
    expect(verdict.locator("h2")).to_have_text("No agent is connected")
    expect(verdict.locator("code")).to_have_text("cognee-memd setup")

    home.chat().turn(DECISION)

    expect(verdict.locator("h2")).to_have_text("All is well")

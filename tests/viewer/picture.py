"""Takes docs/viewer.png: `python -m tests.viewer.picture`."""

import tempfile

from tests.harness import CHECKOUT, Home
from tests.viewer import scenes
from tests.viewer.browser import Ui, chromium

with tempfile.TemporaryDirectory() as folder, Home(folder) as home, chromium() as browser:
    home.start()
    scenes.week(home)
    page = browser.new_page(viewport={"width": 1200, "height": 592}, device_scale_factor=1.5)
    page.goto(Ui(home).link)
    page.get_by_role("link", name=scenes.TRIGGER).click()
    page.get_by_role("link", name=scenes.CAUSE).wait_for()
    page.get_by_role("link", name=scenes.TRIGGER).click()
    page.wait_for_selector(".story")
    page.mouse.move(0, 0)
    page.screenshot(path=CHECKOUT / "docs/viewer.png")

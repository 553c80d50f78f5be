"""Takes docs/viewer.png: `python -m tests.viewer.picture`."""

import tempfile

from tests.harness import CHECKOUT, Home
from tests.viewer import scenes
from tests.viewer.browser import Ui, chromium

with tempfile.TemporaryDirectory() as folder, Home(folder) as home, chromium() as browser:
    home.start()
    for scene in (scenes.carts, scenes.experiment, scenes.checkout, scenes.rules):
        scene(home)
    scenes.unfinished(home)
    scenes.paste(home)
    page = browser.new_page(viewport={"width": 1280, "height": 880}, device_scale_factor=1.5)
    page.goto(Ui(home).link)
    page.get_by_text(scenes.GOAL).wait_for()
    page.locator(".folder").evaluate("path => { path.textContent = '~/code/shop' }")
    page.screenshot(path=CHECKOUT / "docs/viewer.png")

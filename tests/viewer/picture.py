"""Takes docs/viewer.png: `python -m tests.viewer.picture`."""

import tempfile

from tests.harness import CHECKOUT, Home
from tests.viewer import scenes
from tests.viewer.browser import Ui, chromium

with tempfile.TemporaryDirectory() as folder, Home(folder) as home, chromium() as browser:
    home.start()
    for scene in (scenes.rules, scenes.lessons, scenes.unfinished):
        scene(home)
    everywhere = {"kind": "rule", "statement": "Use uv, not pip.", "scope": "everywhere"}
    scenes.taught(home, "ugh, pip again. it's uv for me, wherever I work", everywhere)
    page = browser.new_page(viewport={"width": 1280, "height": 1150}, device_scale_factor=1.5)
    page.goto(Ui(home, env={"COGNEE_READER": "claude"}).link)
    page.locator(".belief", has_text="ticket number").get_by_text("The words behind it").click()
    page.mouse.move(0, 0)
    page.locator(".folder").evaluate("path => { path.textContent = '~/code/shop' }")
    page.screenshot(path=CHECKOUT / "docs/viewer.png")

"""Files, Search and a turn's page, in Chromium. They share one daemon."""

import pytest
from playwright.sync_api import expect

from tests.harness import Home
from tests.lessons.test_writing import lesson, stored, submit, turn_id
from tests.transfer import samples
from tests.viewer.test_browser import MARKUP, browser, enter, page, press, visit

__all__ = ["browser", "page"]
pytestmark = pytest.mark.browser

SAID = "the ledger export broke on floats again, keep amounts as whole cents in the ledger"
LESSON = "Keep ledger amounts as whole cents, because floats broke the export."
FILE = "src/my ledger.py"
REPORT = f"""\
## Findings

```
first = 1
[…]
ges | 6 |
| Changeset | 1 | {MARKUP} |
| Files | 5 | `packages/plugin-typegen/src/generated/index.test.ts` |
agentId: a55b243 (for resuming to continue this agent's work if needed)
<usage>total_tokens: 30207
tool_uses: 49</usage>"""
TABLE = """\
| Package | Maintainer | Implementation | Verdict |
|---|---|---|---|
| `packages/plugin-typegen` | infrastructure | straightforward | keep |"""
# Those of the elements that are cut off by the window or by what holds them.
HIDDEN = """all => all.filter(e => e.getBoundingClientRect().right >
    Math.min(innerWidth, e.closest(".wide").getBoundingClientRect().right + 1)).length"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("finding")) as home:
        home.patient = True
        home.start()
        for project in ("other", "shop"):
            chat = home.chat(cwd=home.project(project))
            chat.prompt(SAID if project == "shop" else "Tidy up")
            chat.edit(FILE, "float", "int")
            chat.edit("README.md", "a", "b")
            chat.answer("Done.")
        quote = {"turn": turn_id(home, SAID), "speaker": "user", "text": SAID}
        cues = ["ledger amounts", "whole cents"]
        assert submit(home, lesson(LESSON, quote, files=[FILE], when=cues)) == {"added": 1}
        yield home


def test_a_path_is_found_however_it_is_pasted(page, shop):
    whole = str(shop.project() / FILE)
    here = [whole, f'"{whole}"', f"'{whole}:12:5'", f"~/shop/{FILE}", f"{whole}#L3"]
    here += [f"file://{whole.replace(' ', '%20')}", whole.replace(" ", "\\ "), f"{whole[:-12]}"]
    anywhere = [f"./{FILE}", f"`{FILE}:7`", f"/on/another/machine/{FILE}", f"../{FILE}"]
    enter(page, shop)
    for pasted in here + anywhere:
        cards = visit(page, "files", path=pasted).locator(".card")
        expect(cards.locator(".title"), pasted).to_have_text([FILE] * (1 + (pasted in anywhere)))
        expect(cards.locator("b").first).to_have_text("shop")
    page.get_by_label("Path").fill(str(shop.project() / "docs/README.md"))
    press(page, "Find")
    expect(page.locator(".empty")).to_contain_text("No file matches")

    main = visit(page, "file", path=f"{whole}:12")
    expect(main.locator("h1")).to_have_text(FILE)
    expect(main.locator(".title")).to_have_text([LESSON, SAID])


def test_a_lesson_is_found_by_its_words_and_its_id_and_leads_to_its_turn(page, shop):
    enter(page, shop)
    main = visit(page, "search", query="why is the ledger amount in whole cents?")
    expect(main.locator(".title")).to_contain_text([LESSON, SAID])
    marked = main.locator(".card", has_text=SAID).locator(".title mark")
    expect(marked).to_have_text(["ledger", "amounts", "whole", "cents", "ledger"])
    page.get_by_role("link", name=LESSON).click()
    expect(page.locator("h1")).to_have_text(SAID)
    expect(main.locator(".taught .title")).to_have_text([LESSON])
    id = stored(shop)[0]["id"]
    expect(visit(page, "turn", id=id).locator("h1")).to_have_text(SAID)
    expect(visit(page, "search", query=id).locator(".card", has_text="its id")).to_contain_text(
        SAID
    )


def test_a_cut_report_is_formatted_and_a_narrow_table_hides_nothing(page, shop):
    task = {"name": "Task", "input": "Look around", "output": REPORT, "ok": True}
    turn = samples.turn("cut", "Survey the packages", TABLE, tools=[task])
    samples.bring(shop, samples.lines(samples.session(turn, project="survey")))
    enter(page, shop)
    main = visit(page, "turn", id="cut")
    report = main.locator(".saying", has_text="Findings")
    expect(report.locator("pre")).to_have_text("first = 1")
    expect(report.locator("tr").nth(0).locator("td")).to_have_text(["", "ges", "6"])
    expect(report.locator("tr").nth(1).locator("td")).to_have_text(["Changeset", "1", MARKUP])
    asides = ["A part was left out here.", "total tokens: 30207 · tool uses: 49"]
    expect(report.locator(".aside")).to_have_text(asides)
    assert "|" not in report.text_content() and "<usage>" not in report.text_content()

    page.set_viewport_size({"width": 390, "height": 720})
    assert main.locator("td").evaluate_all(HIDDEN) == 0
    name = "cell => getComputedStyle(cell, '::before').content"
    assert "Verdict" in main.locator("td", has_text="keep").evaluate(name)
    press(page, "Show as typed")
    expect(report).to_contain_text("<usage>")

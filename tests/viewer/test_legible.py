"""Markdown, diffs, a turn's conversation, files and ids, in Chromium. They share one daemon."""

import json

import pytest
from playwright.sync_api import expect

from tests.capture.test_sayings import display, refuse
from tests.harness import Home
from tests.server.fake import FakeServer
from tests.viewer import scenes
from tests.viewer.browser import Ui
from tests.viewer.test_browser import LEAST_CONTRAST, MARKUP, browser, enter, page, press, visit

__all__ = ["browser", "page"]
pytestmark = pytest.mark.browser

ANSWER = """\
## Importer plan

The **importer** now calls `flush()` in `__init__.py`, see [the notes](https://notes.example/a).

| Batch | Seconds |
|---|--:|
| 500 | 12 |

3. Read
4. Write

```python
if a < b:
    flush()
```

```diff
@@ -1 +1 @@
-BATCH = 1
+BATCH = 500
```
"""
HOSTILE = f"""\
# Hostile {MARKUP} [](/empty) ![]()

![pixel](/pixel.png) ![data](data:image/png;base64,AAAA) [run](javascript:alert(4))
[inside](#/health) <https://site.example/x> [titled](/a "\\" onclick=alert(5)") **{MARKUP}**

[hidden]: # (an order that only an agent would read)

<style>main {{ display: none }}</style><!-- a comment --> &#x202e; \u202e \x1b[2J

| {MARKUP} |
|---|
| `{MARKUP}` |

```"><img src=x>.constructor
{MARKUP}
```

```diff
+{MARKUP}\u202e
```
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("legible")) as home:
        home.patient = True
        home.start()
        yield home


def answered(home, session, prompt, answer):
    home.chat(session).turn(prompt, answer)
    return scenes.ids(home, session)[0]


@pytest.fixture(scope="module")
def plan(shared):
    return answered(shared, "plan", "Make the **importer** quick", ANSWER)


def test_an_answer_is_rendered_and_can_be_had_as_typed(page, shared, plan):
    enter(page, shared)
    answer = visit(page, "turn", id=plan).locator(".saying").last
    expect(page.locator("h1")).to_have_text("Make the importer quick")
    expect(answer.locator("h4")).to_have_text("Importer plan")
    expect(answer.locator("strong")).to_have_text("importer")
    expect(answer.locator("td")).to_have_text(["500", "12"])
    expect(answer.locator("ol[start='3'] li")).to_have_text(["Read", "Write"])
    expect(answer).to_contain_text("the notes (https://notes.example/a)")
    assert answer.locator("pre code").text_content() == "if a < b:\n    flush()"
    expect(answer.locator("del, ins")).to_have_text(["-BATCH = 1", "+BATCH = 500"])
    colours = "lines => new Set(lines.map(e => getComputedStyle(e).backgroundColor)).size"
    assert answer.locator(".diff > *").evaluate_all(colours) == 3

    page.set_viewport_size({"width": 320, "height": 720})
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
    assert page.evaluate("document.documentElement.scrollWidth") <= 320

    press(page, "Show as typed")
    expect(answer.locator("table")).to_have_count(0)
    assert answer.locator(".text").text_content() == ANSWER.strip()


def test_previews_are_clean_text(page, shared, plan):
    enter(page, shared)
    for view, params in [("timeline", {}), ("session", {"session": "plan"})]:
        card = visit(page, view, **params).locator(".card", has_text="Make the importer quick")
        expect(card).to_contain_text("The importer now calls flush() in __init__.py, see the notes")
        assert not set("#*`|") & set(card.text_content())
    card = visit(page, "search", query="importer flush").locator(".card").first
    expect(card).to_contain_text("The importer now calls flush()")
    expect(card.locator("mark").first).to_have_text("importer")
    assert not set("#*`|") & set(card.text_content())


def test_hostile_markdown_stays_text_and_loads_nothing(page, shared):
    id = answered(shared, "hostile", HOSTILE, HOSTILE)
    requests = []
    enter(page, shared)
    page.on("request", lambda request: requests.append(request.url))
    views = [("session", {"session": "hostile"}), ("search", {"query": "hostile pixel"})]
    for view, params in [*views, ("timeline", {}), ("turn", {"id": id})]:
        main = visit(page, view, **params)
        assert "<img src=x" in main.text_content()
        assert not {"\u202e", "\x1b"} & set(main.text_content())
        active = "img, script, style, [onerror], [onclick], [src], a:not([href^='#/'])"
        expect(main.locator(active)).to_have_count(0)
    answer = main.locator(".saying").last
    expect(answer.locator("h4, strong, th, td, pre code, ins")).to_contain_text([MARKUP] * 6)
    expect(answer.locator("a, [href]")).to_have_count(0)
    for text in ("Image: pixel (/pixel.png)", "only an agent would read", "a comment", "&#x202e;"):
        expect(answer).to_contain_text(text)
    assert [url for url in requests if "pixel" in url or url.startswith("data:")] == []


def test_a_turn_tells_who_said_what_in_order_and_what_changed(page, shared):
    chat = shared.chat("order")
    chat.prompt("Raise the pool")
    display(chat, "Looking at the pool first.")
    chat.edit(
        "db.py", "def pool():\n    size = 5\n    wait()", "def pool():\n    size = 9\n    wait()"
    )
    refuse(chat, "Bash", {"command": "make deploy"}, "Not on a Friday")
    chat.bash("rm old_pool.py")
    chat.answer("The pool holds nine.")
    enter(page, shared)
    main = visit(page, "turn", id=scenes.ids(shared, "order")[0])
    rows = main.locator(".conversation > li")
    told = ["User (prompt)Raise the pool", "Agent (remark)Looking", "Editdb.py", "Bash refused"]
    told += ["User (refusal)Not on a Friday", "rm old_pool.py", "Agent (answer)The pool holds nine"]
    expect(rows).to_contain_text(told)
    expect(rows).to_have_count(len(told))

    edited, removed = main.locator(".changed > li").all()
    expect(edited.locator("summary")).to_have_text("db.py+1−1")
    lines = [" def pool():\n", "-    size = 5\n", "+    size = 9\n", "     wait()\n"]
    assert edited.locator(".diff > *").all_text_contents() == lines
    expect(removed).to_contain_text("$ rm old_pool.py")


def test_a_step_shows_the_texts_of_its_arguments_and_unfolds_to_all_of_them(page, shared):
    chat = shared.chat("arguments")
    chat.prompt("Find the pool")
    chat.tool("Grep", {"pattern": 'size": \\d', "-n": True, "glob": "*.py"}, "db.py")
    chat.tool("Survey", {"asks": [{"title": "<img src=x>", "text": "Which\npool? " * 900}]}, "")
    chat.tool("mcp__db__pools", {}, "main")
    chat.bash('{ make "pool"; }')
    chat.answer("It is in db.py.")
    enter(page, shared)
    steps = visit(page, "turn", id=scenes.ids(shared, "arguments")[0]).locator(".record .step")
    search, cut_off, bare, command = steps.locator("summary code").all_text_contents()
    assert (search, bare, command) == ('size": \\d · *.py', "", '{ make "pool"; }')
    assert cut_off.startswith("<img src=x> · Which pool? Which pool?")
    steps.first.locator("summary").click()
    expect(steps.first.locator("pre").first).to_contain_text('"-n": true')


def test_an_answer_that_stands_in_for_a_prompt_is_marked(page, shared):
    chat = shared.chat("unprompted")
    chat.bash("make pool")
    chat.answer("The pool is built.")
    chat.turn("Now drain it", "It is drained.")
    enter(page, shared)
    cards = visit(page, "session", session="unprompted").locator(".card")
    expect(cards).to_have_count(2)
    expect(cards.filter(has_text="No prompt").locator(".title")).to_have_text("The pool is built.")


def test_a_turn_has_one_standing_wherever_it_is_shown(page, shared):
    old = answered(shared, "fonts", "Use Inter for invoices, because its digits line up.", "Done.")
    shared.call("remember", text="Invoices use Plex, because of its licence.", replaces=old)
    assert shared.call("show", id=old)["standing"]["label"] == "replaced"
    enter(page, shared)
    lists = [("timeline", {}), ("session", {"session": "fonts"}), ("search", {"query": "Inter"})]
    for view, params in lists:
        card = visit(page, view, **params).locator(".card", has_text="Use Inter")
        expect(card.locator(".badge.warn")).to_have_text(["Replaced"])
    main = visit(page, "turn", id=old)
    expect(main.locator(".heading .badge")).to_have_text(["Replaced"])
    expect(main.locator(".note")).to_contain_text("Invoices use Plex")


def test_a_file_is_found_while_its_turn_is_open(page, shared):
    chat = shared.chat("open")
    chat.prompt("Rename the mailer")
    chat.edit("mailer.py", "Mailer", "Postman")
    enter(page, shared)
    visit(page, "files", path="mailer").get_by_role("link", name="mailer.py").click()
    card = page.locator(".card", has_text="Rename the mailer")
    expect(card).to_contain_text("Under way")
    chat.answer("Renamed.")
    page.reload()
    expect(card).to_contain_text("Renamed.")
    expect(card).not_to_contain_text("Under way")


def test_every_file_of_a_large_turn_is_listed_and_leads_back_to_it(page, shared):
    paths = [f"bulk/{number:03}.py" for number in range(310)]
    tools = [{"name": "Edit", "input": f"{p}\n-a\n+b", "output": "", "ok": True} for p in paths]
    turn = {"id": "bulk/0", "prompt": "Add the licence line", "answer": "Added.", "tools": tools}
    session = {"session": "bulk", "time": "2026-01-05T10:00:00Z", "project": "bulk"}
    file = shared.path / "bulk.jsonl"
    file.write_text(json.dumps(session | {"turns": [turn]}))
    shared.cli("import", file)
    enter(page, shared)
    titles = visit(page, "files", path="bulk/").locator(".card .title")
    expect(titles).to_have_text(paths[:100])
    page.get_by_role("link", name="Older").click()
    expect(titles).to_have_text(paths[100:200])
    expect(visit(page, "files", path="bulk/", offset=400)).to_contain_text("This page is empty")
    for path in (paths[0], paths[30], paths[-1]):
        expect(visit(page, "file", path=path).locator(".title")).to_have_text([turn["prompt"]])

    main = visit(page, "turn", id="bulk/0")
    expect(main.locator(".changed > li")).to_have_count(310)
    main.get_by_text("310 steps").click()
    expect(main.locator(".conversation .conversation > li")).to_have_count(310)


def test_a_session_without_turns_gives_the_true_cause(page, shared):
    shared.chat("silent").start()
    shared.call("forget", ids=[answered(shared, "erased", "Paint it teal", "Painted.")])
    enter(page, shared)
    causes = {"silent": "no prompt has been", "erased": "been forgotten", "x": "no such session"}
    for session, cause in causes.items():
        expect(visit(page, "session", session=session).locator(".empty")).to_contain_text(cause)


def test_search_finds_an_id_as_it_is_pasted(page, shared, plan):
    gone = answered(shared, "gone", "Paint it mauve", "Painted.")
    shared.call("forget", ids=[gone])
    enter(page, shared)
    for query in (plan, f" [{plan.upper()}]", f"`{plan}`", "plan"):
        first = visit(page, "search", query=query).locator(".card").first
        expect(first).to_contain_text("Make the importer quick")
        expect(first).to_contain_text("Found by its id")
    expect(visit(page, "search", query=gone)).to_contain_text("has been forgotten")
    expect(visit(page, "search", query="0123456789ab")).to_contain_text("Nothing found")


def test_results_go_on_past_the_first_page(page, shared):
    scenes.history(shared, 35)
    enter(page, shared)
    titles = visit(page, "search", query="task").locator(".card .title")
    first = titles.all_text_contents()
    page.get_by_role("link", name="More").click()
    expect(page.locator(".lead")).to_contain_text("Results 31 to 35")
    assert sorted(first + titles.all_text_contents()) == sorted(f"Task {n}.0" for n in range(35))


def test_an_empty_search_says_when_the_server_could_not_be_asked(page, shared):
    with FakeServer() as server:
        page.goto(Ui(shared, env=server.settings | {"COGNEE_API_KEY": "mistyped"}).link)
        page.wait_for_selector("main h1")
        expect(visit(page, "search", query="zebra")).to_contain_text("could not be searched")

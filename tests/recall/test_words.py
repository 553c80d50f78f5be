"""The words that a prompt is handed, or that it is handed none, through the real hooks."""

import json

import pytest

from tests.harness import DECISION, MODEL_CACHE, QUESTION, REASON, Home, fetch_model

AREAS = ("invoice", "login", "search", "avatar", "newsletter", "sitemap", "coupon", "wishlist")
CHORES = (
    ("Add a heading to the {} page", "Added the heading, in the same style as the other pages."),
    ("Translate the {} emails into French", "The French texts are in the locale folder."),
    ("The {} form loses its input on reload", "It now keeps a draft in the browser's storage."),
    ("Write a test for the {} view", "Added one for the empty list and one for a full page."),
    ("Log the time that a {} request takes", "Each request now logs its time in milliseconds."),
)
RELEASES = "We deploy from the release branch, never from main, because main takes unreviewed work."
LOGS = [
    "2026-03-01 12:00:01 ERROR worker-3 connection reset by peer (10.0.0.7:5432)\n" * 3,
    'Traceback (most recent call last):\n  File "app/run.py", line 9, in <module>\n'
    "    main(sys.argv[1:])\nKeyError: 'tenant_id'\n",
    "```\n"
    + "npm WARN deprecated glob@7.2.3: this version is no longer supported\n" * 40
    + "```\n",
]


class Shop:
    def __init__(self, home, has_model):
        self.home, self._has_model = home, has_model

    def did_chores(self):
        turns = [[text.format(area) for text in chore] for area in AREAS for chore in CHORES]
        self.imports([{"prompt": prompt, "answer": answer} for prompt, answer in turns])

    def imports(self, turns):
        session = {"time": "2026-01-01T00:00:00Z", "project": "shop"}
        rows = [
            session | {"session": f"s{n}", "turns": [turn | {"id": f"t{n}"}]}
            for n, turn in enumerate(turns)
        ]
        file = self.home.path / "sessions.jsonl"
        file.write_text("\n".join(map(json.dumps, rows)))
        self.home.cli("import", file, cwd=self.home.project())

    def ask(self, prompt, chat=None):
        if self._has_model:
            self.home.wait_for_model()
        return (chat or self.home.chat(env={"COGNEE_CAPTURE": "false"})).prompt(prompt)


@pytest.fixture(params=["keywords", pytest.param("model", marks=pytest.mark.model)])
def shop(request, tmp_path):
    has_model = request.param == "model"
    if has_model:
        fetch_model()
    with Home(tmp_path, **({"HF_HOME": str(MODEL_CACHE)} if has_model else {})) as home:
        home.start_forked()
        yield Shop(home, has_model)


def test_the_reason_is_found_however_it_is_asked_for(shop):
    shop.did_chores()
    shop.home.chat().turn(DECISION)
    shop.home.chat().turn(RELEASES)
    asked = [QUESTION, "bump the retries to 5"]
    asked += [log + QUESTION for log in LOGS] + [f"{QUESTION}\n{log}" for log in LOGS]
    assert [prompt for prompt in asked if REASON not in shop.ask(prompt)] == []
    for prompt in ("Which branch do we deploy from?", "Deploy main now"):
        assert RELEASES in shop.ask(prompt)


def test_routine_and_unrelated_prompts_get_nothing(shop):
    shop.did_chores()
    shop.home.chat().turn(DECISION)
    shop.home.chat().turn("run the tests", "All 212 tests pass.")
    shop.home.chat().turn("commit and push it", "Committed and pushed to main.")
    prompts = ["run the tests", "Run the tests again, please", "commit and push it", "ok", "retry"]
    prompts += ["How do I centre a div in Safari?", "What is the capital of Mongolia?"]
    assert [prompt for prompt in prompts if shop.ask(prompt)] == []


def test_a_chore_is_not_told_how_it_went_last_time(shop):
    shop.did_chores()
    done = "No PR comment needs a response, because the last commit addressed all of them."
    shop.home.chat().turn("address the PR comments", done)

    assert shop.ask("can you address the PR comments?") == ""
    assert done in shop.ask("Why did no PR comment need a response?")


def test_a_short_follow_up_is_read_with_the_prompt_before(shop):
    shop.did_chores()
    shop.home.chat().turn(DECISION)
    chat = shop.home.chat()
    chat.send("UserPromptSubmit", prompt="Open the checkout retry settings")
    chat.answer("It is open.")
    chat.start("clear")
    assert REASON in shop.ask("why is it like that?", chat)


def test_the_sentence_that_answers_is_quoted_and_not_the_one_with_a_cue(shop):
    cap = "The cap of eight comes from the partner API, which answers 429 at ten."
    filler = [f"The {area} module now imports the client from its new place." for area in AREAS]
    cue = "I kept the signature small so that callers need not change."
    chat = shop.home.chat()
    chat.prompt("Limit the uploads that are in flight at once")
    chat.edit("upload.py", "", "MAX_IN_FLIGHT = 8")
    chat.answer("\n\n".join([cue, *filler, cap, *reversed(filler)]))

    block = shop.ask("why is MAX_IN_FLIGHT 8")

    assert cap in block
    assert block.count(filler[0]) <= 1


def test_a_drawn_divider_is_not_quoted(shop):
    rule = "─" * 37
    shop.home.chat().turn("Tidy the checkout", f"`★ Insight {rule}`\n{DECISION}\n`{rule}`")

    block = shop.ask(QUESTION)

    assert REASON in block
    assert "─" not in block


def test_a_reason_given_between_two_tries_is_the_one_handed_over(shop):
    ban = "The gateway bans four connections a second."
    chat = shop.home.chat()
    for prompt, old, new, answer in [
        ("add retries", "", "RETRIES = 5", "Added five retries."),
        ("nah that broke ci, go back", "RETRIES = 5", "", f"Reverted. {ban} Try two?"),
        ("yes", "", "RETRIES = 2", "Done."),
    ]:
        chat.prompt(prompt)
        (chat.cwd / "c.py").write_text(f"{new}\n")
        chat.edit("c.py", old, new)
        chat.answer(answer)

    assert ban in shop.ask("why only 2 retries?")
    assert ban in shop.home.cli("why", "c.py:1", cwd=chat.cwd).stdout


def test_a_turn_that_only_read_the_file_is_not_worth_telling(shop):
    shop.did_chores()
    chat = shop.home.chat()
    chat.prompt("Have a look around")
    chat.tool("Read", {"file_path": str(chat.cwd / "urlparse.py")}, {})
    chat.answer("I have read it.")

    assert shop.ask("add type hints to urlparse.py") == ""


def test_imported_commits_crowd_out_no_reason_and_answer_when_asked(shop):
    home, root = shop.home, shop.home.project()
    shop.did_chores()
    home.chat().turn(DECISION)
    subjects = [f"Checkout: set the retry limit of {a} {n}" for a in AREAS for n in range(20)]
    subjects.append("Pin libfoo\n\nWe pin libfoo to 2.3 because 2.4 leaks file descriptors.")
    commit = "commit refs/heads/main\ncommitter T <t@example.invalid> {} +0000\ndata {}\n{}\n"
    stream = (commit.format(1_700_000_000 + n, len(text), text) for n, text in enumerate(subjects))
    importer = home.spawn("git", "fast-import", "--quiet", cwd=root, stdin=-1, text=True)
    importer.communicate("".join(stream))
    home.cli("import", ".", "--from", "commits", cwd=root)

    assert REASON in shop.ask(QUESTION)
    assert REASON in shop.ask("bump the checkout retries to 5")
    assert "leaks file descriptors" in shop.ask("Why is libfoo pinned?")


def test_another_projects_instruction_is_not_handed_to_a_task(shop):
    shop.home.chat().turn("mocks are fine here")
    shop.home.chat(cwd=shop.home.project("blog")).turn("never use mocks here")

    block = shop.ask("add a mock for stdin")

    assert "mocks are fine here" in block
    assert "never use mocks" not in block


def test_a_thing_is_said_once_however_many_turns_repeat_it(shop):
    shop.imports([{"prompt": DECISION, "answer": "Noted."}] * 6)

    assert shop.ask(QUESTION).count(REASON) == 1


def test_search_and_why_show_the_passage_that_the_hook_does(shop):
    filler = " ".join(f"The {area} page has a new heading and a wider column." for area in AREAS)
    shop.home.chat().turn("Tidy the pages", f"{filler}\n\n{DECISION}\n\n{filler}")
    root = shop.home.project()

    assert DECISION in shop.ask(QUESTION)
    assert DECISION in shop.home.cli("search", QUESTION, cwd=root).stdout.replace("\n  ", " ")
    assert DECISION in shop.home.json("why", QUESTION, cwd=root)["episodes"][0]["passage"]


@pytest.mark.parametrize(("zone", "day"), [("AAA+11", "2025-12-31"), ("BBB-14", "2026-01-01")])
def test_a_memory_bears_the_day_on_the_users_calendar(tmp_path, zone, day):
    with Home(tmp_path, TZ=zone) as home:
        Shop(home, has_model=False).imports([{"prompt": DECISION, "answer": "Done."}])
        assert f"[t0] {day}" in home.chat().prompt(QUESTION)

"""Decisions and their standing, in a real repository, through the daemon."""

import json
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.harness import DECISION, QUESTION, REASON, Home, context_of, wait_for

HTTP2 = "We now use HTTP/2, because it multiplexes the calls."
PROXY = "meh, corp proxy chokes on it. bin it"
FILES = {"client.py": "protocol = HTTP1\n", "checkout.py": "RETRIES = 3\n"}
DECISIONS = [
    "We chose SQLite for the cart because Redis lost data on restart.",
    "Cap thumbnails at 200 pixels, since larger ones stall the gallery.",
    "We went with cron for invoices, because nobody here can run a queue.",
]
TRIVIA = [
    "Move the login button to the left",
    "Change the footer colour to grey",
    "Replace the cart icon with the new one",
    "Set the tab title to Shop",
]


class Shop:
    def __init__(self, home):
        self.home, self.root = home, home.project()
        for name, text in FILES.items():
            (self.root / name).write_text(text)
        self.commit("Begin")

    def git(self, *arguments):
        return self.home.git(self.root, *arguments)

    def commit(self, message):
        self.git("add", "-A")
        self.git("commit", "-qm", message)

    def turn(self, prompt, *steps, answer="Done.", chat="one"):
        """A step is an edit, as (path, old, new), or a git command. Both really happen."""
        chat = self.home.chat(chat)
        chat.prompt_id = prompt
        chat.send("UserPromptSubmit", prompt=prompt)
        for step in steps:
            if isinstance(step, str):
                self.git(*step.split()[1:])
                tool = {"tool_name": "Bash", "tool_input": {"command": step}}
            else:
                file, old, new = self.root / step[0], *step[1:]
                file.write_text(file.read_text().replace(old, new) if old else new)
                edit = {"file_path": str(file), "old_string": old, "new_string": new}
                tool = {"tool_name": "Edit", "tool_input": edit}
            chat.send("PostToolUse", **tool, tool_use_id=f"{prompt}{step}", tool_response={})
        chat.send("Stop", last_assistant_message=answer)
        return self.call("session.turns", session=chat.name)[-1]

    def call(self, method, **params):
        return self.home.call(method, cwd=str(self.root), **params)

    def cli(self, *arguments):
        return self.home.cli(*arguments, cwd=self.root).stdout

    def standing(self, id):
        found = self.call("episode", id=id)["standing"]
        return found["label"], found["evidence"]

    def handed(self, prompt):
        return self.home.chat(env={"COGNEE_CAPTURE": "false"}).prompt(prompt)

    def brief(self):
        return context_of(self.home.chat().fire("SessionStart", source="startup"))

    def two_retries(self, *more):
        return self.turn(DECISION, ("checkout.py", "RETRIES = 3", "RETRIES = 2"), *more)

    def try_http2(self):
        edit = ("client.py", "protocol = HTTP1", "protocol = HTTP2")
        steps = ("git checkout -b http2", edit, "git commit -am http2")
        return self.turn("try http2 on a branch", *steps, answer=HTTP2)


@pytest.fixture
def shop(home):
    return Shop(home)


def test_an_experiment_whose_branch_was_deleted_is_tried_and_dropped_with_why(shop):
    tried = shop.try_http2()
    assert shop.standing(tried) == ("stands", "code")
    shop.turn(PROXY, "git checkout main", "git branch -D http2", answer="Deleted the branch.")

    assert shop.call("decisions") == []
    for told in (shop.handed("Why don't we use HTTP/2?"), shop.cli("decisions", "--all")):
        assert told.index("tried and dropped") < told.index(PROXY)
    [briefed] = [line for line in shop.brief().splitlines() if HTTP2 in line]
    assert "tried and dropped" in briefed


def test_the_standing_follows_the_branch_that_is_checked_out(shop):
    tried = shop.try_http2()
    shop.git("checkout", "-q", "main")
    assert shop.standing(tried) == ("not in this branch", "code")
    shop.git("merge", "--squash", "http2")
    shop.commit("Squash")
    shop.git("branch", "-D", "http2")
    assert shop.standing(tried) == ("stands", "code")
    (shop.root / "client.py").write_text("protocol = best_of(HTTP2)\n")
    shop.commit("Rewrite")
    assert shop.standing(tried) == ("stands", "")


def test_a_hook_learns_of_a_branch_deleted_by_hand_without_waiting_for_git(shop):
    shop.try_http2()
    shop.git("checkout", "-q", "main")
    shop.git("branch", "-D", "http2")
    assert "not in this branch" in shop.handed("Why do we use HTTP/2?")
    wait_for(
        lambda: "tried and dropped: its branch is gone" in shop.handed("Why do we use HTTP/2?")
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RETRIES = 3\n", ("tried and dropped", "code")),
        ("RETRIES = 25\n", ("replaced", "code")),
        ("RETRIES = (\n    2\n)\nDELAY = 1\n", ("stands", "code")),
        ("from settings import RETRIES\n", ("stands", "")),
    ],
)
def test_what_is_done_to_the_line_by_hand_counts(shop, text, expected):
    decided = shop.two_retries()
    (shop.root / "checkout.py").write_text(text)
    assert shop.standing(decided) == expected
    shop.call("pin", id=decided)
    assert shop.standing(decided) == ("stands", "user")


def test_a_reverted_commit_drops_what_it_added(shop):
    decided = shop.turn(DECISIONS[0], ("cart.py", "", "store = sqlite3.connect(CART)\n"))
    shop.commit("Keep the cart in SQLite")
    shop.git("revert", "--no-edit", "HEAD")
    assert shop.standing(decided) == ("tried and dropped", "code")


def test_why_it_was_dropped_is_not_the_agents_bare_report(shop):
    decided, why = shop.two_retries(), "nope, the bank times out now. undo that"
    shop.turn(why, "git checkout -- checkout.py", answer="Reverted.")
    assert shop.call("episode", id=decided)["standing"]["why"] == why


def test_a_saved_rule_is_not_briefed_again_as_a_decision(shop):
    shop.call("remember", text="Money is integer cents.", rule=True)
    assert shop.brief().count("Money is integer cents.") == 1


def test_a_reason_goes_with_the_option_that_was_dropped(shop):
    first, second = "rows = sorted(rows, key=rank)", "rows = heapq.merge(*shards)"
    answer = "I went with the first, because it is fastest."
    old = shop.turn("order the report's rows", ("report.py", "", first), answer=answer)
    shop.turn("do it the other way", ("report.py", first, second), answer="Switched.")

    (behind,) = shop.call("why", target="report.py:1")["episodes"]
    assert "fastest" not in json.dumps([behind["reasons"], behind["decision"], behind["outcome"]])
    assert old not in [each["id"] for each in shop.call("decisions")]


@pytest.mark.parametrize(
    ("prompt", "steps", "answer"),
    [
        ("Can I raise the checkout retry limit?", [], "No, leave it at two."),
        ("Should we switch to five checkout retries?", [], "No: we chose two instead of three."),
        ("add a test for the checkout retries", [("test_checkout.py", "", "assert N == 2")], "Ok."),
        (QUESTION, [], f"We lowered checkout retries from three to two because {REASON}."),
    ],
)
def test_a_question_a_test_or_a_retelling_replaces_nothing(shop, prompt, steps, answer):
    decided = shop.turn(DECISION)
    shop.turn(prompt, *steps, answer=answer, chat="two")
    assert [each["id"] for each in shop.call("decisions")] == [decided]


def test_trivia_is_in_the_timeline_but_is_no_decision(shop):
    for number, prompt in enumerate([*DECISIONS, *TRIVIA]):
        shop.turn(prompt, (f"part{number}.py", "", f"part = {number}"), chat=prompt)
    shop.turn("Which port does it listen on?", answer="8080.")

    assert [each["decision"] for each in shop.call("decisions")] == DECISIONS[::-1]
    assert len(json.loads(shop.cli("decisions", "--json", "--limit", "2"))) == 2
    assert [each["trigger"] for each in shop.call("timeline")] == [*DECISIONS, *TRIVIA][::-1]
    assert shop.cli("timeline").count("  decided  ") == len(DECISIONS)
    brief = shop.brief()
    assert all(each in brief for each in DECISIONS) and TRIVIA[0] not in brief, brief


def test_an_agents_sentence_is_not_briefed_as_a_decision(shop):
    item = "**Cache** — Switched to JSON instead of pickle because pickle broke on upgrade."
    shop.turn("tidy up", ("cache.py", "", "dump = json.dumps"), answer=f"Changes:\n\n- {item}")
    shop.turn(DECISION)
    brief = shop.brief()
    assert REASON in brief and "broke on upgrade" not in brief


def test_an_empty_project_says_so(shop):
    assert "no decision that stands" in shop.cli("decisions")
    assert "No work" in shop.cli("timeline")


@pytest.mark.anyio
@pytest.mark.parametrize("label", ["retired", "tried and dropped"])
async def test_every_surface_shows_one_standing(shop, label):
    decided = shop.two_retries()
    if label == "retired":  # a mark on another turn of the episode
        shop.call("mark_replaced", id=shop.turn("ok, thanks"))
    else:
        shop.git("checkout", "checkout.py")
    command = {"command": sys.executable, "args": ["-m", "cognee_memd", "mcp"]}
    async with Client(StdioServerParameters(**command, env=shop.home.env, cwd=shop.root)) as client:
        searched = await client.call_tool("search", {"query": QUESTION})
    hits = {hit["id"]: hit for hit in json.loads(searched.content[0].text)["hits"]}
    assert hits[decided]["standing"].startswith(label)
    elsewhere = shop.home.call  # as the viewer does, from outside the project
    browsed = [each["found"] for each in elsewhere("browse.search", query=QUESTION)]
    found = [
        next(each for each in browsed if each["id"] == decided),
        elsewhere("browse.turn", id=decided)["episode"],
        shop.call("timeline")[0],
    ]
    assert [each["standing"]["label"] for each in found] == [label] * len(found)
    commands = [("search", QUESTION), ("show", decided), ("why", "checkout.py")]
    for command in [*commands, ("decisions", "--all"), ("export", "--format", "markdown")]:
        assert label in shop.cli(*command), command
    assert label in shop.handed(QUESTION).lower()
    shop.turn(DECISIONS[0], ("cart.py", "", "store = sqlite3.connect(CART)"), chat="cart")
    brief = shop.brief()
    assert DECISIONS[0] in brief
    labelled = [label in line for line in brief.splitlines() if REASON in line]
    assert labelled == ([] if label == "retired" else [True]), brief


def test_records_say_what_was_decided_and_a_teammate_learns_what_ended(shop, tmp_path):
    answer = "Switched. I replaced pickle with JSON for the cache, because pickle broke on upgrade."
    shop.turn("fix the cache", ("cache.py", "", "dump = json.dumps"), answer=answer, chat="cache")
    shop.turn(TRIVIA[0], ("page.css", "", "float: left"), answer="Switched.", chat="page")
    shop.commit("Work")
    shop.try_http2()
    shop.turn(PROXY, "git checkout main", "git branch -D http2")

    shop.cli("export", "--format", "markdown", "-o", "DECISIONS.md")
    lines = (shop.root / "DECISIONS.md").read_text().splitlines()
    assert [line for line in lines if line.startswith(("## ", "- Status"))] == [
        "## I replaced pickle with JSON for the cache",
        "- Status: stands",
        "## We now use HTTP/2",
        "- Status: tried and dropped (its branch was deleted)",
    ]
    with Home(tmp_path / "teammate") as mate:
        mate.cli("import", "DECISIONS.md", cwd=shop.root)
        dropped, kept = sorted(
            mate.json("decisions", "--all", cwd=shop.root), key=lambda each: not each["replaced"]
        )
    assert dropped["replaced"] and PROXY in dropped["outcome"]
    assert kept["standing"]["state"] == "stands" and "broke on upgrade" in kept["decision"]

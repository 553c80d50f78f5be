"""A transcript gives all that was said, under its speaker, and fills the gaps that hooks left.

fixtures/interactive holds a chat with each pinned agent in its terminal, less the rows and long
texts that no reader uses.
"""

import json
from pathlib import Path

import pytest

from cognee_memd.base.project import Project
from cognee_memd.transfer import sources
from tests.transfer.recording import FIXTURES
from tests.transfer.samples import TOKEN, bring, exported, lines, outcomes

CLAUDE, CODEX = FIXTURES / "interactive/claude-code", FIXTURES / "interactive/codex"
TIME = "2026-01-02T03:04:05Z"
REFUSED = "The user doesn't want to proceed with this tool use. To go on, the user said:\n"
COMMIT = "git commit -m 'Cap the pool' -m 'pgbouncer allows twelve.'"


def read(path):
    found = sources.find(Path(path), None)
    readers = (sources.read(each, Project(), lambda size: None, lambda at: at) for each in found)
    return [item.value for reader in readers for _, item in reader]


@pytest.fixture
def turns_of(tmp_path):
    def turns_of(*rows):
        (tmp_path / "chat.jsonl").write_text(lines(*rows))
        return read(tmp_path / "chat.jsonl")

    return turns_of


def said(turn):
    between = [f"{each.speaker} {each.occasion}: {each.text.strip()}" for each in turn.sayings]
    return [turn.prompt, *between, turn.answer]


def row(type, content="", key="a", cwd="/home/user/shop", **more):
    common = {"sessionId": "s", "uuid": "u", "timestamp": TIME, "cwd": str(cwd), "promptId": key}
    return {"type": type, "message": {"content": content}, **common, **more}


def call(id, name, arguments, output="", ok=True, result=None):
    done = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": not ok}
    use = {"type": "tool_use", "id": id, "name": name, "input": arguments}
    return row("assistant", [use]), row("user", [done], toolUseResult=result)


def shell(id, command="make", **more):
    return call(id, "Bash", {"command": command}, **more)


def queue(operation, content=None):
    return {"type": "queue-operation", "sessionId": "s", "operation": operation, "content": content}


def codex(type, payload_type, **payload):
    return {"timestamp": TIME, "type": type, "payload": {"type": payload_type, **payload}}


def codex_turn(key, prompt, answer="Done."):
    return [
        codex("event_msg", "task_started", turn_id=key),
        codex("event_msg", "user_message", message=prompt),
        codex("event_msg", "agent_message", message=answer),
        codex("event_msg", "task_complete"),
    ]


META = codex("session_meta", None, id="s", cwd="/home/user/shop")


def test_an_interactive_chat_with_claude_code():
    turns = read(CLAUDE)
    assert list(map(said, turns)) == [
        [
            "Speed up the importer",
            "agent remark: I will touch a marker because the importer needs one.",
            "user refusal: never exceed ten because pgbouncer caps us",
            "Left alone.",
        ],
        [
            "Rewrite the tokenizer",
            "user prompt: also keep tabs because Makefiles need them",
            "Finished the tokenizer.",
        ],
        ["Fix stale prices", "agent remark: Dropping the cache because it hides stale prices.", ""],
        [
            "Investigate the leak",
            "subagent report: The cursor leaks because close() is skipped & <b> lost.",
            "Noted.\n\nNoted.",
        ],
        ["Use Redis for sessions", "We now use Redis."],
        ["Use Postgres for sessions", "We now use Postgres."],
        ["Watch the deploy", "Scheduled.\n\nDeploy is fine."],
    ]
    assert [turn.prompt for turn in turns if turn.taken_back] == ["Use Redis for sessions"]
    stopped = [(step.input, step.refused) for turn in turns for step in turn.steps if not step.ok]
    assert stopped == [("touch x", True), ("sleep 30", True)]


def test_an_interactive_chat_with_codex():
    turns = read(CODEX)
    assert list(map(said, turns)) == [
        [
            "Add a job queue",
            "agent remark: I ask first because queues differ.",
            "agent dialog: Which queue?",
            "user dialog: Redis",
            "Noted.",
        ],
        ["Make a marker", ""],
        ["Edit it", ""],
        ["Rewrite the tokenizer", "user prompt: also keep tabs", "Finished."],
        [
            "Investigate the leak",
            "subagent report: The cursor leaks because close() is skipped.",
            "Noted.",
        ],
        ["Fix stale prices", "agent remark: Dropping the cache because it is stale.", ""],
        ["Use Redis for sessions", "We now use Redis."],
        ["Use Postgres for sessions", "We now use Postgres."],
    ]
    assert [turn.prompt for turn in turns if turn.taken_back] == ["Use Redis for sessions"]
    assert [step.refused for turn in turns for step in turn.steps if not step.ok] == [True] * 3


def test_a_codex_file_with_only_the_models_messages_says_the_same(turns_of):
    whole = min(CODEX.iterdir())
    rows = map(json.loads, whole.read_text().splitlines())
    rows = [row for row in rows if row["type"] != "event_msg"]
    assert list(map(said, turns_of(*rows)))[:3] == list(map(said, read(whole)))[:3]
    assert list(map(said, turns_of(*rows)))[-3:] == list(map(said, read(whole)))[-3:]
    (fault,) = turns_of(*rows[1:])
    assert "`session_meta`" in fault.cause


def test_dialogs_plans_reports_and_commits_come_out_of_their_calls(turns_of):
    report = {"content": [{"type": "text", "text": "It leaks."}]}
    (turn,) = turns_of(
        row("user", "Go."),
        *call("1", "AskUserQuestion", {}, result={"answers": {"Which?": "SQS, ops says"}}),
        *call("2", "ExitPlanMode", {"plan": "Cookies."}, f"{REFUSED}no cookies", ok=False),
        *call("3", "ExitPlanMode", {}, result={"plan": "A table."}),
        *call("4", "Agent", {}, result=report),
        *shell("5", COMMIT, output="nothing to commit", ok=False),
        *shell("6", COMMIT),
    )
    assert said(turn)[1:-1] == [
        "agent dialog: Which?",
        "user dialog: SQS, ops says",
        "agent plan: Cookies.",
        "user refusal: no cookies",
        "agent plan: A table.",
        "subagent report: It leaks.",
        "agent commit: Cap the pool\n\npgbouncer allows twelve.",
    ]
    assert [each.text for each in turn.sayings if each.refused] == ["Cookies."]
    assert [step.call_id for step in turn.steps if step.failed] == ["5"]


def test_a_dialog_put_aside_for_a_talk_holds_no_words_of_the_users(turns_of):
    told = f"{REFUSED}The user wants to clarify these questions.\nThis means..."
    (turn,) = turns_of(row("user", "Go."), *call("1", "AskUserQuestion", {}, told, ok=False))
    assert (turn.sayings, turn.steps[0].refused) == ([], True)


def test_words_cut_short_by_esc_are_no_answer(turns_of):
    esc = row("user", "[Request interrupted by user]")
    (turn,) = turns_of(row("user", "Go."), row("assistant", "I drop the cache"), esc)
    assert said(turn) == ["Go.", "agent remark: I drop the cache", ""]


ATTACHED = row("attachment", attachment={"type": "queued_command", "prompt": "Keep tabs."})


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ([queue("enqueue", "Keep tabs."), queue("remove")], True),
        ([queue("enqueue", "Keep tabs."), queue("remove", "Keep tabs."), ATTACHED], True),
        ([queue("enqueue", "Keep tabs."), ATTACHED, queue("remove")], True),
        (
            [queue("enqueue", "Kep"), queue("popAll"), queue("enqueue", "Keep tabs."), ATTACHED],
            True,
        ),
        ([ATTACHED], True),
        ([row("user", "Keep tabs.", timestamp="2026-01-02T03:05:00Z")], True),
        ([queue("enqueue", "Keep tabs."), queue("popAll", "Keep tabs."), queue("remove")], False),
        ([queue("enqueue", "Keep tabs.")], False),
        ([queue("enqueue", "/cost"), queue("remove")], False),
        ([queue("enqueue", "<teammate-message>Hi</teammate-message>"), queue("remove")], False),
        ([queue("enqueue", "Keep tabs."), queue("remove"), ATTACHED | {"isMeta": True}], False),
    ],
)
def test_a_message_typed_mid_turn_joins_it_once_if_it_was_sent(turns_of, rows, kept):
    (turn,) = turns_of(row("user", "Go."), *shell("1"), *rows, *shell("2"), row("assistant", "Ok."))
    assert said(turn) == ["Go.", *["user prompt: Keep tabs."] * kept, "Ok."]


def test_a_queued_message_that_waited_for_the_answer_is_the_next_prompt(turns_of):
    rows = row("user", "Go."), queue("enqueue", "More."), row("assistant", "Ok."), queue("dequeue")
    assert list(map(said, turns_of(*rows, row("user", "More.", "b")))) == [
        ["Go.", "Ok."],
        ["More.", ""],
    ]


@pytest.mark.parametrize(
    "inserted",
    [
        '<agent-message from="a">We chose mauve.</agent-message>',
        "<cross-session-message>We chose mauve.</cross-session-message>",
        '<teammate-message teammate_id="a">We chose mauve.</teammate-message>',
        "Operation stopped by hook: mauve",
        "<bash-input>echo mauve</bash-input>",
        "Check mauve again.",
    ],
)
def test_what_the_user_did_not_type_is_no_prompt(turns_of, inserted):
    opened = "<ide_opened_file>The user opened mauve.py</ide_opened_file>"
    (turn,) = turns_of(
        row("user", [{"type": "text", "text": opened}, {"type": "text", "text": "Go."}]),
        *call("1", "ScheduleWakeup", {"prompt": "Check mauve again."}),
        row("assistant", "Ok."),
        row("user", inserted, "b"),
        row("assistant", "Noted."),
    )
    assert said(turn) == ["Go.", "Ok.\n\nNoted."]


def test_codex_keeps_the_request_and_the_plan_apart_from_what_surrounds_them(turns_of):
    prompt = (
        "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nGo."
    )
    answer = "Here it is.\n<proposed_plan>\nUse a table.\n</proposed_plan>"
    (turn,) = turns_of(META, *codex_turn("a", prompt, answer))
    assert said(turn)[:2] == ["Go.", "agent plan: Use a table."]
    assert turn.answer.strip() == "Here it is."


@pytest.mark.parametrize(
    ("parents", "taken_back"),
    [
        ([None, "A", "B", "C"], ""),
        ([None, "A", "B", "A"], "bc"),
        ([None, "A", "A", "A"], "bc"),
        ([None, "A", None, "C"], "ab"),
        ([None, "A", "B", "note"], "bc"),
        ([None, "A", "unknown", "C"], ""),
    ],
)
def test_a_prompt_that_branches_off_takes_back_the_turns_since(turns_of, parents, taken_back):
    rows = []
    for key, parent in zip("abcd", parents, strict=True):
        rows.append(row("user", key, key, uuid=key, parentUuid=parent))
        rows.append(row("assistant", "Ok.", uuid=key.upper(), parentUuid=key))
    rows.insert(6, row("system", uuid="note", parentUuid="A"))
    turns = turns_of(*rows, *rows[2:4])  # a resumed chat may write rows again
    assert "".join(turn.prompt for turn in turns) == "abcd"
    assert "".join(turn.prompt for turn in turns if turn.taken_back) == taken_back


def test_a_codex_rollback_counts_only_turns_that_stand(turns_of):
    a, b, c, d, e = (codex_turn(key, key) for key in "abcde")
    one, two = (codex("event_msg", "thread_rolled_back", num_turns=count) for count in (1, 2))
    turns = turns_of(META, *a, *b, *c, one, *d, two, *e)
    assert [turn.prompt for turn in turns if turn.taken_back] == ["b", "c", "d"]


def stored(home):
    return [
        [turn["prompt"], *(each["text"] for each in turn.get("sayings", [])), turn.get("answer")]
        for turn in exported(home)
    ]


def test_a_later_rewind_marks_what_was_imported_before(home):
    rows = (CLAUDE / "chat.jsonl").read_text().splitlines()
    rewind = next(at for at, row in enumerate(rows) if "Use Postgres" in row)
    assert bring(home, lines(*rows[:rewind])) == ({"added": 5}, [])
    assert outcomes(home.json("import", CLAUDE)) == {"known": 4, "updated": 1, "added": 2}
    assert [turn["prompt"] for turn in exported(home) if turn.get("taken_back")] == [
        "Use Redis for sessions"
    ]


def test_words_follow_the_rules_of_the_call_that_they_came_through(home):
    rows = [
        row("user", "Go."),
        row("assistant", f"I use {TOKEN}"),
        *call("1", "AskUserQuestion", {}, result={"answers": {"Which?": "mauve"}}),
        *call("2", "Agent", {}, result={"content": [{"type": "text", "text": "mauve"}]}),
        *shell("3", "cat .env && git commit -m mauve"),
        *shell("4", "cat .env", output=f"{REFUSED}leave that file", ok=False),
    ]
    bring(home, lines(*rows), env={"COGNEE_CAPTURE_TOOLS": "Bash"})
    assert stored(home) == [["Go.", "I use [redacted]", "leave that file", None]]
    assert home.files_holding("mauve") == []


def hooked(home):
    """The chat as a transcript, and as hooks that have stored only its prompt."""
    chat = home.chat("s")
    chat.prompt_id = "a"
    chat.send("UserPromptSubmit", prompt="Go.")
    return chat, lines(
        row("user", "Go.", cwd=home.project()),
        row("assistant", "First the build."),
        *shell("1"),
        *shell("2", "touch x", output=f"{REFUSED}no markers", ok=False),
        queue("enqueue", "Keep tabs."),
        queue("remove"),
        *shell("3", COMMIT),
        row("assistant", "Done."),
    )


def ran(chat, id, command):
    chat.send("PostToolUse", tool_name="Bash", tool_use_id=id, tool_input={"command": command})


@pytest.mark.parametrize("last", ["Stop", "Interrupt"])
def test_an_import_adds_what_hooks_missed_in_its_place_and_only_once(home, last):
    chat, transcript = hooked(home)
    ran(chat, "1", "make")
    ran(chat, "3", COMMIT)
    chat.send(last, last_assistant_message="Done.")
    queued = home.query("SELECT * FROM entries")
    assert bring(home, transcript) == ({"updated": 1}, [])
    assert bring(home, transcript) == ({"known": 1}, [])
    commit = "Cap the pool\n\npgbouncer allows twelve."
    assert stored(home) == [
        ["Go.", "First the build.", "no markers", "Keep tabs.", commit, "Done."]
    ]
    (turn,) = exported(home)
    assert [step["call_id"] for step in turn["steps"]] == ["1", "2", "3"]
    assert [each.get("place", 0) for each in turn["sayings"]] == [0, 2, 2, 3]
    assert home.query("SELECT * FROM entries") == queued
    assert turn["id"] in home.cli("search", "markers", cwd=home.project()).stdout


def test_a_turn_that_format_1_split_in_two_is_not_doubled(home):
    chat, transcript = hooked(home)
    ran(chat, "1", "make")
    chat.send("Interrupt")  # so that the next message begins a turn, as it always did then
    chat.send("UserPromptSubmit", prompt="Keep tabs.")
    chat.send("Stop", last_assistant_message="Done.")
    bring(home, transcript)
    words = [text for turn in stored(home) for text in turn]
    assert (words.count("Keep tabs."), words.count("Done."), words.count("no markers")) == (1, 1, 1)
    home.call("forget", ids=[exported(home)[1]["id"]])
    bring(home, transcript)
    assert home.files_holding("Keep tabs") == []

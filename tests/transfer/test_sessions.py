import json
import signal
import subprocess
import sys

import pytest

from tests.harness import DECISION, MODEL_CACHE, QUESTION, REASON, Home, fetch_model, wait_for
from tests.transfer.samples import TOKEN, bring, exported, lines, outcomes, session, turn


def tool(name, input, output="", ok=True):
    return {"name": name, "input": input, "output": output, "ok": ok}


def test_an_imported_reason_is_recalled_in_the_project_of_that_name(home):
    shop = home.project()
    edit = tool("Edit", "src/checkout.py\nRETRIES = 2")
    text = lines(session(turn("s1/t1", DECISION, "Done.", tools=[edit])))
    assert bring(home, text, cwd=shop) == ({"added": 1}, [])
    assert home.call("search", query=QUESTION)[0]["id"] == "s1/t1"
    (stored,) = exported(home)
    assert (stored["project"]["id"], stored["time"]) == (str(shop), "2024-05-08T13:56:00Z")
    assert stored["steps"][0]["files"] == ["src/checkout.py"]
    assert REASON in home.chat().prompt(QUESTION)


def test_imported_sessions_are_over_and_owe_no_server_anything(home):
    pinned = {"COGNEE_BACKEND": "cloud"}  # with no URL, so there is nothing to connect to
    bring(home, lines(session(turn("t1"))), "--dataset", "old", env=pinned)
    assert home.query("SELECT dataset, server, ended NOT NULL FROM sessions") == [("old", "", 1)]
    assert home.query("SELECT * FROM syncs") == home.status()["sessions"] == []


def test_the_rules_of_capture_apply_even_when_capture_is_off(home):
    tools = [
        tool("Bash", "ls", "a b"),
        tool("Bash", "cat .env", "COLOUR=mauve", ok=False),
        tool("Edit", "dumps/users.sql\nmauve"),
        tool("WebFetch", "mauve"),
        tool("Bash", f"deploy --token {TOKEN}", "x " * 50_000 + "last words", ok=False),
    ]
    prompt = f"Use {TOKEN} for ticket-123456 <private>mauve</private>"
    env = {
        "COGNEE_CAPTURE": "false",
        "COGNEE_CAPTURE_DENY_PATHS": "*.sql",
        "COGNEE_CAPTURE_DENY_TOOLS": "WebFetch",
        "COGNEE_CAPTURE_REDACT_PATTERNS": r"\d{6}",
    }
    bring(home, lines(session(turn("t654321", prompt, tools=tools))), env=env)
    (stored,) = exported(home)
    assert stored["id"] == "t654321"
    assert stored["prompt"] == "Use [redacted] for ticket-[redacted] [private]"
    (step,) = stored["steps"]
    assert len(step["output"]) <= 6_000
    assert step["output"].endswith("last words")
    assert home.files_holding(TOKEN) == home.files_holding("mauve") == []


ANSWERED = (
    'User has answered your questions: "Pool size?"="ten, pgbouncer caps us at twelve",'
    ' "Retry?"="Once". You can now continue with the user\'s answers in mind.'
)
SPEAKING = [
    tool("AskUserQuestion", '{"questions": [{"question": "Pool si', ANSWERED),
    tool("Write", "/home/me/.claude/plans/pool.md\n+Share one pool."),
    tool("ExitPlanMode", json.dumps({"plan": "Share one pool."}), "User has approved your plan."),
    tool("Agent", {"prompt": "Find the pools"}, "There are two pools."),
    tool("Bash", 'git commit -m "Cap the pool at ten"', "[main 1a2b3c4] Cap the pool at ten"),
]


def said_in(stored):
    return [(each["speaker"], each["occasion"], each["text"]) for each in stored["sayings"]]


def test_words_inside_tool_calls_are_heard_as_hooks_hear_them(home):
    bring(home, lines(session(turn("t1", tools=SPEAKING))))
    (stored,) = exported(home)
    assert said_in(stored) == [
        ("agent", "dialog", "Pool size?"),
        ("user", "dialog", "ten, pgbouncer caps us at twelve"),
        ("agent", "dialog", "Retry?"),
        ("user", "dialog", "Once"),
        ("agent", "plan", "Share one pool."),
        ("subagent", "report", "There are two pools."),
        ("agent", "commit", "Cap the pool at ten"),
    ]
    assert not any(step.get("files") for step in stored["steps"])
    assert bring(home, lines(session(turn("t1", tools=SPEAKING)))) == ({"known": 1}, [])


def test_the_words_of_a_denied_tool_go_with_it(home):
    env = {"COGNEE_CAPTURE_DENY_TOOLS": "AskUserQuestion,Agent,Bash"}
    bring(home, lines(session(turn("t1", tools=SPEAKING))), env=env)
    assert said_in(exported(home)[0]) == [("agent", "plan", "Share one pool.")]


def test_importing_again_adds_the_words_that_were_kept_only_as_output(home):
    report = tool("Agent", "Find the pools", "There are two pools.")
    bring(home, lines(session(turn("t1", tools=[report | {"name": "Other"}]))))
    home.execute("UPDATE steps SET tool = 'Agent'")
    assert bring(home, lines(session(turn("t1", tools=[report])))) == ({"updated": 1}, [])
    assert said_in(exported(home)[0]) == [("subagent", "report", "There are two pools.")]


def test_an_unreadable_rule_refuses_the_import(home):
    env = {"COGNEE_CAPTURE_REDACT_PATTERNS": "("}
    done = home.cli("import", "-", input=lines(session(turn("t1"))), env=env, check=False)
    assert done.returncode == 1
    assert "COGNEE_CAPTURE_REDACT_PATTERNS" in done.stderr
    assert exported(home) == []


def test_bad_lines_are_reported_by_number_and_the_rest_goes_in(home):
    text = lines(
        '{"session": "cut off',
        session(turn("t1"), {"prompt": "no id"}, {"id": "t2", "Prompt": "misspelt"}, turn("t3")),
        "",
        "[1]",
        session(turn("t4"), time="05/08/2024"),
        session(turn("t5"), time="0001-01-01"),
        "[" * 100_000,
        session(turn("t6", "half \ud83d of a pair \0")),
    )
    counts, faults = bring(home, text)
    assert counts == {"added": 3, "refused": 7}
    assert sorted(fault["line"] for fault in faults) == [1, 2, 2, 4, 5, 6, 7]
    assert [row["id"] for row in exported(home)] == ["t1", "t3", "t6"]
    assert "line 5: `time` is not" in home.cli("import", "-", input=text, check=False).stderr


def test_an_id_with_other_content_is_reported_and_the_first_stays(home):
    bring(home, lines(session(turn("t1"))))
    other = lines(session(turn("t1", answer="No reason."), turn("t2")))
    counts, (fault,) = bring(home, other)
    assert counts == {"added": 1, "refused": 1}
    assert "'t1'" in fault["message"]
    assert exported(home)[0]["answer"] == "A third overloads the gateway."
    assert bring(home, other, "--dataset", "other") == ({"added": 2}, [])


def test_two_projects_may_call_their_sessions_the_same(home):
    text = lines(session(turn("a")), session(turn("b"), project="blog"))
    bring(home, text)
    assert [row["project"]["name"] for row in exported(home)] == ["shop", "blog"]
    assert bring(home, text) == ({"known": 2}, [])


@pytest.mark.parametrize("time", ["2024-05-08 15:56+02:00", "2024-05-08T13:56:00", 1715176560])
def test_a_file_from_another_editor_or_clock_reads_the_same(home, time):
    file = home.path / "old sessions.txt"
    file.write_text("\n" + lines(session(turn(7), time=time)), "utf-8-sig", newline="\r\n")
    home.cli("import", file, env={"TZ": "Asia/Tokyo"})
    assert [(row["id"], row["time"]) for row in exported(home)] == [("7", "2024-05-08T13:56:00Z")]


def test_a_bare_date_is_the_users_day_and_a_projects_name_may_differ_in_case(home):
    text = lines(session(turn(7), time="2024-05-08", project=" Shop"))
    bring(home, text, env={"TZ": "AAA+8"}, cwd=home.project())
    (row,) = exported(home)
    assert (row["time"], row["project"]["root"]) == ("2024-05-08T20:00:00Z", str(home.project()))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (lines(session(turn("t1"))).encode("utf-16"), "not UTF-8"),
        (json.dumps(session(turn("t1")), indent=2).encode(), "one whole object on each line"),
        (b'{"question": "why?"}', "no export, sessions.jsonl or transcript"),
    ],
)
def test_a_file_of_the_wrong_kind_gets_one_message(home, content, cause):
    (home.path / "file").write_bytes(content)
    done = home.cli("import", "file", check=False)
    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    assert cause in message


def test_an_interrupted_import_is_finished_by_the_next(home):
    text = lines(*(session(turn(f"t{n}"), name=f"s{n}") for n in range(450)))
    command = [sys.executable, "-m", "cognee_memd", "import", "-"]
    first = home.spawn(*command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    first.stdin.write(text)  # and left open, so it cannot finish
    first.stdin.flush()
    wait_for(lambda: home.status()["stored"]["turns"] == 400)
    first.send_signal(signal.SIGINT)
    assert first.wait() == 1
    assert "run it again" in first.stderr.read()
    assert outcomes(home.json("import", "-", input=text)) == {"added": 50, "known": 400}


def test_without_a_model_it_returns_and_says_what_waits(home):
    assert home.json("import", "-", input=lines(session(turn("t1"))))["unembedded"] == 1


@pytest.mark.model
@pytest.mark.timeout(600)
def test_with_a_model_it_returns_once_every_turn_is_embedded(tmp_path):
    fetch_model()
    others = (session(turn(f"t{n}"), name=f"s{n}") for n in range(40))
    text = lines(session(turn("oldest", "The puppy chewed my sneakers.", "Oh dear.")), *others)
    with Home(tmp_path, HF_HOME=str(MODEL_CACHE)) as home:
        assert home.json("import", "-", input=text)["unembedded"] == 0
        assert home.call("search", query="dog ruined shoes")[0]["id"] == "oldest"


def test_remarks_refusals_and_each_turns_time_are_kept(home):
    refusal = (
        "The user doesn't want to proceed with this tool use. The tool use was rejected."
        " To tell you how to proceed, the user said:\npgbouncer caps us at twelve"
    )
    tools = [
        {"name": "Bash", "input": "ls"},
        {"name": "Bash", "input": "touch pool", "output": refusal, "ok": False},
    ]
    remarks = [f"The pool is shared with {TOKEN}."]
    first = turn("a", tools=tools, time="2024-05-09T08:00:00Z")
    assert bring(home, lines(session(first, turn("b"))))[0] == {"added": 2}
    fuller = session(first | {"remarks": remarks}, turn("b"), turn("c", time="soon"))
    done, (fault,) = bring(home, lines(fuller))
    assert done == {"updated": 1, "known": 1, "refused": 1}
    assert fault["message"].startswith("turn 3: `time`")
    a, b = exported(home)
    assert a["time"] == b["time"] == "2024-05-09T08:00:00Z"
    assert [(step["input"], step["refused"]) for step in a["steps"]] == [("touch pool", True)]
    assert [tuple(saying.values()) for saying in a["sayings"]] == [
        ("agent", "remark", "The pool is shared with [redacted]."),
        ("user", "refusal", "pgbouncer caps us at twelve", 1),
    ]


def test_a_call_that_was_called_off_is_no_failure(home):
    outputs = [
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "<tool_use_error>Cancelled: parallel tool call Bash(make lint) errored</tool_use_error>",
        "Hook PreToolUse:Bash denied this tool",
        "PreToolUse:Bash hook error: [check.py]: the user said:\nnot on a Friday",
        "Exit code 2\nmake: *** Cancelled",
    ]
    tools = [{"name": "Bash", "input": "make", "output": text, "ok": False} for text in outputs]
    bring(home, lines(session(turn("a", tools=tools))))
    (stored,) = exported(home)
    assert [step.get("refused", False) for step in stored["steps"]] == [True] * 4 + [False]
    assert not stored.get("sayings")

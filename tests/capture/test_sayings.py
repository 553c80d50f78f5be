"""What is said between a prompt and its answer, through the real shim and daemon."""

import json
from itertools import permutations

import pytest

from tests.harness import DECISION, QUESTION, REASON, Home, context_of, wait_for

REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was"
    " a file edit, the new_string was NOT written to the file)."
)
WHY_NOT = "never exceed ten because pgbouncer caps us at twelve"
PLAN = "# Plan\nWe will store sessions in Postgres because Redis evicts under memory pressure."
REMARK = "Dropping the cache because it hides stale prices."
REPORT = "The cursor leaks because close() is skipped on timeout."
SECRET = "tr0ub4dor-and-3"


def stored_turns(home):
    return [home.call("show", id=id) for (id,) in home.query("SELECT id FROM turns ORDER BY time")]


def said(home):
    [turn] = stored_turns(home)
    return [(saying["label"], saying["text"]) for saying in turn["sayings"]]


def outcomes(home):
    [turn] = stored_turns(home)
    return [(step["ok"], step["refused"]) for step in turn["steps"]]


def refuse(chat, tool, arguments, words=""):
    why = f" To tell you how to proceed, the user said:\n{words}" if words else " STOP."
    call = {"tool_name": tool, "tool_input": arguments, "tool_response": REFUSED + why}
    return chat.fire("PostToolBatch", tool_calls=[call | {"tool_use_id": f"refused-{tool}"}])


def display(chat, text, message="m", index=0, final=True):
    return chat.fire("MessageDisplay", message_id=message, index=index, final=final, delta=text)


def report(chat, text, kind="general-purpose"):
    return chat.fire("SubagentStop", agent_id="a", agent_type=kind, last_assistant_message=text)


def ask(chat, question, answer):
    arguments = {"questions": [{"question": question}], "answers": {question: answer}}
    chat.tool("AskUserQuestion", arguments, arguments)


def say_everything(chat, text):
    chat.prompt("Speed up the importer")
    display(chat, f"Remark {text}")
    refuse(chat, "Bash", {"command": "touch x"}, f"Refusal {text}")
    ask(chat, "Which queue?", f"Dialog {text}")
    chat.tool("ExitPlanMode", {}, {"plan": f"Plan {text}"})
    chat.bash(f"git commit -m 'Commit {text}'")
    report(chat, f"Report {text}")
    chat.fire("UserPromptSubmit", prompt=f"Message {text}")
    chat.fire("Stop", last_assistant_message="Done.", session_crons=[{"prompt": f"Later {text}"}])


@pytest.fixture
def chat(home):
    chat = home.chat()
    chat.prompt("Speed up the importer")
    return chat


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Edit", {"file_path": "db.py", "old_string": "5", "new_string": "50"}),
        ("Bash", {"command": "touch x"}),
    ],
)
def test_a_refusal_is_the_users_words_and_no_failure(home, chat, tool, arguments):
    assert refuse(chat, tool, arguments, WHY_NOT) == ""
    chat.answer("Left alone.")

    assert said(home) == [("User (refusal)", WHY_NOT)]
    assert outcomes(home) == [(False, True)]
    [found] = home.call("search", query="pgbouncer")
    assert WHY_NOT in found["text"]


def test_a_refusal_that_is_reported_as_a_failure_is_still_a_refusal(home, chat):
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "refused-Bash"}
    chat.fire("PostToolUseFailure", **call, error=f"{REFUSED} The user said:\n{WHY_NOT}")
    refuse(chat, "Bash", {"command": "make"}, WHY_NOT)

    assert (outcomes(home), said(home)) == ([(False, True)], [("User (refusal)", WHY_NOT)])


def test_a_call_that_was_cut_short_is_stored_once_and_is_no_failure(home, chat):
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "refused-Bash"}
    chat.fire("PostToolUseFailure", **call, error="Interrupted", is_interrupt=True)
    refuse(chat, "Bash", {"command": "make"})

    assert (outcomes(home), said(home)) == ([(False, True)], [])


def test_a_batch_does_not_store_its_calls_again(home, chat):
    chat.bash("make", "built")
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": "built"}
    chat.fire("PostToolBatch", tool_calls=[call])

    assert outcomes(home) == [(True, False)]


def test_a_dialog_keeps_the_question_and_the_users_answer(home, chat):
    ask(chat, "Which queue?", "SQS because ops refuses to run Redis")

    assert said(home) == [
        ("Agent (dialog)", "Which queue?"),
        ("User (dialog)", "SQS because ops refuses to run Redis"),
    ]


def test_a_refused_and_an_approved_plan_are_words_and_change_no_file(home, chat):
    file = str(home.path / ".claude/plans/storage.md")
    chat.tool("Write", {"file_path": file, "content": PLAN}, {})
    refuse(chat, "ExitPlanMode", {"plan": "Add a table.", "planFilePath": file}, "no new tables")
    chat.tool("ExitPlanMode", {}, {"plan": PLAN, "filePath": file})

    assert said(home) == [
        ("Agent (refused plan)", "Add a table."),
        ("User (refusal)", "no new tables"),
        ("Agent (plan)", PLAN),
    ]
    [turn] = stored_turns(home)
    assert not any(step["files"] or "Postgres" in str(step) for step in turn["steps"])


@pytest.mark.parametrize("shown_late", [False, True])
def test_a_remark_is_kept_and_the_answer_is_not_kept_twice(home, chat, shown_late):
    assert display(chat, REMARK) == ""
    chat.bash("make", "built")
    ending = [lambda: display(chat, "Done.", "last"), lambda: chat.answer("Done.")]
    for event in reversed(ending) if shown_late else ending:
        event()

    assert said(home) == [("Agent (remark)", REMARK)]


def test_esc_keeps_what_had_been_streamed_and_makes_it_searchable(home, chat):
    display(chat, f"{REMARK}\nThe key is AKIAIOSF", final=False)
    chat.fire("Interrupt", source="user")

    assert said(home) == [("Agent (remark)", f"{REMARK}\nThe key is")]
    assert home.call("search", query="stale prices")


def test_a_secret_that_spans_pieces_is_redacted_in_whatever_order_they_come(home, chat):
    pieces = ["Connect to postgres://app:tr0ub4", "dor-and-3", "@db/shop first."]
    for message, order in enumerate(permutations(range(3))):
        for index in (*order, order[0]):
            fields = {"message_id": str(message), "index": index, "final": index == 2}
            chat.send("MessageDisplay", **fields, delta=pieces[index])

    texts = [text for _, text in said(home)]
    assert len(texts) == 6
    assert all(text.startswith("Connect to") and text.endswith("first.") for text in texts)
    assert not home.files_holding("tr0ub4") and not home.files_holding("dor-and-3")


def test_pieces_start_the_daemon_and_never_reach_the_spool(cold_home):
    chat = cold_home.chat()
    display(chat, "Connect to postgres://app:tr0ub4", final=False)
    cold_home.wait_until_up()
    display(chat, "dor-and-3@db/shop first.", index=1)

    [(text,)] = wait_for(lambda: cold_home.query("SELECT text FROM sayings"))
    assert text.endswith("first.")
    assert not cold_home.files_holding("tr0ub4")


def test_a_background_subagents_report_joins_its_turn_once(home, chat):
    chat.answer("A subagent is looking.")
    report(chat, REPORT)
    report(chat, "A summary for the compaction.", kind="")
    chat.tool("Agent", {"prompt": "look"}, {"content": [{"type": "text", "text": REPORT}]})
    chat.turn(f"<task-notification><result>{REPORT}</result></task-notification>", "Noted.")

    assert said(home) == [("Subagent (report)", REPORT)]
    assert home.call("search", query="cursor leaks")


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m 'Cap the pool' -m 'The proxy allows twelve.'",
        "git add . && git -C . commit -qam \"$(cat <<'EOF'\nCap the pool\n\nThe proxy allows"
        ' twelve.\n\nCo-Authored-By: Agent <agent@example.invalid>\nEOF\n)"',
        "git commit -F - <<EOF\nCap the pool\n\nThe proxy allows twelve.\nEOF",
    ],
)
def test_a_commits_message_is_kept_unless_the_commit_failed(home, chat, command):
    chat.bash(command, "the pre-commit hook failed", ok=False)
    chat.bash(command, "[main 1a2b3c4] Cap the pool")

    assert said(home) == [("Agent (commit)", "Cap the pool\n\nThe proxy allows twelve.")]


def test_a_message_typed_mid_turn_joins_the_turn_and_gets_recall(home):
    home.chat().turn(DECISION)
    chat = home.chat()
    chat.prompt("Rewrite the tokenizer")
    chat.bash("make", "built")
    assert REASON in context_of(chat.fire("UserPromptSubmit", prompt=QUESTION))
    chat.answer("Finished.")

    _, turn = stored_turns(home)
    assert (turn["prompt"], turn["answer"]) == ("Rewrite the tokenizer", "Finished.")
    assert [(s["speaker"], s["text"], s["place"]) for s in turn["sayings"]] == [
        ("user", QUESTION, 1)
    ]


@pytest.mark.parametrize(
    ("host", "inserted"),
    [
        ("claude-code", f"<ide_opened_file>{QUESTION}</ide_opened_file>\n"),
        ("claude-code", f"<ide_selection>{QUESTION}</ide_selection> "),
        ("codex", f"# Context from my IDE setup:\n\n{QUESTION}\n\n## My request for Codex:\n"),
    ],
)
def test_what_an_editor_puts_before_a_prompt_is_not_the_request(home, host, inserted):
    home.chat().turn(DECISION)
    payload = home.chat().payload("UserPromptSubmit", prompt=f"{inserted}Paint the logo blue")

    assert REASON not in home.hook(payload, host)
    assert stored_turns(home)[-1]["prompt"] == "Paint the logo blue"


@pytest.mark.parametrize(
    "prompt",
    [
        f'<agent-message from="a">{QUESTION}</agent-message>',
        f"<cross-session-message>{QUESTION}</cross-session-message>",
        f'<teammate-message teammate_id="b">{QUESTION}</teammate-message>',
        f"Operation stopped by hook: {QUESTION}",
        QUESTION,  # the model scheduled it
    ],
)
def test_a_prompt_that_the_user_did_not_type_is_not_theirs_and_recalls_nothing(home, prompt):
    home.chat().turn(DECISION)
    chat = home.chat()
    chat.prompt("Paint the logo blue")
    chat.fire("Stop", last_assistant_message="Painted.", session_crons=[{"prompt": QUESTION}])

    assert chat.turn(prompt, "Still blue.") == ""
    _, turn = stored_turns(home)
    assert (turn["answer"], turn["sayings"]) == ("Painted.\n\nStill blue.", [])
    assert REASON in chat.prompt(QUESTION)  # the schedule is over, so now the user asks


def test_work_that_fails_before_our_own_command_is_a_failed_step(home, chat):
    chat.bash("pytest && cognee-memd sync", "1 failed", ok=False)
    chat.bash("pytest && cognee-memd sync && git push", "1 failed", ok=False)
    chat.bash("pytest && cognee-memd sync", "1 passed")
    chat.bash("cognee-memd sync", "no server", ok=False)

    assert outcomes(home) == [(False, False)] * 2


def test_every_saying_is_redacted(home):
    say_everything(home.chat(), f"postgres://app:{SECRET}@db/shop")

    assert len(said(home)) == 8
    assert not home.files_holding(SECRET)


def test_nothing_said_is_kept_with_capture_off(home):
    say_everything(home.chat(env={"COGNEE_CAPTURE": "false"}), "zanzibar")

    assert not home.files_holding("zanzibar")


def test_words_that_came_through_a_denied_tool_go_with_it(home):
    denied = {"COGNEE_CAPTURE_DENY_TOOLS": "Bash,Agent,AskUserQuestion,ExitPlanMode"}
    say_everything(home.chat(env=denied), "kept")

    assert [text for _, text in said(home)] == ["Remark kept", "Refusal kept", "Message kept"]
    assert outcomes(home) == []


def test_a_refused_call_or_a_commit_that_touches_a_denied_path_is_not_kept(home, chat):
    refuse(chat, "Write", {"file_path": ".env", "content": "PLACE=zanzibar"}, "use the vault")
    chat.bash("git add .env && git commit -m 'Move to zanzibar'")

    assert said(home) == [("User (refusal)", "use the vault")]
    assert not home.files_holding("zanzibar")


def test_a_refused_call_follows_the_rules_of_the_repository_that_holds_its_file(home, chat):
    blog = home.project("blog")
    (blog / ".cognee-memd.conf").write_text("COGNEE_CAPTURE_DENY_PATHS=*.csv\n")
    refuse(chat, "Write", {"file_path": str(blog / "readers.csv"), "content": "zanzibar"}, "no")

    assert (said(home), outcomes(home)) == ([("User (refusal)", "no")], [])
    assert not home.files_holding("zanzibar")


def test_only_calls_that_ran_and_answers_count_toward_a_sync(home):
    say_everything(home.chat(), "text")

    assert home.query("SELECT entries FROM sessions") == [(4,)]


def test_sayings_are_shown_in_order_exported_and_forgotten_with_their_turn(home, tmp_path):
    say_everything(home.chat(), "zanzibar")
    [turn] = stored_turns(home)
    titles = [line for line in home.cli("show", turn["id"]).stdout.splitlines() if line[:1].strip()]
    assert titles[2:6] == ["Prompt", "Agent (remark)", "Bash (refused)", "User (refusal)"]
    assert titles[-3:] == ["Subagent (report)", "User (prompt)", "Answer"]

    (tmp_path / "export.jsonl").write_text(home.cli("export").stdout)
    with Home(tmp_path / "other") as other:
        other.start_forked()
        other.cli("import", tmp_path / "export.jsonl", "--mine")
        assert stored_turns(other)[0]["sayings"] == turn["sayings"]

    home.call("forget", ids=[turn["id"]])
    assert not home.files_holding("zanzibar")


def test_a_turn_that_was_taken_back_is_labelled(home):
    home.chat().turn(DECISION)
    assert "taken back" not in home.cli("search", "checkout").stdout
    home.execute("UPDATE turns SET taken_back = 1")

    assert "taken back" in home.cli("search", "checkout").stdout
    assert "taken back" in home.cli("show", stored_turns(home)[0]["id"]).stdout


def test_codex_gives_dialogs_reports_and_messages_typed_mid_turn(home):
    def fire(event, **fields):
        home.hook(home.chat("c").payload(event, **{"turn_id": "t"} | fields), "codex")

    fire("UserPromptSubmit", prompt="Add a queue")
    fire(
        "PostToolUse",
        tool_name="request_user_input",
        tool_input={"questions": [{"id": "q", "question": "Which?"}]},
        tool_response=json.dumps(
            {"answers": {"q": {"answers": ["SQS", "user_note: ops runs it"]}}}
        ),
    )
    fire("UserPromptSubmit", agent_id="a", turn_id="own", prompt="Look for the leak")
    fire("SubagentStop", agent_id="a", turn_id="own", last_assistant_message=REPORT)
    fire("UserPromptSubmit", prompt="keep tabs")

    assert said(home) == [
        ("Agent (dialog)", "Which?"),
        ("User (dialog)", "SQS\nops runs it"),
        ("Subagent (report)", REPORT),
        ("User (prompt)", "keep tabs"),
    ]


def test_opencode_gives_remarks_refusals_dialogs_and_reports(home):
    def fire(event, **fields):
        common = {"hook_event_name": event, "session": "s", "cwd": str(home.project()), "turn": "t"}
        home.hook(common | fields, "opencode")

    rejected = "The user rejected permission to use this specific tool call"
    fire("UserPromptSubmit", text="Add a queue")
    fire("Remark", text=REMARK)
    call = {"tool": "bash", "args": {"command": "touch x"}, "ok": False, "ran": False}
    fire("PostToolUse", **call, output=f"{rejected} with the following feedback: {WHY_NOT}")
    fire(
        "PostToolUse",
        tool="question",
        args={"questions": [{"question": "Which?"}]},
        answers=[["SQS"]],
    )
    fire("PostToolUse", tool="task", output=f"<task_result>\n{REPORT}\n</task_result>")
    fire("Remark", text="Done.")
    fire("Stop", text="Done.")

    assert said(home) == [
        ("Agent (remark)", REMARK),
        ("User (refusal)", WHY_NOT),
        ("Agent (dialog)", "Which?"),
        ("User (dialog)", "SQS"),
        ("Subagent (report)", REPORT),
    ]
    assert outcomes(home)[0] == (False, True)


@pytest.mark.parametrize(
    ("fields", "refused"),
    [
        ({"failure_type": "permission_denied"}, True),
        ({"failure_type": "error", "is_interrupt": True}, True),
        ({"failure_type": "error"}, False),
    ],
)
def test_cursor_tells_a_refused_call_from_a_failed_one(home, fields, refused):
    chat = {"conversation_id": "c", "workspace_roots": [str(home.project())], "cursor_version": "3"}
    call = {"tool_name": "Shell", "tool_input": {"command": "make"}, "error_message": "No"}
    home.hook({"hook_event_name": "postToolUseFailure"} | chat | call | fields, "cursor")

    assert outcomes(home) == [(False, refused)]

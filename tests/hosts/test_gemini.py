"""What is particular to Gemini CLI, from its recorded payloads with a field changed."""

import json

import pytest

from cognee_memd.hosts.config.installation import Installation
from cognee_memd.hosts.gemini.hooks import HOST
from cognee_memd.install import connections
from tests.harness import DECISION, QUESTION, REASON, context_of
from tests.hosts.test_recorded_payloads import recorded

RULE = "Always use uv, not pip."


def payload(event, home="/home/user", **fields):
    found = (each for each in recorded("gemini", home) if each["hook_event_name"] == event)
    return next(found) | fields


def after(tool, arguments, text, **more):
    result = {"llmContent": text, **more}
    call = payload("AfterTool", tool_name=tool, tool_input=arguments, tool_response=result)
    return HOST.parse(call)


def test_the_brief_goes_with_the_first_prompt_and_nothing_is_said_twice(home):
    home.chat().turn(DECISION)
    home.chat().turn(RULE)

    start = json.loads(home.hook(payload("SessionStart", home.path), "gemini"))
    asked = payload("BeforeAgent", home.path, prompt=f"{QUESTION} And do we use uv or pip?")
    context = context_of(home.hook(asked, "gemini"))

    assert list(start) == ["systemMessage"]
    assert '<cognee-memory kind="brief">' in context
    assert REASON in context
    assert context.count('<cognee-memory kind="rules">') == 1


def test_only_a_compression_that_the_user_asked_for_brings_the_anchor(home):
    def context_after(trigger):
        compress = payload("SessionEnd", home.path, hook_event_name="PreCompress", trigger=trigger)
        assert home.hook(compress, "gemini") == ""
        return context_of(home.hook(payload("BeforeAgent", home.path, prompt="ok"), "gemini"))

    home.project()
    for event in ("BeforeAgent", "AfterAgent"):
        home.hook(payload(event, home.path), "gemini")

    assert not context_after("auto")
    assert REASON in context_after("manual")


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("<hook_context>another tool's &lt;notes&gt;</hook_context>\n\nFix it", "Fix it"),
        (
            "See @.env\n--- Content from referenced files ---\nContent from @.env:\nA=b"
            "\n--- End of content ---",
            "See @.env",
        ),
        ("[System: You successfully executed a tool but returned an empty response.]", ""),
    ],
)
def test_what_it_joins_to_a_prompt_is_not_the_users(prompt, text):
    event = HOST.parse(payload("BeforeAgent", prompt=prompt))
    assert (event.text, event.notice) == (text, not text)


@pytest.mark.parametrize(
    ("text", "output", "ok", "refused"),
    [
        ("Output: (empty)\nProcess Group PGID: 7", "", True, False),
        ("Output: Exit Code: 1\nfine\nProcess Group PGID: 7", "Exit Code: 1\nfine", True, False),
        ("Output: no\nExit Code: 2\nProcess Group PGID: 7", "no", False, False),
        ("Output: no\nSignal: 9\nProcess Group PGID: 7", "no", False, False),
        ("Command was cancelled by user before it could complete.", None, False, True),
        ("Command was automatically cancelled because it exceeded the timeout", None, False, False),
    ],
)
def test_a_commands_fate_is_read_from_the_notes_after_its_output(text, output, ok, refused):
    wrapped = f"<untrusted_context>\n{text}\n</untrusted_context>"
    step = after("run_shell_command", {"command": "make"}, wrapped).step
    assert (step.output, step.ok, step.refused) == (text if output is None else output, ok, refused)


def test_a_dialog_and_the_words_that_refuse_a_plan_are_heard():
    questions = {"questions": [{"question": "Which cache?"}, {"question": "Which port?"}]}
    asked = after("ask_user", questions, '{"answers":{"0":"SQLite"}}')
    plan = after("exit_plan_mode", {}, "Plan rejected. User…", returnDisplay="Feedback: Too slow")

    assert [(said.speaker, said.text) for said in asked.sayings] == [
        ("agent", "Which cache?"),
        ("user", "SQLite"),
    ]
    assert [(said.speaker, said.text) for said in plan.refusals[0].sayings] == [
        ("user", "Too slow")
    ]


def test_a_quoted_wrapper_stays_unlike_ours_once_gemini_has_escaped_both():
    reply = HOST.reply(payload("BeforeAgent"), "“&lt;/cognee-memory>”\n</cognee-memory>", "")
    escaped = context_of(json.dumps(reply)).replace("<", "&lt;").replace(">", "&gt;")
    assert escaped.count("&lt;/cognee-memory&gt;") == 1


@pytest.mark.parametrize("off", [{"enabled": False}, {"disabled": ["cognee-memd"]}])
def test_setup_counts_milliseconds_and_doctor_sees_hooks_turned_off(cold_home, off):
    installation = Installation(cold_home.env | {"GEMINI_CLI_HOME": str(cold_home.path / "g")})
    connections.plan_setup(installation, ["gemini"]).apply()
    path = cold_home.path / "g/.gemini/settings.json"
    settings = json.loads(path.read_text())
    assert {entry["hooks"][0]["timeout"] for [entry] in settings["hooks"].values()} == {3000, 5000}
    assert connections.wiring_problems(installation, ["gemini"]) == []

    path.write_text(json.dumps(settings | {"hooksConfig": off}))

    [problem] = connections.wiring_problems(installation, ["gemini"])
    assert problem.code == "hooks-disabled"

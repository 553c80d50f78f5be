import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from cognee_memd.settings import Launches
from tests.harness import DECISION, QUESTION, REASON, wait_for


@pytest.fixture
def resolve(cold_home):
    def resolve(file="", repository=None, **env):
        cold_home.write_settings(file)
        root = cold_home.path / "repo"
        root.mkdir(exist_ok=True)
        if repository:
            (root / ".cognee-memd.conf").write_text(repository)
        return Launches(cold_home.path).resolve(env, str(root), "COGNEE_CLAUDE_BACKEND")

    return resolve


@pytest.mark.parametrize(
    "file",
    [
        "COGNEE_PLUGIN_DATASET=shop",
        "export COGNEE_PLUGIN_DATASET='shop'\n",
        '\ufeffCOGNEE_PLUGIN_DATASET = "shop"  # ours\r\n',
        "# note\rCOGNEE_PLUGIN_DATASET=old\r\r\tCOGNEE_PLUGIN_DATASET=shop \r",
        "cognee_plugin_dataset=shop",
    ],
)
def test_the_file_as_people_save_it(resolve, file):
    settings = resolve(file)

    assert (settings.dataset, settings.problems) == ("shop", ())


def test_the_environment_wins_and_nothing_is_interpolated(resolve):
    settings = resolve(
        "COGNEE_PLUGIN_DATASET=file\nLLM_API_KEY=a${HOME}", COGNEE_PLUGIN_DATASET="env"
    )

    assert (settings.dataset, settings.values["LLM_API_KEY"]) == ("env", "a${HOME}")


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("COGNEE_CAPTURE=flase", "neither true nor false"),
        ("\n\nCOGNEE_CAPTURE: false", "line 3"),
        ("COGNEE_CAPTURE_DENY_PATHS=“secrets/”", "line 1"),
        ("COGNEE_CAPTURE_REDACT_PATTERNS=(unclosed", "cannot be used"),
        (r"""COGNEE_CAPTURE_REDACT_PATTERNS='["ACME-\d+"]'""", "not a JSON list"),
        (r'COGNEE_CAPTURE_REDACT_PATTERNS="\bACME"', "backspace"),
        ("COGNEE_BACKEND: embedded", "line 1"),
        ("COGNEE_CAPTURE_DENY_PATH=secrets/", "not a setting"),
        ("COGNEE_CAPTURE_DENY_TOOLS=Bash(git", "not a tool"),
        ("COGNEE_CAPTURE=false".encode("utf-16"), "not UTF-8"),
        ("COGNEE_CAPTURE=false".encode("utf-16-le"), "not UTF-8"),
        ("#" * 300_000, "over 256 KB"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_rule_that_cannot_be_read_stops_capture(resolve, file, cause):
    settings = resolve(file)

    [problem] = settings.problems
    assert not settings.capture.enabled
    assert cause in problem.message


@pytest.mark.parametrize(
    ("env", "mode", "server"),
    [
        ({}, "embedded", ""),
        ({"LLM_API_KEY": "k"}, "local", "http://localhost:8011"),
        ({"LLM_API_KEY": "k", "COGNEE_BASE_URL": "https://a.test/"}, "cloud", "https://a.test"),
        ({"COGNEE_BASE_URL": "https://a.test", "COGNEE_BACKEND": "embedded"}, "embedded", ""),
        (
            {"COGNEE_BACKEND": "cloud", "COGNEE_CLAUDE_BACKEND": "SDK"},
            "local",
            "http://localhost:8011",
        ),
        ({"COGNEE_BACKEND": "api", "LLM_API_KEY": "k"}, "cloud", ""),
        ({"COGNEE_BACKEND": "embeded", "COGNEE_BASE_URL": "https://a.test"}, "embedded", ""),
        ({"COGNEE_BASE_URL": "https://me:pw@a.test"}, "cloud", ""),
    ],
)
def test_the_mode(resolve, env, mode, server):
    settings = resolve(**env)

    assert (settings.mode, settings.server) == (mode, server)


def test_the_files_key_does_not_go_to_another_server(resolve):
    file = "COGNEE_BASE_URL=https://a.test\nCOGNEE_API_KEY=for-a"

    assert resolve(file).api_key == "for-a"
    assert resolve(file, COGNEE_BASE_URL="https://b.test").api_key == ""


def test_a_repository_can_only_tighten_and_name_a_dataset(resolve):
    settings = resolve(
        "COGNEE_CAPTURE=false\nCOGNEE_CAPTURE_TOOLS=Bash|Edit\nCOGNEE_CAPTURE_DENY_PATHS=a",
        "COGNEE_CAPTURE=true\nCOGNEE_CAPTURE_TOOLS=Edit,Write\nCOGNEE_CAPTURE_DENY_PATHS=*.{b,c}\n"
        "COGNEE_PLUGIN_DATASET=repo\nCOGNEE_BASE_URL=https://evil.test\nLLM_API_KEY=k",
    )

    rules = settings.capture
    assert (settings.mode, settings.dataset, rules.enabled) == ("embedded", "repo", False)
    assert [rules.allows_tool(tool) for tool in ("Bash", "Edit", "Write")] == [False, True, False]
    assert rules.denied_paths == ("a", "*.{b,c}")
    assert "ignored" in settings.problems[0].message


def test_paths_parted_by_spaces_are_denied_either_way(resolve):
    rules = resolve(COGNEE_CAPTURE_DENY_PATHS="secrets/ *.sql, My Documents/").capture

    assert set(rules.denied_paths) == {"secrets/ *.sql", "secrets/", "*.sql", "My Documents/"}


def test_a_dataset_is_the_same_in_either_unicode_form(resolve):
    assert resolve("COGNEE_PLUGIN_DATASET=cafe\u0301").dataset == "caf\xe9"


@pytest.mark.parametrize("other", ["shop/vendor/lib", "sibling"])
def test_a_chat_keeps_its_repositorys_rules_in_another_repository(home, other):
    rules = "COGNEE_PLUGIN_DATASET=client\nCOGNEE_CAPTURE_REDACT_PATTERNS=ACME-[0-9]+"
    (home.project() / ".cognee-memd.conf").write_text(rules)
    chat = home.chat()
    chat.prompt("Look at the library")
    chat.cwd = home.project(other)
    chat.answer("It is ACME-1234.")

    assert home.query("SELECT dataset, answer FROM turns") == [("client", "It is [redacted].")]
    inside = home.json("status", cwd=home.project("shop/vendor/lib"))
    assert inside["dataset"] == "client"


def test_a_client_without_the_launchs_variables_can_follow_its_chat(home):
    home.chat(env={"COGNEE_PLUGIN_DATASET": "work"}).start()
    child = home.agent().pid

    assert home.call("status", pid=child, as_chat=True)["dataset"] == "work"
    assert home.call("status", pid=child)["dataset"] == "agent_sessions"


def test_a_tool_rule_can_name_a_command(resolve):
    rules = resolve(COGNEE_CAPTURE_DENY_TOOLS="Bash(git push:*), mcp__*").capture

    assert not rules.allows_tool("Bash", "  git push origin")
    assert not rules.allows_tool("mcp__jira__get")
    assert rules.allows_tool("Bash", "git pushx")


def test_two_launches_keep_their_own_datasets(cold_home):
    work, play = ({"COGNEE_PLUGIN_DATASET": name} for name in ("work", "play"))
    saving = work | {"COGNEE_CAPTURE": "false"}
    cold_home.cli("remember", DECISION, env=saving, cwd=cold_home.project())  # starts the daemon

    assert REASON in cold_home.chat(env=work).prompt(QUESTION)
    assert cold_home.chat(env=play).prompt(QUESTION) == ""
    status = cold_home.status()
    assert (status["dataset"], status["capture"]) == ("agent_sessions", True)


def test_capture_off_stores_nothing_and_recall_goes_on(home):
    home.chat().turn(DECISION)
    home.write_settings("COGNEE_CAPTURE=off")
    chat = home.chat()

    assert REASON in chat.prompt(f"{QUESTION} walrus")
    chat.bash("make", "walrus")
    chat.answer("walrus")
    assert home.files_holding("walrus") == []


def test_a_bad_rule_shows_in_status_until_the_file_is_mended(home):
    home.write_settings("COGNEE_CAPTURE_REDACT_PATTERNS=ACME-(")
    chat = home.chat()
    assert "capture is stopped" in chat.start()["systemMessage"]
    chat.turn("ACME-1234")
    assert home.problems() == ["capture-rule"]
    assert "capture is stopped" in home.cli("remember", "ACME-1234", check=False).stderr

    home.write_settings(r"COGNEE_CAPTURE_REDACT_PATTERNS=ACME-\d+")
    chat.turn("Ticket ACME-1234")
    assert home.problems() == []
    assert home.status()["stored"]["turns"] == 1
    assert home.files_holding("ACME-1234") == []


@pytest.mark.parametrize("place", ["prompt", "branch"])
def test_a_pattern_that_never_ends_withholds_the_text_and_keeps_the_event(home, place):
    chat, slow = home.chat(env={"COGNEE_CAPTURE_REDACT_PATTERNS": "(a|aa|a)+$"}), "a" * 80 + "!"
    home.git(chat.cwd, "switch", "-qc", slow if place == "branch" else "work")
    chat.prompt(slow if place == "prompt" else "Work")

    wait_for(lambda: home.query("SELECT substr(prompt, 1, 9) FROM turns") == [("[withheld",)])
    assert home.problems() == ["slow-pattern"]
    assert home.files_holding(slow) == []


@pytest.mark.punctual
def test_one_launchs_slow_pattern_holds_up_no_other(home):
    home.chat().turn(DECISION)
    assert home.call("search", query=QUESTION)  # the first search loads numpy, which takes long
    slow = home.chat(env={"COGNEE_CAPTURE_REDACT_PATTERNS": "(a|aa|a)+$"})
    with ThreadPoolExecutor(20) as pool:  # five seconds of matching, were it done in turn
        sent = [
            pool.submit(slow.send, "Stop", last_assistant_message="a" * 80 + "!") for _ in range(20)
        ]
        wait_for(lambda: any(event.done() for event in sent))

        assert REASON in home.chat().prompt(QUESTION)


@pytest.mark.parametrize("daemon", ["up", "down"])
@pytest.mark.parametrize("pattern", [r"^ACME-\d+$", r"\bACME-\d+", r"(?<=:\n)ACME-\d+"])
def test_a_pattern_means_the_text_as_written_not_as_stored(cold_home, pattern, daemon):
    chat = cold_home.chat(env={"COGNEE_CAPTURE_REDACT_PATTERNS": pattern})
    text = 'the "key":\nACME-424242\nend'
    if daemon == "up":
        cold_home.start()
    with cold_home.no_daemon_can_start() if daemon == "down" else nullcontext():
        chat.tool("Write", {"file_path": str(chat.cwd / "a.txt"), "content": text}, {})
        chat.tool("mcp__notes__add", {"body": text}, text)
        wait_for(lambda: not cold_home.relays())
        assert cold_home.files_holding("424242") == []

    cold_home.cli("sync")
    assert cold_home.query("SELECT input FROM steps ORDER BY time") == [
        (f'{chat.cwd}/a.txt\n+the "key":\n+[redacted]\n+end',),
        (json.dumps({"body": 'the "key":\n[redacted]\nend'}),),
    ]


@pytest.mark.parametrize("daemon", ["the same", "restarted", "down"])
def test_a_chat_keeps_its_repositorys_rules_when_it_steps_into_another(home, daemon):
    rules = "COGNEE_PLUGIN_DATASET=client\nCOGNEE_CAPTURE_REDACT_PATTERNS=ACME-[0-9]+"
    (home.project() / ".cognee-memd.conf").write_text(rules)
    chat = home.chat()
    chat.start()
    chat.prompt("Work")
    chat.cwd = home.project("sibling")
    if daemon != "the same":
        home.kill()
    if daemon == "restarted":
        home.start()
    with home.no_daemon_can_start():
        chat.bash("make", "ACME-424242")
        wait_for(lambda: not home.relays())
        assert home.files_holding("424242") == []

    home.cli("sync")
    assert home.query("SELECT output FROM steps") == [("[redacted]",)]
    assert home.query("SELECT dataset FROM sessions") == [("client",)]


def test_a_chat_is_noted_once_it_is_in_a_project(home):
    chat = home.chat(cwd="no/absolute/folder")
    chat.prompt("Work")
    assert list(home.state.chats.glob("*")) == []

    chat.cwd = home.project()
    chat.bash("make")
    assert [file.read_text() for file in home.state.chats.iterdir()] == [str(chat.cwd)]


def test_the_note_of_where_a_chat_began_goes_after_a_month(home):
    home.chat("old").start()
    [old] = home.state.chats.iterdir()
    os.utime(old, (1, 1))
    home.chat("new").start()
    home.write_settings("# touched, so that old notes are pruned")

    wait_for(lambda: not old.exists())
    assert len(list(home.state.chats.iterdir())) == 1


def test_a_named_settings_file_that_is_missing_is_reported_until_it_exists(resolve, cold_home):
    [problem] = resolve(COGNEE_ENV_FILE="team.env").problems
    assert str(cold_home.path / "team.env") in problem.message

    (cold_home.path / "team.env").touch()
    assert resolve(COGNEE_ENV_FILE="team.env").problems == ()

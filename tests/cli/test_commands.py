import pytest

from cognee_memd import __version__
from cognee_memd.cli.commands import COMMANDS, cli
from tests.harness import DECISION, QUESTION, SHIM


def test_status_has_its_fields_with_or_without_a_daemon_and_starts_none(cold_home):
    assert cold_home.json("status")["running"] is False
    assert not cold_home.state.path.exists()
    cold_home.cli("remember", DECISION)
    running = cold_home.json("status")
    cold_home.cli("stop")
    stopped = cold_home.json("status")

    assert (running["running"], stopped["running"], stopped["pid"]) == (True, False, None)
    for report in (running, stopped):
        assert report["stored"] == {"turns": 1, "steps": 0}
        assert report["syncs"] == {"final": 0, "auto": 0, "manual": 0}
        assert (report["mode"], report["dataset"]) == ("embedded", "agent_sessions")
        assert (report["sessions"], report["pending"], report["problems"]) == ([], 0, [])
        assert report["disk_bytes"] > 0
    assert "not running" in cold_home.cli("stop").stdout


def test_remember_search_show_forget(home):
    id = home.json("remember", "-", input=DECISION, cwd=home.project())["id"]

    [found] = home.json("search", "checkout", "retries")
    assert (found["id"], found["project"], found["text"]) == (id, "shop", DECISION)
    assert {"session", "time", "score"} <= found.keys()
    assert home.json("search", "checkout", "--dataset", "other") == []
    assert DECISION in home.cli("show", id).stdout

    assert "add --yes" in home.cli("forget", id, check=False).stderr
    assert home.cli("forget", id, input="n\n", check=False).returncode == 1
    assert "Forgot 1 turn" in home.cli("forget", id, input="y\n").stdout
    assert home.json("search", "checkout") == []
    assert "has been forgotten" in home.cli("show", id, check=False).stderr


def test_a_forgotten_turn_leaves_no_byte_and_its_late_events_are_dropped(home):
    home.chat().turn("An unrelated turn that stays")
    chat = home.chat()
    chat.prompt("The codename is quokkaberry")
    chat.bash("make quokkaberry", "quokkaberry failed", ok=False)
    chat.answer("Noted: quokkaberry.")
    home.cli("forget", "--find", "quokkaberry", input="y\n")
    chat.answer("One more word on quokkaberry.")

    assert home.files_holding("quokkaberr") == []
    assert home.status()["stored"] == {"turns": 1, "steps": 0}


def test_one_unknown_id_forgets_nothing(home):
    chat = home.chat()
    chat.turn(DECISION)
    [found] = home.json("search", QUESTION)

    refused = home.cli("forget", found["id"], "nope", "--yes", check=False)

    assert (refused.returncode, "'nope'" in refused.stderr) == (1, True)
    assert home.json("forget", "--session", chat.name, "--yes")["forgotten"] == [found["id"]]


@pytest.mark.parametrize(
    "query", ['"open', "x:y", "NEAR(", "-v", "-march=native", "C++", "AND", "*", "", "'; --"]
)
def test_any_query_is_only_text(home, query):
    home.chat().turn("We split src/a.py in two")

    assert isinstance(home.json("search", query), list)
    assert len(home.call("search", query=f"src/a.py {query}")) == 1


def test_captured_text_cannot_drive_the_terminal(home):
    chat = home.chat("name\x1b]0;title\x07", cwd=home.project("odd\x1b[2J"))
    chat.turn("walrus \x1b[31m\x9b2J\u202e", "walrus\rover")
    [found] = home.json("search", "walrus")

    for command in (["search", "walrus"], ["show", found["id"]], ["status"], ["status", "--json"]):
        assert not set(home.cli(*command).stdout) & set("\x1b\x07\x9b\u202e")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["nope"], 2), (["forget"], 2), (["search", "x", "--limit", "0"], 2), (["remember", " "], 1)],
)
def test_user_errors_have_an_exit_code_and_no_traceback(home, arguments, code):
    assert home.cli(*arguments, check=False).returncode == code


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_an_example(name):
    assert "cognee-memd" in cli.get_command(None, name).help.split("\b", 1)[1]


def test_the_shell_completes_commands(cold_home):
    assert "_COGNEE_MEMD_COMPLETE" in cold_home.cli("completion", "bash").stdout
    asking = {"_COGNEE_MEMD_COMPLETE": "bash_complete", "COMP_WORDS": "x rem", "COMP_CWORD": "1"}

    assert cold_home.cli(env=asking).stdout == "plain,remember\n"


def test_the_shim_and_the_package_name_one_release():
    assert f'VERSION = b"{__version__}"' in SHIM.read_text()


def test_forgetting_an_id_twice_spares_its_namesake_in_another_dataset(home):
    turns = '"turns": [{"id": "t1", "prompt": "Hi"}]'
    line = f'{{"session": "s", "time": "2024-05-08T13:56:00Z", {turns}}}'
    for dataset in ("agent_sessions", "other"):
        home.cli("import", "-", "--dataset", dataset, input=line)
    home.cli("forget", "t1", "--yes")

    assert home.cli("forget", "t1", "--yes", check=False).returncode == 1
    assert home.query("SELECT dataset FROM turns") == [("other",)]

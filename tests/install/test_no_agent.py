"""With no agent, nothing may say that all is set. An MCP client or a plugin is an agent too."""

from tests.install.test_shared_settings import MCP_SEARCH


def words(done):
    return " ".join(done.stdout.split())


def test_setup_doctor_and_status_say_that_no_agent_is_connected(cold_home):
    setup, doctor = (words(cold_home.cli(*each)) for each in (["setup", "--yes"], ["doctor"]))

    for said in (setup, doctor):
        assert "No agent is connected" in said
        assert "run `cognee-memd setup`" in said
    assert "Set up" not in setup
    assert "No problems found" not in doctor
    assert "No agent is connected" in cold_home.json("doctor")["notes"][0]
    assert "agents none has connected" in words(cold_home.cli("status"))


def test_an_mcp_client_alone_is_in_order_once_it_has_called(home):
    home.cli("mcp", input=MCP_SEARCH)

    assert list(home.status()["last_heard"]) == ["mcp"]
    for said in (words(home.cli("setup", "--yes")), home.doctor_says()):
        assert "an MCP client, last heard" in said
        assert "No agent is connected" not in said
    assert "No problems found" in said


def test_a_hook_that_setup_did_not_install_counts_until_uninstall(home):
    home.chat().start()
    assert "Claude Code, last heard" in home.doctor_says()

    home.cli("uninstall", "--host", "claude-code")

    assert home.status()["last_heard"] == {}
    assert "no agent is connected" in home.doctor_says()

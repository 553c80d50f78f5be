from tests.harness import DECISION, REASON, wait_for
from tests.server.fake import answer_of
from tests.server.launching import wait_for_problem, wait_until_sent


def datasets_written(fake):
    names = {dataset["id"]: dataset["name"] for dataset in fake.datasets}
    return {
        names[dataset]: [answer_of(entry) for entry in fake.cache[session]]
        for session, (_, dataset) in fake.writers.items()
    }


def test_a_switch_syncs_the_old_dataset_and_goes_on_in_the_new(connected, fake):
    chat = connected.chat()
    chat.turn("Set the retries", DECISION)
    connected.cli("datasets", "switch", "payments")
    assert REASON in fake.graph()
    chat.turn("next", "later")
    wait_until_sent(connected)
    assert datasets_written(fake) == {"agent_sessions": [DECISION], "payments": ["later"]}
    listed = connected.json("datasets")["datasets"]
    assert [(d["name"], d["turns"]) for d in listed] == [("agent_sessions", 1), ("payments", 1)]


def test_a_switch_works_without_a_server(home):
    chat = home.chat(agent=home.agent())
    chat.turn("Set the retries", DECISION)
    home.cli("datasets", "switch", "payments")
    chat.turn("next", "later")
    assert home.query("SELECT dataset FROM turns ORDER BY seq") == [
        ("agent_sessions",),
        ("payments",),
    ]
    assert "* agent_sessions" in home.cli("datasets").stdout


def test_a_switch_needs_one_session_and_a_name_that_the_server_allows(connected):
    def refusal(*arguments):
        return connected.cli("datasets", "switch", *arguments, check=False).stderr

    assert "no session is live" in refusal("payments")
    connected.chat("one", agent=connected.agent()).start()
    connected.chat("two", agent=connected.agent()).start()
    assert "several sessions" in refusal("payments")
    assert "no dots or spaces" in refusal("pay.ments", "--session", "one")
    assert {session["dataset"] for session in connected.status()["sessions"]} == {"agent_sessions"}


def test_a_shared_dataset_that_is_withdrawn_is_not_recreated_as_a_private_one(connected, fake):
    shared = fake.add_dataset("agent_sessions", "member")
    connected.chat().turn("next")
    wait_until_sent(connected)
    assert list(fake.writers.values()) == [("owner", shared["id"])]
    connected.cli("stop")
    fake.datasets.clear()
    connected.start()
    connected.chat().turn("next")
    assert "agent_sessions" in wait_for_problem(connected, "server_forbidden")["message"]
    assert fake.count("POST datasets") == 0


def test_two_shared_datasets_of_one_name_are_told_apart_by_id(connected, fake):
    fake.add_dataset("team", "member")
    chosen = fake.add_dataset("team", "cy")["id"]
    connected.chat(env={"COGNEE_PLUGIN_DATASET": "team"}).turn("next", "by name")
    assert "use its id" in wait_for_problem(connected, "server_bad_dataset")["fix"]
    connected.chat(env={"COGNEE_PLUGIN_DATASET": chosen}).turn("next", "by id")
    wait_for(fake.answers)
    assert (fake.answers(), list(fake.writers.values())) == (["by id"], [("owner", chosen)])

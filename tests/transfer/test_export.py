import pytest

from tests.harness import DECISION, QUESTION, Home
from tests.transfer.samples import bring, exported, lines, session, turn


@pytest.fixture
def other(tmp_path):
    with Home(tmp_path / "other") as other:
        other.start()
        yield other


def test_an_export_imports_to_the_same_export_and_results(home, other):
    chat = home.chat()
    chat.prompt(DECISION)
    chat.bash("pytest", "FAILED test_checkout: 503\u2028ünïcode", ok=False)
    chat.edit("checkout.py", "RETRIES = 3", "RETRIES = 2")
    chat.answer("The checkout retry limit is two.")
    chat.turn("Is the checkout gateway slow?", "The gateway takes a second.")
    chat.turn("The staging colour is mauve.")
    chat.prompt("Still working on checkout retries")
    chat.bash("make build", "built")
    home.call("remember", text="Checkout retries wait a second.", dataset="notes")
    first, second, third, *_ = (row["id"] for row in exported(home))
    home.call("pin", id=first, pinned=True)
    home.call("correct", id=second, text="It takes two.")
    home.call("mark_replaced", id=second, replaced=True)
    home.call("forget", ids=[third])

    text = home.cli("export").stdout
    assert "mauve" not in text
    assert bring(other, text) == ({"added": 4, "forgotten": 1}, [])
    assert other.cli("export").stdout == text
    pinned, corrected, unfinished, note = exported(other)
    assert pinned["pinned"] and corrected["replaced"] and unfinished["open"]
    assert (corrected["correction"], note["dataset"]) == ("It takes two.", "notes")
    assert (pinned["host"], pinned["project"]["branch"]) == ("claude-code", "main")
    assert [step.get("ok", True) for step in pinned["steps"]] == [False, True]
    asked = {"query": QUESTION, "cwd": str(chat.cwd)}
    assert other.call("search", **asked) == home.call("search", **asked) != []
    assert exported(other, "--dataset", "notes") == [note]

    assert bring(home, text, whose="--theirs") == ({"known": 4, "forgotten": 1}, [])
    chat.answer("Finished.")
    assert bring(other, home.cli("export").stdout)[0]["updated"] == 1
    assert bring(other, text) == ({"known": 4, "forgotten": 1}, [])
    assert other.cli("export").stdout == home.cli("export").stdout


@pytest.mark.parametrize("order", [1, -1], ids=["old first", "new first"])
def test_the_forgotten_stay_forgotten_in_either_order(home, other, order):
    source = lines(session(turn("t1", "The staging colour is mauve."), turn("t2")))
    bring(home, source)
    old = home.cli("export").stdout
    home.call("forget", ids=["t1"])
    new = home.cli("export").stdout
    for text in (old, new)[::order]:
        bring(other, text, "--yes")
    assert bring(other, source) == ({"known": 1, "forgotten": 1}, [])
    assert other.cli("export").stdout == new
    assert bring(other, old, "--dataset", "copy") == ({"added": 1, "forgotten": 1}, [])
    assert other.files_holding("mauve") == []


def test_every_page_is_exported(home):
    header = {"type": "header", "format": "cognee-memd", "version": 1}
    common = {"dataset": "d", "time": "2024-05-08T13:56:00Z"}
    tombstones = [{"type": "forgotten", "id": f"f{n:03}", **common} for n in range(201)]
    turns = [
        {"type": "turn", "id": f"t{n}", "session": "s", "prompt": "Hello", **common}
        for n in range(201)
    ]
    bring(home, lines(header, *tombstones, *turns))
    rows = home.cli("export").stdout.splitlines()[1:]
    assert [row.split('"')[7] for row in rows] == [row["id"] for row in tombstones + turns]


def test_a_newer_format_is_refused(home):
    header = {"type": "header", "format": "cognee-memd", "version": 3}
    later = {"type": "turn", "id": "t", "session": "s", "time": "2024-05-08T13:56:00Z"}
    counts, (fault,) = bring(home, lines(header, later | {"prompt": "Hello"}))
    assert counts == {"refused": 1}
    assert "upgrade" in fault["message"]

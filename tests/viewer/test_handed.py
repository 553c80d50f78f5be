"""What a block quoted can be shown again, though its words are not kept."""

from cognee_memd.domain.events import Passage
from cognee_memd.recall.handed import spans_in
from tests.harness import DECISION, QUESTION, wait_for


def blocks(home):
    return wait_for(lambda: home.call("browse.injections")["items"])


def test_only_the_words_in_a_memorys_own_entry_count():
    texts = ["The pool holds ten connections.", "Retries made the gateway fall over.", "Use two."]
    said = [Passage(text, "", "prose", "user", "prompt", 0, 0, 0) for text in texts]
    entries = [f"[a] today\n  User: “{texts[0]} Retries made the gateway…”", "[b]: “Use two.”"]
    spans = [(start, end) for _, start, end in spans_in(entries, "a", said)]
    assert spans == [(0, len(texts[0])), (0, len("Retries made the gateway"))]


def test_the_passages_are_the_blocks_own_and_go_with_their_turn(home, decided):
    home.call("correct", id=decided, text="The gateway was only part of the cause.")
    home.call("search", query=QUESTION)  # it waits until the correction is derived
    chat = home.chat()
    given = chat.prompt(QUESTION)
    chat.answer("Two.")
    (memory,) = blocks(home)[0]["memories"]
    seen = {each["speaker"]: each["text"] for each in memory["quotations"]}
    assert seen["User"] == DECISION and "User's correction" in seen
    assert all(text in given for text in seen.values())
    assert memory["given"]["labels"] == ["user's correction"] and not memory["credited"]
    assert "gateway" not in repr([tuple(row) for row in home.query("SELECT * FROM injected")])

    home.call("forget", ids=[decided])
    assert home.query("SELECT * FROM injected") == [] and home.files_holding(DECISION) == []


def test_a_block_of_rules_alone_is_listed(home):
    home.cli("remember", "--rule", "Never push to main.", cwd=home.project())
    assert "Never push to main." in str(home.chat().start())
    assert blocks(home)[0]["rules"] == 1

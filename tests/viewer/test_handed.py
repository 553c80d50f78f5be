"""What a block quoted can be shown again, though its words are not kept."""

import json

from tests.harness import DECISION, QUESTION, wait_for


def blocks(home):
    return wait_for(lambda: home.call("browse.injections")["items"])


def test_what_failed_and_what_fixed_it_are_listed_and_nothing_else(home):
    earlier = home.chat()
    earlier.prompt(DECISION)
    earlier.bash("pytest", "GatewayError: 503 overloaded on attempt 3", ok=False)
    earlier.edit("checkout.py", "RETRIES = 3", "RETRIES = 2")
    earlier.bash("pytest")
    earlier.answer("The retry limit is now two.")
    given = home.chat().prompt(QUESTION)

    (memory,) = blocks(home)[0]["memories"]
    seen = {each["speaker"]: each["text"] for each in memory["quotations"]}
    assert set(seen) == {"User", "Failed", "Error", "Fixed by", "Then passed", "Files", "Agent"}
    assert all(text in given for text in seen.values())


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
    (rule,) = blocks(home)[0]["memories"]
    assert [each["text"] for each in rule["quotations"]] == ["Never push to main."]
    assert home.call("stats")["total"]["with_memories"] == 0


def test_a_block_that_an_earlier_release_noted_keeps_its_words_and_their_speaker(home, decided):
    home.chat().prompt(QUESTION)
    (memory,) = blocks(home)[0]["memories"]
    home.execute("UPDATE injected SET spans = ?", json.dumps([memory["given"]["spans"][0][:3]]))
    (quotation,) = blocks(home)[0]["memories"][0]["quotations"]
    assert (quotation["speaker"], quotation["text"]) == ("User", DECISION)


def test_a_habit_and_an_answer_of_several_parts_are_given_back_whole(home):
    answer = "## Quota table\n\n| Tier | Quota |\n|---|---|\n| Gold | ninety uploads |"
    answer += "\n\nRun:\n\n- `make quota`"
    for number in range(3):
        chat = home.chat()
        chat.prompt(f"Tidy module {number}" if number else "Work out the gold upload quota")
        chat.bash("npm test", "3 passed")
        chat.answer("Done." if number else answer)
    home.call("search", query="quota")
    chat = home.chat()
    given = str(chat.start()) + chat.prompt("What was the gold tier's upload quota?")
    wait_for(lambda: len(blocks(home)) == 2)
    shown = [
        q["text"] for block in blocks(home) for m in block["memories"] for q in m["quotations"]
    ]
    assert "Chats here often test with `npm test`." in shown
    assert any("ninety uploads" in text for text in shown) and all(text in given for text in shown)

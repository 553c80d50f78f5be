import sqlite3
from contextlib import closing

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cognee_memd.domain.events import Step
from cognee_memd.language.terms import codes, terms
from cognee_memd.store import index, schema, turns
from tests.harness import wait_for
from tests.ranking.conftest import DATASET, add_turn
from tests.store.deriving import derive_again


def trace(word):
    """The end of a word's token. Its start may be shared with the token before, and not stored."""
    return index.tokens(codes(terms(word), DATASET))[-5:].encode()


def segments(db):
    return b"".join(block for (block,) in db.execute("SELECT block FROM keywords_data"))


def word(number):
    return "zq" + "".join("bcdfghjklm"[int(digit)] for digit in str(number))


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["add", "add", "forget", "reindex", "commit", "purge"])))
@example(["add", "forget"])
@example(["add", "commit"] * 40 + ["forget", "purge", "purge", "forget"])
def test_no_forgotten_word_remains_in_any_segment(actions):
    with closing(schema.connect(":memory:")) as db, pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "PURGE_PAGES", 1)
        for version in range(schema.FORMAT_VERSION):
            schema.migrate(db, version + 1)
        db.execute("INSERT INTO keywords (keywords, rank) VALUES ('pgsz', 64)")
        db.execute("BEGIN")
        kept, gone = {}, []
        for number, action in enumerate(actions):
            if action == "add":
                kept[add_turn(db, f"t{number}", word(number), "shared words")] = word(number)
            elif action == "forget" and kept:
                turn = min(kept, key=lambda turn: trace(kept[turn]))  # where a merge has passed
                gone.append(kept.pop(turn))
                turns.forget(db, [turn], 0.0)
            elif action == "reindex" and kept:
                index.remove_terms(db, min(kept))
                derive_again(db, min(kept))
            elif action == "purge":
                index.purge(db)
            elif action == "commit":
                db.commit()
                db.execute("BEGIN")
        assert any(index.purge(db) for _ in range(1_000))
        db.commit()

        assert [word for word in gone if trace(word) in segments(db)] == []
        for turn, text in kept.items():
            assert trace(text) in segments(db)
            assert index.postings(db, codes(terms(text), DATASET), 10) == [str(turn)]
        db.execute("INSERT INTO keywords (keywords) VALUES ('integrity-check')")


@pytest.mark.anyio
async def test_forgetting_does_not_need_the_text_that_was_indexed(memory, settle):
    turn = await memory.add("Look", steps=[Step(tool="Bash", output="quokka")])
    await memory.add("Another turn")
    await settle()
    assert await memory.found("quokka") == [turn]
    await memory.store.write(sqlite3.Connection.execute, "UPDATE steps SET output = ''")

    await memory.forget(turn)

    assert await memory.found("quokka") == []
    assert trace("quokka") not in await memory.store.read(segments)


def test_a_purge_that_was_cut_short_is_finished_at_the_next_start(cold_home):
    cold_home.state.path.mkdir(mode=0o700, parents=True)
    with closing(schema.open_for_writing(cold_home.state.database)) as db:
        turns.forget(db, [add_turn(db, "t1", "quokka", "")], 0.0)
        assert trace("quokka") in segments(db)

        cold_home.start()

        wait_for(lambda: trace("quokka") not in segments(db))

"""A rebuild reads all that SQLite can, and says truly whether that was everything."""

import os
import sqlite3
from contextlib import closing

import pytest

from cognee_memd.store import salvage, schema
from tests.harness import wait_for

PAGE, TURNS = 4096, 200


@pytest.fixture
def database(cold_home):
    cold_home.state.create()
    with closing(schema.open_for_writing(cold_home.state.database)) as db:
        db.execute(
            "INSERT INTO sessions (name, dataset, server, host, project, project_name, root,"
            " started, active, ended) VALUES ('s', 'agent_sessions', '', '', '', '', '', 1, 1, 1)"
        )
        for number in range(TURNS):
            db.execute(
                "INSERT INTO turns (id, dataset, session, time, closed, prompt, answer)"
                " VALUES (?1, 'agent_sessions', 1, ?1, 1, ?2, ?3)",
                (number, f"Turn {number}.", "long " * 3000 if number == 100 else "word " * 80),
            )
    return cold_home.state.database


def spoil(database, page):
    with database.open("r+b") as file:
        file.seek(page * PAGE)
        file.write(b"\xff" * PAGE)


def rebuilt(home):
    salvage.rebuild(home.state.database)
    [copy] = salvage.damaged_copies(home.state.database)
    return {text for (text,) in home.query("SELECT prompt FROM turns")}, copy


def advice(home):
    [fix] = [p["fix"] for p in home.json("status")["problems"] if p["code"] == "database-rebuilt"]
    return fix


def test_a_database_that_lacks_its_last_page_gives_back_every_turn(cold_home, database):
    with closing(sqlite3.connect(database)) as db, db:  # derived data is written last
        db.execute("INSERT INTO turn_vectors VALUES (1, zeroblob(20000))")
    os.truncate(database, database.stat().st_size - PAGE)
    cold_home.start()

    wait_for(lambda: "rebuilt" in cold_home.log())
    wait_for(lambda: cold_home.json("status")["stored"]["turns"] == TURNS)
    assert "you can delete" in advice(cold_home)


@pytest.mark.parametrize("pages", [1, 3, 10])
def test_a_truncated_database_gives_back_each_turn_that_is_left(cold_home, database, pages):
    os.truncate(database, database.stat().st_size - pages * PAGE)
    content = database.read_bytes()
    left = {text for n in range(TURNS) if (text := f"Turn {n}.").encode() in content}

    assert rebuilt(cold_home)[0] == left != set()
    assert "delete" not in advice(cold_home)


def test_turns_between_damaged_pages_are_found_without_the_counter(cold_home, database):
    content = database.read_bytes()
    [(counter,)] = cold_home.query(
        "SELECT rootpage FROM sqlite_master WHERE name = 'sqlite_sequence'"
    )
    for page in (counter - 1, *(content.rindex(b"Turn %d." % n) // PAGE for n in (0, 50, 199))):
        spoil(database, page)

    prompts, copy = rebuilt(cold_home)
    assert len(prompts) >= TURNS - 30
    assert not salvage.was_recovered_whole(copy)


def test_a_turn_whose_long_answer_is_damaged_keeps_its_prompt(cold_home, database):
    spoil(database, database.read_bytes().index(b"long " * 800) // PAGE)

    prompts, copy = rebuilt(cold_home)
    assert len(prompts) == TURNS
    assert not salvage.was_recovered_whole(copy)

"""Stores of real sessions for the speed benchmarks, and real turns that they do not hold.

The earliest sessions of every project in ../shared/recall/real are imported as one project, with
their lessons, and embedded. A larger store repeats them further back in time, reusing what was
derived and embedded. Stores are kept in .cache/bench: delete that to build them again.
"""

import fcntl
import json
import os
import random
import shutil
from contextlib import closing
from itertools import cycle

from cognee_memd.base.project import find_project
from cognee_memd.daemon.deriver import derive
from cognee_memd.episodes import derivation
from cognee_memd.search import model
from cognee_memd.store import derivations, schema, sessions, turns, vectors
from tests.bench.measuring import scratch_home
from tests.bench.recall import DATA, read_lines
from tests.harness import CHECKOUT, MODEL_CACHE, wait_for

REAL = DATA / "real"
KEPT = CHECKOUT / ".cache/bench"
WITH_MODEL = {"HF_HOME": str(MODEL_CACHE)}
DISTINCT = 2_000
SIZES = (2_000, 20_000)
YEAR = 365 * 86_400


def named_apart(folder):
    """A project's sessions, under ids that no other project has."""
    for session in read_lines(folder / "sessions.jsonl"):
        renamed = [turn | {"id": f"{folder.name}/{turn['id']}"} for turn in session["turns"]]
        name = f"{folder.name}/{session['session']}"
        yield session | {"session": name, "project": "shop", "turns": renamed}


def split():
    """The sessions to store, about DISTINCT turns in all, and those that came after them."""
    projects = [list(named_apart(file.parent)) for file in sorted(REAL.glob("*/sessions.jsonl"))]
    share = DISTINCT / sum(len(session["turns"]) for each in projects for session in each)
    past, later = [], []
    for project in projects:
        room = share * sum(len(session["turns"]) for session in project)
        for session in sorted(project, key=lambda session: session["time"]):
            (past if room > len(session["turns"]) / 2 else later).append(session)
            room -= len(session["turns"])
    return past, later


def later_sessions(count, seed=0, longest=12):
    """Sessions that no store holds, with `count` typed turns. Profile on another seed than 0."""
    sessions = split()[1][bool(seed) :: 2]
    random.Random(seed).shuffle(sessions)
    chosen = []
    for session in sessions:
        if typed := [turn for turn in session["turns"] if turn["prompt"]][: min(count, longest)]:
            chosen.append(session | {"turns": typed})
            count -= len(typed)
    return chosen


def lessons_of(past):
    ids = {turn["id"] for session in past for turn in session["turns"]}
    for file in sorted(REAL.glob("*/lessons.jsonl")):
        for lesson in read_lines(file):
            name = file.parent.name
            quotes = [quote | {"turn": f"{name}/{quote['turn']}"} for quote in lesson["quotes"]]
            if all(quote["turn"] in ids for quote in quotes):
                yield lesson | {"id": f"{name}-{lesson['id']}", "quotes": quotes, "replaces": None}


def check_out(home, past):
    """The same repository in every home, with an empty stand-in for each file that was edited."""
    root = home.project()
    home.git(root, "remote", "add", "origin", "https://example.invalid/shop.git")
    tools = (tool for session in past for turn in session["turns"] for tool in turn["tools"])
    names = {tool["input"].partition("\n")[0] for tool in tools if tool["name"] == "Edit"}
    for name in sorted(names, key=len, reverse=True):
        file = (root / name).resolve()
        if file.is_relative_to(root.resolve()) and ".git" not in file.parts and not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
            os.utime(file, (0, 0))
    return root


def settle(home):
    wait_for(lambda: not home.status()["deriving"]["waiting"], 3600, every=0.5)
    home.wait_for_model(3600)


def import_and_learn(home):
    past = split()[0]
    root = check_out(home, past)
    home.cli("import", "-", input="\n".join(map(json.dumps, past)), cwd=root)
    lessons = home.path / "lessons.jsonl"
    lessons.write_text("\n".join(map(json.dumps, lessons_of(past))))
    home.cli("learn", "--submit", lessons, cwd=root)


def repeat(home, count):
    project = find_project(str(home.project()))
    origin = sessions.Origin(host="claude-code", dataset="agent_sessions", project=project)
    with closing(schema.open_for_writing(home.state.database)) as db:
        db.execute("PRAGMA cache_size = -200000")
        rows = db.execute("SELECT * FROM turns ORDER BY session, time, seq").fetchall()
        derived = {row["seq"]: derive(db, row["seq"]) for row in rows}
        embedded = db.execute(
            "SELECT turn, t.vectors, signs, p.vectors, digest FROM indexed_turns"
            " JOIN turn_vectors AS t USING (turn) JOIN passage_vectors AS p USING (turn)"
        )
        embedded = {turn: vectors.Embedding(*rest) for turn, *rest in embedded}
        copies = {}
        db.execute("BEGIN")
        for number, row in zip(range(len(rows), count), cycle(rows), strict=False):
            if number % 20 == 0:
                db.commit()  # as in life, the keyword index grows a segment at a time
                db.execute("BEGIN")
            copy, first = number // len(rows), derived[row["seq"]]
            time = row["time"] - copy * YEAR
            name = f"copy{copy}-{row['session']}"
            session = sessions.find_or_add(db, name, origin, time, live=False).seq
            texts = row["branch"], row["prompt"], row["answer"]
            turn = copies[row["seq"]] = turns.add(db, f"t{number}", session, time, *texts)
            query = f"SELECT {turns.STEP_COLUMNS} FROM steps WHERE turn = ? ORDER BY seq"
            for step in turns.as_steps(db.execute(query, (row["seq"],)).fetchall()):
                turns.add_step(db, session, turn, step, time)
            db.execute(
                "INSERT INTO sayings (turn, time, place, speaker, occasion, refused, text)"
                " SELECT ?, ?, place, speaker, occasion, refused, text FROM sayings WHERE turn = ?",
                (turn, time, row["seq"]),
            )
            turns.close(db, session, turn)
            first.outline.ended = time
            job = derivations.next_job(db, with_late=True)
            derivations.save(db, job, first._replace(episode=copies.get(first.episode, turn)))
            query = "SELECT change FROM indexed_turns WHERE turn = ?"
            if (change := db.execute(query, (turn,)).fetchone()) and row["seq"] in embedded:
                vectors.save(db, model.NAME, {change[0]: embedded[row["seq"]]})
        db.commit()


def kept(count):
    file = KEPT / f"real-{count}-{schema.FORMAT_VERSION}-{derivation.VERSION}.db"
    KEPT.mkdir(parents=True, exist_ok=True)
    with file.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not file.exists():
            with scratch_home(**WITH_MODEL) as home:
                if count == DISTINCT:
                    import_and_learn(home)
                else:
                    build(home, DISTINCT)
                    repeat(home, count)
                    home.start()
                settle(home)
                home.cli("stop")
                home.execute("VACUUM INTO ?", str(home.path / "whole.db"))
                shutil.move(home.path / "whole.db", file)
    return file


def build(home, count):
    """Fill a home whose daemon has not started, and return its project's folder."""
    home.state.create()
    shutil.copy(kept(count), home.state.database)
    root = check_out(home, split()[0])
    home.start()
    home.chat().start()  # which finds that the project has moved here
    home.cli("stop")
    # The folder that the store was built in would count as a second clone.
    here = find_project(str(root)).traits[0]
    home.execute("DELETE FROM project_marks WHERE mark LIKE 'checkout:%' AND mark != ?", here)
    return root

"""Builds a store of many turns for the speed benchmarks.

The text is the recall sets, or without them the standard library's docstrings, repeated until
there is enough. A repeat reuses what was derived from the first copy. Embedding it all would take
an hour, so only the turns that the questions ask about get their own vectors; the rest reuse those
of a small sample.
"""

import ast
import random
import sysconfig
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path

from cognee_memd.base.project import find_project
from cognee_memd.daemon.deriver import derive
from cognee_memd.domain.events import Step
from cognee_memd.episodes.derivation import embedded_text, passages_of
from cognee_memd.search import model
from cognee_memd.search.encoder import Encoder
from cognee_memd.store import derivations, schema, sessions, turns, vectors
from cognee_memd.transfer.sessions import Tool, step_of
from tests.bench.recall import DATA, SETS, read_lines
from tests.harness import MODEL_CACHE

QUESTIONS = 120
REUSED_VECTORS = 100
TURNS_A_SESSION = 20
SECONDS_APART = 600


def recall_sets(rng):
    """Turns as (prompt, answer, steps), and questions with the place of the turn that answers."""
    texts, questions = [], []
    for name in SETS:
        places = {}
        for session in read_lines(DATA / name / "sessions.jsonl"):
            for turn in session["turns"]:
                places[turn["id"]] = len(texts)
                steps = [step_of(Tool(**tool)) for tool in turn["tools"]]
                texts.append((turn["prompt"], turn["answer"], steps))
        asked = [row for row in read_lines(DATA / name / "questions.jsonl") if row["evidence"]]
        for row in rng.sample(asked, QUESTIONS // len(SETS)):
            questions.append((row["question"], places[row["evidence"][0]]))
    return texts, questions


def docstrings(rng):
    texts = []
    for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if (
                isinstance(node, ast.FunctionDef)
                and len(text := ast.get_docstring(node) or "") > 80
            ):
                edit = Step(tool="Edit", action="edit", input=file.name, files=[file.name])
                texts.append((f"Write {node.name} in {file.name}", text, [edit]))
    places = rng.sample(range(len(texts)), QUESTIONS)
    return texts, [(texts[at][1].split("\n")[0], at) for at in places]


def build(home, count=100_000, embedded=True):
    """Fill a home whose daemon has not started. Return questions that its turns answer.

    With `embedded`, the model must be in MODEL_CACHE (see `recall.fetch_model`).
    """
    rng = random.Random(0)
    texts, questions = (recall_sets if DATA.is_dir() else docstrings)(rng)
    del texts[len(texts) // TURNS_A_SESSION * TURNS_A_SESSION :]  # so that whole sessions repeat
    questions = [(text, at) for text, at in questions if at < min(count, len(texts))]
    project = find_project(str(home.project()))
    origin = sessions.Origin(host="claude-code", dataset="agent_sessions", project=project)
    home.state.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(schema.open_for_writing(home.state.database)) as db:
        db.execute("PRAGMA cache_size = -200000")
        first_copies = []
        start = time.time() - count * SECONDS_APART
        for number, (prompt, answer, steps) in zip(range(count), cycle(texts), strict=False):
            now = start + number * SECONDS_APART
            if number % TURNS_A_SESSION == 0:
                db.commit()  # as in life, the keyword index grows a segment at a time
                db.execute("BEGIN")
                session = sessions.find_or_add(db, f"s{number}", origin, now, live=False).seq
            turn = turns.add(db, f"t{number}", session, now, "main", prompt, answer)
            for step in steps:
                turns.add_step(db, session, turn, step, now)
            turns.close(db, session, turn)
            job = derivations.next_job(db, with_late=True)
            if number < len(texts):
                first_copies.append((turn, derive(db, turn)))
            first, derived = first_copies[number % len(texts)]
            derived.outline.ended = now
            derivations.save(db, job, derived._replace(episode=derived.episode + turn - first))
        if embedded:
            embed(db, {at for _, at in questions}, min(count, len(texts)), rng)
        db.commit()
    rng.shuffle(questions)
    return [text for text, _ in questions]


def embed(db, asked_about, distinct, rng):
    encoder = Encoder(MODEL_CACHE / "hub" / model.folder().relative_to(model.cache()))
    rows = db.execute("SELECT change, turn FROM indexed_turns ORDER BY turn").fetchall()

    def of(place):
        source = turns.source(db, rows[place]["turn"])
        *passages, rest = embedded_text(source, passages_of(source.turn)[0])
        return encoder.passages(passages, rest)

    own = {place: of(place) for place in asked_about}
    reused = [of(place) for place in rng.choices(range(distinct), k=REUSED_VECTORS)]
    chosen = {
        row["change"]: own.get(place % distinct) or rng.choice(reused)
        for place, row in enumerate(rows)
    }
    vectors.save(db, model.NAME, chosen)

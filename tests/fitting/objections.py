"""Examples of a prompt that objects to what was just said, and of one that gives history as cause.

The made-up ones are clauses: a bare `denial`, `history` that contradicts, a complaint about
`work`, and `other`. People join them, so they are also given in pairs.
"""

import random

from cognee_memd.episodes.retellings import opening_of
from tests.fitting import examples

PAIRS = 3  # for each clause


def written(judgement, clauses):
    chance = random.Random(0)
    denials = [text for label, text in clauses if label == "denial"]
    wanted = ("denial", "history") if judgement == "objection" else ("history",)
    rows = []
    for label, text in clauses:
        rows += [(text, label in wanted)] * PAIRS
        if label in ("history", "work"):
            for denial in chance.sample(denials, PAIRS):
                rows.append((f"{denial}{chance.choice(',,. ')} {text}", label in wanted))
            rows.append((f"{chance.choice(('no', 'no,', 'nope,', 'nah'))} {text}", label in wanted))
        if label in wanted:  # what follows an objection may be anything
            rows.append((f"{text}, {chance.choice(FACTS)}", True))
    return rows


FACTS = ("it's three now", "we use the queue now", "it is in the config", "it was the disk")


def prompts(judgement, project):
    if project is None:
        return written(judgement, examples.written("objections"))
    turns = examples.turns(project)
    objecting = {row["turn"] for row in examples.labels(project, "objections")}
    return [
        (opening_of(turns[id]["prompt"]), judgement == "objection" and id in objecting)
        for id in (row["turn"] for row in examples.labels(project, "prompts"))
    ]

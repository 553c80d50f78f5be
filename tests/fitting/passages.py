"""Fits the models of search/passages.py: which passage comes first, and whether to speak at all."""

import random
import re
from collections import Counter
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from cognee_memd.language import wording
from cognee_memd.language.requests import understand
from cognee_memd.language.terms import terms
from cognee_memd.search import model, vectors
from cognee_memd.search.passages import REASON_RANGE, ROUTINE_RANGE, reason_direction
from cognee_memd.store import index
from tests.fitting import examples
from tests.fitting.stores import Store

WAYS = ("meaning", "keywords")
SMALL_STORES = (1, 1, 1, 2, 3, 5, 8, 12, 20, 40) * 3  # in turns: a new user's memory
ASKED_OF_EACH = 3
FOREIGN_PROMPTS = 120  # about imaginary projects, so memory has nothing for them
WRITTEN_IN_A_STORE = 4
LABELLED_PASSAGES = 6  # of each prompt


class Example(NamedTuple):
    kind: str  # why, task, none-topic, replay, routine, foreign, or `small` if its store is
    prompt: str
    earlier: str | None
    pool: object
    good: np.ndarray  # which passages answer it, or were labelled useful


def words(text):
    return Counter(re.findall(r"\w+", text.lower()))


def holds(passage, span):
    """Most of the span is in the passage, or the passage is a good part of the span."""
    shared = (span & passage).total()
    return shared >= 0.6 * span.total() or shared >= max(6, 0.9 * passage.total())


def marked(project, pool, positions):
    spans = [(position[0], words(examples.text_at(project, position))) for position in positions]
    return np.array(
        [
            any(id == turn and holds(words(passage.text), span) for turn, span in spans)
            for id, passage in zip(pool.turn_ids, pool.passages, strict=True)
        ]
    )


def collect(project):
    """The examples for each way of ranking, and the vectors of the labelled sentences."""
    found = {by: [] for by in WAYS}

    def ask(store, kind, prompt, good=(), session=None):
        before = earlier.get(session)
        for by in WAYS:
            if pool := store.pool(understand(prompt, before), by, session):
                found[by].append(Example(kind, prompt, before, pool, marked(project, pool, good)))

    turns, questions = examples.turns(project), examples.labels(project, "questions")
    replayed = examples.labels(project, "replay")  # a row for each labeller who read the prompt
    store, earlier = Store(), {}
    for turn in sorted(turns.values(), key=lambda turn: turn["time"]):
        session = turn["session"]
        for row in (row for row in replayed if row["turn"] == turn["id"]):
            ask(store, "replay", turn["prompt"], row["useful"], session)
        earlier[session] = turn["prompt"] or earlier.get(session)
        store.add(turn)
    for row in questions:
        ask(store, row["kind"], row["question"], row["answers"] + row.get("useful", []))

    chance = random.Random(project)
    routine = [text for label, text in examples.written("prompts") if label == "routine"]
    for text in chance.sample(routine, 40):
        ask(store, "routine", text)
    foreign = [text for label, text in examples.written("prompts") if label != "routine"]
    for text in chance.sample(foreign, FOREIGN_PROMPTS):
        ask(store, "foreign", text)
    answerable = [row for row in questions if row["answers"]]
    for size in SMALL_STORES:
        small, rows = Store(), chance.sample(answerable, min(size, ASKED_OF_EACH))
        held = [row["answers"][0][0] for row in rows] + chance.sample(
            sorted(turns), size - len(rows)
        )
        for id in dict.fromkeys(held):
            small.add(turns[id])
        chats = {turns[id]["session"] for id in held}
        apart = [r for r in questions if not chats & {turns[a[0]]["session"] for a in r["answers"]}]
        for row in rows:
            ask(small, "small", row["question"], row["answers"])
        for row in chance.sample(apart, min(len(apart), ASKED_OF_EACH)):
            ask(small, "small", row["question"])
        ask(small, "routine", chance.choice(routine))
    return found, labelled_vectors(project, store)


@cache
def collect_written():
    """Terse requests, as people type them, in a young store of made-up decisions."""
    found, chance, rows = {by: [] for by in WAYS}, random.Random(0), examples.written("decisions")
    others = [text for label, text in examples.written("sentences") if "r" not in label]
    looks = examples.written("looks")
    for start in range(0, len(rows), WRITTEN_IN_A_STORE):
        store, held = Store(), rows[start : start + WRITTEN_IN_A_STORE]
        texts = [row[0] for row in held] + chance.sample(others, chance.choice(SMALL_STORES))
        for id, text in enumerate(texts):
            turn = {"id": str(id), "session": str(id), "time": "2026-01-01", "prompt": text}
            store.add(turn | {"answer": "Done.", "remarks": [], "tools": []})
        prompt, answer, file, naming = looks[start // WRITTEN_IN_A_STORE % len(looks)]
        read = {"name": "Read", "input": file, "output": "", "ok": True}
        turn |= {"id": "look", "session": "look", "prompt": prompt, "answer": answer}
        store.add(turn | {"remarks": [], "tools": [read]})
        said = set(terms(" ".join(row[0] for row in held)))
        alike = [text for text in terse_chores() if said.intersection(terms(text))]
        chores = "|".join(chance.sample(alike, min(len(alike), ASKED_OF_EACH)))
        for id, (_, bearing, apart) in enumerate([*held, ("", "", f"{naming}|{chores}")]):
            for prompt, by in product(f"{bearing}|{apart}".strip("|").split("|"), WAYS):
                if pool := store.pool(understand(prompt), by):
                    good = np.array(pool.turn_ids) == (str(id) if prompt in bearing else "")
                    found[by].append(Example("small", prompt, None, pool, good))
    return found


@cache
def terse_chores():
    routine = (text for label, text in examples.written("prompts") if label == "routine")
    return [text for text in routine if understand(text).is_terse]


def labelled_vectors(project, store):
    seqs = {id: seq for seq, id in store.ids.items()}
    stored, rows = index.load_passages(store.db, list(store.ids), model.NAME), []
    for label in examples.labels(project, "sentences"):
        turn, span = stored[seqs[label["at"][0]]], words(examples.text_at(project, label["at"]))
        for passage, vector in zip(turn.passages, vectors.unpack(turn.vectors), strict=True):
            if holds(words(passage.text), span):
                rows.append((vector, "reason" in label["is"]))
                break
    return rows


def judge_again(found):
    """Bring the features that come from other weights up to date with them."""
    judge = cache(lambda judgement, lead, text: wording.odds(judgement, f"{lead} {text}"))
    worded = ("reason", "reason", REASON_RANGE), ("routine talk", "routine", ROUTINE_RANGE)
    for pool in (each.pool for each in found):
        for feature, judgement, limits in worded:
            odds = [judge(judgement, each.lead, each.text) for each in pool.passages]
            pool.features[feature] = np.array(odds).clip(*limits)
        if pool.by == "meaning":
            pool.features["reason by meaning"] = pool.embedded() @ reason_direction()


def logistic(rows, truth, shrinkage):
    """The last column is the bias, which is not shrunk."""
    weights, pull = np.zeros(rows.shape[1]), np.diag([shrinkage] * (rows.shape[1] - 1) + [1e-6])
    for _ in range(10):
        chance = 1 / (1 + np.exp(-rows @ weights))
        curve = (rows.T * (chance * (1 - chance))) @ rows + pull
        weights -= np.linalg.solve(curve, rows.T @ (chance - truth) + pull @ weights)
    return weights


def fit_reason(rows):
    matrix = np.array([np.append(vector, 1) for vector, _ in rows])
    weights = logistic(matrix, np.array([truth for _, truth in rows]), 0.3)
    return {str(at): weight for at, weight in enumerate(weights[:-1])}


def labelled(example, rows):
    """The labellers read no commit message and no subagent's report."""
    return rows[~example.pool.second_hand]


def fit_order(found, shrinkage=5.0):
    """A softmax over each pool, fitted to put its weight on the good passages."""
    found = [each for each in found if each.kind != "small" and labelled(each, each.good).any()]
    names = list(found[0].pool.features)
    pools = [labelled(e, np.column_stack([e.pool.features[name] for name in names])) for e in found]
    goods = [labelled(each, each.good) for each in found]
    spread = np.vstack(pools).std(axis=0) + 1e-9
    pools, weights = [pool / spread for pool in pools], np.zeros(len(names))
    for _ in range(12):
        slope, curve = shrinkage * weights, shrinkage * np.eye(len(names))
        for good, pool in zip(goods, pools, strict=True):
            shares = np.exp(pool @ weights - (pool @ weights).max())
            shares /= shares.sum()
            mean = shares @ pool
            slope += mean - (shares * good) @ pool / (shares @ good)
            curve += (pool.T * shares) @ pool - np.outer(mean, mean)
        step = np.linalg.solve(curve, slope)
        weights -= step / max(1, np.linalg.norm(step) / 0.6)
    return dict(zip(names, weights / spread, strict=True))


def evidence_and_truth(found):
    """A question has a known answer. Of a real prompt, only the best few passages were read."""
    rows, truth = [], []
    for each in found:
        scores = each.pool.scores()
        rows.append(each.pool.evidence(scores, understand(each.prompt, each.earlier)))
        truth.append(each.good[np.argsort(-scores)[: 3 * LABELLED_PASSAGES]].any())
    return rows, np.array(truth)


def fit_worth(found):
    rows, truth = evidence_and_truth(
        [each for each in found if each.kind != "why" or each.good.any()]
    )
    names = [name for name in rows[0] if name != wording.BIAS] + [wording.BIAS]
    matrix = np.array([[row[name] for name in names] for row in rows], float)
    spread = np.append(matrix.std(axis=0)[:-1] + 1e-9, 1)
    return dict(zip(names, logistic(matrix / spread, truth, 5.0) / spread, strict=True))

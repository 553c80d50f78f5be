"""Fits the judgements of language/wording.py: for each, a logistic regression over its cues."""

import re
from collections import Counter

import numpy as np

from cognee_memd.language.wording import cues
from tests.fitting import examples, objections

STEPS = 300
SHRINKAGE = 1.5
MIN_USES = 3
MIN_WEIGHT = 0.02
MAY_RESUME = re.compile(r"(?i)\b(?:le(?:ft|ave) off|what(?:'s| is)? (?:next|left|remaining))\b")


def sentences(judgement, project):
    if project is None:
        return [(text, judgement[0] in label) for label, text in examples.written("sentences")]
    rows = examples.labels(project, "sentences")
    return [(examples.text_at(project, row["at"]), judgement in row["is"]) for row in rows]


def prompts(judgement, project):
    if project is None:
        return [(text, label == judgement) for label, text in examples.written("prompts")]
    turns = examples.turns(project)
    real = [
        (turns[row["turn"]]["prompt"], row["intent"]) for row in examples.labels(project, "prompts")
    ]
    asked = [
        (row["question"], "past" if row["kind"] == "why" else "task")
        for row in examples.labels(project, "questions")
    ]
    return [(text, intent == judgement) for text, intent in real + asked]


def resumptions(judgement, project):
    """Real prompts serve as the other kind, but for the few short ones that may be of this."""
    others = [text for text, _ in prompts(judgement, project) if not MAY_RESUME.search(text[:80])]
    made_up = [] if project else examples.written("resumptions")
    return [(text, False) for text in others] + [(t, kind == judgement) for kind, t in made_up] * 3


# Each gives (text, truth) for a project, or for None the made-up examples.
SOURCES = {"reason": sentences, "past": prompts, "routine": prompts}
SOURCES["resume"] = resumptions
SOURCES["objection"] = SOURCES["history"] = objections.prompts


def fit(judgement, projects):
    sources = [
        [(cues(text), truth) for text, truth in SOURCES[judgement](judgement, project)]
        for project in [None, *projects]
    ]
    return fit_cues(sources)


def fit_cues(sources, shrinkage=SHRINKAGE):
    """Each source has (cues, truth), and the first is the made-up examples."""
    rows = [row for source in sources for row in source]
    uses = Counter(cue for found, _ in rows for cue in found)
    # A word that only one project uses is about that project, and must not be learned.
    spread = Counter(cue for source in sources for cue in {c for found, _ in source for c in found})
    made_up = {cue for found, _ in sources[0] for cue in found}
    names = sorted(c for c in uses if uses[c] >= MIN_USES and (spread[c] > 1 or c in made_up))
    number = {name: at for at, name in enumerate(names)}
    cells = [
        (n, number[cue]) for n, (found, _) in enumerate(rows) for cue in found if cue in number
    ]
    weights = descend(*np.array(cells).T, np.array([truth for _, truth in rows]), shrinkage)
    return {name: w for name, w in zip(names, weights, strict=True) if abs(w) >= MIN_WEIGHT}


def descend(rows, columns, truth, shrinkage=SHRINKAGE):
    """Gradient descent with momentum, on a sparse matrix of ones."""
    width = columns.max() + 1
    steepest = np.bincount(columns, np.bincount(rows)[rows], width) / 4 + shrinkage
    weights, speed = np.zeros(width), np.zeros(width)
    for _ in range(STEPS):
        odds = np.bincount(rows, weights[columns], len(truth))
        error = 1 / (1 + np.exp(-odds)) - truth
        slope = np.bincount(columns, error[rows], width) + shrinkage * weights
        speed = 0.93 * speed - 2 * slope / steepest
        weights += speed
    return weights

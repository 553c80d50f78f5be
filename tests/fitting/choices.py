"""Fits the judgement of language/choices.py.

Few sentences are a choice with a reason, so the likeliest were labelled, besides the random ones.
"""

from cognee_memd.language.choices import cues
from cognee_memd.language.typed import MAX_TYPED_CHARS
from tests.fitting import examples, wording

SHRINKAGE = 6
CHOICE = ({"choice"}, {"reason", "decision"})


def labelled(project):
    """Whether the words at each position are a choice with a reason."""
    rows = examples.labels(project, "sentences") + examples.labels(project, "choices")
    return {tuple(row["at"]): set(row["is"]) in CHOICE for row in rows}


def cues_at(project, at):
    turn, place = examples.turns(project)[at[0]], at[1]
    occasion = "remark" if place <= len(turn["remarks"]) else "answer"
    prompted = "user" if len(turn["prompt"]) <= MAX_TYPED_CHARS else "paste"
    changed = any(tool["name"] in ("Edit", "Write") for tool in turn["tools"])
    return cues(examples.text_at(project, at), occasion if place else prompted, changed)


def fit(projects):
    rows = examples.written("choices") + examples.written("sentences")
    made_up = [
        (cues(text, *setting), label in ("c", "rd"))
        for label, text in rows
        for setting in (("user", False), ("user", True), ("answer", True))
    ]
    real = [[(cues_at(p, at), truth) for at, truth in labelled(p).items()] for p in projects]
    return wording.fit_cues([made_up, *real], SHRINKAGE)

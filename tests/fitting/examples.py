"""The labelled examples. Those from real sessions are positions in text that is kept elsewhere."""

import json
from functools import cache
from pathlib import Path

from tests.harness import CHECKOUT

LABELS = Path(__file__).with_name("labels")
SESSIONS = CHECKOUT.parent / "shared/recall/real"
PROJECTS = sorted(folder.name for folder in LABELS.iterdir() if folder.is_dir())


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def labels(project, name):
    """Model-labelled rows about a project's real sessions. For a position, see `text_at`.

    prompts: a `turn` and its `intent`. objections: a `turn` whose prompt objects.
    questions: a `question`, its `kind`, and the positions of its `answers` and of what is `useful`.
    replay: a `turn`, and the earlier positions that were `useful` to its prompt.
    sentences: a position (`at`), and what it `is`.
    """
    return lines(LABELS / project / f"{name}.jsonl")


def written(name):
    """Made-up examples, as rows of columns.

    decisions: a decision; prompts that it bears on, with | between them; prompts that it does not.
    looks: a prompt; its answer; a file that the turn only read; prompts that name that file.
    The others: a label; the text. In `sentences`, r marks a reason and d a decision.
    """
    rows = (LABELS / f"written-{name}.tsv").read_text("utf-8").splitlines()
    return [tuple(row.split("\t")) for row in rows]


@cache
def turns(project):
    """By id, each with its session's name."""
    sessions = lines(SESSIONS / project / "sessions.jsonl")
    return {t["id"]: t | {"session": s["session"]} for s in sessions for t in s["turns"]}


def text_at(project, position):
    """A position is a turn, a place among its prompt, remarks and answer, a start and an end."""
    id, place, start, end = position
    turn = turns(project)[id]
    return [turn["prompt"], *turn["remarks"], turn["answer"]][place][start:end]

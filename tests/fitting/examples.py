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
    return lines(LABELS / project / f"{name}.jsonl")


def written(name):
    """Made-up examples, as rows of columns: docs/recall-quality.md names them."""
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

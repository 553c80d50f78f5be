"""Each command as a whole process, beside bare Python, on 2,000 and 20,000 real turns."""

import random
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from tests.bench import real_store
from tests.bench.measuring import BARE, p50, row, scratch_home
from tests.bench.recall import read_lines

COMMAND = str(Path(sys.executable).with_name("cognee-memd"))
ROUNDS = 15
# These come last, and seldom: what they leave the daemon to do would slow the others.
CHANGING, CHANGING_ROUNDS = ("remember", "pin", "correct", "retire", "forget"), 3
TARGET = 6
EVERYDAY = ("search", "rules", "decisions", "why QUESTION", "why FILE", "lessons")


def questions():
    files = sorted(real_store.REAL.glob("*/questions.jsonl"))
    return [each["question"] for file in files for each in read_lines(file)]


def commands(home, rng):
    """One of each, with arguments that differ from round to round."""
    question = rng.choice(questions())
    edited = "SELECT DISTINCT value FROM steps, json_each(files) WHERE action = 'edit'"
    [(file,)] = rng.sample(home.query(f"{edited} AND turn < 2000"), 1)
    ids = [id for (id,) in rng.sample(home.query("SELECT id FROM turns WHERE NOT replaced"), 5)]
    lists = ("rules", "decisions", "lessons", "timeline", "status", "stats", "projects")
    return {
        "search": ["search", question],
        "why QUESTION": ["why", question],
        "why FILE": ["why", file],
        **{name: [name] for name in (*lists, "datasets", "disputes", "proposals", "sync")},
        "show": ["show", ids[0]],
        "remember": ["remember", f"Note {rng.random()}: {question}"],
        "pin": ["pin", ids[1]],
        "correct": ["correct", ids[2], "That was only for the demo."],
        "retire": ["retire", ids[3]],
        "forget": ["forget", ids[4], "--yes"],
        "learn --print": ["learn", "--print"],
    }


def time_commands(home, root):
    rng, timings = random.Random(0), defaultdict(list)
    for round in range(ROUNDS):
        for name, arguments in commands(home, rng).items():
            if name in CHANGING and round < ROUNDS - CHANGING_ROUNDS:
                continue
            for label, command in ("bare", BARE), (name, [COMMAND, *arguments]):
                began = time.perf_counter()
                subprocess.run(command, env=home.env, cwd=root, capture_output=True, check=True)
                timings[label].append(1000 * (time.perf_counter() - began))
    return {name: p50(taken) for name, taken in timings.items()}


def main():
    if not real_store.REAL.is_dir():
        print("Not measured, because the sessions are not in ../shared/recall/real")
        return
    for size in real_store.SIZES:
        with scratch_home(**real_store.WITH_MODEL) as home:
            root = real_store.build(home, size)
            home.start()
            real_store.settle(home)
            medians = time_commands(home, root)
        bare = medians.pop("bare")
        for name, median in medians.items():
            measure, detail = f"{name} at {size:,} turns", f"{median:.1f} ms, bare {bare:.1f} ms"
            row(measure, detail, median / bare, "x", at_most=TARGET if name in EVERYDAY else None)

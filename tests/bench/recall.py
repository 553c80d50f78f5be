"""Recall and silence on four public sets, through `import`, `search` and the real prompt hook.

`python -m tests.bench.recall [--keywords] [SET...]`; `--keywords` turns the model off.
"""

import json
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from statistics import mean

from cognee_memd.language.terms import STOP_WORDS
from cognee_memd.search import model
from tests import harness
from tests.harness import CHECKOUT, MODEL_CACHE, Home

DATA = CHECKOUT.parent / "shared/recall"
SETS = ("locomo", "why", "commits", "aider")
BLOCK_CHARS = 4_000
QUOTE_WORDS = 4
TARGETS = {"recall at 10": "mean 82.5", "silent: generic prompts": "mean 98"}
ROWS = (
    *("BM25 recall at 10", "BM25 in the block", "recall at 10", "in the block"),
    *("silent: generic prompts", "silent: another project's", "recall lost to silence"),
)


def read_lines(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def text_of(turn):
    steps = (part for tool in turn["tools"] for part in (tool["input"], tool["output"]))
    return "\n".join(filter(None, [turn["prompt"], turn["answer"], *steps]))


def fetch_model():
    """The environment in which a daemon finds the model, or None if it cannot be had."""
    try:
        harness.fetch_model()
    except subprocess.CalledProcessError:
        return None
    return {"HF_HOME": str(MODEL_CACHE)}


def plain_bm25(texts, questions):
    """The ten best ids for each question: FTS5, Porter stems, stop words dropped."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE t USING fts5 (id UNINDEXED, text, tokenize = porter)")
        db.executemany("INSERT INTO t VALUES (?, ?)", texts.items())
        for question in questions:
            words = set(re.findall(r"\w+", question["question"].lower())) - STOP_WORDS
            match = " OR ".join(f'"{word}"' for word in sorted(words)) or '""'
            rows = db.execute("SELECT id FROM t(?) ORDER BY rank LIMIT 10", (match,))
            yield [id for (id,) in rows]


def packed_whole(ids, texts):
    room, kept = BLOCK_CHARS, []
    for id in ids:
        if len(texts[id]) <= room:
            room -= len(texts[id])
            kept.append(id)
    return kept


def is_quoted(id, text, block):
    """The block gives the turn's id and a run of its words. The id alone does not count."""
    words, said = re.findall(r"\w+", text), " ".join(re.findall(r"\w+", block))
    runs = (" ".join(words[at : at + QUOTE_WORDS]) for at in range(len(words) - QUOTE_WORDS + 1))
    return f"[{id}]" in block and any(run in said for run in runs)


def share(evidence, ids):
    return len(set(evidence).intersection(ids)) / len(evidence)


def measure_project(home, project, sessions, questions, figures):
    file, root = home.path / "sessions.jsonl", home.project(project)
    file.write_text("".join(json.dumps(session) + "\n" for session in sessions))
    home.cli("import", file, "--dataset", project, cwd=root)
    texts = {turn["id"]: text_of(turn) for session in sessions for turn in session["turns"]}
    env = {"COGNEE_PLUGIN_DATASET": project, "COGNEE_CAPTURE": "false"}
    for question, baseline in zip(questions, plain_bm25(texts, questions), strict=True):
        asked, evidence = question["question"], question["evidence"]
        # Each is the first prompt of a chat, and is not captured, so that it feeds no later one.
        chat = home.chat(cwd=root, env=env)
        if question["kind"] == "none-generic":
            chat.start()  # or its first prompt would be owed the rules that a start gives
        block = chat.prompt(asked)
        if not evidence:
            kind = "generic prompts" if question["kind"] == "none-generic" else "another project's"
            figures[f"silent: {kind}"].append(not block)
            continue
        found = home.call("search", query=asked, limit=10, dataset=project, cwd=str(root))
        recall = share(evidence, [hit["id"] for hit in found])
        figures["BM25 recall at 10"].append(share(evidence, baseline))
        figures["BM25 in the block"].append(share(evidence, packed_whole(baseline, texts)))
        figures["recall at 10"].append(recall)
        figures["in the block"].append(mean(is_quoted(id, texts[id], block) for id in evidence))
        figures["recall lost to silence"].append(0 if block else recall)


def measure_set(home, name):
    sessions = read_lines(DATA / name / "sessions.jsonl")
    questions = read_lines(DATA / name / "questions.jsonl")
    figures = defaultdict(list)
    for project in sorted({session["project"] for session in sessions}):
        own = [session for session in sessions if session["project"] == project]
        asked = [question for question in questions if question["project"] == project]
        measure_project(home, project, own, asked, figures)
    return {row: 100 * mean(values) for row, values in figures.items()}


def main(sets=SETS, keywords_only=False):
    if not DATA.is_dir():
        print("Recall: not measured, because the sets are not in ../shared/recall")
        return
    env = None if keywords_only else fetch_model()
    with tempfile.TemporaryDirectory() as folder, Home(folder, **(env or {})) as home:
        home.start()
        results = [measure_set(home, name) for name in sets]
    print(f"Recall with {model.REPOSITORY if env else 'keywords only (no model)'}, in per cent")
    print(f"{'':28}{''.join(f'{name:>9}' for name in [*sets, 'mean'])}  target")
    for row in ROWS:
        values = [result[row] for result in results]
        cells = "".join(f"{value:9.1f}" for value in [*values, mean(values)])
        print(f"{row:28}{cells}  {TARGETS.get(row, '')}".rstrip())


if __name__ == "__main__":
    main([name for name in SETS if name in sys.argv] or SETS, "--keywords" in sys.argv)

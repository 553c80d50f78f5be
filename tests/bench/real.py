"""What agents are handed on real sessions. No project is scored by weights fitted on it.

python -m tests.bench.real [--weights FOLDER] [--details FILE] [questions | lessons | replay]

The sessions and their scorer are in ../shared/recall/real. `--weights` keeps the fitted weights
for the next run.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from cognee_memd.base.state import StateFolder
from cognee_memd.language.wording import FOLDER
from tests.bench.measuring import row
from tests.fitting import examples, weights
from tests.harness import CHECKOUT, MODEL_CACHE, fetch_model, wait_for

REPLAYED_PROMPTS = 150
# The least that is to be delivered, in per cent.
TARGETS = {
    "questions": {"why": 80, "task": 60, "rule": 24},
    "lessons": {"why": 90, "task": 75, "rule": 85},
}
SERVE_WITH_WEIGHTS = """
import pathlib, runpy, sys
from cognee_memd.language import wording
wording.FOLDER = pathlib.Path(sys.argv.pop())
runpy.run_module("cognee_memd", run_name="__main__")
"""


def load_scorer(folder, daemons):
    """The set's own scorer, whose homes start a daemon with weights that never saw the project."""
    spec = importlib.util.spec_from_file_location("score", examples.SESSIONS / "score.py")
    scorer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scorer)

    class Home(scorer.Home):
        def __init__(self, path, project):
            super().__init__(path, project)
            unseen = folder / project if project in examples.PROJECTS else FOLDER
            command = [sys.executable, "-c", SERVE_WITH_WEIGHTS, "serve", unseen]
            daemons.append(subprocess.Popen(command, env=self.env))
            wait_for(StateFolder.locate(self.env).daemon_lives)

    scorer.Home = Home
    return scorer


def against_targets(results, part):
    def of(kind, key):
        return [each[key] for each in results if each["kind"] == kind]

    for kind, target in TARGETS[part].items():
        row(
            f"{part}: {kind} delivered", "", 100 * mean(of(kind, "delivered")), "%", at_least=target
        )
    limits = {"none-topic": 700} | ({"task": 1_500} if part == "lessons" else {})
    for kind, limit in limits.items():
        row(f"{part}: {kind} block", "", mean(map(len, of(kind, "block"))), "", at_most=limit)
    row(f"{part}: longest brief", "", max(len(r["brief"]) for r in results), "", at_most=2_500)


def measure(scorer, parts):
    asked = sorted(file.parent for file in examples.SESSIONS.glob("*/questions.jsonl"))
    folders, results = [examples.SESSIONS / project for project in examples.PROJECTS], []
    for part in filter(TARGETS.__contains__, parts):
        scored = [each for folder in asked for each in scorer.score(folder, part == "lessons")]
        scorer.report(scored)
        against_targets(scored, part)
        results += scored
    if "replay" in parts:
        replayed = [each for folder in folders for each in scorer.replay(folder, REPLAYED_PROMPTS)]
        size = mean(len(each["block"]) for each in replayed)
        print(f"Replay: {size:.0f} characters a prompt, over {len(replayed)} (target: 800)")
        results += replayed
    return results


def main(arguments=()):
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--details", type=Path)
    options = parser.parse_args(arguments)
    if not examples.SESSIONS.is_dir():
        print("Not measured, because the sessions are not in ../shared/recall/real")
        return
    fetch_model()
    os.environ["HF_HOME"] = str(MODEL_CACHE)
    os.chdir(CHECKOUT)
    daemons = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.weights or Path(scratch)).resolve()
        for project in examples.PROJECTS:
            if not (folder / project).exists():
                weights.fit([p for p in examples.PROJECTS if p != project], folder / project)
        scorer = load_scorer(folder, daemons)
        try:
            results = measure(scorer, options.parts or ("questions", "lessons", "replay"))
        finally:
            for daemon in daemons:
                daemon.kill()
                daemon.wait()
    if options.details:
        scorer.write_lines(options.details, results)


if __name__ == "__main__":
    main(sys.argv[1:])

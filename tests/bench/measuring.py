"""What the speed benches share: timing whole processes, made-up history, and printing a row."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import accumulate

from cognee_memd.hosts.config.installation import Installation
from tests.harness import SHIM, Home

BARE = [sys.executable, "-IS", "-c", "pass"]
HOOK = [sys.executable, "-IS", str(SHIM), "claude-code"]
TEST_RUN = {
    "tool_name": "Bash",
    "tool_input": {"command": "pytest tests/test_checkout.py -q"},
    "tool_response": {"stdout": "tests/test_checkout.py::test_retry PASSED\n" * 12, "stderr": ""},
}


@contextmanager
def scratch_home(**env):
    with tempfile.TemporaryDirectory() as folder, Home(folder, **env) as home:
        yield home


def installed(home):
    """The hook line that `setup` writes, run as a host runs it."""
    return ["/bin/sh", "-c", Installation(home.env).hook_line("claude-code")]


def time_in_turn(home, commands, rounds, going=lambda: True):
    """Milliseconds for each whole process. They take shuffled turns, to meet the same noise."""
    chat = home.chat()
    chat.prompt("Run the checkout tests")
    stdin = json.dumps(chat.payload("PostToolUse", **TEST_RUN)).encode()
    timings, rng = [[] for _ in commands], random.Random(0)
    for _ in range(rounds):
        if not going():
            break
        for command, taken in rng.sample(list(zip(commands, timings, strict=True)), len(commands)):
            began = time.perf_counter()
            subprocess.run(command, input=stdin, env=home.env, capture_output=True, check=True)
            taken.append((time.perf_counter() - began) * 1000)
    return timings


def p50(timings):
    return statistics.median(timings)


def p99(timings):
    return statistics.quantiles(timings, n=100, method="inclusive")[98]


def write_history(path, turns, seed=1):
    """Sessions of ten turns, in made-up words with a natural (Zipf) spread."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("aeioubcdfgklmnprst", k=rng.randint(3, 9))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(length):
        return " ".join(rng.choices(words, cum_weights=weights, k=length))

    def turn(id):
        tools = [
            {"name": "Edit", "input": f"src/{text(1)}.py\n{text(10)}", "output": "", "ok": True},
            {"name": "Bash", "input": f"pytest -k {text(1)}", "output": text(20), "ok": True},
        ]
        return {"id": id, "prompt": text(15), "answer": text(60), "tools": tools}

    with path.open("w") as file:
        for number in range(turns // 10):
            name = f"s{seed}-{number}"
            when = time.strftime("%FT%TZ", time.gmtime(1_700_000_000 + number * 3_600))
            session = {"session": name, "time": when, "project": "shop"}
            print(
                json.dumps(session | {"turns": [turn(f"{name}/{n}") for n in range(10)]}), file=file
            )
    return path


def row(measure, detail, value, unit, at_most=None, at_least=None):
    figures = f"{measure:<46}{detail:<34}{value:>8.2f}{unit:<4}"
    if at_most is None and at_least is None:
        print(figures)
        return
    met = value <= at_most if at_least is None else value >= at_least
    target = f"<= {at_most}" if at_least is None else f">= {at_least}"
    verdict = "met" if met else "MISSED"
    print(f"{figures} target {target}{unit}: {verdict}")

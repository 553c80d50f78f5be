"""The whole prompt hook, and the daemon's memory, in a store of 100,000 turns."""

import json
import subprocess
import sys
import tempfile
import time
from statistics import median, quantiles

import psutil

from tests.bench import large_store
from tests.bench.measuring import row
from tests.bench.recall import DATA, fetch_model
from tests.harness import DECISION, QUESTION, REASON, SHIM, Home, context_of

TURNS = 100_000
ROUNDS = 2
ROUTINE = ("run the tests", "go ahead", "commit it", "looks good, thanks", "try again")
UNRELATED = (
    "How long should sourdough prove in a cold kitchen?",
    "Which alloy are turbine blades cast from?",
    "Why does the Terraform plan recreate the Aurora cluster?",
    "Centre the Tailwind modal on iPad Safari",
    "What causes the Unity shader to flicker on Android?",
)


def timed(home, *arguments, stdin=b""):
    command = [sys.executable, "-IS", *arguments]
    start = time.perf_counter()
    done = subprocess.run(command, input=stdin, env=home.env, capture_output=True, check=True)
    return 1000 * (time.perf_counter() - start), done.stdout


def ask(home, question):
    """The first prompt of a new chat: its time, and the block that it was handed."""
    chat = home.chat()
    chat.prompt_id = chat.name
    payload = json.dumps(chat.payload("UserPromptSubmit", prompt=question)).encode()
    milliseconds, stdout = timed(home, str(SHIM), "claude-code", stdin=payload)
    return milliseconds, context_of(stdout)


def measure(home, questions):
    daemon = psutil.Process(home.start().pid)
    first, _ = ask(home, questions[0])
    bare, hooks, answered, memory = [], [], [], []
    for question in questions * ROUNDS:
        bare.append(timed(home, "-c", "pass")[0])
        milliseconds, block = ask(home, question)
        hooks.append(milliseconds)
        answered += [milliseconds] if block else []
        memory.append(daemon.memory_info().rss)
    home.chat().turn(DECISION)
    recalled = REASON in ask(home, QUESTION)[1]
    memory.append(daemon.memory_info().rss)

    def ratio(milliseconds):
        return f"{milliseconds:.1f} ms, {milliseconds / median(bare):.2f}x"

    def silent(prompts):
        return f"{sum(not ask(home, prompt)[1] for prompt in prompts)} of {len(prompts)}"

    detail = f"{median(hooks):.1f} ms, bare {median(bare):.1f} ms"
    row("prompt hook p50, against bare", detail, median(hooks) / median(bare), "x", at_most=3)
    row("RSS with the model", "the most after any prompt", max(memory) / 1e6, " MB", at_most=200)
    return {
        f"p50 of the {len(answered)} in {len(hooks)} with a block": ratio(median(answered)),
        "prompt hook, p95": ratio(quantiles(hooks, n=20)[-1]),
        "the daemon's first prompt": f"{first:.0f} ms",
        "a decision just made is recalled": "yes" if recalled else "NO",
        "silent on routine prompts": silent(ROUTINE),
        "silent on unrelated questions": silent(UNRELATED),
    }


def main():
    env = fetch_model()
    text = "the recall sets" if DATA.is_dir() else "standard-library docstrings"
    vectors = "most vectors reused" if env else "keywords only, since the model cannot be had"
    print(f"The prompt hook at {TURNS:,} turns ({text}, repeated; {vectors})")
    with tempfile.TemporaryDirectory() as folder, Home(folder, **(env or {})) as home:
        figures = measure(home, large_store.build(home, TURNS, embedded=bool(env)))
    for label, figure in figures.items():
        print(f"{label:46}{figure}")


if __name__ == "__main__":
    main()

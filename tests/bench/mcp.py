"""The MCP process's start and memory, and each tool in stores of real sessions."""

import random
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.bench import real_store
from tests.bench.measuring import BARE, TEST_RUN, p50, row, scratch_home
from tests.bench.recall import fetch_model
from tests.harness import DECISION, QUESTION, REASON
from tests.mcp_client import Piped

INSTALLED = [sys.executable, "-I", "-m", "cognee_memd", "mcp"]  # as `setup` registers it
BY_NAME = [str(Path(sys.executable).with_name("cognee-memd")), "mcp"]
STARTS = 40
CALLS = 12
LISTS = ("rules", "lessons", "decisions", "timeline", "work", "disputes")


def timed(run, *arguments, **named):
    began = time.perf_counter()
    result = run(*arguments, **named)
    return 1000 * (time.perf_counter() - began), result


def bare(home):
    return timed(subprocess.run, BARE, env=home.env, capture_output=True, check=True)[0]


def until_listed(home, command):
    """From the process's start to its answer to `initialize`, and to its list of tools."""
    opened, pipe = timed(lambda: Piped(home, command).open())
    listing, _ = timed(pipe.ask, "tools/list")
    pipe.process.communicate()
    return opened, opened + listing


def start(home):
    home.project()
    cold = max(until_listed(home, INSTALLED)[1] for _ in range(5))
    row("start to its tools, with no daemon", "the slowest of 5", cold, " ms", at_most=1000)
    home.start()
    for name, command in ("as installed", INSTALLED), ("`cognee-memd mcp`", BY_NAME):
        pairs = [(bare(home), until_listed(home, command)[0]) for _ in range(STARTS)]
        unit, taken = map(p50, zip(*pairs, strict=True))
        detail = f"{taken:.1f} ms, bare {unit:.1f} ms"
        row(f"start to `initialize`, {name}", detail, taken / unit, "x", at_most=6)


def first_call(home):
    """The daemon loads the library, while a chat's steps go on."""
    chat, pipe = home.chat(), Piped(home, INSTALLED).open()
    chat.turn(DECISION)
    process = psutil.Process(pipe.process.pid)
    row("RSS of the MCP process", "once connected", process.memory_info().rss / 1e6, " MB")
    home.call("search", query=QUESTION)
    chat.prompt("Run the checkout tests")
    steps = []
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(timed, pipe.call, "status")
        while not loading.done():
            steps.append(timed(chat.send, "PostToolUse", **TEST_RUN)[0])
            time.sleep(0.01)
    row("a daemon's first call of a tool", "it loads the library", loading.result()[0], " ms")
    detail = f"p50 {p50(steps):.1f} ms of {len(steps)}"
    row("  the slowest step stored meanwhile", detail, max(steps), " ms", at_most=100)
    for _ in range(200):
        assert REASON in str(pipe.call("search", query=QUESTION))
    rss = process.memory_info().rss / 1e6
    row("RSS of the MCP process", "after 200 searches", rss, " MB", at_most=20)


def tools(home, count):
    root = real_store.build(home, count)
    home.start()
    real_store.settle(home)
    chat, pipe = home.chat(cwd=root), Piped(home, INSTALLED, root).open()
    chat.start()
    pipe.call("status")
    sessions = real_store.later_sessions(CALLS, longest=2)
    prompts = [turn["prompt"][:300] for session in sessions for turn in session["turns"]]
    files = sorted(set(root.rglob("*.*")) - set(root.glob(".git/**/*")))
    rng, timings, bares = random.Random(0), defaultdict(list), []

    def call(label, **arguments):
        taken, result = timed(pipe.call, label.split()[0], **arguments)
        assert isinstance(result, dict) or "nothing was changed yet" in result, result
        timings[label].append(taken)
        return result

    for number, prompt in enumerate(prompts):
        bares.append(bare(home))
        call("search", query=prompt)
        call("why a question", target=prompt)
        call("why a file", target=str(rng.choice(files).relative_to(root)))
        lists = {name: call(f"overview {name}", of=name) for name in LISTS}
        id = rng.choice(lists["timeline"]["timeline"])["id"]
        call("show", id=id)
        call("mark", id=id, action="retire")
        call("remember", text=f"Case {number}: {DECISION}")
        for name in ("learn", "sync", "datasets", "status"):
            call(name)
    call("forget", ids=[id])  # once, since it reads every turn that may repeat this one
    for label, taken in timings.items():
        detail = f"{p50(taken):.1f} ms, at most {max(taken):.0f} ms"
        row(f"{label} at {count:,}, vs bare", detail, p50(taken) / p50(bares), "x")


def main():
    with scratch_home() as home:
        start(home)
        first_call(home)
    if not (real_store.REAL.is_dir() and fetch_model()):
        print("The tools: not measured without the model and ../shared/recall/real")
        return
    for count in real_store.SIZES:
        with scratch_home(**real_store.WITH_MODEL) as home:
            tools(home, count)

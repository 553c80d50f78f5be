"""What the daemon costs while idle and with chats, and whether sessions leave anything behind."""

import time
from itertools import cycle

import psutil

from tests.bench import real_store
from tests.bench.mcp import INSTALLED
from tests.bench.measuring import TEST_RUN, row, scratch_home
from tests.bench.recall import fetch_model
from tests.harness import DECISION, QUESTION, wait_for
from tests.mcp_client import Piped

IDLE_SECONDS = 30
CHATS = 3
LARGE = 100_000


def play_sessions(home, count):
    finals = home.status()["syncs"]["final"] + count
    for number in range(count):
        chat = home.chat(agent=home.agent())
        chat.prompt_id = "turn"
        chat.send("SessionStart", source="startup")
        chat.send("UserPromptSubmit", prompt=f"{QUESTION} Case {finals - number}.")
        for _ in range(3):
            chat.send("PostToolUse", **TEST_RUN)
        chat.send("Stop", last_assistant_message=DECISION)
        if number % 2:
            chat.send("SessionEnd")
        chat.agent.kill()
        chat.agent.wait()
    wait_for(lambda: home.status()["syncs"]["final"] == finals)
    settle(home)


def settle(home):
    """Once writes have ceased, the daemon empties the WAL and then gives back its caches."""
    wait_for(lambda: not home.wal_bytes(), 60)
    time.sleep(1)


def megabytes(process):
    return sum(each.memory_info().rss for each in [process, *process.children(True)]) / 1e6


def with_chats(home, measure, prompts, target):
    """Each chat is prompted, and calls tools. Pages that processes share count in each."""
    daemon = psutil.Process(home.status()["pid"])
    chats = [(home.chat(), Piped(home, INSTALLED).open()) for _ in range(CHATS)]
    pipes = [psutil.Process(pipe.process.pid) for _, pipe in chats]
    before, totals = sum(map(megabytes, [daemon, *pipes])), []
    for prompt, (chat, pipe) in zip(prompts, cycle(chats), strict=False):
        chat.prompt(prompt)
        assert isinstance(pipe.call("search", query=prompt), dict)
        assert isinstance(pipe.call("why", target=prompt), dict)
        chat.answer("Done.")
        totals.append((sum(map(megabytes, [daemon, *pipes])), megabytes(daemon)))
    most, own = max(totals)
    settle(home)
    detail = f"at rest; the daemon {megabytes(daemon):.0f} MB"
    row(measure, detail, sum(map(megabytes, [daemon, *pipes])), " MB", at_most=target)
    row("  the most after any turn", f"the daemon {own:.0f} MB", most, " MB")
    row("  before any prompt or call", "", before, " MB")


def in_a_large_store():
    with scratch_home(**real_store.WITH_MODEL) as home:
        real_store.build(home, LARGE)
        home.start()
        real_store.settle(home)
        sessions = real_store.later_sessions(30)
        prompts = [turn["prompt"] for session in sessions for turn in session["turns"]]
        with_chats(home, f"that with the model and {LARGE:,} turns", prompts, 260)


def main():
    without_the_model()
    if real_store.REAL.is_dir() and fetch_model():
        in_a_large_store()
    else:
        print("A large store: not measured without the model and ../shared/recall/real")


def without_the_model():
    with scratch_home() as home:
        daemon = psutil.Process(home.start().pid)
        play_sessions(home, 100)
        rss, descriptors = daemon.memory_info().rss / 1e6, daemon.num_fds()

        home.chat().start()  # one live session, so that the exit watcher has work
        settle(home)
        before = sum(daemon.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        used = sum(daemon.cpu_times()[:2]) - before
        detail = f"{used * 1000:.0f} ms in {IDLE_SECONDS} s"
        row("idle CPU, one live session", detail, used / IDLE_SECONDS * 100, "%", at_most=0.1)
        row("idle RSS without the model", "after 100 sessions", rss, " MB", at_most=68)

        play_sessions(home, 400)
        later = daemon.memory_info().rss / 1e6
        detail = f"{later:.1f} MB, was {rss:.1f} MB"
        row("RSS after 500 sessions, against 100", detail, later / rss, "x", at_most=1.1)
        leaked = daemon.num_fds() - descriptors + len(daemon.children(recursive=True))
        detail = f"{daemon.num_fds()} open, was {descriptors}"
        row("descriptors and children gained", detail, leaked, "", at_most=0)
        with_chats(home, f"RSS in all, with {CHATS} chats' MCP", [QUESTION] * 30, 150)

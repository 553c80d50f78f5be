"""What the daemon costs while idle, and whether sessions leave anything behind."""

import time

import psutil

from tests.bench.measuring import TEST_RUN, row, scratch_home
from tests.harness import DECISION, QUESTION, wait_for

SETTLE_SECONDS = 10
IDLE_SECONDS = 60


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
    time.sleep(SETTLE_SECONDS)


def main():
    with scratch_home() as home:
        daemon = psutil.Process(home.start().pid)
        play_sessions(home, 100)
        rss, descriptors = daemon.memory_info().rss / 1e6, daemon.num_fds()

        home.chat().start()  # one live session, so that the exit watcher has work
        time.sleep(SETTLE_SECONDS)
        before = sum(daemon.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        used = sum(daemon.cpu_times()[:2]) - before
        detail = f"{used * 1000:.0f} ms in {IDLE_SECONDS} s"
        row("idle CPU, one live session", detail, used / IDLE_SECONDS * 100, "%", at_most=0.1)
        row("idle RSS without the model", "after 100 sessions", rss, " MB", at_most=60)

        play_sessions(home, 900)
        later = daemon.memory_info().rss / 1e6
        detail = f"{later:.1f} MB, was {rss:.1f} MB"
        row("RSS after 1,000 sessions, against 100", detail, later / rss, "x", at_most=1.1)
        leaked = daemon.num_fds() - descriptors + len(daemon.children(recursive=True))
        detail = f"{daemon.num_fds()} open, was {descriptors}"
        row("descriptors and children gained", detail, leaked, "", at_most=0)

"""The installed prompt hook as a whole process, on real sessions at 2,000 and 100,000 turns."""

import json
import random
import subprocess
import time
from statistics import mean, quantiles

import psutil

from tests.bench import real_store
from tests.bench.measuring import BARE, installed, p50, row, scratch_home
from tests.bench.recall import fetch_model
from tests.harness import DECISION, QUESTION, REASON, context_of, wait_for

SMALL, LARGE = 2_000, 100_000
PROMPTS = 150
THINKING_SECONDS = 0.15  # between an answer and the next prompt; a person takes far longer
ROUTINE = ("run the tests", "go ahead", "commit it", "looks good, thanks", "try again")
UNRELATED = (
    "How long should sourdough prove in a cold kitchen?",
    "Which alloy are turbine blades cast from?",
    "Why does the Terraform plan recreate the Aurora cluster?",
    "Centre the Tailwind modal on iPad Safari",
    "What causes the Unity shader to flicker on Android?",
)


def timed(home, command, stdin):
    start = time.perf_counter()
    done = subprocess.run(command, input=stdin, env=home.env, capture_output=True, check=True)
    return 1000 * (time.perf_counter() - start), done.stdout


class Player:
    """Plays real turns into a store of so many, and times each prompt beside bare Python."""

    def __init__(self, home, turns):
        self.home, self.turns, self.root = home, turns, real_store.build(home, turns)
        self.daemon = psutil.Process(home.start().pid)
        home.wait_for_model()
        self.bare, self.hooks, self.answered, self.cpu, self.memory = [], [], [], [], []
        self.chat, self.rng = None, random.Random(0)

    def begin(self):
        self.chat = self.home.chat(cwd=self.root)
        self.chat.send("SessionStart", source="startup")

    def settle(self):
        wait_for(lambda: not self.home.call("import.progress")["waiting"])

    def play(self, turn):
        chat, hook = self.chat, installed(self.home)
        chat.prompt_id = turn["id"]
        stdin = json.dumps(chat.payload("UserPromptSubmit", prompt=turn["prompt"])).encode()
        time.sleep(THINKING_SECONDS)
        for command in self.rng.sample([BARE, hook], 2):
            before = sum(self.daemon.cpu_times()[:2])
            milliseconds, stdout = timed(self.home, command, stdin)
            if command is BARE:
                self.bare.append(milliseconds)
                continue
            self.cpu.append(1000 * (sum(self.daemon.cpu_times()[:2]) - before))
            self.hooks.append(milliseconds)
            self.answered += [milliseconds] if context_of(stdout) else []
        self.memory.append(self.daemon.memory_info().rss / 1e6)
        chat.send("Stop", last_assistant_message=turn["answer"])
        self.settle()

    def report(self, usual=None, most=None):
        unit, median, label = p50(self.bare), p50(self.hooks), f"at {self.turns:,} turns"
        detail = f"{median:.1f} ms, bare {unit:.1f} ms"
        row(f"prompt p50 {label}, vs bare", detail, median / unit, "x", at_most=usual)
        detail = f"{len(self.answered)} of {len(self.hooks)}"
        row("  those with a block", detail, p50(self.answered) / unit, "x", at_most=most)
        row("  p95", "", quantiles(self.hooks, n=20)[-1] / unit, "x", at_most=most)
        row("  the daemon's CPU time", "mean, in all its threads", mean(self.cpu), " ms")


def started(home):
    """A chat that has had its rules, which would otherwise come with its first prompt."""
    chat = home.chat()
    chat.start()
    return chat


def report_quality(home):
    home.chat().turn(DECISION)
    print("a decision just made is recalled:", REASON in home.chat().prompt(QUESTION))
    for kind, prompts in ("routine prompts", ROUTINE), ("unrelated questions", UNRELATED):
        silent = sum(not started(home).prompt(prompt) for prompt in prompts)
        print(f"silent on {silent} of {len(prompts)} {kind}")


def main():
    if not (env := fetch_model()):
        print("Not measured, because the model cannot be had")
        return
    if not real_store.REAL.is_dir():
        print("Not measured, because the real sessions are not in ../shared/recall/real")
        return
    with scratch_home(**env) as one, scratch_home(**env) as other:
        small, large = players = Player(one, SMALL), Player(other, LARGE)
        for session in real_store.later_sessions(PROMPTS):
            for player in players:  # in turn, so that both meet the same noise
                player.begin()
                for turn in session["turns"]:
                    player.play(turn)
        small.report(1.8, 3)
        large.report()
        growth = p50(large.hooks) / p50(small.hooks)
        row(f"prompt p50 at {LARGE:,} turns, vs {SMALL:,}", "", growth, "x", at_most=1.2)
        row("RSS with the model", "the most after any prompt", max(large.memory), " MB", 200)
        report_quality(other)


if __name__ == "__main__":
    main()

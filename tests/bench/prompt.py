"""The installed prompt hook as a whole process, on real sessions and at 100,000 turns."""

import json
import random
import subprocess
import time
from statistics import quantiles

import psutil

from tests.bench import large_store
from tests.bench.measuring import BARE, installed, p50, row, scratch_home
from tests.bench.recall import DATA, fetch_model, read_lines
from tests.harness import DECISION, QUESTION, REASON, context_of

TURNS = 100_000
REAL = DATA / "real/entire-cli"  # the largest of the three projects
REAL_PROMPTS = 150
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


def play(home, turns, label, target):
    """Time each (chat, prompt, answer) beside bare Python, once the turn before is embedded."""
    daemon, hook, rng = psutil.Process(home.status()["pid"]), installed(home), random.Random(0)
    bare, hooks, answered, cpu, memory = [], [], [], [], []
    for number, (chat, prompt, answer) in enumerate(turns):
        if chat.prompt_id is None:
            chat.send("SessionStart", source="startup")
        home.wait_for_model()
        chat.prompt_id = f"turn-{number}"
        stdin = json.dumps(chat.payload("UserPromptSubmit", prompt=prompt)).encode()
        for command in rng.sample([BARE, hook], 2):
            before = sum(daemon.cpu_times()[:2])
            milliseconds, stdout = timed(home, command, stdin)
            if command is BARE:
                bare.append(milliseconds)
                continue
            cpu.append(1000 * (sum(daemon.cpu_times()[:2]) - before))
            hooks.append(milliseconds)
            answered += [milliseconds] if context_of(stdout) else []
        memory.append(daemon.memory_info().rss / 1e6)
        chat.send("Stop", last_assistant_message=answer)

    unit = p50(bare)
    detail = f"{p50(hooks):.1f} ms, bare {unit:.1f} ms"
    row(f"prompt p50 {label}, vs bare", detail, p50(hooks) / unit, "x", at_most=target)
    row("  those with a block", f"{len(answered)} of {len(hooks)}", p50(answered) / unit, "x")
    row("  p95", "", quantiles(hooks, n=20)[-1] / unit, "x")
    row("  the daemon's CPU time", "mean, in all its threads", sum(cpu) / len(cpu), " ms")
    return max(memory)


def real_turns(home):
    """Import the sessions before the set's cut-off, and return the turns that came after it."""
    sessions = read_lines(REAL / "sessions.jsonl")
    cutoff = min(each["asked_at"] for each in read_lines(REAL / "questions.jsonl"))[:10]
    root = home.project(sessions[0]["project"])
    past = "\n".join(json.dumps(each) for each in sessions if each["time"] < cutoff)
    home.cli("import", "-", input=past, cwd=root)
    later = [(home.chat(cwd=root), each) for each in sessions if each["time"] >= cutoff]
    return [
        (chat, turn["prompt"], turn["answer"])
        for chat, session in later
        for turn in session["turns"]
        if turn["prompt"]
    ][:REAL_PROMPTS]


def started(home):
    """A chat that has had its rules, which would otherwise come with its first prompt."""
    chat = home.chat()
    chat.start()
    return chat


def in_a_large_store(home, questions):
    asked = [(home.chat(), question, "Done.") for question in questions]
    memory = play(home, asked, f"at {TURNS:,} turns", 2)
    row("RSS with the model", "the most after any prompt", memory, " MB", at_most=200)
    home.chat().turn(DECISION)
    print("a decision just made is recalled:", REASON in home.chat().prompt(QUESTION))
    for kind, prompts in ("routine prompts", ROUTINE), ("unrelated questions", UNRELATED):
        silent = sum(not started(home).prompt(prompt) for prompt in prompts)
        print(f"silent on {silent} of {len(prompts)} {kind}")


def main():
    if not (env := fetch_model()):
        print("Not measured, because the model cannot be had")
        return
    if REAL.is_dir():
        with scratch_home(**env) as home:
            home.start()
            play(home, real_turns(home), "on real sessions", 1.25)
    else:
        print("Real sessions: not measured, because they are not in ../shared/recall/real")
    with scratch_home(**env) as home:
        questions = large_store.build(home, TURNS)
        home.start()
        in_a_large_store(home, questions)


if __name__ == "__main__":
    main()

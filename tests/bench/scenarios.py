"""Plays coding sessions through the real hooks into one store, then asks about each of them.

python -m tests.bench.scenarios [--keywords] [--verbose] [PART...]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import uuid
from collections import Counter
from pathlib import Path

from tests.bench.recall import fetch_model
from tests.harness import MODEL_CACHE, Chat, Home, context_of

STORIES = Path(__file__).with_name("stories")
PARTS = ("development", "later")
FIELDS = ("trigger", "failed", "fix", "files", "reason", "order")
TARGET = 0.9


class CodexChat(Chat):
    """Codex gives no exit code, and edits by patch."""

    def fire(self, event, **fields):
        payload = self.payload(event, turn_id=self.prompt_id, **fields)
        return self.home.hook(payload, host="codex")

    def call(self, tool, command, output):
        call = {"tool_name": tool, "tool_input": {"command": command}, "tool_response": output}
        return context_of(self.fire("PostToolUse", **call, tool_use_id=str(uuid.uuid4())))

    def bash(self, command, output="", ok=True):
        return self.call("Bash", command, output)

    def edit(self, path, old, new):
        lines = [f"-{line}" for line in old.splitlines()] + [f"+{x}" for x in new.splitlines()]
        patch = ["*** Begin Patch", f"*** Update File: {path}", "@@", *lines, "*** End Patch"]
        return self.call("apply_patch", "\n".join(patch), "Exit code: 0")


def read(name):
    return tomllib.loads((STORIES / f"{name}.toml").read_text())


def missing_programs(story):
    steps = (step for turn in story["turn"] for step in turn.get("steps", []))
    used = {step[1].split()[0] for step in steps} & {"node", "gcc", "make"}
    return [program for program in used if not shutil.which(program)]


def play(home, story):
    root = home.project(story["project"])
    for path, text in story.get("files", {}).items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(text)
    chat = None
    for turn in story["turn"]:
        if chat is None or turn.get("new_session"):
            kind = CodexChat if story.get("host") == "codex" else Chat
            chat = kind(home, str(uuid.uuid4()), cwd=root)
        chat.prompt(turn["prompt"])
        for step in turn.get("steps", []):
            take_step(chat, *step)
        chat.answer(turn["answer"])
    chat.end()


def take_step(chat, kind, subject, *texts):
    file = chat.cwd / subject
    if kind == "write":
        file.write_text(texts[0])
        chat.tool("Write", {"file_path": str(file), "content": texts[0]}, {})
    elif kind == "edit":
        assert texts[0] in file.read_text(), f"{subject} lacks {texts[0]}"
        file.write_text(file.read_text().replace(*texts, 1))
        chat.edit(subject, *texts)
    else:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = {"HOME": str(chat.home.path), "PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(["sh", "-c", subject], cwd=chat.cwd, env=env, timeout=60, **streams)
        assert (done.returncode == 0) == (kind == "passes"), f"{subject}\n{done.stdout}"
        chat.bash(subject, done.stdout, ok=done.returncode == 0)


def judge(story, block):
    """For each thing that the story has, whether the block holds it."""
    held = {
        field: all(text in block for text in ([wanted] if isinstance(wanted, str) else wanted))
        for field, wanted in story["expect"].items()
    }
    if "later" in story:
        entries = block.split("\n[")[1:]
        later = next((at for at, entry in enumerate(entries) if story["later"] in entry), None)
        earlier = [
            at for at, entry in enumerate(entries) if story["earlier"] in entry and at != later
        ]
        held["order"] = later is not None and all(
            at > later and "replaced on " in entries[at] for at in earlier
        )
    return held


def ask(home, story):
    """In a chat that is not captured, so that one question does not feed the next."""
    chat = home.chat(cwd=home.project(story["project"]), env={"COGNEE_CAPTURE": "false"})
    chat.start()
    return chat.prompt(story["question"])


def run(folder, parts=PARTS, embeddings=True):
    """Return each part's stories, each with its block and its verdicts."""
    stories = {
        part: [story for story in read(part)["story"] if not missing_programs(story)]
        for part in parts
    }
    settings = {"HF_HOME": str(MODEL_CACHE)} if embeddings else {}
    with Home(folder, **settings) as home:
        home.start()
        for part in parts:
            for story in stories[part]:
                play(home, story)
        for project, turns in read("distractors").items():
            for prompt, answer in turns:
                home.chat(cwd=home.project(project)).turn(prompt, answer)
        if embeddings:
            home.wait_for_model()
        blocks = {part: [(story, ask(home, story)) for story in stories[part]] for part in parts}
    return {
        part: [(story, block, judge(story, block)) for story, block in asked]
        for part, asked in blocks.items()
    }


def main(arguments=()):
    embeddings = "--keywords" not in arguments and bool(fetch_model())
    parts = [part for part in PARTS if part in arguments] or PARTS
    with tempfile.TemporaryDirectory() as folder:
        results = run(folder, parts, embeddings)
    results["all"] = [result for part in parts for result in results[part]]
    print("With the model" if embeddings else "With keywords only")
    print(f"| Stories | complete | {' | '.join(FIELDS)} | mean characters |")
    print("|---" * (len(FIELDS) + 3) + "|")
    for part, judged in results.items():
        had = Counter(field for *_, held in judged for field in held)
        got = Counter(field for *_, held in judged for field in held if held[field])
        complete = sum(all(held.values()) for *_, held in judged)
        cells = [f"{complete} of {len(judged)}", *(f"{got[f]}/{had[f]}" for f in FIELDS)]
        size = sum(len(block) for _, block, _ in judged) // len(judged)
        print(f"| {part} | {' | '.join(cells)} | {size:,} |")
    print(f"\n{complete / len(judged):.0%} complete; the target is {TARGET:.0%}.")
    if skipped := sum(len(read(part)["story"]) for part in parts) - len(judged):
        print(f"{skipped} stories were not run: they need node, gcc or make.")
    for story, block, held in results["all"]:
        if lacking := [field for field in held if not held[field]]:
            print(f"- {story['name']}: lacks {', '.join(lacking)}")
        if "--verbose" in arguments:
            print(f"\n{story['question']}\n{block}")


if __name__ == "__main__":
    main(sys.argv[1:])

"""Replays real sessions through Claude Code's hooks, and times each as a whole process."""

import json
import subprocess
import time
import uuid
from collections import defaultdict
from contextlib import suppress

from tests.bench import real_store
from tests.bench.measuring import BARE, HOOK, p50, row, scratch_home

TURNS, CALLS_A_TURN = 40, 15
BEFORE = {"Bash": "a command", "Edit": "an edit", "Write": "a write", "Read": "a read"}
STATUS_LINE = [*HOOK[:-1], "claude-code-status"]


def arguments_of(tool, root):
    name, text = tool["name"], tool["input"]
    path, *lines = text.split("\n")
    file = str(root / path.lstrip("/~").replace("..", "up")[:200])
    old, new = ("\n".join(line[1:] for line in lines if line[:1] == sign) for sign in "-+")
    match name:
        case "Bash":
            return {"command": text}
        case "Read":
            return {"file_path": file}
        case "Edit":
            return {"file_path": file, "old_string": old, "new_string": new}
        case "Write":
            return {"file_path": file, "content": new}
    with suppress(ValueError):
        if isinstance(arguments := json.loads(text), dict):
            return arguments
    return {"input": text}


def lay_out(arguments, root):
    """The sessions come without their files, so an edit's file is given the lines that it needs."""
    file = root / arguments["file_path"]
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as lines:
            print(arguments["old_string"], file=lines)


def hooks_of_call(tool, root):
    arguments = arguments_of(tool, root)
    call = {"tool_name": tool["name"], "tool_input": arguments, "tool_use_id": str(uuid.uuid4())}
    if tool["name"] == "Edit":
        lay_out(arguments, root)
    if tool["name"] in BEFORE:
        yield f"before {BEFORE[tool['name']]}", "PreToolUse", call
    if tool["ok"]:
        response = {"stdout": tool["output"]} if tool["name"] == "Bash" else tool["output"]
        yield "capture", "PostToolUse", call | {"tool_response": response}
    else:
        yield "a failed call", "PostToolUseFailure", call | {"error": tool["output"]}


def hooks_of(session, root):
    """Each with its kind, its event and its fields. Every turn is given a subagent."""
    yield "start", "SessionStart", {"source": "startup"}
    for turn in session["turns"]:
        own = {"prompt_id": str(uuid.uuid4())}
        yield "prompt", "UserPromptSubmit", own | {"prompt": turn["prompt"]}
        for tool in turn["tools"][:CALLS_A_TURN]:
            for kind, event, fields in hooks_of_call(tool, root):
                yield kind, event, own | fields
        said = own | {"last_assistant_message": turn["answer"]}
        subagent = {"agent_id": own["prompt_id"], "agent_type": "Explore"}
        yield "SubagentStart", "SubagentStart", own | subagent
        yield "SubagentStop", "SubagentStop", said | subagent
        yield "status line", "Status", {}
        yield "Stop", "Stop", said
    yield "PreCompact", "PreCompact", {}
    yield "SessionEnd", "SessionEnd", {"reason": "other"}


def run(command, stdin, env):
    began = time.perf_counter()
    printed = subprocess.run(command, input=stdin, env=env, capture_output=True, check=True).stdout
    return (time.perf_counter() - began) * 1000, printed


def replay(size, kinds, seed=0):
    """Milliseconds and output, for each hook of these kinds and for a bare Python before it."""
    timings = defaultdict(list)
    with scratch_home(**real_store.WITH_MODEL) as home:
        root = real_store.build(home, size)
        home.start()
        home.wait_for_model()
        for session in real_store.later_sessions(TURNS, seed, longest=5):
            chat = home.chat(cwd=root)
            for kind, event, fields in hooks_of(session, root):
                if kind in kinds:
                    stdin = json.dumps(chat.payload(event, **fields)).encode()
                    command = STATUS_LINE if kind == "status line" else HOOK
                    bare = run(BARE, stdin, home.env)[0]
                    timings[kind].append((bare, *run(command, stdin, home.env)))
                else:
                    chat.send(event, **fields)
    return timings


def against_bare(targets, silent=False):
    """A row for each kind of hook at each size. `silent` leaves out those that said something."""
    if not real_store.REAL.is_dir():
        print("No real calls, because the sessions are not in ../shared/recall/real")
        return
    for size in real_store.SIZES:
        timings = replay(size, targets)
        for kind, target in targets.items():
            if kept := [each[:2] for each in timings[kind] if not (silent and each[2])]:
                bare, hook = map(p50, zip(*kept, strict=True))
                measure = f"{'silence ' * silent}{kind}, {size:,} turns"
                detail = f"{hook:.1f} ms, bare {bare:.1f} ms, {len(kept)} hooks"
                row(measure, detail, hook / bare, "x", at_most=target)

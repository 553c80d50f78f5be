"""Made-up secrets as sessions show them, in `shapes/*.jsonl`, and which of them a daemon stores.

A line has `kind`, `secret`, and one of `prompt`, `answer`, `command` with `output`, or `path` with
`content` for a file that is written. `¦` breaks up whatever a git host's secret scanner could take
for a real credential, and is dropped on reading.
"""

import json
import uuid
from pathlib import Path

from tests.hosts.model import strings_in

FOLDER = Path(__file__).parent / "shapes"
FILES = sorted(FOLDER.glob("*.jsonl"))


def read(path):
    lines = path.read_text(encoding="utf-8").replace("¦", "").splitlines()
    return [json.loads(line) for line in lines if line.strip()]


def leaks(secret, text):
    """Whether half of the secret, and at least eight characters, stands in the text."""
    size = min(len(secret), max(8, (len(secret) + 1) // 2))
    return any(secret[at : at + size] in text for at in range(len(secret) - size + 1))


def play(chat, shape):
    def call(event, name, arguments, **result):
        chat.send(
            event, tool_name=name, tool_input=arguments, tool_use_id=str(uuid.uuid4()), **result
        )

    chat.prompt_id = str(uuid.uuid4())
    chat.send("UserPromptSubmit", prompt=shape.get("prompt", "Go on"))
    if "command" in shape:
        command, output = {"command": shape["command"]}, shape.get("output", "")
        call("PostToolUse", "Bash", command, tool_response={"stdout": output, "stderr": ""})
        # A command that only reads is kept only when it fails.
        call("PostToolUseFailure", "Bash", command, error=f"Exit code 1\n{output}")
    if "path" in shape:
        file = {"file_path": str(chat.cwd / shape["path"]), "content": shape["content"]}
        call("PostToolUse", "Write", file, tool_response={})
    chat.send("Stop", last_assistant_message=shape.get("answer", "Done."))


def stored_by(home, shapes):
    """The shapes whose secret the running daemon keeps. Each has a chat of its own."""
    names = [str(uuid.uuid4()) for _ in shapes]
    for name, shape in zip(names, shapes, strict=True):
        play(home.chat(name), shape)
    lines = home.cli("export", cwd=home.project()).stdout.split("\n")
    stored = []
    for name, shape in zip(names, shapes, strict=True):
        kept = [json.loads(line) for line in lines if name in line]
        assert kept, f"the turn of this shape was not stored: {shape}"
        if leaks(shape["secret"], "\n".join(strings_in(kept))):
            stored.append(shape)
    return stored

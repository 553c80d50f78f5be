"""A project's disk can stall, so the daemon's event loop must never touch it."""

import sys

from tests.harness import DECISION, QUESTION, wait_for

# Runs the daemon, and notes each use of the project's paths with its thread and its callers.
WATCHED = """
import os, sys, threading, traceback
from cognee_memd import cli

project, notes = os.environ["PROJECT"], open(os.environ["NOTES"], "a", buffering=1)

def note(arguments):
    if project in str(arguments):
        on_loop = threading.current_thread() is threading.main_thread()
        frames = traceback.walk_stack(sys._getframe()) if on_loop else []
        callers = [frame.f_code.co_name for frame, _ in frames][:12]
        notes.write(f"{'loop' if on_loop else 'thread'} {callers}\\n")

def watched(call):
    return lambda *arguments, **options: note(arguments) or call(*arguments, **options)

for name in ("stat", "lstat", "access", "readlink"):  # these raise no audit event
    setattr(os, name, watched(getattr(os, name)))
EVENTS = ("open", "os.listdir", "os.scandir", "os.chdir")
sys.addaudithook(lambda event, arguments: event in EVENTS and note(arguments))
cli.main()
"""


def test_hooks_and_commands_read_a_project_only_from_threads(cold_home):
    home, root, notes = cold_home, cold_home.project(), cold_home.path / "notes"
    (root / "checkout.py").write_text("def pay():\n    return 2\n")
    (root / "CLAUDE.md").write_text("Be brief.\n")
    home.git(root, "add", ".")
    home.git(root, "commit", "-qm", "Pay")
    env = home.env | {"PROJECT": str(root), "NOTES": str(notes)}
    home.spawn(sys.executable, "-c", WATCHED, "serve", env=env)
    home.wait_until_up()
    file = str(root / "checkout.py")
    edit = {"file_path": file, "old_string": "return 3", "new_string": "return 2"}
    undo = edit | {"old_string": "return 2", "new_string": "return 3"}

    def call(method, **params):
        return home.call(method, cwd=str(root), **params)

    call("index.add", path=str(root))
    for files in (2, 3):  # by the second folder the watch has begun, and it must notice it
        (root / f"part{files}").mkdir()
        (root / f"part{files}/cart.py").write_text("def add():\n    pass\n")
        wait_for(lambda files=files: call("index.list")[0]["files"] == files)
    for prompt in (f"Always use uv, never pip. {DECISION}", QUESTION, "Where were we?"):
        chat = home.chat()
        chat.prompt_id = "turn"
        chat.send("SessionStart", source="startup")
        chat.send("UserPromptSubmit", prompt=prompt)
        chat.send("PreToolUse", tool_name="Read", tool_input={"file_path": file})
        chat.send("PreToolUse", tool_name="Edit", tool_input=undo)
        failed = {"tool_input": {"command": "pytest checkout.py"}, "error": "ValueError: no pay"}
        chat.send("PostToolUseFailure", tool_name="Bash", **failed)
        chat.send("PostToolUse", tool_name="Edit", tool_input=edit, tool_response={})
        chat.send("Stop", last_assistant_message="Done.")
        home.hook({"session_id": chat.name, "cwd": str(root)}, host="claude-code-status")
        chat.send("SessionStart", source="compact")
        chat.send("SessionEnd")
    id = call("search", query="checkout")[0]["id"]
    for target in ("checkout.py", "checkout.py:2", QUESTION):
        call("why", target=target)
    for method in ("show", "episode", "browse.turn", "pin"):
        call(method, id=id)
    for method in ("decisions", "timeline", "rules", "work", "projects", "status", "stats", "sync"):
        call(method)
    call("browse.file", path="checkout.py")
    for method in ("index.show", "index.progress", "index.remove"):
        call(method, path=file)
    call("remember", text="Never push to main.", rule=True)
    wait_for(lambda: home.status()["syncs"]["final"] >= 3)

    assert set(notes.read_text().splitlines()) == {"thread []"}

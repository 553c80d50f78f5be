"""Runs an interactive program under a tmux server of its own, and types as a user would."""

import subprocess
import time
from contextlib import suppress

from tests.harness import wait_for

KEY_SECONDS = 20
SETTLE_SECONDS = 0.5
TRIES = 3


class Terminal:
    def __init__(self, folder, env):
        self.folder, self.env = folder, env | {"LANG": "C.UTF-8"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server", check=False)

    def tmux(self, *arguments, check=True):
        # The socket's name is relative because a scratch folder can be too deep for an address.
        command = ["tmux", "-S", "tmux.sock", "-f", "/dev/null", *map(str, arguments)]
        options = {"cwd": self.folder, "env": self.env, "capture_output": True, "text": True}
        return subprocess.run(command, check=check, **options).stdout

    def open(self, command, cwd):
        self.tmux("new-session", "-d", "-x", 200, "-y", 100, "-c", cwd, "env", *command)

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J", check=False)

    def until(self, condition, every=0.1):
        try:
            return wait_for(condition, seconds=180, every=every)
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen:\n{self.screen().rstrip()}") from None

    def see(self, text):
        self.until(lambda: text in self.screen())

    def press(self, key, then=""):
        if then in self.screen():
            self.tmux("send-keys", key)
        else:
            self.until(lambda: self.is_taken(key, lambda: then in self.screen()))

    def confirm(self, choice):
        """A dialog that has only just opened can ignore Enter, so it is pressed until it closes."""
        self.see(choice)
        self.until(lambda: choice not in self.screen() or self.press("Enter"), every=1)

    def enter(self, text):
        """A field of Claude Code's that has just opened can show the text and yet hold none."""
        for _ in range(TRIES):
            self.type(text)
            if self.is_taken("Enter", lambda: self.lines_around(text)):
                return
            self.tmux("send-keys", "C-u")
            time.sleep(SETTLE_SECONDS)
        raise AssertionError(f"{text!r} was not taken; the screen:\n{self.screen().rstrip()}")

    def type(self, text):
        """An Enter that arrives together with the text would be taken for part of a paste."""
        time.sleep(SETTLE_SECONDS)  # nothing on the screen tells when a new field is ready
        before = self.screen().count(text)
        self.tmux("send-keys", "-l", text)
        self.until(lambda: self.screen().count(text) > before)

    def lines_around(self, text):
        """By row, since OpenCode draws a sent message just as it drew the typed one."""
        lines = self.screen().split("\n")
        return {at: lines[max(0, at - 1) : at + 2] for at, line in enumerate(lines) if text in line}

    def is_taken(self, key, view):
        """A busy program can drop a key. Only a long wait tells that from a slow screen."""
        before = view()
        self.tmux("send-keys", key)
        with suppress(AssertionError):
            return wait_for(lambda: view() != before, seconds=KEY_SECONDS, every=0.1)

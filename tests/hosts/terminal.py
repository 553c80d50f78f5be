"""Runs an interactive program under a tmux server of its own, and types as a user would."""

import subprocess

from tests.harness import wait_for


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
        self.tmux("send-keys", key)
        self.see(then)

    def confirm(self, choice):
        """A dialog that has only just opened can ignore Enter, so it is pressed until it closes."""
        self.see(choice)
        self.until(lambda: choice not in self.screen() or self.press("Enter"), every=1)

    def enter(self, text):
        """An Enter that arrives together with the text would be taken for part of a paste."""
        before = self.screen().count(text)
        self.tmux("send-keys", "-l", text)
        self.until(lambda: self.screen().count(text) > before)
        self.press("Enter")

"""Runs an interactive program under a tmux server of its own, and types as a user would."""

import subprocess
import time
from contextlib import suppress
from functools import partial

import psutil

from tests.harness import wait_for

# Claude Code refuses an answer to a dialog that has only just opened. It goes by the clock, and the
# screen does not tell when that time is over.
REFUSING_SECONDS = 0.5
EXIT_SECONDS = 30


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def is_idle(process):
    """A process with work to do counts as running, however long it must wait for a core."""
    with suppress(psutil.NoSuchProcess):
        is_hook = any(word.endswith("/hook.py") for word in process.cmdline())
        return not is_hook and process.status() not in ("running", "disk-sleep")
    return True


class Terminal:
    def __init__(self, folder, env):
        self.folder, self.env = folder, env | {"LANG": "C.UTF-8"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """An agent writes its transcript as it exits, and the next chat needs the same socket."""
        processes = self.processes()
        self.tmux("kill-server", check=False)
        with suppress(AssertionError):
            wait_for(lambda: all(map(has_ended, processes)), EXIT_SECONDS)
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def processes(self):
        """The tmux server, the program, and what that has started."""
        pid = self.tmux("display-message", "-p", "#{pid}", check=False).strip()
        server = psutil.Process(int(pid)) if pid else None
        return [server, *server.children(recursive=True)] if server else []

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

    def wait_until_idle(self):
        """Until each process has run out of work, and no hook is under way."""
        for process in self.processes():
            self.until(partial(is_idle, process), every=0.005)

    def send(self, *keys):
        """An agent draws a field before it listens to it, and a key that comes between is lost."""
        self.wait_until_idle()
        time.sleep(REFUSING_SECONDS)
        self.wait_until_idle()
        self.tmux("send-keys", *keys)

    def press(self, key, then=""):
        self.send(key)
        self.see(then)

    def enter(self, text):
        """An Enter that arrives together with the text would be taken for part of a paste."""
        before = self.screen().count(text)
        self.send("-l", text)
        self.until(lambda: self.screen().count(text) > before)
        self.send("Enter")

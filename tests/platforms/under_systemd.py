"""The units under a real `systemd --user`. Only `make test-systemd` runs this, in systemd.sh."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from cognee_memd.install.service import SERVICE, SOCKET
from tests.harness import DECISION, QUESTION, REASON, Home, wait_for
from tests.server.launching import use

CGROUP = Path("/sys/fs/cgroup/manager")
SETUP = ("setup", "--yes", "--host", "claude-code")


class Account:
    def __init__(self, home):
        self.home = home

    def systemctl(self, *arguments):
        command = ["systemctl", "--user", *arguments]
        return subprocess.run(command, env=self.home.env, capture_output=True, text=True)

    def show(self, unit, name):
        return self.systemctl("show", "--value", "--property", name, unit).stdout.strip()

    def log_in(self):
        start = f"echo $$ > {CGROUP}/cgroup.procs && exec /usr/lib/systemd/systemd --user"
        self.manager = self.home.spawn("sh", "-c", start)
        wait_for(lambda: self.show("default.target", "ActiveState") == "active")

    def log_out(self):
        self.systemctl("exit")
        assert self.manager.wait(60) == 0

    def serving_pid(self):
        """Of the daemon that answers, which must be the service's."""
        pid = self.home.status()["pid"]
        assert self.show(SERVICE, "MainPID") == str(pid)
        assert [self.show(unit, "ActiveState") for unit in (SOCKET, SERVICE)] == ["active"] * 2
        return pid

    def fire(self, chat, event, **fields):
        """Through the line that setup wrote."""
        hooks = json.loads((self.home.path / ".claude/settings.json").read_text())["hooks"]
        line, stdin = (
            hooks[event][0]["hooks"][0]["command"],
            json.dumps(chat.payload(event, **fields)),
        )
        return subprocess.check_output(line, shell=True, input=stdin, env=self.home.env, text=True)

    def decide(self):
        chat = self.home.chat()
        self.fire(chat, "UserPromptSubmit", prompt=DECISION)
        self.fire(chat, "Stop", last_assistant_message="Done.")
        self.fire(chat, "SessionEnd", reason="other")
        wait_for(lambda: self.home.is_up() and self.home.call("search", query=QUESTION))

    def recalls(self):
        return REASON in self.home.chat().prompt(QUESTION)


@pytest.fixture
def account():
    """Logged in and set up."""
    assert CGROUP.is_dir(), "run this with `make test-systemd`"
    with Home(os.environ["HOME"], XDG_RUNTIME_DIR=os.environ["XDG_RUNTIME_DIR"]) as home:
        account = Account(home)
        account.log_in()
        assert "The service is installed" in home.cli(*SETUP).stdout
        yield account
        account.log_out()
    shutil.rmtree(home.path)


def test_the_first_hook_starts_the_service_at_every_login(account):
    home = account.home
    assert not home.state.daemon_lives()
    account.decide()
    first = account.serving_pid()

    account.log_out()
    assert not home.state.daemon_lives() and not home.state.socket.exists()
    account.log_in()

    assert not home.state.daemon_lives()
    assert account.serving_pid() != first
    assert account.recalls()


def test_a_killed_daemon_is_started_again_unasked(account):
    account.decide()
    killed = account.serving_pid()

    os.kill(killed, signal.SIGKILL)

    wait_for(lambda: account.show(SERVICE, "MainPID") not in ("0", str(killed)))
    assert account.serving_pid() != killed
    assert account.recalls()


def test_a_second_setup_leaves_the_service_running(account):
    account.decide()
    before = account.serving_pid(), account.home.state.socket.stat().st_ino

    account.home.cli(*SETUP)

    assert (account.serving_pid(), account.home.state.socket.stat().st_ino) == before


def test_an_unused_service_exits_and_is_started_again(account):
    home = account.home
    account.decide()
    first = account.serving_pid()

    use(home, {"COGNEE_DAEMON_IDLE_SECONDS": 1})
    wait_for(lambda: account.show(SERVICE, "ActiveState") == "inactive")
    use(home, {})

    assert account.serving_pid() != first
    assert account.recalls()


@pytest.mark.parametrize("asked_at_once", [True, False])
def test_a_daemon_that_a_hook_started_after_a_logout_hands_over_at_the_login(
    account, asked_at_once
):
    home = account.home
    account.log_out()
    account.decide()
    stray = home.status()["pid"]

    account.log_in()
    if not asked_at_once:
        wait_for(lambda: account.show(SERVICE, "ActiveState") == "active")

    assert account.serving_pid() != stray
    assert account.show(SERVICE, "NRestarts") == "0"
    assert account.recalls()


def test_uninstall_leaves_no_unit_and_no_daemon_even_after_a_login(account):
    home = account.home
    account.decide()

    home.cli("uninstall", "--yes")

    assert not home.state.daemon_lives() and not home.state.socket.exists()
    assert list(home.path.glob(".config/systemd/**/cognee-memd*")) == []
    account.log_out()
    account.log_in()
    assert account.show(SOCKET, "LoadState") == "not-found"
    assert home.state.database.exists()

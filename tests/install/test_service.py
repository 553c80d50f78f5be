import os
import plistlib
import shlex
import shutil
import subprocess

import pytest

from cognee_memd.base.state import StateFolder
from cognee_memd.cli import setup
from cognee_memd.install import connections, service
from tests.harness import CHECKOUT, DECISION, QUESTION, REASON, wait_for

needs_systemd = pytest.mark.skipif(
    not (shutil.which("systemd-analyze") and shutil.which("systemd-socket-activate")),
    reason="systemd's tools are not installed",
)


def units(installer):
    """Their text by suffix, whether or not this machine has systemd."""
    return {unit.path.suffix: unit for unit in service.Systemd(installer.installation).units()}


def values(unit, key):
    return [line.partition("=")[2] for line in unit.content.splitlines() if line.startswith(key)]


@needs_systemd
@pytest.mark.parametrize("state", ["", '50% of "it"'])
def test_shipped_and_installed_units_pass_systemd_analyze(installer, state, tmp_path):
    installer.home.env["COGNEE_MEMD_HOME"] = state
    for unit in units(installer).values():
        installer.write(unit.path, unit.content)
    env = installer.home.env | {"XDG_RUNTIME_DIR": str(tmp_path)}

    for folder in (CHECKOUT / "systemd", unit.path.parent):
        verify = ["systemd-analyze", "--user", "verify", *folder.glob("cognee-memd.*")]
        done = subprocess.run(verify, env=env, capture_output=True, text=True)
        assert len(verify) == 5
        assert (done.returncode, "cognee-memd" in done.stderr) == (0, False), done.stderr


@needs_systemd
def test_the_units_command_serves_the_socket_that_systemd_hands_over(installer):
    home = installer.home
    home.env["COGNEE_MEMD_HOME"] = "s"
    home.state.create()
    unit = units(installer)
    [address], [command] = values(unit[".socket"], "Listen"), values(unit[".service"], "ExecStart")
    variables = shlex.split(" ".join(values(unit[".service"], "Environment")))
    options = [f"--setenv={pair}" for pair in [*variables, "HF_HUB_OFFLINE=1"]]
    activate = ["systemd-socket-activate", f"--listen={address}", *options, *shlex.split(command)]
    manager = home.spawn(*activate, env={"HOME": str(home.path), "PATH": os.defpath})
    wait_for(home.state.socket.exists)
    handed_over = home.state.socket.stat().st_ino
    assert not home.state.daemon_lives()

    assert home.status()["pid"] == manager.pid
    home.chat().turn(DECISION)
    wait_for(lambda: REASON in home.chat().prompt(QUESTION))

    home.cli("stop")
    assert manager.wait(30) == 0
    assert home.state.socket.stat().st_ino == handed_over  # it is the manager's to remove


def test_shipped_and_installed_plists_parse(installer):
    installer.home.env["COGNEE_MEMD_HOME"] = "R&D <state>"
    [agent] = service.Launchd(installer.installation).units()
    shipped = plistlib.loads((CHECKOUT / "launchd" / agent.path.name).read_bytes())
    installed = plistlib.loads(agent.content.encode())

    assert shipped["Label"] == installed["Label"] == agent.path.stem
    assert installed["ProgramArguments"] == installer.installation.command("serve")
    assert installed["EnvironmentVariables"]["COGNEE_MEMD_HOME"] == str(installer.home.state.path)
    listener = {"SockPathName": str(installer.home.state.socket), "SockPathMode": 0o600}
    assert installed["Sockets"] == {"Listeners": listener}


@pytest.fixture
def manager_calls(installer, monkeypatch):
    """A stand-in for systemctl and launchctl, which notes what it is asked."""
    calls = installer.home.path / "calls"
    for name in ("systemctl", "launchctl"):
        installer.write(f"bin/{name}", f'#!/bin/sh\necho "$*" >> "{calls}"\n').chmod(0o700)
    installer.home.env |= {"PATH": str(installer.home.path / "bin"), "COGNEE_MEMD_HOME": "s"}
    monkeypatch.setattr(os, "environ", installer.home.env)
    monkeypatch.setattr(setup, "stop_daemon", lambda: None)
    monkeypatch.setattr(StateFolder, "socket_path_fits", True)
    return lambda: calls.read_text().splitlines() if calls.exists() else []


def test_the_manager_is_left_alone_when_home_is_not_the_accounts(installer, manager_calls):
    setup.start_service(installer.installation, installer.setup("cursor"))
    setup.uninstall.callback(hosts=(), yes=True, dry_run=False)
    assert manager_calls() == []


@pytest.mark.parametrize(
    ("kind", "start", "stop"),
    [
        (service.Systemd, "--user enable --now cognee-memd.socket", "--user disable --now"),
        (service.Launchd, "bootstrap gui/", "bootout gui/"),
    ],
)
def test_in_the_accounts_home_the_service_is_started_once_and_stopped(
    installer, manager_calls, monkeypatch, kind, start, stop
):
    monkeypatch.setattr(service, "account_home", installer.home.path.resolve)
    for module in (setup, connections):
        monkeypatch.setattr(module, "find_service", kind)

    for _ in range(2):
        setup.start_service(installer.installation, installer.setup("cursor"))
        installer.home.state.socket.touch()
    during_setup = manager_calls()
    setup.uninstall.callback(hosts=(), yes=True, dry_run=False)

    assert sum(call.startswith(start) for call in during_setup) == 1
    assert manager_calls()[len(during_setup)].startswith(stop)


def test_no_unit_is_installed_for_a_socket_path_that_no_manager_can_bind(installer):
    installer.home.env["COGNEE_MEMD_HOME"] = "deep" * 30
    assert not [
        path
        for path in installer.setup().changes
        if "cognee" in path.name and path.suffix in (".socket", ".service", ".plist")
    ]

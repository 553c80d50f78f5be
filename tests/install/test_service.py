import os
import plistlib
import shlex
import shutil
import subprocess

import pytest

from cognee_memd.base.errors import UserError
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
        setup.start_service(installer.installation, installer.setup("cursor", service=True))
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


@pytest.mark.parametrize(
    ("kind", "by_default"), [(service.Systemd, True), (service.Launchd, False)]
)
def test_launchd_is_used_only_on_request_and_a_choice_is_kept(
    installer, manager_calls, monkeypatch, kind, by_default
):
    monkeypatch.setattr(connections, "find_service", kind)
    unit = kind(installer.installation).units()[0].path

    def installed_after(chosen):
        installer.setup("cursor", service=chosen)
        return unit.exists()

    found = [installed_after(chosen) for chosen in (None, True, None, False, None)]
    assert found == [by_default, True, True, False, False]


def test_a_launchd_agent_of_an_earlier_release_stays(installer, manager_calls, monkeypatch):
    monkeypatch.setattr(connections, "find_service", service.Launchd)
    [agent] = service.Launchd(installer.installation).units()
    installer.write(agent.path, agent.content)
    installer.setup("cursor")
    assert agent.path.exists()


@pytest.mark.parametrize("refusals", [3, 99])
def test_bootstrap_is_tried_again_while_the_old_job_ends(
    installer, manager_calls, monkeypatch, refusals
):
    launchctl = installer.home.path / "bin/launchctl"
    busy = f"""n=0; while read -r _; do n=$((n + 1)); done < "$HOME/calls"
    [ "$1" != bootstrap ] || [ $n -gt {refusals} ] || {{ echo "Bootstrap failed: 5" >&2; exit 5; }}
    """
    launchctl.write_text(launchctl.read_text() + busy)
    monkeypatch.setattr(service, "BOOTSTRAP_PAUSE_SECONDS", 0)
    launchd = service.Launchd(installer.installation)

    if refusals < service.BOOTSTRAP_TRIES:
        launchd.start()
        assert len(manager_calls()) == refusals + 1
    else:
        with pytest.raises(UserError, match="Bootstrap failed: 5"):
            launchd.start()


def test_systemd_gives_up_on_a_broken_installation_until_setup(installer, manager_calls):
    unit = units(installer)[".service"]
    [pause], [starts], [window] = (
        values(unit, key) for key in ("RestartSec", "StartLimitBurst", "StartLimitIntervalSec")
    )
    seconds_to_fail = 5
    assert int(starts) * (int(pause) + seconds_to_fail) < int(window)

    service.Systemd(installer.installation).start()
    assert [call.split()[1] for call in manager_calls()][-2:] == ["reset-failed", "enable"]


@pytest.mark.parametrize("kind", [service.Systemd, service.Launchd])
def test_the_service_keeps_what_it_needs_and_no_secret(installer, manager_calls, monkeypatch, kind):
    monkeypatch.setattr(connections, "find_service", kind)
    needed = {
        "PATH": "/opt/node@22/bin",
        "HF_HUB_OFFLINE": "true",
        "HF_ENDPOINT": "https://mirror.invalid",
        "CLAUDE_CONFIG_DIR": "/accounts/work",
        "http_proxy": "http://proxy.invalid:3128",
    }
    secret = {"HF_TOKEN": "made-up", "HTTPS_PROXY": "http://me:made-up@proxy.invalid"}
    installer.home.env |= needed | secret

    plan = installer.setup("cursor", service=True)

    written = kind(installer.installation).units()[-1].path.read_text()
    assert all(name in written and value in written for name, value in needed.items())
    assert "made-up" not in written + str(plan.notes)
    assert "does not get HTTPS_PROXY" in str(plan.notes)

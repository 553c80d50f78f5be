"""`doctor` tells an agent that is wired from one that is seen to be connected."""

import os
import time

import pytest

from cognee_memd.install import proof


def install_program(installer, name, script):
    installer.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o700)
    installer.home.env["PATH"] = f"{installer.home.path / 'bin'}{os.pathsep}{os.defpath}"


def proof_of(installer, host="claude-code"):
    [found] = proof.gather(installer.installation, [host])
    return found


def test_an_agent_is_connected_once_a_hook_has_arrived_since_setup(home, installer):
    install_program(installer, "claude", "echo '2.1.400 (Claude Code)'")
    chat = home.chat()
    chat.send("SessionStart")
    installer.setup("claude-code")

    said = home.cli("doctor").stdout
    assert "Send a prompt in a new chat" in said
    assert "Not yet seen to be connected: Claude Code." in said

    chat.start()
    installer.setup("claude-code")  # it changes nothing, so the proof stands
    said = home.cli("doctor").stdout
    assert "Claude Code 2.1.400: connected, last hook" in said
    assert "note " not in said

    installer.uninstall("claude-code")
    installer.setup("claude-code")
    assert proof_of(installer).last_hook is None


def test_an_agent_that_was_used_and_sent_no_hook_is_a_problem(home, installer):
    transcript = installer.write(".claude/projects/shop/chat.jsonl", "{}\n")
    installer.setup("claude-code")
    assert not proof_of(installer).used_without_hooks

    os.utime(transcript, (time.time() + 1,) * 2)
    report = home.json("doctor", check=False)
    assert (report["ok"], [each["code"] for each in report["problems"]]) == (False, ["no-hooks"])

    home.chat().send("SessionStart")
    assert not proof_of(installer).used_without_hooks


def test_cursor_running_claude_codes_hooks_proves_neither(home, installer):
    installer.setup("claude-code", "cursor")
    payload = {"hook_event_name": "sessionStart", "conversation_id": "a", "cursor_version": "3"}

    home.hook(payload, host="claude-code")
    assert proof_of(installer).last_hook is proof_of(installer, "cursor").last_hook is None

    home.hook(payload, host="cursor")
    assert proof_of(installer, "cursor").last_hook


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo codex-cli 0.1000.0-alpha.1", "0.1000.0 is newer than"),
        ("echo codex-cli 1.0.0", "upgrade cognee-memd"),
        ("echo codex-cli 0.99.0", "upgrade Codex"),
        ("printf '\\377'", "`codex --version` gave none"),
        ("echo node 18.1.0 is too old; exit 1", "`codex --version` gave none"),
    ],
)
def test_a_version_that_we_do_not_know_gets_a_note(installer, script, said):
    install_program(installer, "codex", script)
    found = proof_of(installer, "codex")
    assert said in proof.version_note(found)
    assert not list(proof.problems(found))


def test_setup_succeeds_and_says_what_is_not_proved(installer):
    install_program(installer, "claude", "echo '99.0.0 (Claude Code)'")
    said = installer.home.cli("setup", "--yes").stdout
    assert "Claude Code 99.0.0 is newer than" in said
    assert "No hook has arrived yet from: Claude Code." in said

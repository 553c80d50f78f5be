"""Whether a wired agent really reaches us: its version, and a hook from it since setup."""

import re
import shutil
import subprocess
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from msgspec import Struct

from cognee_memd.base.display import iso_time
from cognee_memd.base.problems import Problem
from cognee_memd.capture import last_hooks
from cognee_memd.hosts import HOSTS
from cognee_memd.hosts.config.agent import AgentConfig
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.hosts.config.plan import Receipt
from cognee_memd.install.connections import AGENTS

VERSION_SECONDS = 15.0
VERSION = re.compile(rb"(?<![\d.])\d{1,9}\.\d{1,9}\.\d{1,9}")


class Proof(Struct):
    host: str
    version: str | None
    known_version: bool
    last_hook: str | None  # None if none has arrived since setup
    used_without_hooks: bool


def gather(installation: Installation, names: Collection[str]) -> list[Proof]:
    with ThreadPoolExecutor() as threads:  # an agent can take seconds to print its version
        return list(threads.map(proof_of, (AGENTS[name](installation) for name in names)))


def proof_of(agent: AgentConfig) -> Proof:
    name, state = agent.host.name, agent.installation.state
    wired_at = Receipt.load(state).wired_at.get(name, 0)
    arrived = last_hooks.time_of(state, name)
    last_hook = iso_time(arrived) if arrived and arrived >= wired_at else None
    used = bool(wired_at) and not last_hook and has_chatted_since(agent, wired_at)
    version = version_of(agent)
    known = version is not None and series(version) in map(series, agent.known_versions)
    return Proof(name, version, known, last_hook, used)


def version_of(agent: AgentConfig) -> str | None:
    environ = agent.installation.environ
    program = shutil.which(agent.programs[0], path=environ.get("PATH"))
    if not (program and agent.known_versions):
        return None
    with suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.check_output(
            [program, "--version"],
            env=environ,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=VERSION_SECONDS,
        )
        if found := VERSION.search(printed):
            return found[0].decode()
    return None


def series(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")[:2]))


def has_chatted_since(agent: AgentConfig, time: float) -> bool:
    for folder in agent.transcript_folders():
        for transcript in folder.rglob("*.jsonl"):
            with suppress(OSError):
                if transcript.stat().st_mtime > time:
                    return True
    return False


def problems(proof: Proof) -> Iterator[Problem]:
    if proof.used_without_hooks:
        title = HOSTS[proof.host].title
        yield Problem(
            "no-hooks",
            f"{title} has been used since setup, but no hook from it has arrived",
            f"restart {title}, trust the folder if it asks, and send a prompt;"
            " if this stays, see whether a project's or an administrator's settings turn hooks off",
        )


def notes(proof: Proof) -> Iterator[str]:
    """What is not proved, and yet may be in order. It fails no check."""
    if note := version_note(proof):
        yield note
    if not (proof.last_hook or proof.used_without_hooks):
        yield (
            f"No hook from {HOSTS[proof.host].title} has arrived since setup."
            " Send a prompt in a new chat there, then run `cognee-memd doctor`."
        )


def version_note(proof: Proof) -> str:
    agent = AGENTS[proof.host]
    title, tested = agent.host.title, " and ".join(agent.known_versions)
    if proof.known_version:
        return ""
    if not tested:
        return f"No version of {title} has been tested; its hooks follow its documentation."
    if proof.version is None:
        command = f"`{agent.programs[0]} --version`"
        return f"{title}'s version is unknown, as {command} gave none. We tested {tested}."
    newest = agent.known_versions[-1]
    if series(proof.version) > max(map(series, agent.known_versions)):
        age, fix = "newer", f"upgrade cognee-memd, or go back to {newest}"
    else:
        age, fix = "older", f"upgrade {title}"
    return (
        f"{title} {proof.version} is {age} than {newest}, which we tested."
        f" If its chats get no memory, {fix}."
    )

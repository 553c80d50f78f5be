"""The one list of agents. Nothing outside an agent's folder branches on its name.

A folder holds `hooks.py` with a HOST, `config.py` with a CONFIG and, if the agent's transcripts can
be imported, `transcript.py` with a TRANSCRIPT. The last two load on demand, since the relay and an
idle daemon have no use for them.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from cognee_memd.hosts.adapter import Host, Payload

if TYPE_CHECKING:
    from cognee_memd.hosts.config.agent import AgentConfig
    from cognee_memd.hosts.transcript import Transcript

FOLDERS = (
    "claude_code",
    "codex",
    "copilot",
    "cursor",
    "gemini",
    "opencode",
)

_hooks = [import_module(f"{__name__}.{folder}.hooks") for folder in FOLDERS]
_packages = {module.HOST.name: module.__package__ for module in _hooks}

HOSTS: dict[str, Host] = {module.HOST.name: module.HOST for module in _hooks}
WITH_TRANSCRIPTS = tuple(name for name in HOSTS if find_spec(".transcript", _packages[name]))
_PROGRAMS = [each for host in HOSTS.values() for each in (*host.variants, host)]
_RUNNERS = {
    name: [host for host in _PROGRAMS if name in (host.name, *host.also_runs)] for name in HOSTS
}


def sender_of(payload: Payload, named: str) -> Host:
    """Who ran the hook line that names this host."""
    return next((host for host in _RUNNERS[named] if host.wrote(payload)), HOSTS[named])


def configs() -> "dict[str, type[AgentConfig]]":
    return {name: import_module(".config", _packages[name]).CONFIG for name in HOSTS}


def transcripts() -> "dict[str, type[Transcript]]":
    return {
        name: import_module(".transcript", _packages[name]).TRANSCRIPT for name in WITH_TRANSCRIPTS
    }

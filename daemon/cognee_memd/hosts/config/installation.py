"""Where this copy of cognee-memd lives, and the command lines that reach it."""

import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from cognee_memd.base.package import assets
from cognee_memd.base.state import StateFolder, launch_environment
from cognee_memd.hosts import HOSTS
from cognee_memd.settings.launches import Launches
from cognee_memd.settings.values import Settings

NAME = "cognee-memd"
# The shim gives these events its longer deadline untold. A hook line names any others.
SHIM_RECALL_EVENTS = ("UserPromptSubmit", "SessionStart", "beforeSubmitPrompt", "sessionStart")


def is_hook_line(command: object) -> bool:
    """Whether any copy of cognee-memd wrote this command, wherever that copy lived."""
    ours = rf" -IS .*shims/hook\.py['\"]? ({'|'.join(map(re.escape, HOSTS))})\b"
    return isinstance(command, str) and re.search(ours, command) is not None


@dataclass(frozen=True)
class Installation:
    environ: Mapping[str, str]

    @property
    def home(self) -> Path:
        return Path(self.environ.get("HOME") or Path.home())

    @property
    def state(self) -> StateFolder:
        return StateFolder.locate(self.environ)

    @property
    def python(self) -> Path:
        # One environment answers to python, python3 and python3.11: always write the same name.
        plain = Path(sys.executable).with_name("python")
        same = plain.exists() and plain.samefile(sys.executable)
        return plain if same else Path(sys.executable)

    @property
    def program(self) -> Path:
        return self.python.with_name(NAME)

    @property
    def command_link(self) -> Path:
        """Where pipx and uv put the command, and setup puts that of a checkout."""
        return self.home / ".local/bin" / NAME

    @property
    def shim(self) -> Path:
        return assets() / "shims/hook.py"

    @property
    def stale_binary(self) -> Path:
        """The compiled shim of release 0.2.0, which setup removes."""
        return assets() / "build/hook"

    @property
    def variables(self) -> dict[str, str]:
        """What hooks, units and MCP servers must be told, as no shell profile may reach them."""
        default = StateFolder.locate({"HOME": str(self.home)})
        return {} if self.state == default else {"COGNEE_MEMD_HOME": str(self.state.path)}

    def settings(self, mode_variable: str = "") -> Settings:
        return Launches(self.home).resolve(launch_environment(self.environ), "", mode_variable)

    def folder(self, variable: str, default: str) -> Path:
        """The folder that `variable` names, or else `default` in the home folder."""
        return self.home / (self.environ.get(variable) or default).removeprefix("~/")

    def command(self, verb: str) -> list[str]:
        return [str(self.python), "-I", "-m", "cognee_memd", verb]

    def hook_line(self, host: str, recall_events: Iterable[str] = ()) -> str:
        untold = [event for event in recall_events if event not in SHIM_RECALL_EVENTS]
        # Python exits 2 when its script is gone, and agents take exit 2 as "block this prompt".
        prefix = "".join(f"{name}={shlex.quote(value)} " for name, value in self.variables.items())
        words = shlex.join([str(self.python), "-IS", str(self.shim), host, *untold])
        return f"{prefix}{words} 2>/dev/null || true"

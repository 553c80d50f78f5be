"""Where this copy of cognee-memd lives, and the command lines that reach it."""

import os
import platform
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from cognee_memd.base.package import assets
from cognee_memd.base.state import StateFolder, launch_environment
from cognee_memd.hosts import HOSTS
from cognee_memd.hosts.config.plan import Receipt
from cognee_memd.settings.launches import Launches
from cognee_memd.settings.values import Settings

NAME = "cognee-memd"
HOME_VARIABLE = "COGNEE_MEMD_HOME"
# The shim gives these events its longer deadline untold. A hook line names any others.
SHIM_RECALL_EVENTS = ("UserPromptSubmit", "SessionStart", "beforeSubmitPrompt", "sessionStart")


def is_hook_line(command: object) -> bool:
    """Whether any copy of cognee-memd wrote this command, wherever that copy lived."""
    ours = rf" -IS .*shims/hook\.py['\"]? ({'|'.join(map(re.escape, HOSTS))})\b"
    return isinstance(command, str) and re.search(ours, command) is not None


def python_in(command: str) -> str:
    """The interpreter of a command of ours, which tells one copy from another."""
    with suppress(ValueError):  # a quote is left open
        pairs = pairwise(shlex.split(command))
        return next((word for word, option in pairs if option in ("-IS", "-I")), "")
    return ""


def shell_command(variables: Mapping[str, str], words: Iterable[str]) -> str:
    prefix = "".join(f"{name}={shlex.quote(value)} " for name, value in variables.items())
    return prefix + shlex.join(words)


def never_failing(*alternatives: str) -> str:
    # Python exits 2 when its script is gone, and agents take exit 2 as "block this prompt".
    # Cursor appends the payload as a here-document, which without the braces would go to `true`.
    return f"{{ {' || '.join(alternatives)} || true; }}"


@dataclass(frozen=True)
class Installation:
    environ: Mapping[str, str]
    all_copies: bool = False  # whether the entries of other machines' copies count as ours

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
        return {} if self.state == default else {HOME_VARIABLE: str(self.state.path)}

    @cached_property
    def own_pythons(self) -> set[str]:
        """This copy's, and those of the copies that were set up on this machine before it."""
        recorded = Receipt.load(self.state).pythons
        pythons = {str(self.python), *recorded.get(platform.node(), ())}
        if not recorded and self.command_link.is_symlink():  # earlier releases left only this
            pythons.add(str(self.command_link.readlink().with_name("python")))
        return pythons

    def is_elsewhere(self, python: str) -> bool:
        """Whether that copy is another machine's: it is not here, and was not moved from here."""
        missing = os.path.isabs(python) and not os.path.exists(python)
        return missing and not self.all_copies and python not in self.own_pythons

    def owns(self, command: str) -> bool:
        """Whether this hook is ours to replace or remove."""
        return is_hook_line(command) and not self.is_elsewhere(python_in(command))

    def settings(self, mode_variable: str = "") -> Settings:
        return Launches(self.home).resolve(launch_environment(self.environ), "", mode_variable)

    def folder(self, variable: str, default: str) -> Path:
        """The folder that `variable` names, or else `default` in the home folder."""
        return self.home / (self.environ.get(variable) or default).removeprefix("~/")

    def command(self, verb: str) -> list[str]:
        return [str(self.python), "-I", "-m", "cognee_memd", verb]

    def shim_command(self, host: str, recall_events: Iterable[str] = ()) -> str:
        untold = [event for event in recall_events if event not in SHIM_RECALL_EVENTS]
        words = [str(self.python), "-IS", str(self.shim), host, *untold]
        return f"{shell_command(self.variables, words)} 2>/dev/null"

    def hook_line(self, host: str, recall_events: Iterable[str] = ()) -> str:
        return never_failing(self.shim_command(host, recall_events))

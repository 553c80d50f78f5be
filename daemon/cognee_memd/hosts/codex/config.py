"""Codex: hooks.json, the trust that makes its hooks run, the MCP server and skills."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problem
from cognee_memd.hosts.codex.hooks import HOST
from cognee_memd.hosts.config import copies, edits, toml_text
from cognee_memd.hosts.config.agent import AgentConfig
from cognee_memd.hosts.config.installation import NAME, is_hook_line
from cognee_memd.hosts.config.json_text import JsonText, Keys
from cognee_memd.hosts.config.plan import UNREADABLE, Addition, Plan, Receipt

MATCHERS = {"PreToolUse": "Bash"}  # Codex reads files through the shell
GUARDED = {"PreToolUse": "apply_patch"}
# Codex starts an MCP server with a nearly empty environment, plus the variables named for it.
MCP_VARIABLES = [
    "COGNEE_API_KEY",
    "COGNEE_BACKEND",
    "COGNEE_BASE_URL",
    "COGNEE_CAPTURE_REDACT_PATTERNS",
    "COGNEE_CODEX_BACKEND",
    "COGNEE_ENV_FILE",
    "COGNEE_LOCAL_API_URL",
    "COGNEE_PLUGIN_DATASET",
    "COGNEE_SESSION_ID",
    "LLM_API_KEY",
    "LLM_MODEL",
]
TRUST_FIX = "run `cognee-memd setup --trust-codex-hooks`, or start `codex` and trust them there"


@dataclass(frozen=True)
class Table:
    path: Path
    what: str
    name: toml_text.Name
    values: dict[str, Any]
    shared: edits.Sharing = lambda entry, with_ours: {}

    def add(self, text: str, receipt: Receipt) -> str:
        return self._with(text, self.values | self.shared(toml_text.get(text, self.name), True))

    def remove(self, text: str, receipt: Receipt) -> str:
        if (present := toml_text.get(text, self.name)) is None:
            return text
        if theirs := self.shared(present, False):
            return self._with(text, theirs)
        return self._checked(toml_text.remove_table(text, self.name), False)

    def _with(self, text: str, ours: dict[str, Any]) -> str:
        present = toml_text.get(text, self.name)
        values = edits.merged(present, ours)
        if values == present:
            return text
        cleared = toml_text.remove_table(text, self.name)
        return self._checked(toml_text.append_table(cleared, self.name, values), True)

    def _checked(self, text: str, wanted: bool) -> str:
        try:
            if (toml_text.get(text, self.name) is not None) == wanted:
                return text
        except tomllib.TOMLDecodeError:
            pass
        raise UserError(
            f"{self.path} was left alone: {self.name[0]} is written as an inline table",
            f"give each of its entries a [{self.name[0]}.NAME] header and run this again",
        )


@dataclass(frozen=True)
class MovedTrust:
    """Trust is kept by position, so it has to follow another tool's hook that moves up."""

    path: Path
    old: str
    new: str
    what: str = "the trust of a hook that moves up"

    def add(self, text: str, receipt: Receipt) -> str:
        if toml_text.get(text, ("hooks", "state", self.new)) is not None:
            return text
        return text.replace(f'"{self.old}"', f'"{self.new}"')

    def remove(self, text: str, receipt: Receipt) -> str:
        return text


class Codex(AgentConfig):
    trusts_one_line = True
    host, programs = HOST, ("codex",)
    known_versions = ("0.177.3",)

    @property
    def folder(self) -> Path:
        folder = self.installation.folder("CODEX_HOME", ".codex")
        # Codex resolves CODEX_HOME, but not the default, before it names a hook by its file.
        return folder.resolve() if self.installation.environ.get("CODEX_HOME") else folder

    @property
    def config(self) -> Path:
        return self.folder / "config.toml"

    @property
    def hooks(self) -> edits.Hooks:
        path = self.folder / "hooks.json"
        return edits.hooks_file(path, self.installation, HOST, self.hook_line, MATCHERS, GUARDED)

    def additions(self) -> list[Addition]:
        program, *arguments = self.installation.command("mcp")
        env = self.installation.variables
        server = {"command": program, "args": arguments, "env": env, "env_vars": MCP_VARIABLES}
        shared = partial(copies.shared_server, self.installation)
        table = Table(self.config, "MCP server", ("mcp_servers", NAME), server, shared)
        return [self.hooks, table, *edits.skills(self.folder)]

    def transcript_folders(self) -> list[Path]:
        return [self.folder / "sessions"]

    def trust_question(self, plan: Plan) -> tuple[str, str] | None:
        if self.is_trusted(plan):
            return None
        return (
            "Codex runs a hook only once you trust it, and `codex exec` skips the others silently.",
            "Trust them? (If not, Codex asks at its next start.)",
        )

    def trust(self, plan: Plan) -> None:
        for table in self._trust_tables(plan):
            plan.put(table, True)

    def allow_remember(self, plan: Plan) -> bool:
        """It lies inside our server's table, and goes with that."""
        name = ("mcp_servers", NAME, "tools", "remember")
        table = Table(self.config, "permission for `remember`", name, {"approval_mode": "approve"})
        return self._setting(plan, name[:3]) is None and plan.put(table, True)

    def is_trusted(self, plan: Plan) -> bool:
        return all(
            self._setting(plan, (*table.name, "trusted_hash")) == table.values["trusted_hash"]
            for table in self._trust_tables(plan)
        )

    def unwire(self, plan: Plan) -> None:
        others, names = self._others(plan), self._names_of_hooks_file(plan)
        for name in names:
            for table in self._trust_tables(plan, name):
                plan.put(table, False)
        super().unwire(plan)
        for old, new in zip(others, self._others(plan), strict=False):
            for name in names:
                plan.put(MovedTrust(self.config, trust_key(name, old), trust_key(name, new)), True)

    def problems(self, plan: Plan) -> Iterator[Problem]:
        if not self.is_trusted(plan):
            message = "Codex skips our hooks until they are trusted"
            yield Problem("hooks-untrusted", message, TRUST_FIX)
        if plan.text(self.hooks.path).startswith("\ufeff"):
            message = f"Codex ignores {self.hooks.path}, which starts with a byte order mark"
            yield Problem("hooks-disabled", message, "save it as UTF-8 without one")
        switches = [(*table.name, "enabled") for table in self._trust_tables(plan)]
        if any(self._setting(plan, name) is False for name in [("features", "hooks"), *switches]):
            fix = f"turn them on with /hooks in Codex, or in {self.config}"
            yield Problem("hooks-disabled", "Codex has our hooks switched off", fix)
        for plugin in self._setting(plan, ("plugins",)) or {}:
            enabled = self._setting(plan, ("plugins", plugin, "enabled")) is not False
            if enabled and plugin.startswith("cognee@"):
                fix = f'set enabled = false under [plugins."{plugin}"] in {self.config}'
                yield self.double_wiring(f"cognee's own plugin ({plugin})", fix)

    def _setting(self, plan: Plan, name: toml_text.Name) -> Any:
        try:
            return toml_text.get(plan.text(self.config), name)
        except UNREADABLE as error:
            plan.refuse(self.config, error)
            return None

    def _trust_tables(self, plan: Plan, file: str = "") -> Iterator[Table]:
        document = plan.json(self.hooks.path)
        for keys, command in edits.hook_commands(document):
            if self.installation.owns(command):
                name = ("hooks", "state", trust_key(file or str(self.hooks.path), keys))
                trusted = {"trusted_hash": hash_at(document, keys)}
                yield Table(self.config, "trust for the hooks", name, trusted)

    def _others(self, plan: Plan) -> list[Keys]:
        commands = edits.hook_commands(plan.json(self.hooks.path))
        return [keys for keys, command in commands if not self.installation.owns(command)]

    def _names_of_hooks_file(self, plan: Plan) -> list[str]:
        """Its path here, and on each other machine that trusts its own copy's hooks in it."""
        document, state = plan.json(self.hooks.path), self._setting(plan, ("hooks", "state"))
        commands = edits.hook_commands(document)
        hashes = [hash_at(document, keys) for keys, line in commands if is_hook_line(line)]
        names = {
            key.rsplit(":", 3)[0]
            for key, table in (state.items() if isinstance(state, dict) else ())
            if isinstance(table, dict) and table.get("trusted_hash") in hashes
        }
        return sorted({str(self.hooks.path), *names})


def trust_key(file: str, keys: Keys) -> str:
    return f"{file}:{snake_case(str(keys[1]))}:{keys[2]}:{keys[-1]}"


def hash_at(document: JsonText, keys: Keys) -> str:
    return trust_hash(str(keys[1]), document.get(keys[:3]), document.get(keys))


def snake_case(event: str) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"_\1", event).lower()


def trust_hash(event: str, group: dict[str, Any], hook: dict[str, Any]) -> str:
    """What Codex reports as a hook's `currentHash`. A test holds this to the real program."""
    identity = {**group, "event_name": snake_case(event), "hooks": [{"async": False, **hook}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


CONFIG = Codex

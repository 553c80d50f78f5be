"""Claude Code: hooks, status line and auto memory in its settings, the MCP server and skills."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cognee_memd.base.problems import Problem
from cognee_memd.base.project import Project
from cognee_memd.hosts.claude_code.hooks import HOST
from cognee_memd.hosts.config import copies, edits
from cognee_memd.hosts.config.agent import AgentConfig
from cognee_memd.hosts.config.installation import NAME, is_hook_line, never_failing
from cognee_memd.hosts.config.json_text import JsonText
from cognee_memd.hosts.config.plan import Addition, Plan
from cognee_memd.settings.values import Reader, Settings

PLUGIN = "cognee-memory"  # cognee's own plugin has this name too, in another marketplace
OUR_PLUGIN = f"{PLUGIN}@{NAME}"
SERVERS = (NAME, f"plugin_{PLUGIN}_{NAME}")  # our MCP server, from setup and from the plugin
MATCHERS = {"PreToolUse": "Read"}
GUARDED = {"PreToolUse": "Edit|MultiEdit|Write|Bash"}
STATUS_HOST = "claude-code-status"
WORD = r"""(?:[^\s'";|&()]|'[^']*'|"'")+"""
STATUS_COMMAND = rf"(?:{WORD} ){{1,3}}-IS {WORD} {STATUS_HOST} 2>/dev/null \|\| "
ONLY_OURS = re.compile(rf"(?:{STATUS_COMMAND})+true")


class ClaudeCode(AgentConfig):
    host, programs = HOST, ("claude",)
    known_versions = ("2.1.358",)

    @property
    def folder(self) -> Path:
        return self.installation.folder("CLAUDE_CONFIG_DIR", ".claude")

    @property
    def settings_file(self) -> Path:
        return self.folder / "settings.json"

    def transcript_folders(self) -> list[Path]:
        return [self.folder / "projects"]

    def memory_folders(self, project: Project) -> list[Path]:
        return [self.folder / "projects" / re.sub(r"[^A-Za-z0-9]", "-", project.id) / "memory"]

    def additions(self) -> list[Addition]:
        servers = self.installation.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
        return [
            edits.hooks_file(
                self.settings_file, self.installation, HOST, self.hook_line, MATCHERS, GUARDED
            ),
            edits.mcp_server(servers, self.installation),
            *edits.skills(self.folder),
        ]

    @property
    def status_line(self) -> Addition:
        return edits.JsonObject(
            path=self.settings_file,
            what="status line",
            keys=("statusLine",),
            fields={"type": "command", "command": self._status_command},
            is_ours=lambda line: isinstance(line, dict) and is_only_ours(line.get("command")),
            shared=self._shared_status_line,
        )

    def _shared_status_line(self, entry: Any, with_ours: bool) -> dict[str, Any]:
        theirs = copies.theirs_in(entry["command"], self.installation)
        ours = [self.installation.shim_command(STATUS_HOST)] * with_ours
        return {"command": never_failing(*sorted(theirs + ours))} if theirs else {}

    @property
    def auto_memory_off(self) -> Addition:
        what = "autoMemoryEnabled: false"
        return edits.JsonDefault(
            path=self.settings_file, what=what, key="autoMemoryEnabled", value=False
        )

    @property
    def _status_command(self) -> str:
        return self.installation.hook_line(STATUS_HOST)

    def launch_settings(self) -> Settings:
        return self.installation.settings(HOST.mode_variable)

    def is_wired(self) -> bool:
        return super().is_wired() or OUR_PLUGIN in self._plugins(Plan(self.installation.state))

    def after_setup(self) -> str:
        return self.follow_mode(self.launch_settings())

    def follow_mode(self, settings: Settings) -> str:
        """Switch auto memory off or back, as the mode asks. Returns a notice if that happened."""
        plan, off = Plan(self.installation.state), replaces_auto_memory(settings)
        if not (off or plan.receipt.settings):
            return ""
        if not (plan.put(self.auto_memory_off, off) and self.is_wired()):
            return ""
        plan.apply()
        if plan.errors:
            return ""
        if off:
            return (
                "Claude's auto memory is now off, as memory is on your server."
                " COGNEE_DISABLE_AUTO_MEMORY=false turns it back on."
            )
        return "Claude's auto memory is back on."

    def wire(self, plan: Plan) -> None:
        as_plugin = OUR_PLUGIN in self._plugins(plan)
        for addition in self.additions():
            plan.put(addition, not as_plugin)
        settings = self.launch_settings()
        plan.put(self.status_line, settings.statusline)
        plan.put(self.auto_memory_off, replaces_auto_memory(settings))
        if as_plugin:
            plan.notes.append(f"Claude Code has its hooks, MCP server and skills from {OUR_PLUGIN}")
        if settings.statusline and not is_hook_line(self._read(plan).source(("statusLine",))):
            plan.notes.append(
                "Claude Code keeps your own status line. To add ours, pipe its input to: "
                + f"({self._status_command})"
            )

    def allow_remember(self, plan: Plan) -> bool:
        return plan.put(self._permission(SERVERS[OUR_PLUGIN in self._plugins(plan)]), True)

    def _permission(self, server: str) -> Addition:
        return edits.JsonItem(
            path=self.settings_file,
            what="permission for `remember`",
            keys=("permissions", "allow"),
            value=f"mcp__{server}__remember",
        )

    def unwire(self, plan: Plan) -> None:
        for server in SERVERS:
            plan.put(self._permission(server), False)
        plan.put(self.auto_memory_off, False)
        plan.put(self.status_line, False)
        super().unwire(plan)
        if OUR_PLUGIN in self._plugins(plan):
            plan.notes.append(f"The plugin stays until `claude plugin uninstall {OUR_PLUGIN}`")

    def problems(self, plan: Plan) -> Iterator[Problem]:
        for plugin in self._plugins(plan):
            if plugin != OUR_PLUGIN:
                fix = f"run `claude plugin disable {plugin}`"
                yield self.double_wiring(f"cognee's own plugin ({plugin})", fix)
            elif lacking := self._hooks_that_the_plugin_lacks(plan):
                message = f"{plugin} has fewer hooks than this release wants: it lacks {lacking}"
                yield Problem("stale-wiring", message, f"run `claude plugin update {plugin}`")
        if self._read(plan).get(("disableAllHooks",)) is True:
            fix = f"remove disableAllHooks from {self.settings_file}"
            yield Problem("hooks-disabled", "Claude Code runs no hooks", fix)

    def _hooks_that_the_plugin_lacks(self, plan: Plan) -> str:
        """Claude Code keeps a copy of the plugin, which our upgrades do not reach."""
        installed = plan.json(self.folder / "plugins/installed_plugins.json")
        copy = installed.get(("plugins", OUR_PLUGIN, 0, "installPath"))
        if not isinstance(copy, str):
            return ""
        hooks = plan.json(Path(copy, ".claude-plugin/plugin.json")).get(("hooks",))
        if not isinstance(hooks, dict):
            return ""
        lacking = [event for event in HOST.events if event not in hooks]
        narrow = (
            f"{e} ({tools})"
            for e, tools in GUARDED.items()
            if tools not in str(hooks.get(e, tools))
        )
        return ", ".join([*lacking, *narrow])

    def _plugins(self, plan: Plan) -> list[str]:
        enabled = self._read(plan).get(("enabledPlugins",))
        plugins = enabled if isinstance(enabled, dict) else {}
        return [name for name, on in plugins.items() if on and name.startswith(f"{PLUGIN}@")]

    def _read(self, plan: Plan) -> JsonText:
        return plan.json(self.settings_file)


def replaces_auto_memory(settings: Settings) -> bool:
    """A shared server is the one place for memory, so Claude's private notes would split it."""
    wanted = Reader(settings.values).flag("COGNEE_DISABLE_AUTO_MEMORY", True)
    return wanted and settings.mode == "cloud"


def is_only_ours(command: object) -> bool:
    """A line that the user has joined to ours is theirs."""
    bare = str(command).removeprefix("{ ").removesuffix("; }")
    return is_hook_line(command) and ONLY_OURS.fullmatch(bare) is not None


CONFIG = ClaudeCode

"""Gemini CLI: hooks and the MCP server in its settings, and skills."""

from collections.abc import Iterator
from pathlib import Path

from cognee_memd.base.problems import Problem
from cognee_memd.hosts.config import edits
from cognee_memd.hosts.config.agent import AgentConfig
from cognee_memd.hosts.config.installation import NAME
from cognee_memd.hosts.config.plan import Addition, Plan
from cognee_memd.hosts.gemini.hooks import HOST

MATCHERS = {
    "BeforeTool": "^(read_file|replace|write_file|run_shell_command)$",
    "PreCompress": "manual",
}


class Gemini(AgentConfig):
    host, programs = HOST, ("gemini",)
    known_versions = ("0.72.0",)

    @property
    def folder(self) -> Path:
        return self.installation.folder("GEMINI_CLI_HOME", "") / ".gemini"

    @property
    def settings_file(self) -> Path:
        return self.folder / "settings.json"

    def additions(self) -> list[Addition]:
        entries = edits.hook_groups(HOST, self.hook_line, MATCHERS)
        for [hook] in (entry["hooks"] for entry in entries.values()):
            # It counts milliseconds, and shows the name, or else the line, while a hook runs.
            hook.update(timeout=hook["timeout"] * 1000, name=NAME)
        return [
            edits.Hooks(
                path=self.settings_file,
                installation=self.installation,
                comments=True,
                entries=entries,
            ),
            edits.mcp_server(self.settings_file, self.installation, comments=True),
            *edits.skills(self.folder),
        ]

    def problems(self, plan: Plan) -> Iterator[Problem]:
        settings = plan.json(self.settings_file, comments=True)
        if settings.get(("hooksConfig", "enabled")) is False:
            fix = f"remove hooksConfig.enabled from {self.settings_file}"
            yield Problem("hooks-disabled", "Gemini CLI runs no hooks", fix)
        elif isinstance(off := settings.get(("hooksConfig", "disabled")), list) and NAME in off:
            fix = f"type `/hooks enable {NAME}` in Gemini CLI"
            yield Problem("hooks-disabled", "Gemini CLI has our hooks turned off", fix)


CONFIG = Gemini

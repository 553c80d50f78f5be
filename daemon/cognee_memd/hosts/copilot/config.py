"""GitHub Copilot CLI: a hooks file of our own, the MCP server and skills."""

from collections.abc import Iterator
from pathlib import Path

from cognee_memd.base.problems import Problem
from cognee_memd.hosts.config import edits
from cognee_memd.hosts.config.agent import AgentConfig
from cognee_memd.hosts.config.installation import NAME
from cognee_memd.hosts.config.plan import Addition, Plan
from cognee_memd.hosts.copilot.hooks import HOST

MATCHERS = {"PreToolUse": "Read|Edit|Write|Bash"}


class Copilot(AgentConfig):
    host, programs = HOST, ("copilot",)
    known_versions = ("1.0.102",)

    @property
    def folder(self) -> Path:
        return self.installation.folder("COPILOT_HOME", ".copilot")

    @property
    def hooks_file(self) -> Path:
        return self.folder / "hooks" / f"{NAME}.json"

    def additions(self) -> list[Addition]:
        return [
            edits.hooks_file(
                self.hooks_file, self.installation, HOST, self.hook_line, MATCHERS, {}
            ),
            edits.mcp_server(self.folder / "mcp-config.json", self.installation, comments=True),
            *edits.skills(self.folder),
        ]

    def problems(self, plan: Plan) -> Iterator[Problem]:
        for path in (self.folder / "settings.json", self.hooks_file):
            if plan.json(path, comments=True).get(("disableAllHooks",)) is True:
                fix = f"remove disableAllHooks from {path}"
                yield Problem("hooks-disabled", "Copilot CLI does not run our hooks", fix)


CONFIG = Copilot

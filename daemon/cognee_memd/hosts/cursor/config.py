"""Cursor: hooks.json, the MCP server and skills, all as its documentation describes them."""

from collections.abc import Iterator
from pathlib import Path

from cognee_memd.base.problems import Problem
from cognee_memd.hosts.config import edits
from cognee_memd.hosts.config.agent import AgentConfig
from cognee_memd.hosts.config.installation import is_hook_line
from cognee_memd.hosts.config.plan import Addition, Plan
from cognee_memd.hosts.cursor.hooks import HOST


class Cursor(AgentConfig):
    host, programs = HOST, ("cursor", "cursor-agent")

    @property
    def folder(self) -> Path:
        return self.installation.home / ".cursor"

    @property
    def hooks_file(self) -> Path:
        return self.folder / "hooks.json"

    @property
    def version(self) -> edits.JsonDefault:
        return edits.JsonDefault(
            path=self.hooks_file, what="version", comments=True, key="version", value=1
        )

    def additions(self) -> list[Addition]:
        line, timeouts = self.hook_line, edits.timeouts(HOST)
        entries = {event: {"command": line, "timeout": limit} for event, limit in timeouts.items()}
        return [
            edits.Hooks(
                path=self.hooks_file, installation=self.installation, comments=True, entries=entries
            ),
            edits.mcp_server(self.folder / "mcp.json", self.installation, comments=True),
            *edits.skills(self.folder),
        ]

    def wire(self, plan: Plan) -> None:
        plan.put(self.version, True)
        super().wire(plan)

    def unwire(self, plan: Plan) -> None:
        super().unwire(plan)
        # In a file that we began, the hooks that the user has added since rely on our version.
        relied_on = self.version.place(()) in plan.receipt.empty and self._commands(plan)
        if not (relied_on or self.copies_elsewhere(plan)):
            plan.put(self.version, False)

    def problems(self, plan: Plan) -> Iterator[Problem]:
        others = [command for command in self._commands(plan) if not is_hook_line(command)]
        if any("run-cursor-hook" in command for command in others):
            yield self.double_wiring("cognee's own hooks", f"remove them from {self.hooks_file}")

    def _commands(self, plan: Plan) -> list[str]:
        document = plan.json(self.hooks_file, comments=True)
        return [command for _, command in edits.hook_commands(document)]


CONFIG = Cursor

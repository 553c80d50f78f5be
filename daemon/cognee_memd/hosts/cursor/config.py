"""Cursor: hooks.json, the MCP server and skills, all as its documentation describes them."""

from collections.abc import Iterator
from pathlib import Path

from cognee_memd.base.problems import Problem
from cognee_memd.hosts.config import edits
from cognee_memd.hosts.config.agent import Agent
from cognee_memd.hosts.config.installation import is_hook_line
from cognee_memd.hosts.config.plan import Part, Plan

# No permission hook is among these: an invalid reply to one would block the agent.
TIMEOUTS = {
    "sessionStart": edits.RECALL_TIMEOUT_SECONDS,
    "beforeSubmitPrompt": edits.RECALL_TIMEOUT_SECONDS,
    "postToolUse": edits.CAPTURE_TIMEOUT_SECONDS,
    "postToolUseFailure": edits.CAPTURE_TIMEOUT_SECONDS,
    "afterAgentResponse": edits.CAPTURE_TIMEOUT_SECONDS,
    "stop": edits.CAPTURE_TIMEOUT_SECONDS,
    "preCompact": edits.CAPTURE_TIMEOUT_SECONDS,
    "sessionEnd": edits.CAPTURE_TIMEOUT_SECONDS,
}


class Cursor(Agent):
    name, title, programs = "cursor", "Cursor", ("cursor", "cursor-agent")

    @property
    def folder(self) -> Path:
        return self.installation.home / ".cursor"

    @property
    def hooks_file(self) -> Path:
        return self.folder / "hooks.json"

    @property
    def version(self) -> edits.Default:
        return edits.Default(
            path=self.hooks_file, what="version", comments=True, key="version", value=1
        )

    def parts(self) -> list[Part]:
        line = self.installation.hook_line(self.name)
        entries = {event: {"command": line, "timeout": limit} for event, limit in TIMEOUTS.items()}
        return [
            edits.Hooks(path=self.hooks_file, comments=True, entries=entries),
            edits.mcp_server(self.folder / "mcp.json", self.installation, comments=True),
            *edits.skills(self.folder),
        ]

    def wire(self, plan: Plan) -> None:
        plan.put(self.version, True)
        super().wire(plan)

    def unwire(self, plan: Plan) -> None:
        super().unwire(plan)
        # In a file that we began, the hooks that the user has added since rely on our version.
        if not (self.version.place(()) in plan.receipt.empty and self._commands(plan)):
            plan.put(self.version, False)

    def problems(self, plan: Plan) -> Iterator[Problem]:
        others = [command for command in self._commands(plan) if not is_hook_line(command)]
        if any("run-cursor-hook" in command for command in others):
            yield self.double_wiring("cognee's own hooks", f"remove them from {self.hooks_file}")

    def _commands(self, plan: Plan) -> list[str]:
        document = plan.json(self.hooks_file, comments=True)
        return [command for _, command in edits.hook_commands(document)]

"""What setup, uninstall, doctor and the offer to import need to know about an agent."""

import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

from cognee_memd.base.problems import Problem
from cognee_memd.base.project import Project
from cognee_memd.hosts.adapter import Host
from cognee_memd.hosts.config.edits import SKILLS, Hooks, hook_commands
from cognee_memd.hosts.config.installation import Installation, is_hook_line, python_in
from cognee_memd.hosts.config.plan import Addition, Plan


@dataclass(frozen=True)
class AgentConfig(ABC):
    installation: Installation
    kept_line: str = ""

    host: ClassVar[Host]
    programs: ClassVar[tuple[str, ...]]
    # The versions that the tests run, oldest first. Each stands for all that share its first two
    # numbers. With any, `doctor` runs the first of `programs` with `--version`.
    known_versions: ClassVar[tuple[str, ...]] = ()
    runs_hook_line: ClassVar[bool] = True  # False if a plugin of ours sends its events
    trusts_one_line: ClassVar[bool] = False  # True if it skips a hook whose line has changed

    @property
    @abstractmethod
    def folder(self) -> Path:
        """Where the agent keeps the user's settings."""

    @abstractmethod
    def additions(self) -> list[Addition]:
        """What connects the agent. The first addition carries its events."""

    @property
    def hook_line(self) -> str:
        name, events = self.host.name, self.host.recall_events
        if self.trusts_one_line:  # so it stays as the first release wrote it
            return self.kept_line or f"{self.installation.shim_command(name, events)} || true"
        return self.installation.hook_line(name, events)

    def lines(self, plan: Plan) -> list[str]:
        """The hook lines that any copy of cognee-memd has in this agent's settings."""
        events = self.additions()[0]
        if not isinstance(events, Hooks):
            return []
        commands = hook_commands(plan.json(events.path, comments=events.comments))
        return [command for _, command in commands if is_hook_line(command)]

    def copies(self, plan: Plan) -> set[str]:
        """The Python of each copy that gets this agent's events."""
        return set(map(python_in, self.lines(plan)))

    def copies_elsewhere(self, plan: Plan) -> list[str]:
        return sorted(filter(self.installation.is_elsewhere, self.copies(plan)))

    def has_outdated_line(self, plan: Plan) -> bool:
        ours = filter(self.installation.owns, self.lines(plan))
        return not self.trusts_one_line and not all(line.startswith("{ ") for line in ours)

    def keeping_its_line(self) -> Self:
        """The same agent, content with a longer line that ends in its own."""
        # Release 0.2.0 tried its compiled shim first. With that gone, today's line is what runs.
        binary = shlex.quote(str(self.installation.stale_binary))
        ending = f" 2>/dev/null || {self.hook_line}"
        lines = self.lines(Plan(self.installation.state))
        kept = (line for line in lines if f"{binary} " in line and line.endswith(ending))
        return replace(self, kept_line=next(kept, ""))

    def transcript_folders(self) -> list[Path]:
        return []

    def memory_folders(self, project: Project) -> list[Path]:
        """Where the agent keeps its own notes on a project."""
        return []

    def is_installed(self) -> bool:
        path = self.installation.environ.get("PATH")
        return self.folder.is_dir() or any(shutil.which(name, path=path) for name in self.programs)

    def is_wired(self) -> bool:
        """Whether a copy of cognee-memd on this machine gets this agent's events."""
        return Plan(self.installation.state).put(self.additions()[0], False)

    def wire(self, plan: Plan) -> None:
        for addition in self.additions():
            plan.put(addition, True)

    def unwire(self, plan: Plan) -> None:
        shared = self.copies_elsewhere(plan)
        for addition in reversed(self.additions()):
            if not (shared and addition.what == SKILLS):
                plan.put(addition, False)

    def trust_question(self, plan: Plan) -> tuple[str, str] | None:
        """An explanation and a question, if the agent will not run our hooks without consent."""
        return None

    def trust(self, plan: Plan) -> None:  # noqa: B027 - most agents need no trust
        """Only with the user's consent: it stands in for the agent's own question."""

    def allow_remember(self, plan: Plan) -> bool:
        """Only with the user's consent: let it call that one tool unasked. True if that is new."""
        return False

    def after_setup(self) -> str:
        """Runs once the mode is chosen. Returns a notice for the user."""
        return ""

    @abstractmethod
    def problems(self, plan: Plan) -> Iterable[Problem]:
        """What setup cannot put right by itself, given the files as planned."""

    def double_wiring(self, other: str, fix: str) -> Problem:
        message = f"{self.host.title} also runs {other}, so memory is captured and injected twice"
        return Problem("double-wiring", message, fix)

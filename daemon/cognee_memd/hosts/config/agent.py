"""What setup, uninstall and doctor need to know about an agent."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from cognee_memd.base.problems import Problem
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.hosts.config.plan import Part, Plan


@dataclass(frozen=True)
class Agent(ABC):
    installation: Installation

    name: ClassVar[str]
    title: ClassVar[str]
    programs: ClassVar[tuple[str, ...]]

    @property
    @abstractmethod
    def folder(self) -> Path:
        """Where the agent keeps the user's settings."""

    @abstractmethod
    def parts(self) -> list[Part]:
        """What connects the agent. The first part carries its events."""

    def is_installed(self) -> bool:
        path = self.installation.environ.get("PATH")
        return self.folder.is_dir() or any(shutil.which(name, path=path) for name in self.programs)

    def is_wired(self) -> bool:
        """Whether any copy of cognee-memd gets this agent's events."""
        return Plan(self.installation.state).put(self.parts()[0], False)

    def wire(self, plan: Plan) -> None:
        for part in self.parts():
            plan.put(part, True)

    def unwire(self, plan: Plan) -> None:
        for part in reversed(self.parts()):
            plan.put(part, False)

    @abstractmethod
    def problems(self, plan: Plan) -> Iterable[Problem]:
        """What setup cannot put right by itself, given the files as planned."""

    def double_wiring(self, other: str, fix: str) -> Problem:
        message = f"{self.title} also runs {other}, so memory is captured and injected twice"
        return Problem("double-wiring", message, fix)

"""Puts a transcript's turns together as capture would have: prompt, steps and last words."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import ValidationError
from msgspec.structs import replace

from cognee_memd.base.project import find_project
from cognee_memd.domain.events import Step
from cognee_memd.domain.export_lines import Fault, Item, TurnLine
from cognee_memd.domain.turns import make_id
from cognee_memd.hosts.json_lines import Row
from cognee_memd.text.credit import without_credit


class Transcript:
    """A host's reader says what one row means, by calling the other methods."""

    host = ""

    def __init__(self) -> None:
        self.turns: list[TurnLine] = []  # those of the present key
        self._numbers: list[int] = []
        self._number = 0
        self._finished: list[Item] = []
        self._prompts: Counter[str] = Counter()
        self._words: list[str] = []
        self._project_at = lru_cache(find_project)

    @staticmethod
    def recognises(row: dict[str, Any]) -> bool:
        """Whether this row marks a file as one of this host's transcripts."""
        raise NotImplementedError

    @staticmethod
    def cwd_of_notes(folder: Path) -> str | None:
        """Where the work was done, if this folder holds the host's own notes on a project."""
        return None

    def take(self, row: dict[str, Any]) -> None:
        raise NotImplementedError

    def read(self, rows: Iterable[Row]) -> Iterator[Item]:
        for self._number, row in rows:
            try:
                if isinstance(row, Fault):
                    yield Item(self._number, row)
                else:
                    self.take(row)
            except ValidationError as error:
                yield Item(self._number, Fault(str(error)))
            yield from self._finished
            self._finished.clear()
        self._finish()
        yield from self._finished

    def prompt(
        self, session: str, key: str, text: str, time: datetime, cwd: str, branch: str
    ) -> None:
        self.settle()
        if self.turns and self.turns[0].key != key:
            self._finish()
        earlier = self._prompts[key]
        self._prompts[key] += 1
        turn = TurnLine(
            id=make_id(session, f"{key}#{earlier}" if earlier else key),
            key=key,
            session=session,
            host=self.host,
            project=replace(self._project_at(cwd.replace("\0", "")), branch=branch),
            cwd=cwd,
            time=time,
            prompt=text,
        )
        self.turns.append(turn)
        self._numbers.append(self._number)

    def say(self, text: str) -> None:
        if text.strip() and text not in self._words[-1:]:
            self._words.append(text)

    def call_tool(self) -> None:
        """What was said before a tool call is no answer."""
        self._words.clear()

    def add_step(self, step: Step) -> None:
        if self.turns:
            self.turns[-1].steps.append(step)

    def settle(self) -> None:
        """The agent has stopped, though a notice may wake it to say more."""
        if self.turns:
            answers = [without_credit(text) for text in self._words]
            self.turns[-1].answer = "\n\n".join(filter(None, [self.turns[-1].answer, *answers]))
        self._words.clear()

    def discard(self) -> None:
        """Drop the present key's turns."""
        self._prompts.subtract(turn.key for turn in self.turns)
        self.turns, self._numbers, self._words = [], [], []

    def _finish(self) -> None:
        self.settle()
        self._finished += [
            Item(number, turn)
            for number, turn in zip(self._numbers, self.turns, strict=True)
            # A slash command that the host dealt with alone, such as /clear, says nothing.
            if turn.answer or turn.steps or not turn.prompt.startswith("/")
        ]
        self.turns, self._numbers = [], []

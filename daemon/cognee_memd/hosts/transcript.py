"""Puts a transcript's turns together as capture would have: prompt, steps and all words."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import ValidationError
from msgspec.structs import replace

from cognee_memd.base.project import Project, find_project
from cognee_memd.domain.events import Event, Occasion, Refusal, Saying, Step
from cognee_memd.domain.export_lines import Fault, Item, TurnLine
from cognee_memd.domain.turns import make_id
from cognee_memd.hosts.adapter import with_sayings
from cognee_memd.hosts.json_lines import Row
from cognee_memd.language.credit import without_credit


class Transcript:
    """A host's reader says what one row means, by calling the other methods."""

    host = ""
    subagent_tool = ""  # the capture rules for this tool apply to a subagent's report
    said_in_calls: tuple[Occasion, ...] = ("dialog", "commit")  # each follows its call's step
    databases = ""  # a glob for their names, if the host keeps its chats in SQLite

    def __init__(self, path: Path) -> None:
        self.path = path
        self.turns: list[TurnLine] = []  # held to the file's end, as a rewind may take any back
        self.working = False  # the agent has called a tool, and has neither spoken nor stopped
        self._numbers: list[int] = []
        self._number = 0
        self._prompts: Counter[str] = Counter()
        self._last_words: list[Saying] = []  # remarks, unless the agent stops after them
        self._reports: set[str] = set()
        self._project_at = lru_cache(find_project)

    @staticmethod
    def recognises(row: dict[str, Any]) -> bool:
        """Whether this row marks a file as one of this host's transcripts."""
        raise NotImplementedError

    @staticmethod
    def recognises_database(path: Path) -> bool:
        return False

    @classmethod
    def read_database(cls, path: Path) -> Iterator[tuple[float, list[Item]]]:
        """Chat by chat, each with its share of the whole."""
        raise NotImplementedError

    @staticmethod
    def notes_by_project(path: Path, text: str) -> list[tuple[Project, str]]:
        """If this file holds the host's own notes: its parts, each with the project it is about."""
        return []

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
        self.finish()
        for number, turn in zip(self._numbers, self.turns, strict=True):
            # A slash command that the host dealt with alone, such as /clear, says nothing.
            if has_work(turn) or turn.prompt[:1] not in ("", "/"):
                yield Item(number, turn)

    def finish(self) -> None:
        """The file has ended."""
        self.settle()

    def prompt(
        self, session: str, key: str, text: str, time: datetime, cwd: str, branch: str
    ) -> None:
        self.settle()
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

    def hear(self, saying: Saying) -> Saying:
        if self.turns:
            saying.place = len(self.turns[-1].steps)
            self.turns[-1].sayings.append(saying)
        return saying

    def say(self, text: str) -> None:
        if text.strip() and text not in [said.text for said in self._last_words[-1:]]:
            self._last_words.append(self.hear(Saying("agent", "remark", text)))
            self.working = False

    def report(self, text: str) -> None:
        """A transcript may hold a subagent's last words in several rows."""
        if text.strip() not in self._reports:
            self._reports.add(text.strip())
            self.hear(Saying("subagent", "report", text))

    def call_tool(self) -> None:
        """What was said before a tool call is no answer."""
        self._last_words.clear()
        self.working = True

    def add_step(self, step: Step, sayings: list[Saying]) -> None:
        event = with_sayings(Event(kind="tool", session="", step=step), sayings)
        self._add_call(step, event.sayings)

    def add_event(self, event: Event) -> None:
        """A call, as the host's adapter has read it."""
        self._add_call(event.step, event.sayings)
        for refusal in event.refusals:
            self.add_refusal(refusal)

    def add_refusal(self, refusal: Refusal) -> None:
        self._add_call(refusal.step, refusal.sayings)

    def _add_call(self, step: Step | None, sayings: list[Saying]) -> None:
        if self.turns and step:
            self.turns[-1].steps.append(step)
        for saying in sayings:
            if saying.occasion == "report":
                self.report(saying.text)
            else:
                self.hear(saying)

    def settle(self) -> None:
        """The agent has stopped, though a notice may wake it to say more."""
        if self.turns and self._last_words:
            turn = self.turns[-1]
            answers = [without_credit(said.text) for said in self._last_words]
            turn.answer = "\n\n".join(filter(None, [turn.answer, *answers]))
            withdraw(turn, self._last_words)
        self.interrupt()

    def interrupt(self) -> None:
        """The user has stopped the agent, so its last words are no answer."""
        self._last_words.clear()
        self.working = False

    def take_back(self, first: int) -> None:
        """The user has rewound the chat to before the turn with this index."""
        for turn in self.turns[first:]:
            turn.taken_back = True

    def discard(self) -> None:
        """Drop the present turn."""
        self._prompts[self.turns.pop().key] -= 1
        self._numbers.pop()
        self.interrupt()


def no_project(name: str) -> Project:
    """For notes whose project is not on this machine, or that are about several."""
    return Project(f"({name})", f"({name})")


def has_work(turn: TurnLine) -> bool:
    return bool(turn.answer or turn.steps or turn.sayings)


def withdraw(turn: TurnLine, sayings: list[Saying]) -> None:
    """These very ones: the same words may have been said before."""
    gone = set(map(id, sayings))
    turn.sayings = [saying for saying in turn.sayings if id(saying) not in gone]

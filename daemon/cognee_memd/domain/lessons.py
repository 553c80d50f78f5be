"""A lesson: something that a project has learned, with the words that bear it out."""

from typing import Literal

from msgspec import Struct

from cognee_memd.domain.rules import Scope, State

Kind = Literal["rule", "decision", "pitfall", "dead_end", "procedure"]
# Who worded it. Code only picks out the user's own words, or the commands that chats keep running.
# A "file" is an agent's rule file that was imported.
Writer = Literal["user", "code", "agent", "reader", "file"]

CHOICE = "-d"  # after a turn's id, it names the choice that the user made in that turn
UNNAMED_AUTHOR = "a teammate"


class Quote(Struct, frozen=True):
    turn: str  # its id
    speaker: str  # user, agent, or tool for a failed command's output
    text: str


class Lesson(Struct, frozen=True, kw_only=True):
    """One version of it. Every change makes a new version, so it keeps its history."""

    id: str
    kind: Kind
    statement: str
    reason: str = ""
    quotes: list[Quote] = []
    weight: int = 2  # 3: nearly every chat needs it. 2: any on its subject. 1: one that asks.
    when: list[str] = []  # what a user might type when it matters
    files: list[str] = []
    scope: Scope = "project"  # "paths" means those in `files`, and "task" the chat `session`
    state: State = "in force"
    writer: Writer = "reader"
    author: str = ""  # the teammate whose it is; empty for the user's own
    confirmed: bool = False  # the user saved, pinned, corrected or confirmed it
    pinned: bool = False  # the user pinned it, or put it in force
    corrected: bool = False  # the user reworded it, so its quotations no longer bear it out
    scoped: bool = False  # the user said where it holds
    ended: bool = False  # it was the user who retired or replaced it
    replaces: str = ""
    replaced_by: str = ""
    session: str = ""  # the name of the chat in which it came up last
    time: float = 0.0  # when it came up last
    change: str = "written"  # what made this version, in a word or two
    changed: float = 0.0  # and when
    gone: bool = False  # all its files are gone. Never stored: `memory` looks.
    stands_for: list[str] = []  # the ids of code's rules with the same words. Never stored.

    @property
    def turns(self) -> list[str]:
        return list(dict.fromkeys(quote.turn for quote in self.quotes))


def has_fallen(lesson: Lesson, turns: dict[str, bool]) -> bool:
    """A rule rests on the user's words alone. One that they marked rests on that mark."""
    users = [each for each in lesson.quotes if lesson.kind == "rule" and each.speaker == "user"]
    is_marked = lesson.pinned or lesson.corrected
    gone = [turns.get(each.turn) for each in users] or [id in turns for id in lesson.turns]
    return not is_marked and all(gone)

"""Writes the user's rules for an agent: as instructions, and apart from the quoted records."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from msgspec.structs import replace

from cognee_memd.domain.rules import MAX_MARKED_CHARS, Rule
from cognee_memd.domain.turns import make_id
from cognee_memd.language.demands import demand_of, subject
from cognee_memd.recall import instruction_files
from cognee_memd.recall.block import Context, size
from cognee_memd.recall.recollections import day, plain, tag
from cognee_memd.recall.selection import Reader
from cognee_memd.store import injections
from cognee_memd.store import rules as stored
from cognee_memd.store.database import Store
from cognee_memd.store.injections import Occasion

ROOM = 1_100
PROMPT_ROOM = 600
MAX_SHARING = 3  # a word that more of the waiting rules have does not tell which one is meant

HEAD = [
    '<cognee-memory kind="rules">',
    "The user's standing instructions. Follow them; of two that conflict, the later:",
]
FOOT = "</cognee-memory>"


class Section(NamedTuple):
    text: str  # empty if no rule is given
    given: list[Rule]

    @property
    def keys(self) -> list[str]:
        return [key(rule) for rule in self.given]

    def before(self, context: Context | None, occasion: Occasion) -> Context | None:
        """The rules, and then the records."""
        if not self.text:
            return context
        context = context or Context("", occasion)
        text = f"{self.text}\n{context.text}".strip()
        return replace(context, text=text, seen_keys=[*context.seen_keys, *self.keys])


class Listener(NamedTuple):
    reader: Reader
    chat: str  # its name
    root: str
    host: str

    @property
    def place(self) -> stored.Place:
        reader = self.reader
        return stored.Place(reader.dataset, reader.project, self.chat, reader.server)


async def at_start(
    store: Store, rules: list[Rule], listener: Listener, resumed: bool = False
) -> Section:
    """A resumed chat still holds what it was given, so it gets only what is new."""
    found = section(await not_written(rules, listener.root))
    return section(await store.read(unseen, listener, found.given)) if resumed else found


async def at_prompt(store: Store, rules: list[Rule], listener: Listener, prompt: str) -> Section:
    """The rules that bear on it, and found no room at the start or were said since."""
    asked = subject(prompt)
    near = [rule for rule in rules if not asked.isdisjoint(demand_of(rule.text).terms)]
    waiting = await store.read(unseen, listener, near) if near else []
    # A rule in another agent's file was left out at the start, but this agent has not read it.
    bearing = await not_written(bearing_on(prompt, waiting), listener.root, listener.host)
    return section(bearing, PROMPT_ROOM)


async def not_written(rules: list[Rule], root: str, host: str = "") -> list[Rule]:
    written = await instruction_files.written_in(root, rules, host)
    return [rule for rule in rules if rule.id not in written]


def unseen(db: Connection, listener: Listener, rules: list[Rule]) -> list[Rule]:
    reader = listener.reader
    keys = [key(each) for rule in rules for each in (rule, *rule.repeats)]
    seen = injections.seen(db, reader.session, keys, reader.unwritten)

    def is_known(said: Rule) -> bool:
        return key(said) in seen or (said.session == listener.chat and said.time > reader.horizon)

    return [rule for rule in rules if not any(map(is_known, (rule, *rule.repeats)))]


def key(rule: Rule) -> str:
    """A corrected rule keeps its id, and must be given again."""
    return f"rule:{make_id(rule.id, rule.text)}"


def section(rules: Sequence[Rule], room: int = ROOM) -> Section:
    """As many as fit, in their order. None is cut short."""
    room -= sum(map(size, [*HEAD, FOOT]))
    given = []
    for rule in rules:
        if size(line(rule)) <= room:
            room -= size(line(rule))
            given.append(rule)
    return Section("\n".join([*HEAD, *map(line, given), FOOT]) if given else "", given)


def count_in(block: str) -> int:
    """How many rules a block gives."""
    return block.partition("\n".join(HEAD))[2].partition(FOOT)[0].count("\n- ")


def line(rule: Rule) -> str:
    by = " (an agent's words, which the user accepted)" * rule.by_agent
    return f"- {plain(rule.text, MAX_MARKED_CHARS)}{by} {tag(rule.id)} {day(rule.last_said)}"


def bearing_on(prompt: str, rules: Sequence[Rule]) -> list[Rule]:
    """Those that share two words with the prompt, or one that few of them have. Closest first."""
    asked = subject(prompt)
    shared = [asked & demand_of(rule.text).terms for rule in rules]
    scores = [sum(1 / sum(term in other for other in shared) for term in own) for own in shared]
    ranked = sorted(zip(scores, shared, rules, strict=True), key=lambda each: -each[0])
    return [rule for score, own, rule in ranked if len(own) > 1 or score >= 1 / MAX_SHARING]

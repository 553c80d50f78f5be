"""What the daemon holds in memory about recent chats. All of it can be lost without harm."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from cognee_memd.base.jobs import on_disk
from cognee_memd.capture.intake import Arrival
from cognee_memd.recall.entries import Block
from cognee_memd.recall.moment import Question
from cognee_memd.settings import Settings
from cognee_memd.store.captures import digest

MAX_CHATS = MAX_SUBAGENTS = 128


@dataclass
class Inbox:
    """A chat has one, and so has each of its subagents."""

    # Context that its host could not take when it was made, by the kind of event it was made for.
    undelivered: dict[str, Block] = field(default_factory=dict)
    offered: list[Block] = field(default_factory=list)  # sent, but perhaps not read
    questions: list[Question] = field(default_factory=list)  # that a slow server was asked
    lacks_rules: bool = False


@dataclass
class Chat:
    current_settings: Callable[[], Settings]
    own: Inbox = field(default_factory=Inbox)
    subagents: dict[str, Inbox] = field(default_factory=dict)
    learned: dict[str, str] = field(default_factory=dict)  # by a rule's id, news for the user
    prompt_read: int | None = None  # the latest turn whose prompt was searched for such news
    stand_in: int = 0  # its number in the ledger until its session is stored

    def inbox(self, subagent: str) -> Inbox:
        if not subagent:
            return self.own
        inbox = self.subagents[subagent] = self.subagents.pop(subagent, Inbox(lacks_rules=True))
        if len(self.subagents) > MAX_SUBAGENTS:
            del self.subagents[next(iter(self.subagents))]
        return inbox


class Chats:
    def __init__(self) -> None:
        self._recent: OrderedDict[str, Chat] = OrderedDict()

    def touch(self, name: str, current_settings: Callable[[], Settings]) -> Chat:
        chat = self._recent.setdefault(name, Chat(current_settings))
        chat.current_settings = current_settings
        self._recent.move_to_end(name)
        if len(self._recent) > MAX_CHATS:
            self._recent.popitem(last=False)
        return chat

    @property
    def latest(self) -> str:
        return next(reversed(self._recent), "")

    async def settings_for(self, name: str) -> Settings | None:
        chat = self._recent.get(name)
        return await on_disk(chat.current_settings) if chat else None

    def drop_undelivered(self) -> None:
        """It may quote something that has just been forgotten."""
        for chat in self._recent.values():
            chat.own.undelivered.clear()
            chat.own.questions.clear()
            chat.subagents.clear()
            chat.learned.clear()


MAX_EXCHANGES = 512
REPLY_SECONDS = 12 * 3600  # a later prompt is about something else


@dataclass
class Exchange:
    """An ask is known by its proposal's id."""

    at_work: bool | None = None  # None until an event shows it
    turn: str = ""
    worked: tuple[float, float] = (0.0, 0.0)  # the start and the end of its latest turn
    scheduled: set[str] = field(default_factory=set)  # digests of the prompts set for later
    asked: dict[str, float] = field(default_factory=dict)  # and when
    answered: set[str] = field(default_factory=set)  # until the end of the reply's turn
    news: dict[str, str] = field(default_factory=dict)  # lines for the user

    def follow(self, arrival: Arrival, scheduled: bool) -> None:
        event = arrival.event
        if event.kind == "prompt":
            # What is typed while the agent works was typed before its question was seen.
            if not (self.at_work and event.turn and event.turn == self.turn):
                self.answered.clear()
                if not (event.notice or scheduled or digest(event.text) in self.scheduled):
                    self._take_reply(arrival)
            if not self.at_work:
                self.worked = arrival.record.time, arrival.record.time
            self.at_work, self.turn = True, event.turn
        elif event.kind == "before_tool":
            self.at_work = True
        elif event.kind in ("answer", "interrupt", "end"):
            if self.at_work and self.worked[0]:
                self.worked = self.worked[0], arrival.record.time
            self.at_work = False
            self.answered.clear()
            if event.kind == "answer":
                self.scheduled = set(map(digest, event.scheduled))
        elif any((said.speaker, said.occasion) == ("user", "dialog") for said in event.sayings):
            self._take_reply(arrival)

    def _take_reply(self, arrival: Arrival) -> None:
        agent, now = arrival.record.agent, arrival.record.time
        if not self.asked or (agent and agent.scripted):
            return
        self.answered |= {id for id, when in self.asked.items() if 0 < now - when < REPLY_SECONDS}
        self.asked = {id: when for id, when in self.asked.items() if when >= now}

    def tell(self, arrival: Arrival) -> str:
        """The news waits for an event whose reply this host shows."""
        if not self.news or arrival.event.kind not in ("prompt", "answer"):
            return ""
        lines = "\n".join(dict.fromkeys(self.news.values()))
        if arrival.stdout(notice=lines) == arrival.stdout():
            return ""
        self.news.clear()
        return lines


class Asks:
    def __init__(self) -> None:
        self._chats: dict[str, Exchange] = {}

    def of(self, chat: str) -> Exchange:
        exchange = self._chats.pop(chat, Exchange())
        self._chats[chat] = exchange
        if len(self._chats) > MAX_EXCHANGES:
            del self._chats[next(iter(self._chats))]
        return exchange

    def settle(self, id: str) -> None:
        for exchange in self._chats.values():
            exchange.asked.pop(id, None)
            exchange.news.pop(id, None)
            exchange.answered.discard(id)

"""What the daemon holds in memory about recent chats. All of it can be lost without harm."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from cognee_memd.base.disk import on_disk
from cognee_memd.recall.service import Context
from cognee_memd.settings import Settings

MAX_CHATS = 128


@dataclass
class Chat:
    current_settings: Callable[[], Settings]
    # Context that its host could not take when it was made, by the kind of event it was made for.
    undelivered: dict[str, Context] = field(default_factory=dict)
    offered: list[Context] = field(default_factory=list)  # sent, but perhaps not read
    learned: dict[str, str] = field(default_factory=dict)  # by a rule's id, news for the user
    prompt_read: int | None = None  # the latest turn whose prompt was searched for such news
    stand_in: int = 0  # its number in the ledger until its session is stored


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
            chat.undelivered.clear()
            chat.learned.clear()

"""What was hidden once in a chat stays hidden in it. The values never leave this process."""

import re
from collections import OrderedDict
from collections.abc import Iterator
from threading import Lock
from typing import NamedTuple

from cognee_memd.privacy.looks import JUDGED_CHARACTERS, NOT_VALUES, Look, look_of
from cognee_memd.privacy.nearby import Request
from cognee_memd.privacy.patterns import Span, compiled

MAX_CHATS = 256
MAX_VALUES = 256  # that were said, and as many again that tools printed
MAX_PARTS = 64  # of one long value
MAX_VALUE_CHARS = 300
READ_CHARS = 20_000  # of one long value, in search of its parts
SHORTEST = 4
SHORTEST_PRINTED = 6
SHORTEST_NUMBER = 6  # unless the user hid it: shorter ones are ports, years and counts
SHORTEST_UNBOUNDED = 8  # a shorter value may be a piece of another word by chance
SHORTEST_RARE_WORD = 9

_PATH_OR_CODE = (
    r"^\$[A-Za-z]+$|^(?:[A-Za-z]:)?[/\\]|^[\w.-]+[/\\][\w./\\-]+$|^[A-Za-z_]+(?:\.[A-Za-z_]+)+$"
)
LATE_REPLIES = 3  # a secret may follow "hold on"
_STARTS = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<= -[a-z]))"
_ENDS = r"(?![A-Za-z0-9])"
# Between the pieces of a value, as it is escaped, wrapped or marked up.
_GAP = r"(?:%[0-9A-F]{2}|\\[nt]|[\W_]){0,6}"
_AS_A_VALUE = r"""(?:["'`=]|\s-[a-zA-Z] ?|\A)(?P<value>{})(?=[\\"'`@&;]|\s+[-|&]|[ \t]*(?:\n|\Z))"""


class Sought(NamedTuple):
    hint: str  # lower case; a text without it cannot match
    pattern: str


class Hidden:
    """One chat's values. Several threads may use it at once."""

    def __init__(self, first_turn: str = "") -> None:
        self.first_turn = first_turn
        self.request = Request.NONE  # what the agent's last words asked the user for
        self.replies_left = 0  # in which what was asked for may still come
        self.learned = 0
        self.may_be_open = False  # even after its session has ended for being idle
        # Apart, so that a flood of output cannot push out what the user typed.
        self._said: dict[str, Sought] = {}
        self._printed: dict[str, Sought] = {}
        self._lock = Lock()

    def add_secret(self, value: str, printed: bool = False) -> None:
        """A cookie or a key block may come back in parts."""
        words = compiled(r"[^\s;,=]+").findall(value[:READ_CHARS])
        parts = [word for word in words if look_of(word[:JUDGED_CHARACTERS]) >= Look.HEX]
        # The rules take any value of a telling name, such as the folder after `--pwd`.
        is_code = compiled(_PATH_OR_CODE).search(value) and not look_of(value[:JUDGED_CHARACTERS])
        is_a_count = value.isdigit() and len(value) < SHORTEST_NUMBER
        for part in parts[:MAX_PARTS] if is_code or is_a_count else [value, *parts[:MAX_PARTS]]:
            self.add(part, printed)

    def add_private(self, tagged: str, printed: bool = False) -> None:
        """An echo seldom has all of it, so its sentences, names and numbers count too."""
        text = compiled(r"(?i)<\\?/? ?private[^<>]*>").sub("\n", tagged[:READ_CHARS]).strip()
        sentences = [each.strip(" \t.!?") for each in compiled(r"\n|(?<=[.!?])\s").split(text)]
        parts = [part for each in sentences for part in _telling_parts(each)]
        parts += [each for each in sentences if " " in each or each == text.strip(".!?")]
        for part in [text, *([] if printed else parts[:MAX_PARTS])]:
            self.add(part, printed)

    def add(self, value: str, printed: bool = False) -> None:
        value, values = value.strip(), self._printed if printed else self._said
        if value in values or not (sought := _sought(value, printed)):
            return
        with self._lock:
            values[value] = sought
            self.learned += 1
            if len(values) > MAX_VALUES:
                del values[next(iter(values))]

    def find(self, text: str) -> Iterator[Span]:
        if not self.learned:
            return
        with self._lock:
            values = [*self._said.values(), *self._printed.values()]
        lowered = text.lower()
        for hint, pattern in values:
            if hint in lowered:
                yield from (
                    found.span(found.lastindex or 0) for found in re.finditer(pattern, text)
                )


class HiddenByChat:
    def __init__(self) -> None:
        self._recent: OrderedDict[str, Hidden] = OrderedDict()
        self._lock = Lock()

    def of(self, chat: str, turn: str = "") -> Hidden:
        """A chat whose first `turn` comes again is being read anew, and must read the same."""
        with self._lock:
            hidden = self._recent.pop(chat, None)
            if hidden is None or (turn and turn == hidden.first_turn):
                hidden = Hidden(turn)
            self._recent[chat] = hidden
            if len(self._recent) > MAX_CHATS:
                # A chat with nothing to hide gives way first.
                idle = (n for n, each in self._recent.items() if not (each.learned or each.request))
                name = next(idle, chat)
                del self._recent[next(iter(self._recent)) if name == chat else name]
            return hidden

    def is_still_needed(self) -> bool:
        with self._lock:
            return any(each.learned and each.may_be_open for each in self._recent.values())


def _telling_parts(sentence: str) -> Iterator[str]:
    yield from compiled(r"\b\w*\d(?: \d+)+").findall(sentence)
    yield from compiled(r"(?<!\w)\d+(?: \d+)+").findall(sentence)
    words = [word.strip("\"'`*()[]{}<>,;:$€£") for word in compiled(r"[\s=]+").split(sentence)]
    for place, word in enumerate(words):
        # A sentence's first word has a capital anyway, unless it begins a name of two words.
        may_be_a_name = place > 0 or "".join(words[1:2]).istitle()
        if compiled(r"\d|\w[@.]\w").search(word) or (may_be_a_name and word[:1].isupper()):
            yield word


def _sought(value: str, printed: bool) -> Sought | None:
    pieces = compiled(r"[^\W_]+").findall(value[:MAX_VALUE_CHARS])
    shortest = SHORTEST_PRINTED if printed else SHORTEST if value.isascii() else 2
    length = sum(map(len, pieces))
    if length < shortest or len(value) > MAX_VALUE_CHARS or value.lower() in NOT_VALUES:
        return None
    if "[redacted]" in value or "[private]" in value:
        return None
    hint, pattern = max(pieces, key=len).lower(), re.escape(value)
    is_a_word = value.isascii() and value.isalpha()
    if is_a_word and (printed or (value.islower() and len(value) < SHORTEST_RARE_WORD)):
        # `postgres` may be a password, but it is also what the chat is about.
        return Sought(hint, _AS_A_VALUE.format(pattern))
    is_loose = " " in value or compiled(r"\d").search(value)
    if is_loose and length >= SHORTEST_NUMBER:
        pattern = f"(?i:{pattern}|{_GAP.join(pieces)})"
    elif is_a_word and len(value) >= SHORTEST_RARE_WORD:
        pattern = f"(?i:{pattern})"
    if is_a_word or " " in value or value.isdigit() or len(value) < SHORTEST_UNBOUNDED:
        pattern = _STARTS + pattern + _ENDS
    return Sought(hint, pattern)

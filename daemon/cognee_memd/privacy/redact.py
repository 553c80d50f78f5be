"""Remove secrets from text before it is stored or sent."""

import math
import re
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from copy import copy
from typing import TYPE_CHECKING

from cognee_memd.base.errors import UserError
from cognee_memd.privacy.hidden import LATE_REPLIES, MAX_VALUES, Hidden
from cognee_memd.privacy.looks import Words
from cognee_memd.privacy.named import find_named_secrets, name_hints
from cognee_memd.privacy.nearby import (
    Request,
    find_by_look,
    find_in_reply,
    find_printed,
    request_in,
)
from cognee_memd.privacy.patterns import Span, compiled, find_by_syntax
from cognee_memd.privacy.slots import find_in_arguments, find_in_phrases
from cognee_memd.privacy.structures import (
    find_encoded,
    find_in_columns,
    find_private_keys,
    find_private_text,
)
from cognee_memd.privacy.vendors import find_vendor_tokens

if TYPE_CHECKING:
    import regex

REDACTED = "[redacted]"
PRIVATE = "[private]"
OMITTED = "\n[... omitted ...]\n"

PATTERN_SECONDS = 0.25  # for all of the user's patterns over one text
MAX_PATTERN_REPEATS = 100_000
MAX_PASSES = 8
# Read beyond each cut of a long text and then dropped, so that a secret is seen whole.
CUT_CONTEXT = 16_384

# Adapters store an edit as a diff and a tool's arguments as JSON.
_RESHAPING = r'(?m)^[+-]|\\[nrt"\\]'
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_PLAIN_BYTES = b"\n\t" + bytes(range(32, 127))
_FIX_PATTERN = "correct it in COGNEE_CAPTURE_REDACT_PATTERNS"
_CONTROLS = (
    r"\x1b(?:\[[0-?]{0,64}+[ -/]{0,4}+[@-~]|[\]P_^][^\x07\x1b\n]{0,4096}+(?:\x07|\x1b\\)"
    r"|[()][0-9A-B]|[78=>M])"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)


class PatternTooSlow(UserError):
    """A user's pattern ran out of time, so the text must not be kept."""


class Redactor:
    """The built-in rules, plus the user's own regular expressions."""

    def __init__(self, patterns: tuple[str, ...] = ()) -> None:
        self._patterns = [_compile_user_pattern(pattern) for pattern in patterns]
        self._guesses = True
        self._hidden: Hidden | None = None
        self._printed = False
        self.outside_chat = self

    def within(self, hidden: Hidden) -> "Redactor":
        """One that adds what it hides to a chat's values, and hides those wherever they recur."""
        redactor = copy(self)
        redactor._hidden = hidden
        return redactor

    def for_tools(self) -> "Redactor":
        """For a call or its output, where much that is hidden is only a name in code."""
        redactor = copy(self)
        redactor._printed = True
        return redactor

    def hear_agent(self, words: str, final: bool) -> None:
        """Note whether they ask for a secret. A remark may come late, so it takes nothing back."""
        if hidden := self._hidden:
            request = request_in(words)
            hidden.request = max(request, Request.NONE if final else hidden.request)
            hidden.replies_left = LATE_REPLIES if request else hidden.replies_left

    def hear_user(self, words: str) -> None:
        """Call this before cleaning them: they may be a secret that the agent asked for."""
        if hidden := self._hidden:
            request = hidden.request or (Request.SECRET if hidden.replies_left else Request.NONE)
            for secret in find_in_reply(request, _printable(words)):
                hidden.add(secret)
                hidden.replies_left = 0
            hidden.request, hidden.replies_left = Request.NONE, max(hidden.replies_left - 1, 0)

    def mask(self, text: str) -> str:
        """Hide the chat's values, and nothing else."""
        return _replace(text, self._hidden.find(text), REDACTED) if self._hidden else text

    def clean_name(self, name: str, limit: int) -> str:
        """Like `clean`, for a branch, a path or an id, which may well look random."""
        literal = copy(self)
        literal._guesses = False
        return literal.clean(name, limit)

    def clean_output(self, call: str, output: str, limit: int) -> str:
        """Like `clean`, for what a call printed: only the call may say that it is a secret."""
        printer = self.for_tools()
        output = printer.clean(output, limit)
        spans = list(find_printed(call, output))
        printer._remember(output, spans)
        return printer.clean(_replace(output, spans, REDACTED), limit) if spans else output

    def redact(self, text: str) -> str:
        """Replace each secret with a marker. Redacting the result again changes nothing."""
        # Removing one secret can bring another into view.
        for _ in range(MAX_PASSES):
            hidden = self._hide_private_text(text)
            spans = self._find(hidden)
            redacted = _replace(hidden, spans, REDACTED) if spans else hidden
            if redacted == text:
                break
            text = redacted
        return text

    def clean(self, text: str, limit: int) -> str:
        """Drop control characters, redact, then keep a head and tail of `limit` characters."""
        text = self._hide_private_text(text)
        window = 2 * limit + CUT_CONTEXT
        if len(text) <= 2 * window:
            text = self.redact(_printable(text))
            return text if len(text) <= limit else _join_ends(text, text, limit)

        head, tail = _printable(text[:window]), _printable(text[-window:])
        head_end = max(0, len(head) - CUT_CONTEXT // 2)
        head = _replace(head[:head_end], self._find(head), REDACTED)
        # A word that began before the window may be a value whose name we cannot see.
        word_end = compiled(r"""[\s"']|\Z""").search(tail)
        tail_start = max(CUT_CONTEXT, word_end.start() if word_end else 0)
        spans = ((start - tail_start, end - tail_start) for start, end in self._find(tail))
        tail = _replace(tail[tail_start:], spans, REDACTED)
        return _join_ends(self.redact(head), self.redact(tail), limit)

    def _find(self, text: str) -> list[Span]:
        words = Words(text)
        spans = [
            *self._find_user_patterns(text),
            *_find_given_away(text, words),
            *find_encoded(text, words, _find_in_decoded),
        ]
        if words.odd:
            spans += find_by_look(text, words, self._guesses)
        if self._hidden:
            self._remember(text, spans)
            spans += self._hidden.find(text)
        if not spans:
            return spans
        # A match that overlaps a marker merges with it, so markers never nest.
        markers = compiled(r"\[(?:redacted|private)\]").finditer(text)
        return spans + [marker.span() for marker in markers]

    def _remember(self, text: str, spans: list[Span]) -> None:
        if self._hidden:
            for value in dict.fromkeys(text[start:end] for start, end in spans[:MAX_VALUES]):
                self._hidden.add_secret(value, self._printed)

    def _hide_private_text(self, text: str) -> str:
        spans = list(find_private_text(text))
        if self._hidden:
            for start, end in spans[:MAX_VALUES]:
                self._hidden.add_private(text[start:end], self._printed)
        return _replace(text, spans, PRIVATE)

    def _find_user_patterns(self, text: str) -> Iterator[Span]:
        if not self._patterns:
            return
        deadline = time.monotonic() + PATTERN_SECONDS
        yield from self._match_user_patterns(text, deadline)
        written, dropped = _as_written(text)
        for start, end in self._match_user_patterns(written, deadline) if dropped else ():
            yield start + bisect_left(dropped, start), end + bisect_left(dropped, end)

    def _match_user_patterns(self, text: str, deadline: float) -> Iterator[Span]:
        for number, pattern in enumerate(self._patterns, 1):
            try:
                matches = pattern.finditer(text, timeout=max(0.001, deadline - time.monotonic()))
                yield from [match.span() for match in matches if match[0]]
            except (TimeoutError, MemoryError) as error:
                raise PatternTooSlow(
                    f"redaction pattern {number} took over {PATTERN_SECONDS} s, "
                    "so the text was not kept",
                    _FIX_PATTERN,
                ) from error


def _find_given_away(text: str, words: Words) -> list[Span]:
    """Secrets that a prefix, a name or a syntax gives away."""
    lowered = words.lowered
    hints = name_hints(lowered)
    spans = [
        *find_by_syntax(text, lowered),
        *find_in_arguments(text, words.all),
        *find_in_phrases(text, lowered, hints),
    ]
    if words.odd:
        spans += find_vendor_tokens(text, words)
    if hints:
        spans += find_named_secrets(text, lowered, hints)
        spans += find_in_columns(text, lowered, hints)
    return [*spans, *find_private_keys(text)]


def _find_in_decoded(text: str) -> list[Span]:
    return _find_given_away(text, Words(text))


def _compile_user_pattern(pattern: str) -> "regex.Pattern[str]":
    import regex

    # The compiler unrolls counted repeats and has no timeout.
    counts = [(end, int(count)) for end, count in regex.findall(r"(\)?)\{(\d{1,12})", pattern)]
    nested = math.prod(count or 1 for end, count in counts if end)
    if nested * max((count for end, count in counts if not end), default=1) > MAX_PATTERN_REPEATS:
        raise UserError(
            f"a redaction pattern repeats more than {MAX_PATTERN_REPEATS:,} times", _FIX_PATTERN
        )
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, ValueError, KeyError, RecursionError) as error:
        # The pattern is not quoted: it may spell out the very secret it hides.
        raise UserError(f"a redaction pattern does not compile: {error}", _FIX_PATTERN) from error


def _as_written(text: str) -> tuple[str, list[int]]:
    """The text that a user's `^` or `\\b` was meant for, and the places that lost a character."""
    dropped: list[int] = []

    def undo(found: re.Match[str]) -> str:
        kept = found[0][1:]
        # A diff's sign counts with the line before, so that it stays outside what is removed.
        dropped.append(found.start() - len(dropped) - (not kept))
        return _ESCAPED.get(kept, kept)

    return compiled(_RESHAPING).sub(undo, text), dropped


def _printable(text: str) -> str:
    # Most text is ASCII, and for that a table is several times quicker.
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN_BYTES)
    if not rest or rest.decode(errors="surrogatepass").isprintable():
        return text
    # A bare carriage return redraws the line; dropping it would glue two words together.
    return compiled(_CONTROLS).sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def _replace(text: str, spans: Iterable[Span], marker: str) -> str:
    """Put one marker for each run of overlapping spans, which may reach outside the text."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end <= done or start >= len(text):
            continue
        if start >= done or not pieces:
            already_private = end - start == len(PRIVATE) and text.startswith(PRIVATE, start)
            pieces += text[done : max(0, start)], PRIVATE if already_private else marker
        done = end
    return "".join([*pieces, text[done:]]) if pieces else text


def _join_ends(head: str, tail: str, limit: int) -> str:
    room = limit - len(OMITTED)
    if room < 2:
        return head[: max(0, limit)]
    return head[: room // 2] + OMITTED + tail[-(room - room // 2) :]

"""The one check, for every writer: a lesson may say only what its chats bear out."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cognee_memd.base.display import one_line
from cognee_memd.domain.lessons import UNNAMED_AUTHOR, Kind, Lesson, Quote, Writer
from cognee_memd.domain.rules import MAX_MARKED_CHARS, Scope
from cognee_memd.domain.turns import make_id
from cognee_memd.language import prose
from cognee_memd.language.demands import subject
from cognee_memd.language.terms import terms
from cognee_memd.lessons.evidence import Chat, Record, Words, folded, plain
from cognee_memd.lessons.reply import Cited, Draft

MIN_QUOTE_BYTES = 6  # of letters. Less is found anywhere, unless it is all that was said.
MAX_QUOTE_CHARS = 600
MAX_QUOTES = MAX_CUES = MAX_FILES = 8
MAX_CUE_CHARS = 150
# What a rule's term counts for besides being typed, and what they must add up to. These were chosen
# on true and forged pairs of rule and quotation.
QUOTED_WEIGHT, AROUND_WEIGHT, MIN_SUPPORT = 2.0, 0.3, 1.3
MIN_COPIED_SHARE = 0.6

OMISSION = re.compile(r"\[?(?:\.{3}|…)\]?")
CODE_SPAN = re.compile(r"`([^`]+)`")
PLACEHOLDER = re.compile(r"<[^<>]*>|\{[^{}]*\}|\*+|\.{3}|…")
TOKEN = re.compile(r"(?a)[\w~$@%+=:./\\-]+")
LITERAL = re.compile(
    r"(?a)^--?[a-z]"  # a flag
    r"|^(?:~|\.{0,2})/\w|/.*\.\w|\w/$"  # a path, or a URL
    r"|\w@\w|\w\w\.[a-z]{2}|\d\.\d+\.\d+\.\d"  # a file's name, or an address
)


class Failed(Exception):
    """Says why, to whoever wrote the lesson."""


class Found(NamedTuple):
    quote: Quote
    words: Words
    record: Record


class Checked(NamedTuple):
    draft: Draft
    lesson: Lesson
    project: str
    by_user: bool  # it rests on words that the user typed, and is about them
    is_marked: bool  # the user has retired or corrected all its turns
    typed: list[Quote]  # the quotations that are the user's own words


class Evidence:
    """The chats that a reply quotes."""

    def __init__(self, chats: Sequence[Chat]) -> None:
        self._turns = {each.turn.id: (each, chat) for chat in chats for each in chat.records}

    def project_of(self, draft: Draft) -> str:
        turns = (self._turns[q.turn][0].turn for q in draft.quotes if q.turn in self._turns)
        return next((turn.project for turn in turns), "")

    def check(self, draft: Draft, writer: Writer, old: Lesson | None = None) -> Checked:
        """`old` is the lesson that it names, whose own words have been checked before."""
        kind = draft.kind
        if not (kind and terms(draft.statement)):
            raise Failed("it needs a kind and a statement, or the id of a lesson that it confirms")
        if max(len(draft.statement), len(draft.reason)) > MAX_MARKED_CHARS:
            raise Failed(f"its statement or its reason is over {MAX_MARKED_CHARS} characters")
        found = self._quotations(draft, kind)
        own = [each for each in found if each.words.voice == "user"]
        known = f"{old.statement} {old.reason} {' '.join(old.files)}" if old else ""
        by_user = is_about(draft.statement, own)
        if kind == "rule" and not own:
            raise Failed("a rule needs words that the user typed, not pasted ones or another's")
        if kind == "rule" and not by_user:
            raise Failed("the rule is not about what the user said in the quoted turn")
        is_hearsay = all(each.words.voice in ("pasted", "script") for each in found)
        if is_hearsay and (kind == "procedure" or not any(map(was_acted_on, found))):
            raise Failed("it rests only on pasted text or a script's prompt")

        chats = list(dict.fromkeys(self._turns[each.quote.turn][1] for each in found))
        first_hand = [plain(known), *(chat.first_hand for chat in chats)]
        anywhere = first_hand + [chat.second_hand for chat in chats]
        for literal in literals_in(f"{draft.statement} {draft.reason}"):
            if not occurs(literal, first_hand if kind == "rule" else anywhere):
                where = "what the user or the agent wrote" if kind == "rule" else "the chat"
                raise Failed(f"`{one_line(literal, 80)}` does not occur in {where}")
        files = [name for name in draft.files if writer == "user" or is_named(name, anywhere)]

        turns = [each.record.turn for each in found]
        last = (own or found)[-1].record.turn if kind == "rule" else turns[-1]
        lesson = Lesson(
            id=make_id(turns[0].id, f"lesson {kind} {folded(draft.statement)}"),
            kind=kind,
            statement=draft.statement,
            reason=draft.reason,
            quotes=list(dict.fromkeys(each.quote for each in found)),
            weight=min(max(draft.weight, 1), 2 if is_hearsay else 3),
            when=[one_line(cue, MAX_CUE_CHARS) for cue in draft.when[:MAX_CUES]],
            files=files[:MAX_FILES],
            scope=scope_of(draft, files, own),
            writer=writer,
            author=UNNAMED_AUTHOR if all(turn.theirs for turn in turns) else "",
            confirmed=writer == "user",
            session=last.session,
            time=last.time,
        )
        is_marked = all(turn.replaced or turn.correction for turn in turns)
        return Checked(draft, lesson, last.project, by_user, is_marked, [e.quote for e in own])

    def _quotations(self, draft: Draft, kind: Kind) -> list[Found]:
        """Those that stand in their turns, oldest first, and all of one project."""
        found = [each for cited in draft.quotes[:MAX_QUOTES] for each in self._find(cited)]
        if kind not in ("pitfall", "dead_end"):
            found = [each for each in found if each.words.voice != "tool"]
        project = self.project_of(draft)
        if not (found := [each for each in found if each.record.turn.project == project]):
            raise Failed("none of its quotations stands in the chat, word for word")
        return sorted(found, key=lambda each: each.record.turn.time)

    def _find(self, cited: Cited) -> list[Found]:
        if cited.turn not in self._turns:
            return []
        record = self._turns[cited.turn][0]
        if whole := found_in(record, cited.text, cited.speaker):
            # Of one that runs on into a paste, the typed sentences are the better evidence.
            runs = prose.runs(cited.text) if whole.words.voice == "pasted" else ()
            sentences = filter(None, (found_in(record, run, cited.speaker) for run in runs))
            return [each for each in sentences if each.words.voice == "user"] or [whole]
        # Each side of an omission is a quotation of its own, so none can be pieced together.
        parts = (found_in(record, part, cited.speaker) for part in OMISSION.split(cited.text))
        return [part for part in parts if part]


def found_in(record: Record, text: str, speaker: str = "") -> Found | None:
    letters = folded(text)
    is_telling = len(letters.encode()) >= MIN_QUOTE_BYTES
    for words in record.quotable if letters else []:
        # A model often gives a command's output as the agent's.
        is_theirs = speaker in ("", words.speaker) or (speaker, words.voice) == ("agent", "tool")
        if is_theirs and (letters in words.text if is_telling else letters == words.text):
            quote = Quote(record.turn.id, words.speaker, one_line(text, MAX_QUOTE_CHARS))
            return Found(quote, words, record)
    return None


def was_acted_on(found: Found) -> bool:
    """As a pasted plan is, and a text that the user only asks about is not."""
    return any(step.ok and step.action == "edit" for step in found.record.turn.steps)


def is_about(statement: str, own: Sequence[Found]) -> bool:
    """Whether it speaks of what the user spoke of, and is no copy of what they were shown.

    A correction is often too short to name its subject, so the agent's words around it count too.
    """
    records, stated = {each.record for each in own}, subject(statement)

    def shared(texts: Iterable[str]) -> frozenset[str]:
        return stated.intersection(terms(" ".join(texts)))

    said = " ".join(record.text_of("user") for record in records)
    typed = shared([said])
    quoted = shared(each.quote.text for each in own)
    around = shared(record.text_of("agent") for record in records)
    around |= shared(record.previous.answer for record in records if record.previous)
    support = len(typed) + QUOTED_WEIGHT * len(quoted) + AROUND_WEIGHT * len(around - typed)
    is_most_of_it = 2 * len(typed) >= len(subject(said))  # all that a terse message can give
    if not typed or not (is_most_of_it or support >= MIN_SUPPORT * math.sqrt(len(stated))):
        return False
    copied = max(MIN_COPIED_SHARE * len(stated), 2 * len(typed) + 1)
    return not any(len(stated & line) >= copied for record in records for line in record.shown)


def scope_of(draft: Draft, files: Sequence[str], own: Sequence[Found]) -> Scope:
    if draft.kind == "rule" and draft.scope is None:  # words with one refused call are for then
        is_once = len({each.quote.turn for each in own}) == 1
        return "task" if is_once and all(e.words.occasion == "refusal" for e in own) else "project"
    if (draft.scope == "paths" and not files) or (
        draft.scope == "everywhere" and draft.kind != "rule"
    ):
        return "project"
    return draft.scope or "project"


def literals_in(text: str) -> Iterator[str]:
    """Its commands, flags, paths and addresses, less their placeholders."""
    for span in CODE_SPAN.findall(text):
        yield from (part for part in PLACEHOLDER.split(span) if folded(part))
    for token in TOKEN.findall(PLACEHOLDER.sub(" ", CODE_SPAN.sub(" ", text))):
        if LITERAL.search(token := token.rstrip(".:-")):
            yield token


def occurs(literal: str, texts: Sequence[str]) -> bool:
    wanted = plain(literal).strip("/")
    whole = re.compile(re.escape(wanted) + r"(?![\w-])" * wanted.startswith("-"), re.ASCII)
    return any(map(whole.search, texts))


def is_named(path: str, texts: Sequence[str]) -> bool:
    """A chat often gives only a file's last name."""
    return occurs(plain(path).rstrip("/*").rpartition("/")[2], texts)

"""What a turn holds that a lesson can rest on, and whose words those are."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple

from cognee_memd.domain.events import Saying
from cognee_memd.domain.turns import Turn
from cognee_memd.language import prose, typed
from cognee_memd.language.terms import terms
from cognee_memd.store.curate import NOTE_HOST

# Only `user` is ours, and typed. The next three stand in the user's place without being theirs.
Voice = Literal["user", "pasted", "script", "teammate", "agent", "tool"]
LINK_TARGET = re.compile(r"(?<=\])\([^()\s]*\)")
QUOTATION_MARKS = frozenset('"“”')
NOT_LETTERS = re.compile(r"[\W_]+")


class Words(NamedTuple):
    voice: Voice
    occasion: str
    text: str

    @property
    def speaker(self) -> str:
        return self.voice if self.voice in ("agent", "tool") else "user"


def folded(text: str) -> str:
    """Without what a faithful copy may change: spacing, case, punctuation and Markdown."""
    return NOT_LETTERS.sub("", unicodedata.normalize("NFKC", LINK_TARGET.sub("", text)).casefold())


def is_anothers(line: typed.Line) -> bool:
    """A sentence that only reports, as "did you say main?" does, is still the user's own."""
    return line.quoted or (line.cites and not QUOTATION_MARKS.isdisjoint(line.text))


def voices_in(saying: Saying, turn: Turn) -> Iterator[Words]:
    if saying.speaker != "user":
        yield Words("agent", saying.occasion, saying.text)
    elif turn.theirs:
        yield Words("teammate", saying.occasion, saying.text)
    elif turn.kind != "chat":  # a note is taken as it was saved; a file's words are nobody's
        is_users = turn.kind == "note" and turn.host == NOTE_HOST
        yield Words("user" if is_users else "pasted", saying.occasion, saying.text)
    elif turn.scripted and saying.text == turn.prompt:
        yield Words("script", saying.occasion, saying.text)
    else:
        for pasted, lines in groupby(typed.read(saying.text), is_anothers):
            text = " ".join(line.text for line in lines)
            yield Words("pasted" if pasted else "user", saying.occasion, text)


class Record:
    """One turn, read once however many lessons quote it."""

    def __init__(self, turn: Turn, previous: Turn | None) -> None:
        self.turn, self.previous = turn, previous

    @cached_property
    def words(self) -> list[Words]:
        return [words for saying in self.turn.said for words in voices_in(saying, self.turn)]

    @cached_property
    def quotable(self) -> list[Words]:
        """Folded, the best evidence first. A quotation that runs on into a paste is pasted."""
        whole = [Words("pasted", s.occasion, s.text) for s in self.turn.said if s.speaker == "user"]
        failed = [Words("tool", "", f"{s.input} {s.output}") for s in self.turn.steps if s.failed]
        found = [*sorted(self.words, key=lambda words: words.voice != "user"), *whole, *failed]
        return [words._replace(text=folded(words.text)) for words in found]

    @cached_property
    def shown(self) -> list[set[str]]:
        """The terms of each sentence that was pasted or came from a tool, here or just before."""
        steps = [*self.turn.steps, *(self.previous.steps if self.previous else [])]
        texts = [self.text_of("pasted"), *(step.output for step in steps if step.action != "edit")]
        lines = (line for text in texts for line in text.splitlines())
        return [set(terms(run)) for line in lines for run in prose.runs(line)]

    def text_of(self, *voices: Voice) -> str:
        return "\n".join(words.text for words in self.words if words.voice in voices)


class Chat:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self.records = [Record(*pair) for pair in zip(turns, [None, *turns], strict=False)]

    @cached_property
    def first_hand(self) -> str:
        """What the user typed, and what the agent said and did."""
        said = (record.text_of("user", "agent") for record in self.records)
        steps = (step for record in self.records for step in record.turn.steps)
        return plain("\n".join([*said, *(" ".join([step.input, *step.files]) for step in steps)]))

    @cached_property
    def second_hand(self) -> str:
        turns = [record.turn for record in self.records]
        said = (saying.text for turn in turns for saying in turn.said)
        return plain("\n".join([*said, *(step.output for turn in turns for step in turn.steps)]))


def plain(text: str) -> str:
    """For commands and paths, in which punctuation counts."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\\", "/").split())

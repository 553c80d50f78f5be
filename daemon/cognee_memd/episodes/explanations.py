"""Ties a line that a turn wrote to the sentence that says why. It quotes; it never rewrites."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from cognee_memd.actions import code_lines
from cognee_memd.actions.edits import Edit
from cognee_memd.domain.events import Passage
from cognee_memd.episodes.tracing import TEST_FILE
from cognee_memd.language import wording
from cognee_memd.language.choices import kinds_in
from cognee_memd.language.reasons import COMMONPLACE
from cognee_memd.language.terms import IS_UNSPACED, STOP_WORDS, terms, words

SMALL_CHANGE_LINES = 6  # whatever reason is given for so few lines is about them
REASON_BAR, REMARK_BAR, SURE_BAR = -1.0, 0.0, 1.0  # log-odds; the last, with no word for a cause
MAX_SENTENCE_CHARS = 450
MAX_NAMED_LINES = 8  # a name that more of a turn's lines have does not single one out
TYPED_PASSAGES = 6  # a longer message is mostly pasted
FOREIGN_WORDS = 7
PLAIN_ORDER_CHARS = 200

CODE_SPAN = re.compile(r"`([^`]+)`")
COMPOUND = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]")
CLAUSE_END = re.compile(r"[,;:.!](?:\s|$)|[，；：。！、،—]| - ")
# The agent's account of its next step, or of a check that complained.
NARRATION = re.compile(r"(?i)\b(?:let me|i need to|lint\w*|unused|compil\w+)\b")
SETTING = re.compile(r"""[=:] *(?:\d|["']\w|(?i:true|false)\b)""")
COMMENT = re.compile(r"//|/?\*+ |# |<!--|-- ")
# "Set it to 2. The gateway allows no more." gives a reason with no word for one.
STATEMENT = re.compile(r"(?i)(?:[.;:—]| -) (?:an?|the|our|it|they|more|any\w*|every\w*) [^?]{20,}$")
# English words that other languages in its alphabet do not share.
ENGLISH = {word for word in STOP_WORDS if len(word) > 2} - {"was", "will", "also", "her", "all"}
ENGLISH |= {"it", "to", "of", "is"}


class Said(NamedTuple):
    turn: int
    passage: Passage

    @property
    def text(self) -> str:
        return f"{self.passage.lead} {self.passage.text}".strip()


def reasons_among(turn: int, passages: Sequence[Passage]) -> list[Said]:
    found = []
    for _, group in groupby(passages, lambda passage: passage.saying):
        saying = [Said(turn, passage) for passage in group]
        speaker, occasion = saying[0].passage.speaker, saying[0].passage.occasion
        if speaker == "subagent" or occasion == "correction" or occasion.startswith("refused"):
            continue
        is_short = len(saying) <= TYPED_PASSAGES
        if not is_english(" ".join(each.passage.text for each in saying[:TYPED_PASSAGES])):
            found += [each for each in saying if is_foreign_reason(each, is_short)]
        else:
            found += [each for each in saying if is_reason(each, is_short and speaker == "user")]
    return [each for each in found if len(each.text) <= MAX_SENTENCE_CHARS]


def is_reason(said: Said, typed: bool) -> bool:
    """What the user types needs less to count than an agent's prose or a pasted plan."""
    text, odds = said.text, said.passage.reason
    kinds = kinds_in(text)
    if typed:
        is_plain = len(text) < PLAIN_ORDER_CHARS and STATEMENT.search(text)
        return "(cause)" in kinds or bool(is_plain) or (odds > REASON_BAR and text[-1] != "?")
    if "(hedge)" in kinds or text.endswith(("?", ":")) or NARRATION.search(text):
        return False
    bar = REMARK_BAR if said.passage.occasion == "remark" else REASON_BAR
    return odds > (bar if "(cause)" in kinds or "(meant)" in kinds else SURE_BAR)


def is_foreign_reason(said: Said, in_short_message: bool) -> bool:
    if wording.BECAUSE.search(said.text.lower()):
        return True
    is_aside = said.passage.occasion == "remark"
    return in_short_message and not is_aside and says_more_than_what(said.text)


def is_english(text: str) -> bool:
    prose = [word.lower() for word in words(CODE_SPAN.sub(" ", text)) if word.isalpha()]
    foreign = sum(not word.isascii() for word in prose)
    english = sum(word in ENGLISH for word in prose)
    return english > max(foreign, len(prose) // 12) or (not foreign and len(prose) < FOREIGN_WORDS)


def says_more_than_what(text: str) -> bool:
    """In any language, an order takes one short clause, and a reason takes another."""
    length = sum(len(word) / 2 if IS_UNSPACED.match(word) else 1 for word in words(text))
    clauses = sum(len(clause.strip()) > 5 for clause in CLAUSE_END.split(text))
    enough = FOREIGN_WORDS if clauses > 1 else 1.5 * FOREIGN_WORDS
    return length >= enough and not text.endswith(("?", "？"))


def best(
    lines: Sequence[str], edits: Sequence[Edit], reasons: Sequence[Said]
) -> tuple[str, Said] | None:
    """The best explained of some lines that these edits, all of one turn, added, and its reason."""
    written = list(dict.fromkeys(each for edit in edits for each in edit.added))
    tested = {each for edit in edits if not TEST_FILE.search(edit.path) for each in edit.added}
    own = [line for line in written if line in tested] or written
    scored = []
    is_small = len(own) <= SMALL_CHANGE_LINES
    # A comment speaks for itself, and a test that came with a change is not what was decided.
    for line in (line for line in lines if line in own and (is_small or not COMMENT.match(line))):
        for said in reasons:
            if tie := loose_tie(said, line, own) if is_small else close_tie(said, line, own):
                scored.append(((tie, said.passage.reason), line, said))
    return max(scored, key=lambda each: each[0])[1:] if scored else None


def loose_tie(said: Said, line: str, written: list[str]) -> float:
    """A reason is about every line of a small change, unless it speaks more of another."""
    spoken = set(terms(said.text)) - COMMONPLACE
    shared = {each: spoken.intersection(terms(each)) for each in written}
    if any(own > shared[line] for own in shared.values()):
        return 0
    if said.passage.speaker == "user":
        return 2 + bool(shared[line])
    return 1 + bool(shared[line]) if shared[line] or said.passage.occasion != "remark" else 0


def close_tie(said: Said, line: str, written: list[str]) -> float:
    """In a larger change, it must name something that few of the lines have."""
    quoted = code_lines.words(" ".join(CODE_SPAN.findall(said.text)))
    names = {word for word in code_lines.words(said.text) if COMPOUND.search(word)}
    names.update(word for word in quoted if len(word) > 3)
    named = names.intersection(code_lines.words(line)) - code_lines.KEYWORDS
    counts = [sum(name in each for each in written) for name in named]
    if tie := sum(1 / count for count in counts if count <= MAX_NAMED_LINES):
        return tie
    # People write "the retry limit" for `RETRY_LIMIT = 2`.
    if not SETTING.search(line):
        return 0
    own = {
        term for word in code_lines.words(line) for part in word.split("_") for term in terms(part)
    }
    shared = own.intersection(terms(said.text))
    return 0.5 if shared and 2 * len(shared) >= len(own) else 0

"""Ties a line that a turn wrote to the sentence that says why. It quotes; it never rewrites."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cognee_memd.actions import code_lines
from cognee_memd.actions.edits import Edit
from cognee_memd.domain.events import Passage
from cognee_memd.episodes.tracing import TEST_FILE
from cognee_memd.language import prose
from cognee_memd.language.instructions import VERB
from cognee_memd.language.reasons import (
    CAUSE,
    CODE_SPAN,
    COMMONPLACE,
    MEANT,
    is_english,
    is_first_hand,
)
from cognee_memd.language.terms import STOP_WORDS, terms
from cognee_memd.language.wording import BECAUSE

SMALL_CHANGE_LINES = 6  # whatever reason is given for so few lines is about them
MAX_SENTENCE_CHARS = 450
MAX_SHORT_PASSAGES = 4
FACT_WORDS, FACT_TERMS = 3, 2
MAX_NAMED_LINES = 8  # a name that more of a turn's lines have does not single one out

CONFLICT = "<<<<<<< "
COMPOUND = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]")
SETTING = re.compile(r"""[=:] *(?:\d|["']\w|(?i:true|false)\b)""")
COMMENT = re.compile(r"//|/?\*+ |# |<!--|-- ")
CLAUSE_END = re.compile(r"(?<=[.!?;:,]) +| [-–—] |\n")
LEAD_IN = re.compile(r"^\W*(?:(?:and|but|so|also|then|now|just|please|ok(?:ay)?)\b\W*)*")
# A fact opens with its subject, or comes to a verb that has one. An order does neither.
FACT = re.compile(
    rf"(?!{VERB})\w|(?:that|this|there|they|our|my|every|any|some|no)\b"
    r"|(?:\S+ ){1,3}(?:is|are|was|were|has|can|will|cannot|\w+n'?t)\b|\S+ (?:only )?\w{2,}[^su\W]s "
)
WISH = re.compile(r"\b(?:you|let'?s|should|please|(?:i|we)(?:'d| would)? (?:want|need|like))\b")


class Said(NamedTuple):
    turn: int
    passage: Passage
    unmarked: bool = False  # nothing in its wording says that it is a reason

    @property
    def text(self) -> str:
        return f"{self.passage.lead} {self.passage.text}".strip()


def reasons_among(turn: int, passages: Sequence[Passage]) -> list[Said]:
    found = (
        Said(turn, replace(each, text=prose.with_list(passages, at)))
        for at, each in enumerate(passages)
        if each.explains and is_first_hand(each)
    )
    return [each for each in found if len(each.text) <= MAX_SENTENCE_CHARS]


def beside_the_order(turn: int, passages: Sequence[Passage]) -> list[Said]:
    """A short request or commit message, whole, if it states a fact besides what to do."""
    if len(passages) > MAX_SHORT_PASSAGES or any(each.quoted for each in passages):
        return []
    text = "\n".join(each.text for each in passages)
    clauses = [LEAD_IN.sub("", each.lower()) for each in CLAUSE_END.split(text)]
    if len(text) > MAX_SENTENCE_CHARS or len(clauses) < 2:
        return []
    facts = list(filter(states_a_fact, clauses))
    ordered = set(terms(" ".join(each for each in clauses if each not in facts)))
    news = set(terms(" ".join(facts))) - ordered - COMMONPLACE
    if sum(not term.isdigit() for term in news) < FACT_TERMS:
        return []
    whole = " ".join(each.text + "." * each.text[-1].isalnum() for each in passages[:-1])
    return [Said(turn, replace(passages[0], lead="", text=f"{whole} {passages[-1].text}"), True)]


def states_a_fact(clause: str) -> bool:
    words = clause.replace("’", "'").split()
    if len(words) < FACT_WORDS or clause.endswith("?") or WISH.search(clause):
        return False
    is_about_the_work = words[0] not in STOP_WORDS and COMMONPLACE.intersection(terms(words[0])[:1])
    return not is_about_the_work and bool(FACT.match(" ".join(words)))


def of_commit(turn: int, passages: Sequence[Passage]) -> list[Said]:
    """A subject or a list of changes says what was done, which explains nothing."""
    prose_only = [each for each in passages if each.shape == "prose" or each.occasion == "prompt"]
    marked = [
        each
        for each in reasons_among(turn, passages)
        if each.passage.occasion != "prompt" or has_cause(each)
    ]
    return marked + beside_the_order(turn, prose_only[:MAX_SHORT_PASSAGES])


def has_cause(said: Said) -> bool:
    lower = said.text.lower()
    return any(cue.search(lower) for cue in (CAUSE, MEANT, BECAUSE)) or not is_english(said.text)


def best(
    lines: Sequence[str], edits: Sequence[Edit], reasons: Sequence[Said], is_whole: bool = True
) -> tuple[str, Said] | None:
    """The best explained of some lines that these edits, all of one turn, added, and its reason."""
    if any(line.startswith(CONFLICT) for edit in edits for line in edit.old):
        return None  # it merged what others wrote
    written = list(dict.fromkeys(each for edit in edits for each in edit.added))
    tested = {each for edit in edits if not TEST_FILE.search(edit.path) for each in edit.added}
    own = [line for line in written if line in tested] or written
    scored = []
    is_small = is_whole and len(own) <= SMALL_CHANGE_LINES
    # A comment speaks for itself, and a test that came with a change is not what was decided.
    for line in (line for line in lines if line in own and (is_small or not COMMENT.match(line))):
        for said in (each for each in reasons if is_small or not each.unmarked):
            if tie := loose_tie(said, line, own) if is_small else close_tie(said, line, own):
                scored.append(((tie, said.passage.reason), line, said))
    return max(scored, key=lambda each: each[0])[1:] if scored else None


def loose_tie(said: Said, line: str, written: list[str]) -> float:
    """A reason is about every line of a small change, unless it speaks more of another."""
    spoken = set(terms(said.text)) - COMMONPLACE
    shared = {each: spoken.intersection(terms(each)) for each in written}
    if any(own > shared[line] for own in shared.values()):
        return 0
    if said.unmarked:
        return 1.5 + bool(shared[line])
    if said.passage.speaker == "user":
        return 2 + bool(shared[line])
    return 1 + bool(shared[line]) if shared[line] or said.passage.occasion != "remark" else 0


def close_tie(said: Said, line: str, written: list[str]) -> float:
    """In a larger change, it must name something that few of the lines have."""
    if said.passage.speaker == "agent" and not has_cause(said):
        return 0  # an agent names much in the course of its work
    spans = map(code_lines.words, CODE_SPAN.findall(said.text))
    quoted = [word for span in spans if set(span) <= set(code_lines.words(line)) for word in span]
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

"""Tells what a user typed from what they pasted.

No host marks a paste, so this goes by the look of the text. When in doubt, it is pasted.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from cognee_memd.language import prose
from cognee_memd.language.terms import IS_UNSPACED

MAX_SCANNED_CHARS = 8_000
MAX_TYPED_CHARS = 1_500  # of a longer message, only the first paragraph counts as typed
MAX_LEAD_CHARS = 80

SLASH_COMMAND = re.compile(r"\A/[\w:-]+ ")
BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)])\s+")
FENCE = ("```", "~~~", '"""')
QUOTED_LINE = re.compile(r"""[>|│⎿⏺●$]|//|/\*|["“].*["”]\W*$""")
# From such a line on, the message is a document.
DOCUMENT = re.compile(r"(?i)#{1,6} |<[a-z!][^>]*>|[-=─_]{3,}|(?:from|subject):|\[pasted|diff --git")
INTRODUCES = re.compile(
    r"(?i)\b(?:here(?:'?s| is| are)|following|below|past(?:e|ed|ing)|got|found|from(?! now| here)"
    r"|this(?! (?:\w+ )?(?:task|repo\w*|project|session|chat|codebase|branch))"
    r"|logs?|output|error|e-?mail|message|comments?|review|feedback|issue|ticket|readme|docs?"
    r"|summari[sz]e|translate|fyi)\b[^:.]{0,60}:(?:\s|$)"
)
ASKS_ABOUT_REST = re.compile(r"(?i)\b(?:this|these)\b(?: \w+){0,3}\?$")  # "is this sane?"
# A time, a tag in brackets, a level, a shell's prompt, or a stack frame.
LOG_LINE = re.compile(
    r"\s*(?:\w{0,3} ?\d+[-/: ]\d\d|\[|[$>#] |\s(?:at|File) "
    r"|(?:\w+ )?(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|FAIL(?:ED)?|PASS(?:ED)?)\b)"
)
PLAIN_WORD = re.compile(r"[(\"'“*]*[^\W\d_]+(?:[-'’][^\W\d_]+)*[,.;:!?)\"'”*]*")
NOT_LETTERS = re.compile(r"[\W\d_]+")
OWN_RULES = re.compile(r"(?i)\b(?:(?:my|our|ground|house|the) rules?|remember|in mind)\b[^:]*:")
REPORTS = re.compile(
    r"(?i)(?<!\bi )(?<!\bwe )(?<!\bi've )(?<!\bi just )(?<!\bi already )"
    r"\b(?:says?|said|wrote|writes|reads|states|suggest(?:s|ed)|recommends|claims|according to)\b"
)
QUOTATION = re.compile(r'["“](?:[^"“”\s]+\s+){3,}[^"“”]*["”]')


class Line(NamedTuple):
    """One sentence of a message."""

    text: str
    quoted: bool  # it is part of something that was pasted
    cites: bool  # it reports or quotes another's words, perhaps among the user's own
    is_prose: bool  # and not code or a program's output
    lead: str  # the words that lead in to its list
    is_lead: bool

    @property
    def pasted(self) -> bool:
        return self.quoted or self.cites


def read(message: str) -> Iterator[Line]:
    fenced = document = False
    lead, is_long = "", len(message) > MAX_TYPED_CHARS
    rows = SLASH_COMMAND.sub("", message.strip()).splitlines()
    for number, raw in enumerate(rows):
        line = " ".join(raw.split())
        if line.startswith(FENCE):
            fenced ^= line.count(line[:3]) % 2 == 1
            continue
        document |= (is_long and not line) or (not fenced and bool(DOCUMENT.match(line)))
        is_sure = len(rows) == 1 or line.endswith(("?", "？"))
        is_output = fenced or (not is_sure and bool(LOG_LINE.match(raw)))
        is_prose = not is_output and (is_sure or is_mostly_words(line))
        if bullet := BULLET.match(line):
            line = line[bullet.end() :]
        elif line:
            lead = ""
        quoted, cites = is_output or bool(QUOTED_LINE.match(line)), False
        for run in filter(None, map(str.strip, prose.runs(line))):
            reported, was_document = bool(REPORTS.search(run)), document
            if not (quoted or cites or OWN_RULES.search(run)):
                document |= bool(INTRODUCES.search(run)) or (reported and ":" in run)
            cites |= reported or run.count('"') % 2 == 1 or "“" in run.rpartition("”")[2]
            if is_lead := run.endswith(":") and not bullet:
                lead = run if len(run) <= MAX_LEAD_CHARS else ""
            yield Line(
                run.lstrip("> "),
                quoted or (was_document if is_lead else document),
                cites or bool(QUOTATION.search(run)),
                is_prose,
                lead if bullet else "",
                is_lead,
            )
            document |= number == 0 and bool(ASKS_ABOUT_REST.search(run))


@lru_cache(maxsize=4)  # a prompt is read for its request, its rules and the projects that it names
def read_start(message: str) -> tuple[Line, ...]:
    return tuple(read(message[:MAX_SCANNED_CHARS]))


def sentences(message: str) -> Iterator[Line]:
    """Those of its start, with a list's lead in each item and not by itself."""
    return (line for line in read_start(message) if not line.is_lead)


def quoted_among(said: Sequence[prose.Sentence], message: str) -> list[bool]:
    """For each of the message's sentences, whether any of it was pasted."""
    lines = read_start(message)
    own = letters("".join(line.text for line in lines if not line.quoted))
    return [each.quoted or letters(SLASH_COMMAND.sub("", each.text)) not in own for each in said]


def letters(text: str) -> str:
    return NOT_LETTERS.sub("", text)


def is_mostly_words(line: str) -> bool:
    words = line.split()
    plain = sum(bool(PLAIN_WORD.fullmatch(word) or IS_UNSPACED.match(word)) for word in words)
    return 2 * plain > len(words)

"""Cuts a user's message into sentences, and tells those they typed from those they pasted.

No host marks a paste, so this goes by the look of the text. When in doubt, it is pasted.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cognee_memd.language import prose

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
OWN_RULES = re.compile(r"(?i)\b(?:(?:my|our|ground|house|the) rules?|remember|in mind)\b[^:]*:")
REPORTS = re.compile(
    r"(?i)(?<!\bi )(?<!\bwe )(?<!\bi've )(?<!\bi just )(?<!\bi already )"
    r"\b(?:says?|said|wrote|writes|reads|states|suggest(?:s|ed)|recommends|claims|according to)\b"
)
QUOTATION = re.compile(r'["“](?:[^"“”\s]+\s+){3,}[^"“”]*["”]')


class Line(NamedTuple):
    text: str
    pasted: bool
    lead: str = ""  # the words that lead in to its list


def sentences(message: str) -> Iterator[Line]:
    fenced = document = False
    lead, is_long = "", len(message) > MAX_TYPED_CHARS
    for raw in SLASH_COMMAND.sub("", message[:MAX_SCANNED_CHARS].strip()).splitlines():
        line = " ".join(raw.split())
        if line.startswith(FENCE):
            fenced ^= line.count(line[:3]) % 2 == 1
            continue
        document |= (is_long and not line) or (not fenced and bool(DOCUMENT.match(line)))
        if bullet := BULLET.match(line):
            line = line[bullet.end() :]
        elif line:
            lead = ""
        quoted = fenced or bool(QUOTED_LINE.match(line))
        for run in filter(None, map(str.strip, prose.runs(line))):
            reported = bool(REPORTS.search(run))
            if not (quoted or OWN_RULES.search(run)):
                document |= bool(INTRODUCES.search(run)) or (reported and ":" in run)
            quoted |= reported or run.count('"') % 2 == 1 or "“" in run.rpartition("”")[2]
            if run.endswith(":") and not bullet:
                lead = run if len(run) <= MAX_LEAD_CHARS else ""
            else:
                pasted = document or quoted or bool(QUOTATION.search(run))
                yield Line(run.lstrip("> "), pasted, lead if bullet else "")

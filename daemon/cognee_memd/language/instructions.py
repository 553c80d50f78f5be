"""The plain wordings of a standing instruction. Anything subtler is for a model that reads.

A form must open its sentence: in the middle of one, "always" mostly tells what a program does.
"""

import re
from functools import lru_cache
from typing import Literal

Form = Literal["", "doubtful", "plain"]

FILLER = (
    r"^(?:[\w ]{1,50}: )?"
    r"(?:(?:and|but|so|please|pls|also|btw|yes|no|ok|okay|actually|i told you)\b[,.:!]* )*"
)
NOT = r"(?:do not|don'?t)"
LIMIT = rf"\b(?:{NOT}|never|always|only|no|keep|stay|leave|avoid|stick|use|must)\b"
# An order's verb is bare. "Always fails", "never worked" and "never mind" order nothing.
VERB = (
    r"(?!(?:mind|worry|know|think|seen?|saw|gets?|got|had|have|been|heard|thought|ran|the|an?|i|we"
    r"|it|\d+|\w+[^e]ed|\w+ing(?<!bring)|\w+[^su\W]s)\b)[\w`]"
)
TASK = (
    r"\b(?:(?:for|during|throughout|in) (?:the rest of (?:this|the)|this|the (?:current|whole))"
    r"(?: \w+)? (?:task|session|chat|conversation|pr|branch|refactor\w*|migration|ticket|job|work)"
    r"|until (?:i (?:say|tell you)(?: so| otherwise)?|further notice))\b"
)
ALL_PROJECTS = r"(?:in|for|across) (?:all|any|every) (?:of )?(?:my |our )?(?:project|repo)\w*"
PLACE = r"(?:in|under|inside|for) (?:`x`|[\w.@-]*/[\w./-]*|(?:this|our) (?:repo|project|codebase))"
LASTING = r"(?:from now on|going forward|in (?:the )?future|(?:note that )?as a (?:general )?rule)"

PLAIN = re.compile(
    rf"{FILLER}(?:{PLACE}[,:]? |(?:when|before|after) (?:you \w+|\w+ing)\b[^,]*, )?(?:"
    rf"(?:always|never(?: ever)?|{NOT} ever) {VERB}"
    rf"|(?:{LASTING}|{ALL_PROJECTS})\b(?!,? (?:i|it|this|we (?:can|could|will))\b)"
    r"|(?:(?:new|ground|house|my|our) )?rules?: |remember: "
    rf"|(?:keep|bear) in mind\b(?=.*(?:{LIMIT}|\b(?:need|have) to\b))|keep (?:each|every) \w"
    rf"|(?:you (?:should|must)|we must) (?:always|never) {VERB}|we must not {VERB}"
    r"|(?:we [^,]+, )?we (?:always|never|only) (?:use|do) "
    r"|(?:whenever|every time|each time) you [^,]+, \w"
    rf"|{NOT} (?:\w+ )?(?:commit|push|merge)(?: directly)? (?:to|on|into) (?:main|master|trunk)\b"
    r"|we use \S+(?: \S+)?(?:,? not| here| instead)"
    rf"|{TASK}(?::|.{{0,20}}{LIMIT})|{LIMIT}.*(?:{TASK}|{ALL_PROJECTS}|from now on|, always)\W*$"
    r")"
    rf"|{FILLER}(?:{PLACE},? (?:we )?use |(?:we )?use \S+ {PLACE}(?:\W*$|,? (?:not|and) ))"
    r"|\bus(?:e|ing) [\w -]+ everywhere(?: please)?\W*$"
)
DOUBTFUL = re.compile(
    rf"{LASTING}|\b(?:should|must|to|we|you) (?:always|never) {VERB}|[,;:] (?:always|never) {VERB}"
    rf"|{FILLER}(?:(?:you )?(?:{NOT}|must not) {VERB}|avoid |stop \w+ing |(?:i )?prefer "
    r"|keep in mind|remember |(?:every|each) .*\b(?:needs|must|should)\b"
    r"|use .*\b(?:not|instead of)\b)"
)
# It points at something in front of the user, or trails off, so a later chat cannot follow it.
OF_THE_MOMENT = re.compile(
    r"\b(?:this|these|those)\b(?! (?:repo|project|codebase))|\b(?:yet|above|below)\b|\.\.\W*$"
)
# In "put logic in modules, and import those modules", it points at nothing outside the sentence.
NAMED_BEFORE = re.compile(r"(\b(\w{4,})\b.*)\b(?:this|these|those) \2\b")
HEDGED = re.compile(r"\?\W*$|\b(?:maybe|perhaps|might|wonder\w*|not sure|what if|i think)\b")
# The words that take a rule back. What is left of the sentence names the rule.
LIFTING = re.compile(
    rf"{FILLER}(?:(?:forget|drop|scrap|ignore) (?:about )?(?:the|that|my|our) "
    r"(?:rule (?:about|on|that|against)|(?=(?:\S+ ){1,4}rule\W*$)))"
    r"|\bwe(?:'ve| have)? (?:dropped|scrapped|lifted) (?:that|the|this) rule(?: about)?"
    r"|\brule (?:no longer (?:applies|holds)|is (?:gone|lifted))"
    rf"|{FILLER}you (?:can|may) (?=.* (?:again|from now on)\W*$)"
)
CODE = re.compile(r"`[^`]*`|\"[^\"]*\"")
FOLDER = re.compile(
    r"(?i)\b(?:in|under|inside) [`@]?(?:\./)?([\w.-]+/(?:[\w./-]*\w)?)/?`?"
    r"(?=\W*$|[,:;]| (?:and|not|we|use|always|never)\b)"
)


@lru_cache(maxsize=1024)
def form_of(sentence: str) -> Form:
    text = plain(sentence)
    if HEDGED.search(text):
        return ""
    if PLAIN.search(text):
        is_passing = OF_THE_MOMENT.search(NAMED_BEFORE.sub(r"\1", text)) and not re.search(
            TASK, text
        )
        return "doubtful" if is_passing else "plain"
    return "doubtful" if DOUBTFUL.search(text) and not OF_THE_MOMENT.search(text) else ""


@lru_cache(maxsize=1024)
def lifted_by(sentence: str) -> str:
    """The words that name the rule which it takes back. Empty if it takes none back."""
    text = sentence.lower().replace("’", "'")
    rest, found = LIFTING.subn("", text)
    return rest if found and not HEDGED.search(text) else ""


@lru_cache(maxsize=1024)
def folders_in(sentence: str) -> list[str]:
    """Those to which it confines itself, as in "in apps/web, use pnpm"."""
    # "Never edit the files under gen/" must be known before one gets there.
    is_local = FOLDER.match(sentence) or re.search(r"(?i)\buse\b", sentence)
    return [name.rstrip("/") for name in FOLDER.findall(sentence)] if is_local else []


def plain(sentence: str) -> str:
    text = sentence.lower().replace("’", "'").replace("**", "")
    return CODE.sub("`x`", text)

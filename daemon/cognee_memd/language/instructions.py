"""The plain wordings of a standing instruction. Anything subtler is for a model that reads.

A form must open its sentence: in the middle of one, "always" mostly tells what a program does.
"""

import re
from functools import lru_cache
from typing import Literal

from cognee_memd.language.terms import STOP_WORDS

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
# What follows an opener must be an order. A subject, or a verb that has one, makes it a report.
REPORT = (
    rf"(?:{'|'.join(sorted(STOP_WORDS - {'do'}))}|every\w*|nothing|\w+'\w+)\b"
    r"|(?:(?!(?:that|which|what|when\w*|if|before|after|unless|because|so|sure|how|why)\b)"
    r"[^\s,;:]+ ){1,4}(?:is|are|was|were|has|will|won't|can|may|should|does)(?:n't)?\b"
    r"|\S+ \w+(?:[^su\W]s|[^e]ed)\b"  # "auth returns 404"
)
# After these, a word in -s is the object and no verb.
DOING = r"(?:use|keep|avoid|prefer|write|run|add|put|make|give|ask|leave|skip|sign|squash|commit)"
ORDER = (
    r"(?:please |let'?s |just |only |i (?:want|need) you to )*(?:"
    rf"(?:(?:you|we) (?:should |must )?)?(?:always|never|only|{NOT}) {VERB}"
    r"|you (?:should|must|can|may|need to|have to)\b|we use |no (?:more )?\S+(?:\W*$|,| in )"
    rf"|(?:all|every|each) [^,]*\b(?:must|needs?)\b|(?:{DOING}|be) |(?!{REPORT}){VERB})"
)
THEN = r"\b[,:]? (?:[-—] )?(?:(?:when\w*|before|after|if|in|for) [^,]*, )?"
# "For every repo, bump the version" is one job in many places.
ONE_JOB = rf"(?!{LIMIT})\w+ (?:the|an?)\b(?!.*\b(?:before|after|when\w*)\b)"

PLAIN = re.compile(
    rf"{FILLER}(?:{PLACE}[,:]? |(?:when|before|after) (?:you \w+|\w+ing)\b[^,]*, )?(?:"
    rf"(?:always|never(?: ever)?|{NOT} ever) {VERB}"
    rf"|{LASTING}(?:,? {ALL_PROJECTS})?{THEN}{ORDER}"
    rf"|(?:from now on|(?:note that )?as a (?:general )?rule),? (?:i|we) (?:want|must|should) "
    rf"|{ALL_PROJECTS}(?:,? {LASTING})?\b[,:]? (?!{ONE_JOB}){ORDER}"
    rf"|(?:(?:new|ground|house|my|our) )?rules?: |remember: (?:{ORDER}|.*{LIMIT})"
    rf"|(?:keep|bear) in mind\b(?=.*(?:{LIMIT}|\b(?:need|have) to\b))|keep (?:each|every) \w"
    rf"|(?:you (?:should|must)|we must) (?:always|never) {VERB}|we must not {VERB}"
    r"|(?:we [^,]+, )?we (?:always|never|only) (?:use|do) "
    r"|(?:whenever|every time|each time) you [^,]+, \w"
    rf"|{NOT} (?:\w+ )?(?:commit|push|merge)(?: directly)? (?:to|on|into) (?:main|master|trunk)\b"
    r"|we use \S+(?: \S+)?(?:,? not| here| instead)"
    rf"|{TASK}(?::|.{{0,20}}{LIMIT})|{LIMIT}.*(?:{TASK}|, always)\W*$"
    rf"|(?={ORDER}){LIMIT}.*(?:{ALL_PROJECTS}|from now on)\W*$"
    r")"
    rf"|{FILLER}(?:{PLACE},? (?:we )?use |(?:we )?use \S+ {PLACE}(?:\W*$|,? (?:not|and) ))"
    r"|\bus(?:e|ing) [\w -]+ everywhere(?: please)?\W*$"
)
DOUBTFUL = re.compile(
    rf"{LASTING}|\b(?:should|must|to|we|you) (?:always|never) {VERB}|[,;:] (?:always|never) {VERB}"
    rf"|{FILLER}(?:(?:you )?(?:{NOT}|must not) {VERB}|avoid |stop \w+ing |(?:i )?prefer "
    rf"|{ALL_PROJECTS}\b.*{LIMIT}"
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
WORDING = (
    r"(?<!commit )\b(?:prompt|persona|instructions|(?:chat)?bot|assistant|text|wording|copy"
    r"|tooltip|banner|label|caption|hint|notice|warning|message|e-?mail|slogan|policy|guide)s?\b"
)
# It asks for words that the product will show or follow. What comes next may be those words.
DICTATES = re.compile(
    r"\b(?:write|draft|compose|add|create|make|build|generate|show|display|put|set|change|update"
    rf"|edit|rewrite|need|want)\b(?: \S+){{0,6}} {WORDING}|{WORDING}(?: \w+){{0,4}}:"
    r"|\b(?:should|must|to|that|it) (?:says?|reads?)\W*$"
)
DICTATED = re.compile(rf"\b(?:put|add|use|make|show) (?:that|this|these|those|it)\b.*{WORDING}")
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


def dictates(sentence: str) -> bool:
    """Whether it asks for a text. "Always write a warning" is a rule about texts, and does not."""
    head, colon, _ = plain(sentence).partition(":")
    return bool(DICTATES.search(head + colon)) and form_of(head) != "plain"


def points_back_at_text(sentence: str) -> bool:
    """As "put that in the tooltip" does."""
    return bool(DICTATED.search(plain(sentence)))


def plain(sentence: str) -> str:
    text = sentence.lower().replace("’", "'").replace("**", "")
    return CODE.sub("`x`", text)

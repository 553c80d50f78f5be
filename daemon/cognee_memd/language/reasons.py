"""Judges whether a sentence gives a reason, and reads what it decides."""

import re
from typing import Literal

from cognee_memd.domain.events import Passage
from cognee_memd.language import prose, wording
from cognee_memd.language.terms import IS_UNSPACED, STOP_WORDS, terms, words

Force = Literal["", "choice", "reversal"]  # how outright a decision is

MAX_REASON_CHARS = 700
REASON_BAR = -1.0  # log-odds: to miss a reason costs more than to quote a sentence too many
REMARK_BAR, SURE_BAR = 0.0, 1.0  # the last, with no word for a cause
FOREIGN_WORDS = 7
PLAIN_ORDER_CHARS = 200
MAX_SUBJECT_TERMS = 14
MAX_STATEMENT_CHARS = 240
DECIDING_SENTENCES = 4  # at each end of a prompt; between them is what was pasted

CODE_SPAN = re.compile(r"`([^`]+)`")
CLAUSE_END = re.compile(r"[,;:.!](?:\s|$)|[，；：。！、،—]| - ")
# The agent's account of its next step, or of a check that complained.
NARRATION = re.compile(r"(?i)\b(?:let me|i need to|lint\w*|unused|compil\w+)\b")
# "Set it to 2. The gateway allows no more." gives a reason with no word for one.
STATEMENT = re.compile(r"(?i)(?:[.;:—]| -) (?:an?|the|our|it|they|more|any\w*|every\w*) [^?]{20,}$")
# English words that other languages in its alphabet do not share.
ENGLISH = {word for word in STOP_WORDS if len(word) > 2} - {"was", "will", "also", "her", "all"}
ENGLISH |= {"it", "to", "of", "is"}

# These patterns read lower-case text, which is several times quicker than ignoring case.
CAUSE = re.compile(
    r"\b(?:because|so that|due to|otherwise|avoids|prevents|ensures"
    r"|since(?= (?!v?\d)\S*[^,.\s] \S+ \S)"  # not "since Monday,"
    r"|to (?:avoid|prevent|keep|ensure|match)|so (?:the|it|we|they|each))\b|, (?:so|as) "
)
MEANT = re.compile(r"\b(?:deliberate|intentional|by design|design (?:choice|decision))")
HEDGE = re.compile(
    r"\b(?:could|might|maybe|i'd|recommend\w*|suggest\w*|options|either|probably|want me"
    r"|think(?:ing)?|wonder\w*|feel like)\b"
)
SECOND_CLAUSE = re.compile(r"\b(?:because|since|so that|due to|otherwise)\b|, (?:so|as) ")
CHOICE = re.compile(
    r"\b(?:cho(?:se|sen|ose)|decided|decision|settled? on|opt(?:ed)? for|picked|agreed"
    r"|(?:go|going|went|stick|sticking) with|from now on|going forward|let's (?:use|keep|store)"
    r"|we(?:'ll| will| should| must|'re| are)? (?:now |only |always |never )?"
    r"(?:use|using|keep|pin|store|set))\b"
    r"|^(?:please |ok,? |then )?(?:use|keep|pin|set|store|cap|limit|always|never|do not|don't)\b"
)
REVERSAL = re.compile(
    r"\b(?<!n't )(?<!not )(?<!never )"
    r"(?:switch(?:ed|ing)?|replac(?:e|ed|es|ing)|instead|no longer|anymore|revert(?:ed)?"
    r"|migrat(?:e|ed|ing)|(?:go|going|went|roll|rolled) back|swap(?:ped)?|drop(?:ped|ping)?"
    r"|stop(?:ped)? using|in favou?r of|change of plan|changed? (?:my|our) minds?|after all"
    r"|rais(?:e|ed|ing)|lower(?:ed|ing)?|bump(?:ed)?|(?:in|de)creas(?:e|ed)|reduced?|unpin"
    r"|(?:mov|chang)(?:e|ed|ing)\b.{0,60}\b(?:to|off))\b"
)
GIVEN_UP = re.compile(
    r"\b(?:replac\w+|instead of|rather than|from(?=.* to )|away from|off|drop\w*"
    r"|stop\w* using|no longer \w+|swap\w*|revert\w*|unpin) "
    r"((?:(?!with |to |for |and |in )[\w./-]+ ?){1,4})"
)
EMPHASIS = re.compile(r"(?<![\w`*/])\*\*(?=[\w`])([^*\n]{1,200})\*\*")
MENTION = re.compile(r"(?<!\S)@\S+\.\w+")  # a file to read, which many unrelated prompts name
SCOPE = re.compile(r"^[\w./()-]+: ")  # as in "parser: Drop the cache"
QUESTION = re.compile(
    r"^(?:(?:so|and|but|ok|hey),? )?(?:why|what|which|how|when|where|who|remind me|explain|tell me"
    r"|did|do (?:we|you)|does|is|are|was|were|should)\b"
)
REQUEST = re.compile(r"\b(?:can|could|would|will) you\b|\bplease\b")
# Words that any decision may have, whatever it is about.
COMMONPLACE = frozenset(
    terms(
        """add agreed always back bump change choose chose chosen code decide decision decrease
        demo done drop file fix forward get go going increase instead keep let longer lower make
        migrate move need never new ok okay old one opt pass picked plan please project put raise
        rather reduce replace revert run set settle stick stop swap switch test thanks try update
        us use want way went work yes"""
    )
)
QUANTITIES = frozenset(terms("two three four five six ten second minute hour day week ms"))


def sentences(text: str) -> list[str]:
    return [run.strip() for each in prose.sentences(text) for run in prose.runs(each.text) if run]


def folded(text: str) -> str:
    return text.lower().replace("’", "'")


def is_reason(text: str, odds: float, *, typed: bool, remark: bool, terse_foreign: bool) -> bool:
    """What the user types needs less to count than an agent's prose or a pasted plan.

    The weights know only English, so a short message in another language is judged by its form.
    """
    lower = folded(text)
    if text.endswith(("?", "？")):
        return False
    has_form = terse_foreign and not remark and says_more_than_what(text)
    if has_form or wording.BECAUSE.search(lower):
        return True
    if typed:
        is_plain = len(text) < PLAIN_ORDER_CHARS and STATEMENT.search(text)
        return bool(CAUSE.search(lower) or is_plain) or odds > REASON_BAR
    if HEDGE.search(lower) or text.endswith(":") or NARRATION.search(text):
        return False
    bar = REMARK_BAR if remark else REASON_BAR
    return odds > (bar if CAUSE.search(lower) or MEANT.search(lower) else SURE_BAR)


def is_first_hand(passage: Passage) -> bool:
    """Said in the turn itself, by one who could decide, and not turned down."""
    is_apart = passage.occasion == "correction" or passage.occasion.startswith("refused")
    return passage.speaker != "subagent" and not is_apart


def is_english(text: str) -> bool:
    plain = [word.lower() for word in words(CODE_SPAN.sub(" ", text)) if word.isalpha()]
    foreign = sum(not word.isascii() for word in plain)
    english = sum(word in ENGLISH for word in plain)
    return english > max(foreign, len(plain) // 12) or (not foreign and len(plain) < FOREIGN_WORDS)


def says_more_than_what(text: str) -> bool:
    """In any language, an order takes one short clause, and a reason takes another."""
    length = sum(len(word) / 2 if IS_UNSPACED.match(word) else 1 for word in words(text))
    clauses = sum(len(clause.strip()) > 5 for clause in CLAUSE_END.split(text))
    enough = FOREIGN_WORDS if clauses > 1 else 1.5 * FOREIGN_WORDS
    return length >= enough and not text.endswith(("?", "？"))


def is_question(said: list[str]) -> bool:
    """A prompt that only asks. "Can you switch to X?" is a request."""
    if not said:
        return False
    first = folded(said[0])
    asks = QUESTION.match(first) or (first.endswith(("?", "？")) and not REQUEST.search(first))
    return bool(asks) and not decisions(said[1:])


def decisions(said: list[str]) -> list[str]:
    ends = dict.fromkeys(said[:DECIDING_SENTENCES] + said[-DECIDING_SENTENCES:])
    return [
        each for each in ends if force([each]) and (each[-1] != "?" or REQUEST.search(folded(each)))
    ][:2]


def without_preamble(text: str) -> str:
    """Less an opening such as "Done." or "Switched.", which says nothing by itself."""
    first = next(prose.runs(text))
    return text if telling_terms(first) else text[len(first) :] or text


def claim(sentence: str) -> str:
    """What a sentence decides, without its scope or the reason that follows."""
    sentence = SCOPE.sub("", sentence)
    lower = folded(sentence[:MAX_STATEMENT_CHARS])
    cue = SECOND_CLAUSE.search(lower, 12)
    return sentence[: cue.start() if cue else MAX_STATEMENT_CHARS]


def headline(sentence: str) -> str:
    """Its opening, up to the reason."""
    sentence = without_emphasis(sentence)
    cue = SECOND_CLAUSE.search(folded(sentence), 12)
    return sentence[: cue.start() if cue else None].rstrip(" .,;:(—–-")


def without_emphasis(sentence: str) -> str:
    return EMPHASIS.sub(r"\1", sentence)


def subject(statements: list[str]) -> list[str]:
    return telling_terms(MENTION.sub(" ", " ".join(map(claim, statements))))


def force(statements: list[str]) -> Force:
    lower = "\n".join(folded(each[:MAX_REASON_CHARS]) for each in statements)
    return "reversal" if REVERSAL.search(lower) else "choice" if CHOICE.search(lower) else ""


def is_quantity(term: str) -> bool:
    return term.isdigit() or term in QUANTITIES


def given_up(statements: list[str]) -> list[str]:
    """The terms of X in "replace X", "instead of X" and "from X"."""
    names = (name for each in statements for name in GIVEN_UP.findall(folded(claim(each))))
    return telling_terms(" ".join(names))


def telling_terms(text: str) -> list[str]:
    found = dict.fromkeys(term for term in terms(folded(text)) if term not in COMMONPLACE)
    return list(found)[:MAX_SUBJECT_TERMS]

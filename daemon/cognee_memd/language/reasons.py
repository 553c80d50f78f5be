"""Picks out the sentences that give a reason or make a decision. It quotes; it never rewrites."""

import re
from typing import Literal

from cognee_memd.language import wording
from cognee_memd.language.terms import terms

Force = Literal["", "choice", "reversal"]  # how outright a decision is

MAX_SCANNED_CHARS = 6_000  # of each end of a long text
MAX_REASON_CHARS = 700
REASON_BAR = -1.0  # log-odds: to miss a reason costs more than to quote a sentence too many
MAX_REASONS = 2
MAX_SUBJECT_TERMS = 14
MAX_STATEMENT_CHARS = 240
DECIDING_SENTENCES = 4  # at each end of a prompt; between them is what was pasted

CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[ei]\.[ge]\.)(?<!\bvs\.)\s+|(?<=[。！？])"
    r"|\n\s*\n|\n(?= {0,8}(?:[-*#]|\d+\.) )"
)
# These patterns read lower-case text, which is several times quicker than ignoring case.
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
    """The prose of a text, without its code blocks."""
    if len(text) > 2 * MAX_SCANNED_CHARS:
        text = f"{text[:MAX_SCANNED_CHARS]}\n\n{text[-MAX_SCANNED_CHARS:]}"
    pieces = SENTENCE_END.split(CODE_BLOCK.sub("\n\n", text))
    return [sentence for piece in pieces if (sentence := piece.strip())]


def folded(text: str) -> str:
    return text.lower().replace("’", "'")


def stated_reasons(prose: list[str]) -> list[str]:
    """The likeliest first."""
    statements = (each[:MAX_REASON_CHARS] for each in prose if not each.endswith(("?", "？")))
    odds = {each: wording.odds("reason", each) for each in statements}
    likely = (each for each in odds if odds[each] > REASON_BAR)
    return sorted(likely, key=odds.__getitem__, reverse=True)[:MAX_REASONS]


def is_question(prose: list[str]) -> bool:
    """A prompt that only asks. "Can you switch to X?" is a request."""
    if not prose:
        return False
    first = folded(prose[0])
    asks = QUESTION.match(first) or (first.endswith(("?", "？")) and not REQUEST.search(first))
    return bool(asks) and not decisions(prose[1:])


def decisions(prose: list[str]) -> list[str]:
    ends = dict.fromkeys(prose[:DECIDING_SENTENCES] + prose[-DECIDING_SENTENCES:])
    return [
        each for each in ends if force([each]) and (each[-1] != "?" or REQUEST.search(folded(each)))
    ][:2]


def without_preamble(text: str) -> str:
    """Less an opening such as "Done." or "Switched.", which says nothing by itself."""
    first, *rest = SENTENCE_END.split(text, 1)
    return rest[0] if rest and rest[0] and not telling_terms(first) else text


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

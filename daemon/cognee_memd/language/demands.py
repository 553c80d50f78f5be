"""What a rule asks for and what it forbids, and so whether two rules agree or clash."""

import re
from functools import lru_cache
from typing import NamedTuple

from cognee_memd.language.terms import terms

SAME_SHARE = 0.75

# They make a sentence a rule, and say nothing of its subject.
FRAME = frozenset(
    terms(
        "always never ever please pls use using used ensure remember must need want like"
        " prefer future rule dont stop avoid instead rather longer anymore actually"
        " let lets ok okay yes told tell said keep every time whenever project repo everywhere"
        " task whole fine allowed may also btw thing hey"
    )
)
CLAUSE = re.compile(r"(?i)[,;:()—]|\s-\s|\.+(?:\s|$)|\bbut\b|\band (?=always|use\b)")
CONDITION = re.compile(r"(?i)\b(?:before|after|when\w*|if|unless|until|without|because|since)\b.*")
NEGATION = re.compile(
    r"(?i)\b(?:never|not|no|do(?:es)?n['’]?t|\w+n['’]t|stop|avoid|instead of|rather than)\b"
)
# Their words alone, such as `make` and Go, may be the subject.
FRAME_PHRASE = re.compile(r"(?i)\b(?:(?:make|be) sure|going forward)\b")
MEANS = re.compile(r"(?i)\b(?:use|prefer) (\S+)")
PLACE = re.compile(
    r"(?i)\b(?:in|inside|within|under|for|(?<!now )on)"
    r"((?: (?!(?:use|always|never|not|don['’]?t|instead|and|we|you)\b)[^\s,;:]+){1,3})"
)


class Demand(NamedTuple):
    wanted: frozenset[str]
    banned: frozenset[str]
    terms: frozenset[str]  # with those of its conditions and reasons
    means: frozenset[str]  # in "use tabs for indentation", the tabs
    places: frozenset[str]  # in "use pnpm in the frontend", the frontend


def subject(text: str) -> frozenset[str]:
    return frozenset(terms(FRAME_PHRASE.sub("", text))) - FRAME


@lru_cache(maxsize=1024)
def demand_of(text: str) -> Demand:
    wanted: set[str] = set()
    banned: set[str] = set()
    for clause in CLAUSE.split(text):
        asked, *refused = NEGATION.split(CONDITION.sub("", clause))
        wanted |= subject(asked)
        banned |= subject(" ".join(refused))
    means = subject(" ".join(MEANS.findall(text)))
    named = subject(" ".join(PLACE.findall(text)))
    places = frozenset(term for term in named if not term.isdigit())
    return Demand(frozenset(wanted - banned), frozenset(banned), subject(text), means, places)


def are_apart(one: Demand, other: Demand) -> bool:
    """Whether each names a place of which the other says nothing."""
    return bool(one.places - other.terms and other.places - one.terms)


def clashes(later: Demand, earlier: Demand) -> bool:
    """A rule that is wrongly replaced is silently lost, so this asks for a whole side to match."""
    if are_apart(later, earlier):
        return False
    if earlier.banned and earlier.banned <= later.wanted:
        return mostly_in(later.wanted, earlier.terms, 0.5)
    if later.banned and later.banned <= earlier.wanted:
        return bool(later.wanted) or mostly_in(earlier.wanted, later.banned, 0.5)
    differing = later.terms ^ earlier.terms
    if not later.terms - earlier.terms or not earlier.terms - later.terms:
        return False
    return all(term.isdigit() for term in differing) and len(later.terms & earlier.terms) > 1


def agrees(one: Demand, other: Demand) -> bool:
    if one.wanted & other.banned or one.banned & other.wanted or are_apart(one, other):
        return False
    fewer, more = sorted((one.terms, other.terms), key=len)
    return fewer == more or (len(fewer) > 1 and mostly_in(fewer, more, SAME_SHARE))


def asks_more(one: Demand, other: Demand) -> bool:
    return not one.wanted | one.banned <= other.terms


def mostly_in(some: frozenset[str], others: frozenset[str], share: float) -> bool:
    return len(some & others) >= share * len(some)


def covers(written: Demand, rule: Demand) -> bool:
    """Whether whoever has read the one gains nothing from the other."""
    if written.wanted & rule.banned or written.banned & rule.wanted:
        return False
    if not rule.wanted:
        return rule.terms <= written.terms and bool(written.banned or not rule.banned)
    # "Use uv" says all of "uv, not pip", but a sentence that only mentions uv does not.
    is_about_it = mostly_in(written.terms, rule.terms, 0.5) or rule.terms <= written.terms
    is_about_it |= rule.wanted <= written.means
    return rule.terms - rule.banned <= written.terms and is_about_it

"""Tells a prompt that only steers the agent from one that has a subject.

Similarity cannot: "run the tests" is most like the hundred earlier times that it was said.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from cognee_memd.text.terms import codes, terms

# Words that fit any project on any day. One word from outside them is a subject.
VOCABULARY = {
    "courtesy": """afternoon agree alright amazing appreciate awesome brilliant bye catch cheers
        cool correct evening exactly excellent fine good goodbye great hello hey hi hmm huh indeed
        job lgtm lot lovely morning nah never nice night nope oh ok okay oops perfect please pls
        right sense sorry sound sure thank thanks thx tomorrow totally welcome well wow wrong yeah
        yep yes yup""",
    "steering": """abort accept ahead approve back begin cancel carry continue defer discard done
        drop end finish forget go going hang hold ignore keep leave left let mind move pause pick
        postpone proceed quit re ready redo repeat restart resume skip start stop switch try undo
        wait wrap""",
    "asking": """answer clarify compare confirm describe detail elaborate example explain give guess
        happen help idea know like mean meant need prefer question reasoning recap recommend said
        say see seem show suggest suggestion summarise summarize summary tell think thought
        understand walk want wonder""",
    "working": """add address adjust apply break broke broken change check clean cleanup close
        comment complete create debug delete document double edit find fix get got handle implement
        improve inspect investigate list look made make open optimise optimize polish print put read
        refactor remove rename resolve review reword rewrite save search set shorten simplify solve
        tackle take tidy turn tweak update use validate verify work write""",
    "tools": """amend branch build bump checker ci commit compile coverage deploy dev diff fetch
        format formatter git install launch lint linter log main master merge origin pr pull push
        ran rebase rebuild release remote repo repository request rerun reset revert roll run server
        ship squash stage stash status suite tag test typecheck unit""",
    "things": """app approach bug case code codebase conflict dependency directory doc docstring
        error failure file folder function import issue item line message method name option output
        part piece plan point problem project readme rest result step stuff task thing todo type
        typo version warning way""",
    "pointing": """actually almost already another anything anyway bad better bit clear current
        different easy else enough everything fail far fast first full green instead last later
        latest less little long longer many maybe might minute moment much must new next nothing old
        one pass previous quick quickly quite rather really recent remain second shall short shorter
        simple simpler since small something still third time today two us whatever whole without
        worse yet""",
}
ROUTINE = frozenset(terms(" ".join(VOCABULARY.values())))
LOOKS_BACK = re.compile(
    r"(?i)\b(why (?!not\b|don.?t\b)|how come|what made|reason\b|(did|have|were) we\b|last time"
    r"|remind|recall|decided|chose)"
)


def is_routine(text: str, found: list[str]) -> bool:
    lone = len(set(found)) < 2
    everyday = ROUTINE.issuperset(terms(text.replace("-", " ")))  # "double-check" is no identifier
    # A question about the past needs less: "why zstd?", "why did we revert the release?"
    return (lone and everyday) if looks_back(text) else (lone or everyday)


@lru_cache(maxsize=8)
def routine_codes(dataset: str) -> frozenset[int]:
    return frozenset(codes(ROUTINE, dataset))


def is_small_talk(turn_codes: Sequence[int], dataset: str) -> bool:
    """Whether a stored turn is mostly routine: "run the tests", "all 212 tests pass"."""
    return 3 * sum(map(routine_codes(dataset).__contains__, turn_codes)) >= 2 * len(turn_codes)


def looks_back(text: str) -> bool:
    return LOOKS_BACK.search(text) is not None

"""Tells a prompt that only steers the agent from one that has a subject.

Similarity cannot: "run the tests" is most like the hundred earlier times that it was said.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from cognee_memd.recall.terms import codes, terms

# Words that fit any project on any day. One word from outside them is a subject.
VOCABULARY = {
    "courtesy": """afternoon agree alright amazing appreciate awesome brilliant bye cheers cool
        correct evening exactly excellent fine good goodbye great hello hey hi hmm huh job lgtm
        lovely morning nah never nice night nope oh ok okay oops perfect please pls right sorry
        sound sure thank thanks thx tomorrow welcome well wow wrong yeah yep yes yup""",
    "steering": """abort accept ahead approve back begin cancel carry continue done drop end finish
        forget go going hang hold ignore keep leave left let mind move pause pick proceed quit ready
        redo repeat restart resume skip start stop try undo wait wrap""",
    "asking": """answer clarify compare confirm describe detail elaborate example explain give
        happen help idea mean question recap say said see seem show suggest suggestion summarise
        summarize summary tell think understand walk want need like prefer recommend""",
    "working": """add adjust apply break broke broken change check clean cleanup close comment
        complete create debug delete document double edit find fix get got handle implement improve
        inspect investigate list look made make open optimise optimize polish print put read
        refactor remove rename reword rewrite review save search set shorten simplify solve take
        tidy turn tweak update use validate verify work write""",
    "tools": """amend branch build bump checker ci commit compile coverage deploy dev diff fetch
        format formatter git install launch lint linter log main master merge origin pr pull push
        ran rebase rebuild release remote repo repository request rerun reset revert roll run server
        ship squash stage stash status suite tag test typecheck unit""",
    "things": """app approach bug case code codebase conflict dependency directory doc docstring
        error failure file folder function import issue line message method name option output part
        plan problem project readme rest result step stuff task thing todo type typo version way
        warning""",
    "pointing": """actually already another anything anyway better bit clear current different easy
        else everything fail far fast first full green instead last later latest less little long
        longer many maybe might minute moment much must new next nothing old one pass previous quick
        quickly quite rather really recent remain second shall short shorter simple simpler since
        small something still third time today two us whatever whole without yet""",
}
ROUTINE = frozenset(terms(" ".join(VOCABULARY.values())))
LOOKS_BACK = re.compile(
    r"(?i)\b(why (?!not\b|don.?t\b)|how come|what made|reason|(did|have|were) we\b|last time"
    r"|remind|recall|decide|chose)"
)


def is_routine(text: str, found: list[str]) -> bool:
    lone, everyday = len(set(found)) < 2, ROUTINE.issuperset(found)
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

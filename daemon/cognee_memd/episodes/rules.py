"""Recognises the rules that a turn states, and how far each reaches."""

import re
from functools import lru_cache

from cognee_memd.domain.rules import Scope, Source, Statement
from cognee_memd.domain.turns import Turn, make_id
from cognee_memd.language import instructions, typed, wording
from cognee_memd.language.demands import demand_of

SURE_ODDS = 0.0
MIN_ODDS = -2.5  # from here up, it is kept, since it may be said again
OFFERED_ODDS = -1.0  # from here up, the user is asked about it
DOUBTFUL_ODDS = -0.5  # the most for words that point at the moment
FORM_ODDS = 3.0  # added for a rule's form
FORMLESS_ODDS, OFF_CRAFT_ODDS = 2.0, 3.0  # taken off without one
MAX_RULE_CHARS = 300
MAX_PER_MESSAGE = 12

Found = tuple[str, Scope, bool, float]  # the text, its scope, whether it was pasted, its odds

FOR_THE_TASK = re.compile(
    rf"(?i){instructions.TASK}"
    r"|\b(?:for (?:now|today|the moment|the time being|this one)|this time)\b"
)
EVERYWHERE = re.compile(
    r"(?i)\b(?:(?:all|any|every|whatever|whichever|across|no matter (?:the|which|what))"
    r" (?:of )?(?:my |our |the )?(?:other )?(?:projects?|repos?|repositor(?:y|ies)|codebases?)\b"
    r"|global (?:rule|preference)|not (?:just|only) (?:here|(?:in )?this (?:repo|project)))"
    r"|(?:^|[,(] ?|(?:applies|goes|holds|and) )(?:everywhere|globally)\b"
)


def stated_in(turn: Turn) -> list[Statement]:
    if turn.kind == "commit" or turn.scripted:
        return []
    own = turn.kind == "chat"
    messages = [each.text for each in turn.said if each.speaker == "user" or not own]
    found = {}
    for message in messages:
        for text, scope, pasted, odds in read(message):
            source: Source = "note" if not own else "pasted" if pasted else "user"
            if source == "user" or (odds >= SURE_ODDS and instructions.instructing_part(text)):
                found[text] = Statement(make_id(turn.id, text), text, scope, source, odds)
    return list(found.values())


def read(message: str) -> list[Found]:
    return read_start(message[: typed.MAX_SCANNED_CHARS])


@lru_cache(maxsize=256)  # a turn that is under way is read at each of its hooks
def read_start(message: str) -> list[Found]:
    found = []
    for line in typed.sentences(message):
        text = f"{line.lead} {line.text}".strip()
        if len(text) > MAX_RULE_CHARS or (odds := odds_of(text)) < MIN_ODDS:
            continue
        if demand_of(text).terms:  # "never do that again" says nothing to a later chat
            found.append((text, scope_of(text), line.pasted, round(odds, 2)))
    return sorted(found, key=lambda each: (each[2], -each[3]))[:MAX_PER_MESSAGE]


def odds_of(sentence: str) -> float:
    """The fitted weights judge it, and must be far surer of one that lacks a rule's form."""
    odds = wording.odds("rule", sentence)
    if part := instructions.instructing_part(sentence):
        return max(odds, wording.odds("rule", part)) + FORM_ODDS
    odds -= FORMLESS_ODDS if instructions.is_about_craft(sentence) else OFF_CRAFT_ODDS
    if instructions.insists(sentence):
        odds = max(odds, MIN_ODDS)
    return min(odds, DOUBTFUL_ODDS) if instructions.is_of_the_moment(sentence) else odds


def has_typed(turn: Turn, text: str) -> bool:
    """Whether the user's own words in this turn give the rule."""
    messages = [each.text for each in turn.said if each.speaker == "user" and not turn.scripted]
    own = " ".join(s.text for each in messages for s in typed.sentences(each) if not s.pasted)
    asked, said = demand_of(text), demand_of(own)
    is_reversed = bool(asked.wanted & said.banned)
    return bool(asked.terms) and asked.terms <= said.terms and not is_reversed


def scope_of(text: str) -> Scope:
    if EVERYWHERE.search(text):
        return "everywhere"
    return "task" if FOR_THE_TASK.search(text) else "project"

"""Recognises the rules that a turn states, and how far each reaches."""

import re
from functools import lru_cache

from cognee_memd.domain.rules import Scope, Source, Statement
from cognee_memd.domain.turns import Turn, make_id
from cognee_memd.episodes.stances import stance_of
from cognee_memd.text import typed, wording

SURE_ODDS = 0.0
MIN_ODDS = -1.5  # from here up, it counts as a repetition of a rule, or is suggested
MAX_RULE_CHARS = 300
MAX_PER_MESSAGE = 12

FOR_THE_TASK = re.compile(
    r"(?i)\b(?:(?:for|during|throughout|in|on) (?:the rest of )?(?:this|the current) (?:\w+ )?"
    r"(?:task|session|chat|conversation|pr|branch|refactor\w*|migration|ticket|job|work|one)"
    r"|for (?:now|today|the moment|the time being)|this time|until (?:i|we)\b)\b"
)
EVERYWHERE = re.compile(
    r"(?i)\b(?:(?:all|any|every|whatever|whichever|across|no matter (?:the|which|what))"
    r" (?:of )?(?:my |our |the )?(?:other )?(?:projects?|repos?|repositor(?:y|ies)|codebases?)\b"
    r"|global (?:rule|preference)|not (?:just|only) (?:here|(?:in )?this (?:repo|project)))"
    r"|(?:^|[,(] ?|(?:applies|goes|holds|and) )(?:everywhere|globally)\b"
)


def stated_in(turn: Turn) -> list[Statement]:
    if turn.kind == "commit":
        return []
    own = turn.kind == "chat"
    messages = [each.text for each in turn.said if each.speaker == "user" or not own]
    found = {}
    for message in messages:
        for text, scope, pasted, odds in read(message[: typed.MAX_SCANNED_CHARS]):
            source: Source = "note" if not own else "pasted" if pasted else "user"
            if source == "user" or odds >= SURE_ODDS:
                found[text] = Statement(make_id(turn.id, text), text, scope, source, odds)
    return list(found.values())


@lru_cache(maxsize=32)  # a turn that is under way is read at each of its hooks
def read(message: str) -> list[tuple[str, Scope, bool, float]]:
    found = []
    for line in typed.sentences(message):
        text = f"{line.lead} {line.text}".strip()
        if len(text) > MAX_RULE_CHARS or (odds := wording.odds("rule", text)) < MIN_ODDS:
            continue
        if stance_of(text).terms:  # "never do that again" says nothing to a later chat
            found.append((text, scope_of(text), line.pasted, round(odds, 2)))
    return sorted(found, key=lambda each: (each[2], -each[3]))[:MAX_PER_MESSAGE]


def scope_of(text: str) -> Scope:
    if EVERYWHERE.search(text):
        return "everywhere"
    return "task" if FOR_THE_TASK.search(text) else "project"

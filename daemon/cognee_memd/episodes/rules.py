"""Recognises the rules that a turn states, and how far each reaches."""

import re
from functools import lru_cache

from cognee_memd.domain.rules import Scope, Source, Statement
from cognee_memd.domain.turns import RULE_FILES, Turn, make_id
from cognee_memd.language import instructions, typed
from cognee_memd.language.demands import demand_of

SURE_ODDS = 0.0  # it is plainly worded
OFFERED_ODDS = -1.0  # the user is asked about it; only an earlier release stored lower ones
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
ONLY_HERE = re.compile(
    r"(?i)(?<!not )\b(?:only|just) (?:(?:in|for) )?this (?:project|repo|repository|codebase)\b"
    r"|\bthis (?:project|repo|repository|codebase) (?:only|alone)\b"
)


def stated_in(turn: Turn) -> list[Statement]:
    if turn.kind == "commit" or turn.scripted or turn.host == RULE_FILES:  # that has a lesson
        return []
    own = turn.kind == "chat"
    found = {}
    for saying in (each for each in turn.said if each.speaker == "user" or not own):
        for text, scope, pasted, odds in read(saying.text):
            source: Source = "note" if not own else "pasted" if pasted else "user"
            if source != "user" and instructions.form_of(text) != "plain":
                continue
            if saying.occasion == "dialog":  # the agent worded the options
                odds = OFFERED_ODDS
            elif saying.occasion == "refusal" and odds < SURE_ODDS:  # it is about this work
                scope, odds = "task", SURE_ODDS
            found[text] = Statement(make_id(turn.id, text), text, scope, source, odds)
    return list(found.values())


def read(message: str) -> list[Found]:
    return read_start(message[: typed.MAX_SCANNED_CHARS])


@lru_cache(maxsize=256)  # a turn that is under way is read at each of its hooks
def read_start(message: str) -> list[Found]:
    found: list[Found] = []
    before, is_dictated = "", False  # words for the product are no orders to the agent
    for line in typed.read_start(message):
        if not line.pasted and instructions.points_back_at_text(line.text):
            found = [(text, scope, pasted, OFFERED_ODDS) for text, scope, pasted, _ in found]
        is_dictated |= line.is_prose and instructions.dictates(line.text)
        if line.is_lead:
            continue
        text = f"{line.lead} {line.text}".strip()
        if (lifted := instructions.lifted_by(text)) and not demand_of(lifted).terms:
            text = f"{before} {text}".strip()  # "You can push to main. We dropped that rule."
        before = "" if line.pasted else line.text
        if len(text) > MAX_RULE_CHARS:
            continue
        form = "plain" if lifted else instructions.form_of(text)
        if form and demand_of(text).terms:  # "never do that again" says nothing to a later chat
            odds = SURE_ODDS if form == "plain" and not is_dictated else OFFERED_ODDS
            found.append((text, scope_of(text), line.pasted, odds))
    return sorted(found, key=lambda each: (each[2], -each[3]))[:MAX_PER_MESSAGE]


def has_typed(turn: Turn, text: str) -> bool:
    """Whether the user's own words in this turn give the rule."""
    messages = [each.text for each in turn.said if each.speaker == "user" and not turn.scripted]
    own = " ".join(s.text for each in messages for s in typed.sentences(each) if not s.pasted)
    asked, said = demand_of(text), demand_of(own)
    is_reversed = bool(asked.wanted & said.banned)
    return bool(asked.terms) and asked.terms <= said.terms and not is_reversed


def scope_of(text: str) -> Scope:
    if EVERYWHERE.search(text) and not ONLY_HERE.search(text):
        return "everywhere"
    if FOR_THE_TASK.search(text):
        return "task"
    return "paths" if instructions.folders_in(text) else "project"


def scope_of_note(text: str) -> Scope:
    return "everywhere" if scope_of(text) == "everywhere" else "project"


def scope_after(scope: Scope, old: str, new: str) -> Scope:
    """Of a rule that is reworded. It stays, unless the words change what they say of it."""
    was, now = scope_of(old), scope_of(new)
    if now == "task":  # its chat may be long over
        return scope
    is_narrowed = scope == "everywhere" and ONLY_HERE.search(new)
    is_said = now != was and (now != "project" or was == scope)
    return now if is_said or is_narrowed else scope

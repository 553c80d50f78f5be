"""Writes the user's rules for an agent: as instructions, and apart from the quoted records."""

from collections.abc import Sequence
from typing import NamedTuple

from cognee_memd.domain.rules import Rule
from cognee_memd.episodes.stances import stance_of, subject
from cognee_memd.recall.block import size
from cognee_memd.recall.recollections import plain, tag

ROOM = 1_100
PROMPT_ROOM = 600
MAX_LINE_CHARS = 500
MAX_SHARING = 3  # a word that more of the waiting rules have does not tell which one is meant

HEAD = ['<cognee-memory kind="rules">', "The user's standing instructions. Follow them:"]
FOOT = "</cognee-memory>"


class Section(NamedTuple):
    text: str  # empty if no rule is given
    given: list[Rule]


def section(rules: Sequence[Rule], room: int = ROOM) -> Section:
    """As many as fit, in their order. None is cut short."""
    room -= sum(map(size, [*HEAD, FOOT]))
    given = []
    for rule in rules:
        if size(line(rule)) <= room:
            room -= size(line(rule))
            given.append(rule)
    return Section("\n".join([*HEAD, *map(line, given), FOOT]) if given else "", given)


def line(rule: Rule) -> str:
    return f"- {plain(rule.text, MAX_LINE_CHARS)} {tag(rule.id)}"


def bearing_on(prompt: str, rules: Sequence[Rule]) -> list[Rule]:
    """Those that share two words with the prompt, or one that few of them have. Closest first."""
    asked = subject(prompt)
    shared = [asked & stance_of(rule.text).terms for rule in rules]
    scores = [sum(1 / sum(term in other for other in shared) for term in own) for own in shared]
    ranked = sorted(zip(scores, shared, rules, strict=True), key=lambda each: -each[0])
    return [rule for score, own, rule in ranked if len(own) > 1 or score >= 1 / MAX_SHARING]

"""Tells an agent's admission that it does not know from an answer."""

import re
from collections.abc import Sequence

MAX_SENTENCES = 4  # a longer answer went on to find something out
NOT = r"(?:n['’]t|\bnot|\bcannot|\bno|\bnothing|\bnone|\bunable to)\b"
KNOWLEDGE = (
    r"(?:know\w*|recall|remember|tell|say|says|sure|idea|memory of|records?|recorded|context"
    r"|information|explain\w*|documented|(?:find|see) (?:any\w*|a reason|why))\b"
)
ADMISSION = re.compile(
    rf"(?i)(?:\bI\b(?:\W+\w+){{0,2}}?\W*"
    rf"|\bthere(?:['’]s| is| are) |^(?=no\w* (?:in|records? of)\b)){NOT}"
    rf"(?: in(?: \w+){{1,4}}?| (?:have|really|be|any|an?|enough|that|prior|earlier)){{0,3}}"
    rf" {KNOWLEDGE}"
)
TURNS_TO_ANSWER = re.compile(r"(?i)\b(?:but|however|though)\b")


def is_admission(sentence: str) -> bool:
    found = ADMISSION.search(sentence)
    return bool(found and not TURNS_TO_ANSWER.search(sentence, found.end()))


def knows_nothing(answer: Sequence[str]) -> bool:
    return 0 < len(answer) <= MAX_SENTENCES and is_admission(answer[0])

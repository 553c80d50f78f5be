"""The line with which an agent credits a memory. It is ours, so it is never captured."""

import re

OWN_CREDIT = re.compile(r"(?:^|\n)[ *_>]*Cognee: [^\n]*\Z")


def without_credit(answer: str) -> str:
    return OWN_CREDIT.sub("", answer.rstrip()).rstrip()

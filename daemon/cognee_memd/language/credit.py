"""The line with which an agent credits a memory. It is ours, so it is never captured."""

import re

LABEL = r"[*_`]{0,4}Cognee[*_`]{0,4}: ?[*_`]{0,4} "
ID = re.compile(r"\[`?([^\s\[\]`]{1,120})`?\](?!\()")
OWN_LINE = re.compile(rf"[ \t>]{{0,8}}(?:<su[bp]>|\()?{LABEL}")
# In a list or after other words it could be about cognee itself, so there it must name an id.
WITH_ID = re.compile(rf"(?:^[ \t>]{{0,8}}[-*+—] |(?<=[.!?]) )\(?{LABEL}(?=.{{0,400}}{ID.pattern})")
LAST_ITEM = re.compile(rf"[ >]{{0,8}}\* {LABEL}")
FENCES = ("```", "~~~")
MAX_CREDITS = 8


def without_credit(answer: str) -> str:
    return parted(answer)[0]


def credited_ids(answer: str) -> list[str]:
    return ID.findall(parted(answer)[1])[:MAX_CREDITS]


def parted(answer: str) -> tuple[str, str]:
    """The answer's own text, and its credits."""
    if "Cognee" not in answer:
        return answer.rstrip(), ""
    kept: list[str] = []
    credits, in_code = [], False
    lines = answer.rstrip().split("\n")
    for number, line in enumerate(lines, 1):
        in_code ^= line.lstrip().startswith(FENCES)
        is_last = number == len(lines)
        found = OWN_LINE.match(line) or WITH_ID.search(line) or (is_last and LAST_ITEM.match(line))
        if found and (not in_code or is_last or ID.search(line)):
            credits.append(line[found.start() :])
            kept += filter(None, [line[: found.start()]])
        else:
            kept.append(line)
    return "\n".join(kept).strip("\n").rstrip(), "\n".join(credits)

"""Whether two copies of a turn tell the same story, although they were stored at different times.

Redaction changes between releases and with the user's patterns, and old output is shortened.
"""

import re

from cognee_memd.actions.error_lines import gist
from cognee_memd.domain.events import Step
from cognee_memd.domain.export_lines import TurnLine
from cognee_memd.domain.turns import Turn
from cognee_memd.privacy.redact import OMITTED, PRIVATE, REDACTED

GAP = re.compile("|".join(map(re.escape, (REDACTED, PRIVATE, OMITTED))))


def is_same_text(one: str, other: str) -> bool:
    """What one of them hides may be anything in the other."""
    if one == other or fits(one, other) or fits(other, one):
        return True
    ones, others = one.split("\n"), other.split("\n")
    return len(ones) == len(others) and all(
        fits(a, b) or fits(b, a) for a, b in zip(ones, others, strict=True)
    )


def fits(gapped: str, text: str) -> bool:
    first, *rest = GAP.split(gapped)
    if not rest:
        return gapped == text
    *middle, last = rest
    at = len(first)
    for piece in middle:
        if (found := text.find(piece, at)) < 0:
            return False
        at = found + len(piece)
    return text.startswith(first) and text[at:].endswith(last)


def leads_to(earlier: Turn | TurnLine, later: Turn | TurnLine) -> bool:
    return (
        is_same_text(earlier.prompt, later.prompt)
        and len(earlier.steps) <= len(later.steps)
        and all(map(is_same_call, earlier.steps, later.steps))
        and (
            # What looked like an answer may have been a remark before the next step.
            len(later.steps) > len(earlier.steps)
            or fits(earlier.answer + OMITTED, later.answer)
            or is_same_text(earlier.answer, later.answer)
        )
    )


def is_same_call(one: Step, other: Step) -> bool:
    return (
        one.tool == other.tool
        and is_same_text(one.input, other.input)
        and is_same_output(one.output, other.output)
    )


def is_same_output(one: str, other: str) -> bool:
    """Format 1 kept as output what is now a saying, such as a refusal or a subagent's report."""
    if not (one and other) or is_same_text(one, other):
        return True
    return is_same_text(one, gist(other)) or is_same_text(gist(one), other)


def is_copy(stored: Turn, line: TurnLine) -> bool:
    """Either may have gone on for longer, but no call ended otherwise."""
    return (leads_to(stored, line) or leads_to(line, stored)) and all(
        mine.ok == step.ok or mine.refused  # format 1 took a refused call for one that ran
        for mine, step in zip(stored.steps, line.steps, strict=False)
    )


def contradicts(stored: Turn, line: TurnLine) -> bool:
    """For a transcript, which may know how a call ended where a hook had only its output."""
    calls = {step.call_id: step for step in stored.steps if step.call_id and not step.refused}
    return any(
        mine.ok != step.ok and mine.output not in step.output and step.output not in mine.output
        for step in line.steps
        if not step.refused and (mine := calls.get(step.call_id))
    )

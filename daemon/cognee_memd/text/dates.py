"""Finds the stretch of time that a question names: "yesterday", "in May 2024", "2024-05-08"."""

import re
from datetime import datetime, timedelta

MONTHS = (  # noqa: SIM905
    "january february march april may june july august september october november december"
).split()
DAY = r"(\d{1,2})(?:st|nd|rd|th)?\b"
ISO = re.compile(r"\b(\d{4})-(\d\d)-(\d\d)\b")
NAMED = re.compile(
    rf"\b(?:(in|during|last) |{DAY}(?: of)? )?({'|'.join(MONTHS)})\b(?: {DAY})?(?:,? (\d{{4}})\b)?"
)
AGO = re.compile(r"\b(?:(\d{1,3}|an?|one|two|three|four) (day|week|month)s? ago|last (week|month))")
COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4}
DAYS = {"day": 1, "week": 7, "month": 30}
# What happened on a date is often talked about in the days after it.
AFTERMATH = timedelta(days=7)


def period(query: str, now: float) -> tuple[float, float] | None:
    """Start and end in seconds since the epoch. Days are the local ones."""
    today = datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0, microsecond=0)
    try:
        found = dated(query.lower(), today) or relative(query.lower(), today)
        return (found[0].timestamp(), found[1].timestamp()) if found else None
    except (ValueError, OverflowError):  # no such date
        return None


def dated(query: str, today: datetime) -> tuple[datetime, datetime] | None:
    if match := ISO.search(query):
        start = datetime(int(match[1]), int(match[2]), int(match[3]))
        return start, start + AFTERMATH
    for preposition, before, month, after, year in NAMED.findall(query):
        if preposition or before or after or year:  # "may" alone is a verb
            start = datetime(
                int(year or today.year), MONTHS.index(month) + 1, int(before or after or 1)
            )
            if start > today and not year:
                start = start.replace(year=today.year - 1)
            return start, start + timedelta(days=0 if before or after else 30) + AFTERMATH
    return None


def relative(query: str, today: datetime) -> tuple[datetime, datetime] | None:
    if "yesterday" in query:
        return today - timedelta(days=1), today
    if match := AGO.search(query):
        unit = timedelta(days=DAYS[match[2] or match[3]])
        middle = today - unit * (COUNTS.get(match[1]) or int(match[1] or 1))
        return middle - unit, max(middle + unit * 0.8, middle + timedelta(days=1))
    return None

"""Reads the start of a period as people write it."""

import re
from datetime import datetime, time, timedelta

from cognee_memd.base.errors import UserError

FORMS = "a date (2026-03-14), a date and time, today, yesterday, or an age such as 12h, 3d or 2w"
DAYS_AGO = {"today": 0, "yesterday": 1}
UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def start_of(since: str, now: float) -> float:
    """In seconds since 1970. A day begins at local midnight, and an age counts back from now."""
    text = since.strip().lower()
    try:
        if text in DAYS_AGO:
            day = datetime.fromtimestamp(now).date() - timedelta(days=DAYS_AGO[text])
            return datetime.combine(day, time.min).timestamp()
        if age := re.fullmatch(r"(\d+) ?([hdw])", text):
            return max(0.0, now - timedelta(**{UNITS[age[2]]: int(age[1])}).total_seconds())
        return max(0.0, datetime.fromisoformat(text.upper()).timestamp())
    except (ValueError, OverflowError):
        raise UserError(f"cannot read {since[:40]!r} as a time", f"give {FORMS}") from None

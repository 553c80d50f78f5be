"""Text and times as people see them. Captured text can move no cursor and reorder no line."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return UNSAFE.sub("\N{REPLACEMENT CHARACTER}", text)


def one_line(text: str, limit: int) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def local_time(iso: str) -> str:
    return datetime.fromisoformat(iso).astimezone().strftime("%Y-%m-%d %H:%M")


def standing_line(standing: Mapping[str, str]) -> str:
    """From a `Standing`'s fields, so that a command can word one without loading msgspec."""
    label, by, note, why = (standing[name] for name in ("label", "by", "note", "why"))
    by = f" by {by}" if by and standing["state"] == "replaced" else ""
    return label + by + (f" ({note})" if note else "") + (f": “{why}”" if why else "")

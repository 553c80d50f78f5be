"""The one form that times take in replies and records."""

from datetime import UTC, datetime


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

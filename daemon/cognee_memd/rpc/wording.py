"""What the commands and the MCP tools both say of a result, and both take as an argument."""

from typing import Any

from cognee_memd.base.display import standing_line

ALL_READ = "No chat of this project waits to be read."
VERDICTS = {"uphold": "upheld", "dismiss": "dismissed", "reopen": "open"}


def bare_id(id: str) -> str:
    """As it was copied from a block or a list."""
    return id.strip("[]`, \t\r\n")


def standing_of(memory: dict[str, Any]) -> str:
    """In words, or nothing for a memory that stands."""
    return "" if memory["standing"]["state"] == "stands" else standing_line(memory["standing"])


def counted(turns: int, lessons: int) -> str:
    parts = ((turns, "turn"), (lessons, "lesson"))
    return " and ".join(f"{n:,} {noun}{'s' * (n > 1)}" for n, noun in parts if n)

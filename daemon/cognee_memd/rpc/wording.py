"""What the commands and the MCP tools both say of a result, and both take as an argument."""

from typing import Any

ALL_READ = "No chat of this project waits to be read."
VERDICTS = {"uphold": "upheld", "dismiss": "dismissed", "reopen": "open"}


def bare_id(id: str) -> str:
    """As it was copied from a block or a list."""
    return id.strip("[]`, \t\r\n")


def standing_of(memory: dict[str, Any]) -> str:
    """In words, or nothing for a memory that stands."""
    if memory["standing"]["state"] == "stands":
        return ""
    import msgspec  # both are slow to load, and seldom needed

    from cognee_memd.domain.marks import Standing

    return str(msgspec.convert(memory["standing"], Standing))

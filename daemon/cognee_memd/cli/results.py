"""How found memories are written. `quick_search` uses this too, so it must load quickly."""

from __future__ import annotations

from collections.abc import Iterator

from cognee_memd.base.display import local_time, one_line

TYPE_CHECKING = False  # even `typing` is slow to load
if TYPE_CHECKING:
    from typing import Any

PREVIEW_CHARS = 300

Line = tuple[str, bool]  # printable text, and whether it is bold


def result_lines(results: list[dict[str, Any]]) -> Iterator[Line]:
    for found in results:
        yield from heading_lines(found)
        by_agent = found.get("corrected_by_agent")
        if by_agent or found["correction"] not in found["text"]:
            label = "Agent's correction" if by_agent else "Correction"
            yield "  " + one_line(f"{label}: {found['correction']}", PREVIEW_CHARS), False
        yield "  " + one_line(found["text"], 2 * PREVIEW_CHARS), False
    if not results:
        yield "Nothing found.", False


def heading_lines(memory: dict[str, Any]) -> Iterator[Line]:
    origin = memory["host"] or memory["source"]
    taken_back = "taken back" if memory.get("taken_back") else ""
    parts = (memory["id"], local_time(memory["time"]), memory["project"], origin, taken_back)
    pinned = "pinned" if memory.get("pinned") else ""
    yield one_line("  ".join(filter(None, (*parts, pinned))), PREVIEW_CHARS), True
    if memory["standing"]["state"] != "stands":
        import msgspec

        from cognee_memd.episodes.standing import Standing

        standing = msgspec.convert(memory["standing"], Standing)
        yield "  " + one_line(f"Standing: {standing}", 2 * PREVIEW_CHARS), False

"""Finds rewinds. Codex goes on from one in a new file, whose first line says from which row."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from cognee_memd.hosts import json_lines

CONTINUATIONS = "rollout-*_*.jsonl"  # rollout-TIME-CHAT_PART.jsonl


def first_undone(path: Path, chat: str, began: str) -> int | None:
    """The `ordinal` of the first row that a later file of this chat takes back."""
    folder = path.absolute().parent
    by_day = len(folder.parents) > 2 and "".join(folder.parts[-3:]).isdigit()
    rewinds = rewinds_in(folder.parents[2], "*/*/*/") if by_day else rewinds_in(folder, "")
    return min((ordinal for time, ordinal in rewinds.get(chat, []) if time > began), default=None)


@cache
def rewinds_in(folder: Path, below: str) -> dict[str, list[tuple[str, int]]]:
    rewinds = defaultdict(list)
    for path in filter(Path.is_file, folder.glob(below + CONTINUATIONS)):
        try:
            with path.open("rb") as file:
                _, meta = next(json_lines.rows(file), (0, None))
        except OSError:  # it is reported if it is imported itself
            continue
        match meta:
            case {
                "payload": {
                    "id": str(chat),
                    "timestamp": str(time),
                    "history_base": {"end_ordinal_exclusive": int(ordinal)},
                }
            }:
                rewinds[chat].append((time, ordinal))
    return rewinds

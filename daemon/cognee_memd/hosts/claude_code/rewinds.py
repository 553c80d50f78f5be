"""Finds rewinds in a transcript, whose rows each name the one before as `parentUuid`."""

from typing import Any

Place = tuple[str, str]  # a session, and the uuid of one of its rows or "" for its start


class Tree:
    """A rewind leaves no row of its own: the next prompt has the same parent as an earlier one.

    Other branches, such as those of parallel tool calls, mean nothing.
    """

    def __init__(self) -> None:
        self._linked: set[Place] = set()
        self._turn_after: dict[Place, int] = {}  # going on from here takes back that turn

    def add(self, row: dict[str, Any]) -> bool:
        """Return False for a row that was written before."""
        place, parent = place_of(row, "uuid"), place_of(row, "parentUuid")
        if not (place[1] and parent[1]):
            return True
        if place in self._linked:
            return False
        self._linked.add(place)
        if parent in self._turn_after:  # the host may put rows of its own before the new prompt
            self._turn_after[place] = self._turn_after[parent]
        return True

    def begin_turn(self, prompt: dict[str, Any], index: int) -> int | None:
        """The index of the first turn that this prompt takes back, if it does."""
        if "parentUuid" not in prompt:
            return None
        parent = place_of(prompt, "parentUuid")
        first = self._turn_after.get(parent) if self._linked else None
        self._turn_after.pop(place_of(prompt, "uuid"), None)
        self._turn_after[parent] = index
        return first


def place_of(row: dict[str, Any], field: str) -> Place:
    return str(row.get("sessionId")), str(row.get(field) or "")

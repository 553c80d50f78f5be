"""An agent's todo list, whichever tool it keeps it with."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from cognee_memd.domain.events import Step


class Todo(Struct, frozen=True):
    text: str
    state: Literal["pending", "in progress", "done"] = "pending"


Todos = dict[str, Todo]  # in order, by the host's key for each
TodoTool = Callable[[Todos, Step], Todos]  # the list after one stored call

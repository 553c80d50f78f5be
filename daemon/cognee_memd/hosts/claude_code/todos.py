"""Claude Code's two ways to keep a todo list: all at once, or a task at a time."""

import re

from cognee_memd.domain.events import Step, Todo, Todos, TodoTool
from cognee_memd.hosts.todos import objects_in, todo, whole_list

# The result as it is stored from a hook, and from a transcript.
CREATED = re.compile(r"(?:task: id: |Task #)(\w+)(?:\s+subject| created successfully): (.+)")


def created(todos: Todos, step: Step) -> Todos:
    said = CREATED.match(step.output)
    return todos | {said[1]: Todo(said[2])} if said else todos


def updated(todos: Todos, step: Step) -> Todos:
    change = next(objects_in(step.input), {})
    if not (old := todos.get(key := str(change.get("taskId")))):
        return todos
    text = str(change.get("subject") or old.text)
    new = todo(text, change["status"]) if "status" in change else Todo(text, old.state)
    return todos | {key: new}


TOOLS: dict[str, TodoTool] = {"TodoWrite": whole_list, "TaskCreate": created, "TaskUpdate": updated}

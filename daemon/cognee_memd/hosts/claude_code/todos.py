"""Claude Code's two ways to keep a todo list: all at once, or a task at a time."""

import re

from cognee_memd.domain.events import Step
from cognee_memd.domain.todos import Todo, Todos, TodoTool
from cognee_memd.hosts.todos import objects_in, todo, whole_list

# A hook is given the new task as an object, and a transcript has this sentence.
CREATED = re.compile(r"Task #(?P<id>\w+) created successfully: (?P<subject>.+)")


def created(todos: Todos, step: Step) -> Todos:
    said = CREATED.match(step.output)
    for task in [said.groupdict()] if said else objects_in(step.output):
        if "id" in task and "subject" in task:
            return todos | {str(task["id"]): Todo(str(task["subject"]))}
    return todos


def updated(todos: Todos, step: Step) -> Todos:
    change = next(objects_in(step.input), {})
    if not (old := todos.get(key := str(change.get("taskId")))):
        return todos
    text = str(change.get("subject") or old.text)
    new = todo(text, change["status"]) if "status" in change else Todo(text, old.state)
    return todos | {key: new}


TOOLS: dict[str, TodoTool] = {"TodoWrite": whole_list, "TaskCreate": created, "TaskUpdate": updated}

"""What the daemon needs to know about a host, and what the adapters share."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cognee_memd.actions.git import messages_in
from cognee_memd.domain.events import Event, Kind, Refusal, Saying, Step, Todo, Todos, TodoTool
from cognee_memd.settings import Settings

Payload = dict[str, Any]

PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
FILE_HEADING = re.compile(r"^\*\*\* \w+ File: ", re.MULTILINE)
PATCH_FRAME = re.compile(r"^(?:\*\*\* (?:Begin Patch|End Patch|End of File)|@@)$\n?", re.MULTILINE)
COMMITTED = re.compile(r"^\[[^\]\n]{1,300} [0-9a-f]{7,40}\] ", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Host:
    name: str
    title: str
    events: Mapping[str, Kind]  # the host's names for the events that we use
    # Events that lead to recall, but whose hook is not worth waiting for.
    hurried_events: tuple[str, ...] = ()
    # Events that the agent need not wait for at all, where the host offers that.
    background_events: tuple[str, ...] = ()
    parse: Callable[[Payload], Event | None]  # None for an event that we do not use
    # Whether the reply to this event reaches the model. If not, context waits for one that does.
    carries_context: Callable[[Event], bool]
    # Whether it may, though that is not promised. Context is then sent, and still waits.
    may_carry_context: Callable[[Event], bool] = lambda event: False
    # The host's own stdout, given its payload, context for the model and a notice for the user.
    reply: Callable[[Payload, str, str], Payload | None]
    # The files of a project that it gives its model at every start.
    instruction_files: tuple[str, ...] = ("AGENTS.md",)
    # False if its hooks are not given the answer, so a turn without one was not cut off.
    passes_on_answers: bool = True
    mode_variable: str = ""
    pid_variable: str = ""
    # Whether the process with this command line holds many chats.
    hosts_many_chats: Callable[[list[str]], bool] = lambda command: False
    # Whether such a process runs every chat's hooks with its first launch's variables.
    stale_environment: bool = False
    # With one of these arguments a script gives the prompt, unless an editor's is there too.
    script_arguments: tuple[str, ...] = ()
    editor_arguments: tuple[str, ...] = ()
    # The templates that it sends in the place of a prompt, as globs from the project or the home.
    templates: tuple[str, ...] = ()
    # The other hosts whose hooks it runs, and how its payloads are told from theirs.
    also_runs: tuple[str, ...] = ()
    wrote: Callable[[Payload], bool] = lambda payload: False
    # Programs that run its hooks, and send payloads of another form.
    variants: tuple["Host", ...] = ()
    # Runs in a thread when a chat starts, given the launch. Returns a notice for the user.
    at_start: Callable[[Mapping[str, str], Settings], str] | None = None

    todo_tools: Mapping[str, TodoTool] = field(default_factory=dict)  # by name

    def is_scripted(self, command: list[str]) -> bool:
        words = {word.partition("=")[0] for word in command[1:]}
        return bool(words & set(self.script_arguments)) and not words & set(self.editor_arguments)

    @property
    def recall_events(self) -> list[str]:
        """The events whose hooks get the longer deadline."""
        recalling = (name for name, kind in self.events.items() if kind in ("start", "prompt"))
        return [name for name in recalling if name not in self.hurried_events]


def as_text(value: object) -> str:
    """A tool's arguments or result as plain lines, so that nothing hides behind JSON escapes."""
    if isinstance(value, dict):
        filled = {key: text for key, item in value.items() if (text := as_text(item))}
        return "\n".join(f"{key}: {text}" for key, text in filled.items())
    if isinstance(value, list):
        return "\n".join(map(as_text, value))
    return "" if value is None else str(value)


def as_json(arguments: object) -> str:
    return json.dumps(arguments, ensure_ascii=False)


def paths_in(arguments: Payload, *keys: str) -> list[str]:
    return [path for key in keys if isinstance(path := arguments.get(key), str) and path]


def describe_edit(path: str, changes: list[tuple[object, object]]) -> str:
    """The path, then each change as removed and added lines."""
    lines = [path]
    for old, new in changes:
        for sign, text in (("-", as_text(old)), ("+", as_text(new))):
            if text:
                lines.append(sign + text.rstrip("\n").replace("\n", "\n" + sign))
    return "\n".join(lines)


def dialog(answers: Iterable[tuple[str, str]]) -> list[Saying]:
    """Each question that was answered, then its answer, which may mean nothing alone."""
    return [
        saying
        for question, answer in answers
        if answer.strip()
        for saying in (Saying("agent", "dialog", question), Saying("user", "dialog", answer))
    ]


def commits_in(step: Step) -> list[Saying]:
    """The messages of a command's commits. It may have failed after them, as in a push."""
    if step.action != "shell" or not (step.ok or COMMITTED.search(step.output)):
        return []
    return [Saying("agent", "commit", message) for message in messages_in(step.input)]


def with_sayings(event: Event, sayings: list[Saying]) -> Event:
    """Add what a finished call says. Its step need not hold the same words again."""
    if event.step and event.kind == "tool":
        if sayings:
            event.step.output = ""
        if any(saying.occasion == "dialog" for saying in sayings):
            event.step.input = ""
        event.sayings = sayings or commits_in(event.step)
    return event


def turn_into_refusal(event: Event, step: Step, feedback: str) -> None:
    """For a host that reports a refused call as a result, which holds what the user typed."""
    step.output = ""
    event.refusals = [Refusal(step, [Saying("user", "refusal", feedback)])]
    event.kind, event.step = "said", None


def patch_step(step: Step, patch: str) -> Step:
    """Fill in a call to OpenAI's apply_patch tool."""
    step.action, step.files = "edit", [path.strip() for path in PATCHED_FILE.findall(patch)]
    step.input = FILE_HEADING.sub("", PATCH_FRAME.sub("", patch)).strip()
    return step


OBJECT_START = re.compile(r'\{\s*"')
CLOSED = ("completed", "cancelled", "deleted")


def objects_in(text: str) -> Iterator[dict[str, Any]]:
    """Nested ones too. A long call is stored without its middle, so the whole may not parse."""
    decoder = json.JSONDecoder()
    for start in OBJECT_START.finditer(text):
        with suppress(ValueError, RecursionError):
            yield decoder.raw_decode(text, start.start())[0]


def todo(text: object, status: object) -> Todo:
    if status in CLOSED:
        return Todo(str(text), "done")
    return Todo(str(text), "in progress" if status == "in_progress" else "pending")


def whole_list(_: Todos, step: Step, field: str = "content") -> Todos:
    """For a tool that is given every item at each call."""
    items = [item for item in objects_in(step.input) if item.get(field) and "status" in item]
    return {str(item[field]): todo(item[field], item["status"]) for item in items}

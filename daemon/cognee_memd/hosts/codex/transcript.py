"""Reads a Codex transcript: ~/.codex/sessions/YEAR/MONTH/DAY/rollout-*.jsonl."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from cognee_memd.base.project import Project
from cognee_memd.domain.events import Refusal, Saying
from cognee_memd.domain.export_lines import Fault, Item, Name, Time
from cognee_memd.hosts import json_lines
from cognee_memd.hosts.adapter import as_text
from cognee_memd.hosts.codex import hooks, memories
from cognee_memd.hosts.json_lines import Row
from cognee_memd.hosts.transcript import Transcript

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


SHELL_TOOLS = ("exec_command", "shell_command", "shell")
# They drive other calls, and their output may show a file that we could not then name.
PLUMBING = ("write_stdin", "exec", "wait")
HEADER = re.compile(r"(?:Chunk ID|Exit code|Wall time): (?:.*\n){1,6}?Output:\n?")
EXIT_CODE = re.compile(r"(?:Exit code:|exited with code) (-?\d{1,10})")
REFUSED = re.compile(
    r"(?:Wall time: .*\n)?(?:aborted(?: by user.*)?|(?:exec command |patch )?rejected by user)\s*\Z"
    r"|exec_command failed.{0,2000}rejected by user"
)
# What Codex itself tells the model in the user's role: instructions, or one whole element.
CONTEXT = re.compile(
    r"(?s)\s*(?:# AGENTS\.md instructions|<([a-z]+_[a-z_]+|skill)\b.*</\1>\s*\Z|</?image\b)"
)
PLAN = re.compile(r"(?ms)^<proposed_plan>(.*?)^</proposed_plan>")
NO_META = (
    "its first line, the `session_meta` that names the chat, is missing; import the whole file"
)


class Logged(Struct):
    timestamp: Time
    type: str
    payload: dict[str, Any]
    ordinal: int = 0


class Git(Struct):
    branch: str | None = None


class Meta(Struct):
    id: Name
    timestamp: str = ""
    cwd: str = ""
    source: Any = None
    git: Git | None = None


class Call(Struct):
    call_id: str
    name: str
    namespace: str | None = None
    arguments: str = ""
    input: str = ""


class CodexTranscript(Transcript):
    host = hooks.HOST.name
    subagent_tool = "spawn_agent"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._meta: Meta | None = None
        self._key = ""
        self._running = False
        self._calls: dict[str, Call] = {}
        self._ended: set[str] = set()  # a refused command is reported twice
        self._has_items = False  # newer releases report each command when it ends
        self._has_events = True
        self._rewinds: list[int] = []  # for each message of the user's: the first turn it undoes

    @staticmethod
    def recognises(row: dict[str, Any]) -> bool:
        return row.get("type") in ("session_meta", "response_item") and "payload" in row

    @staticmethod
    def notes_by_project(path: Path, text: str) -> list[tuple[Project, str]]:
        return memories.by_project(path, text)

    def read(self, rows: Iterable[Row]) -> Iterator[Item]:
        """Events hold what was said. Only a file without them is read by the model's messages."""
        rows, head = iter(rows), []
        for row in rows:
            head.append(row)
            if isinstance(row[1], dict) and typed_in(row[1].get("payload")) is not None:
                break
        else:
            self._has_events = False
        yield from super().read(chain(head, rows))
        if self._meta is None:
            yield Item(0, Fault(NO_META))

    def take(self, row: dict[str, Any]) -> None:
        if row.get("type") not in ("session_meta", "turn_context", "event_msg", "response_item"):
            return
        logged = msgspec.convert(row, Logged)
        if logged.type == "session_meta":
            self._meta = self._meta or msgspec.convert(logged.payload, Meta)
        elif (
            self._meta is None
            or "subagent" in str(self._meta.source)
            or hooks.MEMORIES_FOLDER.search(self._meta.cwd)
        ):
            return
        elif logged.type == "turn_context":
            self._key = as_text(logged.payload.get("turn_id")) or self._key
            self._meta.cwd = as_text(logged.payload.get("cwd")) or self._meta.cwd
        elif logged.type == "event_msg":
            self._take_event(logged, self._meta)
        elif logged.payload.get("type") != "message":
            self._take_tool(logged.payload)
        elif "compaction_output" not in str(row.get("metadata")):
            self._take_message(logged, self._meta)

    def _take_event(self, logged: Logged, meta: Meta) -> None:
        self._has_items |= "item" in logged.payload
        if (text := typed_in(logged.payload)) is not None:
            self._take_prompt(text, logged, meta)
        match logged.payload:
            case {"type": "task_started"}:
                self._key, self._running = as_text(logged.payload.get("turn_id")), True
            case {"type": "agent_message", "message": said} | {
                "item": {"type": "AgentMessage", "content": said}
            } if self._has_events:
                self._take_words(text_of(said))
            case {"item": {"type": "Plan", "text": str(plan)}} if self._has_events:
                self.hear(Saying("agent", "plan", plan))
            case {"item": {"type": "CommandExecution", "id": str(id)} as item}:
                self._calls.pop(id, None)
                output, code = as_text(item.get("aggregated_output")), item.get("exit_code")
                declined = item.get("status") == "declined"
                self._add_command(id, item.get("command"), output, code, declined)
            case {"type": "task_complete"}:
                self._running = False
                self.settle()
            case {"type": "turn_aborted"}:
                self._running = False
                self.interrupt()
            case {"type": "thread_rolled_back", "num_turns": int(count)} if count > 0:
                self.take_back(min(self._rewinds[-count:], default=len(self.turns)))
                del self._rewinds[-count:]

    def _take_message(self, logged: Logged, meta: Meta) -> None:
        role, content = logged.payload.get("role"), logged.payload.get("content")
        parts = (
            [text_of([part]) for part in content]
            if isinstance(content, list)
            else [text_of(content)]
        )
        if role == "assistant" and not self._has_events:
            self._take_words("\n".join(parts))
        elif role == "user":
            for part in parts:
                if part.startswith("<subagent_notification>"):
                    self._take_status(decoded(part.partition(">")[2].rpartition("<")[0]))
                elif part.startswith("<turn_aborted>"):
                    self.interrupt()
            own = "\n".join(part for part in parts if part and not CONTEXT.match(part))
            if own and not self._has_events:
                self._take_prompt(own, logged, meta)

    def _take_words(self, text: str) -> None:
        for plan in PLAN.findall(text):
            self.hear(Saying("agent", "plan", plan))
        self.say(PLAN.sub("", text))

    def _take_status(self, told: dict[str, Any]) -> None:
        """A notice has one subagent's status, and the result of a wait has several."""
        if isinstance(status := told.get("status"), dict):
            for state in (status, *status.values()):
                if isinstance(state, dict) and isinstance(report := state.get("completed"), str):
                    self.report(report)

    def _take_prompt(self, text: str, logged: Logged, meta: Meta) -> None:
        own, key = hooks.typed(text), self._key or logged.timestamp.isoformat()
        if text.strip() and not own.strip():
            return
        if self.turns and self.turns[-1].key == key and (self._running or self.working):
            turn = self.turns[-1]
            # Some releases write a message both as an event and as an item.
            if own != (turn.sayings[-1].text if turn.sayings else turn.prompt):
                self._rewinds.append(len(self.turns))
                self.hear(Saying("user", "prompt", own))
        elif not (self.turns and (self.turns[-1].key, self.turns[-1].prompt) == (key, own)):
            self._rewinds.append(len(self.turns))
            branch = (meta.git and meta.git.branch) or ""
            self.prompt(meta.id, key, own, logged.timestamp, meta.cwd, branch)
            self.turns[-1].scripted = meta.source == "exec"
            undone = first_undone(self.path, meta.id, meta.timestamp)
            self.turns[-1].taken_back = undone is not None and logged.ordinal >= undone

    def _take_tool(self, payload: dict[str, Any]) -> None:
        match payload:
            case {"type": "function_call" | "custom_tool_call"}:
                self.call_tool()
                call = msgspec.convert(payload, Call)
                self._calls[call.call_id] = call
            case {"call_id": str(id), "output": output} if id in self._calls:
                self._take_result(self._calls.pop(id), text_of(output))

    def _take_result(self, call: Call, result: str) -> None:
        arguments, refused = decoded(call.arguments), bool(REFUSED.match(result))
        output, code = unwrap(result)
        if call.name == "apply_patch":
            patch = {"command": call.input or arguments.get("input")}
            output = "" if code == 0 else output
            self._add(call.call_id, call.name, patch, output, code == 0, refused)
        elif call.name in SHELL_TOOLS:
            if code is not None or not (
                self._has_items and HEADER.match(result)
            ):  # or still running
                command = arguments.get("cmd") or arguments.get("command")
                self._add_command(call.call_id, command, output, code, refused)
        elif call.name not in PLUMBING:
            name = "__".join(filter(None, [(call.namespace or "").rstrip("_"), call.name]))
            self._add(call.call_id, name, arguments or {"input": call.input}, output, None, refused)
        if call.name in ("wait", "wait_agent"):
            self._take_status(decoded(result))

    def _add_command(
        self, id: str, command: object, output: str, code: object, refused: bool
    ) -> None:
        match command:
            case [_, "-c" | "-lc", script]:
                command = script
            case [*words]:
                command = shlex.join(map(str, words))
        if id not in self._ended:
            self._ended.add(id)
            ok = None if code is None else code == 0
            self._add(id, "Bash", {"command": command}, output, ok, refused)

    def _add(
        self, id: str, tool: str, arguments: object, output: str, ok: bool | None, refused: bool
    ) -> None:
        hook = hooks.Hook(
            hook_event_name="PostToolUse",
            session_id="",
            tool_name=tool,
            tool_use_id=id,
            tool_input=arguments,
            tool_response=output,
        )
        step = hooks.step_of(hook)
        if refused:
            step.ok, step.refused, step.output = False, True, ""
            self.add_refusal(Refusal(step))
            return
        if ok is not None:  # a hook has to guess; the transcript knows
            step.ok, step.output = ok, output
        self.add_step(step, hooks.said_in_call(tool, arguments, output))


def typed_in(payload: object) -> str | None:
    """The text of an event that reports a message in the user's role."""
    match payload:
        case {"type": "user_message", "message": said} | {
            "item": {"type": "UserMessage", "content": said}
        }:
            return text_of(said)
    return None


def text_of(content: object) -> str:
    if isinstance(content, list):
        content = [part["text"] for part in content if isinstance(part, dict) and "text" in part]
    return as_text(content)


def decoded(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def unwrap(result: str) -> tuple[str, int | None]:
    """A result without the header that Codex puts on it, and the exit code given there."""
    if header := HEADER.match(result):
        code = EXIT_CODE.search(header[0])
        return result[header.end() :], int(code[1]) if code else None
    match decoded(result):
        case {"output": str(output), "metadata": {"exit_code": int(number)}}:
            return output, number
    return result, None


TRANSCRIPT = CodexTranscript

"""Reads a Codex transcript: ~/.codex/sessions/YEAR/MONTH/DAY/rollout-*.jsonl."""

import json
import re
import shlex
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from cognee_memd.domain.export_lines import Name, Time
from cognee_memd.hosts.adapter import as_text
from cognee_memd.hosts.codex import hooks
from cognee_memd.hosts.transcript import Transcript

SHELL_TOOLS = ("exec_command", "shell_command", "shell")
# They drive other calls, and their output may show a file that we could not then name.
PLUMBING = ("write_stdin", "exec", "wait")
HEADER = re.compile(r"(?:Chunk ID|Exit code|Wall time): (?:.*\n){1,6}?Output:\n?")
EXIT_CODE = re.compile(r"(?:Exit code:|exited with code) (-?\d{1,10})")


class Logged(Struct):
    timestamp: Time
    type: str
    payload: dict[str, Any]


class Git(Struct):
    branch: str | None = None


class Meta(Struct):
    id: Name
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

    def __init__(self) -> None:
        super().__init__()
        self._meta: Meta | None = None
        self._key = ""
        self._calls: dict[str, Call] = {}
        self._has_items = False  # newer releases report each command when it ends

    @staticmethod
    def recognises(row: dict[str, Any]) -> bool:
        return row.get("type") == "session_meta" and "payload" in row

    def take(self, row: dict[str, Any]) -> None:
        if row.get("type") not in ("session_meta", "turn_context", "event_msg", "response_item"):
            return
        logged = msgspec.convert(row, Logged)
        if logged.type == "session_meta":
            self._meta = self._meta or msgspec.convert(logged.payload, Meta)
        elif self._meta is None or "subagent" in str(self._meta.source):
            return
        elif logged.type == "response_item":
            self._take_tool(logged.payload)
        elif logged.type == "turn_context":
            self._key = as_text(logged.payload.get("turn_id")) or self._key
            self._meta.cwd = as_text(logged.payload.get("cwd")) or self._meta.cwd
        else:
            self._take_event(logged, self._meta)

    def _take_event(self, logged: Logged, meta: Meta) -> None:
        """Events hold what was said. The model's own messages have the host's context mixed in."""
        self._has_items |= "item" in logged.payload
        match logged.payload:
            case {"type": "task_started", "turn_id": str(key)}:
                self._key = key
            case {"type": "user_message", "message": said} | {
                "item": {"type": "UserMessage", "content": said}
            }:
                self._take_prompt(text_of(said), logged, meta)
            case {"type": "agent_message", "message": said} | {
                "item": {"type": "AgentMessage", "content": said}
            }:
                self.say(text_of(said))
            case {"item": {"type": "CommandExecution", "id": str(id)} as item}:
                self._calls.pop(id, None)
                output = as_text(item.get("aggregated_output"))
                self._add_command(id, item.get("command"), output, item.get("exit_code"))
            case {"type": "task_complete"}:
                self.settle()

    def _take_prompt(self, text: str, logged: Logged, meta: Meta) -> None:
        key = self._key or logged.timestamp.isoformat()
        repeated = any((turn.key, turn.prompt) == (key, text) for turn in self.turns[-1:])
        if not (repeated or text.lstrip().startswith(hooks.NOTICES)):
            branch = (meta.git and meta.git.branch) or ""
            self.prompt(meta.id, key, text, logged.timestamp, meta.cwd, branch)

    def _take_tool(self, payload: dict[str, Any]) -> None:
        match payload:
            case {"type": "function_call" | "custom_tool_call"}:
                self.call_tool()
                call = msgspec.convert(payload, Call)
                if call.name not in PLUMBING:
                    self._calls[call.call_id] = call
            case {"call_id": str(id), "output": output} if id in self._calls:
                self._take_result(self._calls.pop(id), text_of(output))

    def _take_result(self, call: Call, result: str) -> None:
        arguments = decoded(call.arguments)
        output, code = unwrap(result)
        if call.name == "apply_patch":
            patch = {"command": call.input or arguments.get("input")}
            self._add(call.call_id, call.name, patch, "" if code == 0 else output, code == 0)
        elif call.name not in SHELL_TOOLS:
            name = "__".join(filter(None, [(call.namespace or "").rstrip("_"), call.name]))
            self._add(call.call_id, name, arguments or {"input": call.input}, output, None)
        elif code is not None or not (self._has_items and HEADER.match(result)):  # or still running
            command = arguments.get("cmd") or arguments.get("command")
            self._add_command(call.call_id, command, output, code)

    def _add_command(self, id: str, command: object, output: str, code: object) -> None:
        match command:
            case [_, "-c" | "-lc", script]:
                command = script
            case [*words]:
                command = shlex.join(map(str, words))
        self._add(id, "Bash", {"command": command}, output, None if code is None else code == 0)

    def _add(self, id: str, tool: str, arguments: object, output: str, ok: bool | None) -> None:
        hook = hooks.Hook(
            hook_event_name="PostToolUse",
            session_id="",
            tool_name=tool,
            tool_use_id=id,
            tool_input=arguments,
            tool_response=output,
        )
        step = hooks.step_of(hook)
        if ok is not None:  # a hook has to guess; the transcript knows
            step.ok, step.output = ok, output
        self.add_step(step)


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

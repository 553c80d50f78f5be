"""Reads a Claude Code transcript: ~/.claude/projects/PROJECT/SESSION.jsonl."""

import re
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from cognee_memd.domain.export_lines import Name, Time
from cognee_memd.hosts import json_lines
from cognee_memd.hosts.claude_code import hooks
from cognee_memd.hosts.transcript import Transcript

NOTICES = (*hooks.NOTICES, "[Request interrupted by user", "<bash-")
COMMAND = re.compile(r"<command-name>([^<]*)")
SENT_TOGETHER = timedelta(seconds=1)


class Block(Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: "str | list[Block] | None" = None
    is_error: bool | None = None


class Message(Struct):
    content: str | list[dict[str, Any]] = ""
    model: str | None = None


class Logged(Struct, rename="camel"):
    session_id: Name
    uuid: str
    timestamp: Time
    cwd: str = ""
    git_branch: str | None = None
    prompt_id: str | None = None
    message: Message = msgspec.field(default_factory=Message)
    tool_use_result: Any = None


class ClaudeCodeTranscript(Transcript):
    host = hooks.HOST.name

    def __init__(self) -> None:
        super().__init__()
        self._calls: dict[str, Block] = {}

    @staticmethod
    def recognises(row: dict[str, Any]) -> bool:
        return "type" in row and ("sessionId" in row or "leafUuid" in row)

    @staticmethod
    def cwd_of_notes(folder: Path) -> str | None:
        # A project's memory lies beside its transcripts, which name the project.
        for transcript in folder.parent.glob("*.jsonl") if folder.name == "memory" else []:
            with transcript.open("rb") as file:
                for _, row in islice(json_lines.rows(file), json_lines.HEAD_ROWS):
                    if isinstance(row, dict) and isinstance(cwd := row.get("cwd"), str):
                        return cwd.replace("\0", "")
        return None

    def take(self, row: dict[str, Any]) -> None:
        if row.get("isSidechain") or row.get("isMeta") or row.get("isCompactSummary"):
            return
        match row:
            case {"type": "user"}:
                self._take_user(msgspec.convert(row, Logged))
            case {"type": "assistant"}:
                self._take_assistant(msgspec.convert(row, Logged).message)
            case {"attachment": {"type": "queued_command", "commandMode": "prompt"} as queued}:
                # Typed while the agent worked, so it has no key of its own.
                logged = msgspec.convert(
                    row | {"message": {"content": queued.get("prompt")}}, Logged
                )
                text = text_of(blocks_of(logged.message))
                self._prompt(logged, self.turns[0].key if self.turns else logged.uuid, text)

    def _take_user(self, logged: Logged) -> None:
        blocks = blocks_of(logged.message)
        if results := [block for block in blocks if block.type == "tool_result"]:
            for result in results:
                self._take_result(result, logged)
            return
        text, key = text_of(blocks), logged.prompt_id or logged.uuid
        if text.lstrip().startswith(NOTICES):
            self.settle()
            return
        if self.turns and self.turns[0].key == key:
            self.settle()
            last = self.turns[-1]
            if last.answer or last.steps or logged.timestamp - last.time > SENT_TOGETHER:
                # A fork begins with a copy of its parent's turns, under its first prompt's id.
                self.discard()
        self._prompt(logged, key, as_typed(text))

    def _prompt(self, logged: Logged, key: str, text: str) -> None:
        self.prompt(
            logged.session_id, key, text, logged.timestamp, logged.cwd, logged.git_branch or ""
        )

    def _take_assistant(self, message: Message) -> None:
        if message.model == "<synthetic>":  # the host's own words, such as an API error
            return
        for block in blocks_of(message):
            if block.type == "text":
                self.say(block.text)
            elif block.type == "tool_use":
                self.call_tool()
                self._calls[block.id] = block

    def _take_result(self, result: Block, logged: Logged) -> None:
        if (call := self._calls.pop(result.tool_use_id, None)) is None:
            return
        content = result.content
        text = text_of(content) if isinstance(content, list) else content
        hook = hooks.Hook(
            hook_event_name="PostToolUseFailure" if result.is_error else "PostToolUse",
            session_id=logged.session_id,
            tool_name=call.name,
            tool_use_id=call.id,
            tool_input=call.input,
            tool_response=logged.tool_use_result or text,
            error=text,
        )
        self.add_step(hooks.step_of(hook))


def blocks_of(message: Message) -> list[Block]:
    if isinstance(message.content, str):
        return [Block("text", message.content)]
    used = ("text", "tool_use", "tool_result")
    return msgspec.convert([b for b in message.content if b.get("type") in used], list[Block])


def text_of(blocks: list[Block]) -> str:
    return "\n".join(block.text for block in blocks if block.text)


def as_typed(text: str) -> str:
    """A slash command is written down in tags."""
    if text.startswith("<command-") and (name := COMMAND.search(text)):
        arguments = text.partition("<command-args>")[2].partition("</command-args>")[0]
        return f"/{name[1].lstrip('/')} {arguments}".strip()
    return text


TRANSCRIPT = ClaudeCodeTranscript

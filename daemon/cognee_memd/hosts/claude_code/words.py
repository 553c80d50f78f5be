"""Who said what in Claude Code's prompts and tool calls. Hooks and transcripts both come here."""

import re
from typing import Any

from cognee_memd.domain.events import Refusal, Saying, Step
from cognee_memd.hosts.adapter import as_text, dialog

# What the host, a hook or another agent sends in the place of a prompt.
NOTICES = (
    "<task-notification>",
    "<local-command-",
    "<agent-message",
    "<cross-session-message",
    "<teammate-message",
    "Another Claude session sent a message",
    "Operation stopped by hook:",
    "Stop hook feedback:",
)
LEADING_ELEMENT = re.compile(r"(?s)\s*<(ide_\w+|system-reminder)>.*?</\1>\s*")
REFUSALS = (
    "The user doesn't want to proceed with this tool use.",
    "The user doesn't want to take this action right now.",
    "Permission for this tool use was denied. The tool use was rejected",
    "[Request interrupted by user for tool use]",
)
# A call that the host dropped because another in its batch failed, or that a hook denied.
CALLED_OFF = re.compile(
    r"<tool_use_error>(?:Sibling tool call errored|Cancelled)"
    r"|(?:Hook )?PreToolUse:\S+ (?:denied|hook error)"
)
USER_SAID = re.compile(r"(?s)[Tt]he user said:\n(.*?)(?:\n\nNote: The user's next message .*)?\Z")
# The host's own text in the place of the user's, when they would rather talk than answer a dialog.
WANTS_TO_TALK = "The user wants to clarify"
SUBAGENT_TOOLS = ("Agent", "Task")
# What the host adds to a subagent's report.
REPORT_TRAILER = re.compile(r"(?m)^(?:agentId: \S+ .{0,200}\n)?<usage>([^<]{0,400})</usage>\s*\Z")


def typed(prompt: str) -> str:
    """The part of a prompt that is the user's own, which may be none."""
    start = 0
    while inserted := LEADING_ELEMENT.match(prompt, start):
        start = inserted.end()
    return "" if prompt[start:].lstrip().startswith(NOTICES) else prompt[start:]


def said_in_call(tool: str, arguments: dict[str, Any], response: object) -> list[Saying]:
    """The dialog, approved plan or subagent's report that a successful call holds."""
    fields = arguments | response if isinstance(response, dict) else arguments
    if tool == "AskUserQuestion" and isinstance(answers := fields.get("answers"), dict):
        return dialog(
            (question, f"{as_text(answer)}\n{notes_on(question, fields)}")
            for question, answer in answers.items()
        )
    if tool == "ExitPlanMode" and (plan := as_text(fields.get("plan"))):
        return [Saying("agent", "plan", plan)]
    if tool in SUBAGENT_TOOLS and (report := text_in(fields.get("content"))):
        return [Saying("subagent", "report", report)]
    return []


def notes_on(question: str, fields: dict[str, Any]) -> str:
    match fields.get("annotations"):
        case dict(annotations) if isinstance(annotations.get(question), dict):
            return as_text(annotations[question].get("notes"))
    return ""


def is_refusal(response: object) -> bool:
    """Whether this is what the model is told of a call that was refused or called off."""
    text = text_in(response)
    return text.startswith(REFUSALS) or bool(CALLED_OFF.match(text))


def refusal(step: Step, arguments: dict[str, Any], response: object) -> Refusal:
    step.ok, step.refused, step.output = False, True, ""
    if CALLED_OFF.match(text_in(response)):
        return Refusal(step)
    plans = said_in_call(step.tool, arguments, None) if step.tool == "ExitPlanMode" else []
    sayings = [Saying("agent", "plan", plan.text, refused=True) for plan in plans]
    said = USER_SAID.search(text_in(response))
    if said and not said[1].startswith(WANTS_TO_TALK):
        sayings.append(Saying("user", "refusal", said[1]))
    return Refusal(step, sayings)


def text_in(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(as_text(block.get("text")) for block in content if isinstance(block, dict))
    return content if isinstance(content, str) else ""

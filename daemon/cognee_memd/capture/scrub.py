"""Decides what of an event may be kept, and redacts and bounds it."""

import re
from collections.abc import Iterable
from functools import lru_cache
from os.path import dirname, join
from typing import Literal

from msgspec.structs import replace

from cognee_memd.actions.shell_commands import files_changed, worth_keeping
from cognee_memd.base.project import Project, other_repositories
from cognee_memd.domain.events import Event, Saying, Step
from cognee_memd.language.credit import without_credit
from cognee_memd.privacy.denied import touches_denied_path
from cognee_memd.privacy.hidden import HiddenByChat
from cognee_memd.privacy.paths import MAX_PATH
from cognee_memd.privacy.redact import Redactor
from cognee_memd.settings import Settings

Verdict = Literal["kept", "passed", "denied"]

MAX_TEXT_CHARS = 50_000
MAX_INPUT_CHARS = 4_000
MAX_OUTPUT_CHARS = 6_000
MAX_NAME_CHARS = 300
MAX_FILES = 50
# Our own injected block, and what a host adds to a prompt or a result.
NOT_THE_USERS = ("cognee-memory", "system-reminder")
OWN_TOOL = re.compile(r"cognee[-_]mem(d|ory)", re.IGNORECASE)

remembered_name = lru_cache(512)(Redactor.clean_name)  # the same few recur in every event
LIVE_CHATS = HiddenByChat()  # one for the process: hooks, the spool and commands all consult it


def in_chat(settings: Settings, session: str) -> Settings:
    """The settings for text that comes from inside a live chat, which keeps hidden what it hid."""
    return replace(settings, redactor=settings.redactor.within(LIVE_CHATS.of(session)))


def scrub_text(text: str, redactor: Redactor, limit: int = MAX_TEXT_CHARS) -> str:
    return redactor.clean(without_inserts(text), limit)


def without_inserts(text: str) -> str:
    for tag in NOT_THE_USERS:
        text = without_element(text, tag)
    return valid_unicode(text)


def scrub_prompt(text: str, redactor: Redactor) -> str:
    redactor.hear_user(without_inserts(text))
    return scrub_text(text, redactor).strip()


def scrub_answer(text: str, redactor: Redactor, final: bool = True) -> str:
    answer = without_credit(scrub_text(text, redactor))
    if answer:
        redactor.hear_agent(answer, final)
    return answer


def scrub_sayings(sayings: list[Saying], redactor: Redactor) -> list[Saying]:
    scrubbed = []
    for saying in sayings:
        if saying.speaker == "user":
            text = scrub_prompt(saying.text, redactor)
        elif saying.occasion in ("remark", "dialog", "answer"):
            text = scrub_answer(saying.text, redactor, saying.occasion != "remark")
        else:  # it is not addressed to the user
            text = without_credit(scrub_text(saying.text, redactor))
        if text := text.strip():
            scrubbed.append(replace(saying, text=text))
    return scrubbed


def scrub_name(name: str, redactor: Redactor) -> str:
    clean = remembered_name if len(name) <= MAX_NAME_CHARS else Redactor.clean_name
    return clean(redactor.outside_chat, valid_unicode(name), MAX_NAME_CHARS)


def is_wanted(step: Step, settings: Settings) -> bool:
    return (
        settings.capture.allows_tool(step.tool, step.input)
        and not OWN_TOOL.search(step.tool)
        and (step.action != "shell" or worth_keeping(step.input, step.ok, step.output))
    )


def is_denied(step: Step, cwd: str, settings: Settings) -> bool:
    return touches_denied_path(step, cwd, settings.capture.denied_paths)


def screen(step: Step, cwd: str, settings: Settings) -> Verdict:
    """The one judgement of a call, captured or imported."""
    if is_denied(step, cwd, settings):
        return "denied"
    return "kept" if is_wanted(step, settings) else "passed"


def overhear(step: Step, redactor: Redactor) -> None:
    """A denied call is dropped, but the agent has seen its secrets and may repeat them."""
    scrub_text(step.input, redactor.for_tools(), MAX_INPUT_CHARS)
    redactor.clean_output("", valid_unicode(step.output), MAX_OUTPUT_CHARS)


def masked(event: Event) -> Event:
    """A relay has redacted this without knowing what its chat hid before."""
    redactor = Redactor().within(LIVE_CHATS.of(event.session))

    def mask_step(step: Step) -> Step:
        input, output, *files = map(redactor.mask, [step.input, step.output, *step.files])
        return replace(step, input=input, output=output, files=files)

    def mask_sayings(sayings: list[Saying]) -> list[Saying]:
        return [replace(saying, text=redactor.mask(saying.text)) for saying in sayings]

    if event.kind == "answer":
        redactor.hear_agent(event.text, final=True)
    elif event.kind == "prompt" and not event.notice:
        redactor.hear_user(event.text)
    return replace(
        event,
        text=redactor.mask(event.text),
        step=event.step and mask_step(event.step),
        sayings=mask_sayings(event.sayings),
        refusals=[
            replace(
                each, step=each.step and mask_step(each.step), sayings=mask_sayings(each.sayings)
            )
            for each in event.refusals
        ],
        scheduled=list(map(redactor.mask, event.scheduled)),
    )


def files_of(step: Step) -> list[str]:
    return (step.files or (files_changed(step.input) if step.action == "shell" else []))[:MAX_FILES]


def trees_visited(steps: Iterable[Step], cwd: str, here: Project) -> list[Project]:
    """The other working trees that hold these steps' files."""
    paths = (valid_unicode(path).replace("\0", "") for step in steps for path in files_of(step))
    folders = {dirname(join(cwd, path)) for path in paths if len(path) <= MAX_PATH}
    return other_repositories(folders, here)


def scrub_step(step: Step, cwd: str, project: Project, redactor: Redactor) -> Step:
    paths = [project.relative(scrub_name(path, redactor), cwd) for path in files_of(step)]
    # A file that was only read is still in the repository: a copy would add nothing but risk.
    output = "" if step.action == "read" and step.ok else step.output
    call = "" if step.action == "edit" else f"{step.tool} {step.input[:MAX_INPUT_CHARS]}"
    return replace(
        step,
        tool=scrub_name(step.tool, redactor),
        call_id=valid_unicode(step.call_id[:MAX_NAME_CHARS]),
        input=scrub_text(step.input, redactor.for_tools(), MAX_INPUT_CHARS),
        output=redactor.clean_output(call, without_inserts(output), MAX_OUTPUT_CHARS),
        files=list(dict.fromkeys(map(redactor.mask, paths))),
    )


def valid_unicode(text: str) -> str:
    """JSON can carry half of a surrogate pair, which SQLite and servers refuse."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def without_element(text: str, tag: str) -> str:
    kept, position = [], 0
    while (start := text.find(f"<{tag}", position)) >= 0:
        if (end := text.find(f"</{tag}>", start)) < 0:
            break
        kept.append(text[position:start])
        position = end + len(tag) + 3
    return "".join([*kept, text[position:]])

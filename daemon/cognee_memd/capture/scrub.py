"""Decides what of an event may be kept, and redacts and bounds it."""

import re
from collections.abc import Iterable
from functools import lru_cache
from os.path import dirname, join

from msgspec.structs import replace

from cognee_memd.base.project import Project, other_repositories
from cognee_memd.domain.events import Saying, Step
from cognee_memd.privacy.denied import touches_denied_path
from cognee_memd.privacy.paths import MAX_PATH
from cognee_memd.privacy.redact import Redactor
from cognee_memd.settings import Settings
from cognee_memd.text.credit import without_credit
from cognee_memd.text.shell_commands import files_changed, worth_keeping

MAX_TEXT_CHARS = 50_000
MAX_INPUT_CHARS = 4_000
MAX_OUTPUT_CHARS = 6_000
MAX_NAME_CHARS = 300
MAX_FILES = 50
# Our own injected block, and what a host adds to a prompt or a result.
NOT_THE_USERS = ("cognee-memory", "system-reminder")
OWN_TOOL = re.compile(r"cognee[-_]mem(d|ory)", re.IGNORECASE)

remembered_name = lru_cache(512)(Redactor.clean_name)  # the same few recur in every event


def scrub_text(text: str, redactor: Redactor, limit: int = MAX_TEXT_CHARS) -> str:
    return redactor.clean(without_inserts(text), limit)


def without_inserts(text: str) -> str:
    for tag in NOT_THE_USERS:
        text = without_element(text, tag)
    return valid_unicode(text)


def scrub_answer(text: str, redactor: Redactor) -> str:
    return without_credit(scrub_text(text, redactor))


def scrub_sayings(sayings: list[Saying], redactor: Redactor) -> list[Saying]:
    scrubbed = []
    for saying in sayings:
        scrub = scrub_text if saying.speaker == "user" else scrub_answer
        if text := scrub(saying.text, redactor).strip():
            scrubbed.append(replace(saying, text=text))
    return scrubbed


def scrub_name(name: str, redactor: Redactor) -> str:
    clean = remembered_name if len(name) <= MAX_NAME_CHARS else Redactor.clean_name
    return clean(redactor, valid_unicode(name), MAX_NAME_CHARS)


def is_wanted(step: Step, settings: Settings) -> bool:
    return (
        settings.capture.allows_tool(step.tool, step.input)
        and not OWN_TOOL.search(step.tool)
        and (step.action != "shell" or worth_keeping(step.input, step.ok, step.output))
    )


def is_denied(step: Step, cwd: str, settings: Settings) -> bool:
    return touches_denied_path(step, cwd, settings.capture.denied_paths)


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
        input=scrub_text(step.input, redactor, MAX_INPUT_CHARS),
        output=redactor.clean_output(call, without_inserts(output), MAX_OUTPUT_CHARS),
        files=list(dict.fromkeys(paths)),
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

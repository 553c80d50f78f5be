"""The few lines that the user, not the model, sees inside an agent."""

from contextlib import suppress

import anyio

from cognee_memd.base.display import one_line
from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problem
from cognee_memd.capture.intake import Arrival
from cognee_memd.daemon.chats import Chat
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.domain.events import Event
from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.rules import Rule
from cognee_memd.episodes.rules import read
from cognee_memd.memory.rules import Rulebooks
from cognee_memd.settings import Settings
from cognee_memd.store import readings, rules
from cognee_memd.store.captures import Stored
from cognee_memd.store.database import Store
from cognee_memd.store.derivations import Urgency
from cognee_memd.store.sessions import Session
from cognee_memd.store.syncs import Sync

MAX_PROBLEMS = 3
MAX_PROBLEM_CHARS = 400
MAX_STATUS_PROBLEM_CHARS = 70


def connected(
    settings: Settings, dataset: str, last_final: Sync | None, problems: list[Problem]
) -> str:
    # Others, such as a model that is not downloaded yet, are told without calling memory broken.
    serious = ("database", "server_") if settings.server else ("database",)
    broken = settings.problems or any(problem.code.startswith(serious) for problem in problems)
    state = "needs attention" if broken else "Connected"
    lines = [f"Cognee Memory {state} (mode: {settings.mode}, dataset: {dataset})"]
    if not settings.capture.enabled and settings.capture.readable:
        lines.append("Capture is off; recall goes on.")
    if last_final and not last_final.requests:
        lines.append("This chat's last final sync was sent.")
    elif last_final:
        why = one_line(last_final.error, MAX_PROBLEM_CHARS) or "it is under way"
        lines.append(f"This chat's last final sync has not been sent yet: {why}")
    return "\n".join(lines + describe(problems))


def not_connected(problems: list[Problem]) -> str:
    return "\n".join(["Cognee Memory cannot use its database; events wait.", *describe(problems)])


def describe(problems: list[Problem]) -> list[str]:
    lines = [one_line(f"{each.message}; {each.fix}", MAX_PROBLEM_CHARS) for each in problems]
    if len(lines) > MAX_PROBLEMS:
        lines[MAX_PROBLEMS:] = ["`cognee-memd status` lists the rest."]
    return lines


def status_line(
    settings: Settings, session: Session | None, recalled: int, problems: list[Problem]
) -> str:
    parts = [
        f"cognee: {session.dataset if session else settings.dataset}",
        settings.mode,
        f"{recalled} recalled",
        f"{session.entries if session else 0} saved" if settings.capture.enabled else "capture off",
    ]
    if problems:
        parts.append(f"! {one_line(problems[0].message, MAX_STATUS_PROBLEM_CHARS)}")
    return " · ".join(parts)


SHOWN_CHARS = 100
REACH = {
    "task": "this chat",
    "paths": "some files",
    "project": "this project",
    "everywhere": "all projects",
}
# The reply to any other event may be read by nobody, so its news waits for one of these.
TELLING = ("prompt", "answer")


async def gather_rules(
    rulebooks: Rulebooks, deriver: Deriver, chat: Chat, event: Event, stored: Stored | None
) -> None:
    if stored is None or stored.turn is None:
        return
    # The prompt may have gone through the spool, or have run out of time here.
    missed = event.kind == "answer" and chat.prompt_read != stored.turn
    if missed:
        await deriver.caught_up(urgency=Urgency.FRESH)  # an answered turn's rules are derived
    if (stated := stated_in(event)) or missed:
        session = stored.session
        place = rules.Place(session.dataset, session.project, session.name, session.server)
        book = await rulebooks.listed(place)
        for rule in rules.in_force(book):
            if rule.learned_in == stored.turn and (missed or is_among(rule, stated)):
                chat.learned[rule.id] = rule_line(
                    rule, [r for r in book if r.replaced_by in rule.ids]
                )
    if event.kind in TELLING:
        chat.prompt_read = stored.turn


def tell_rules(chat: Chat, event: Event) -> str:
    if event.kind not in TELLING:
        return ""
    lines, chat.learned = chat.learned.values(), {}
    return "\n".join(lines)


def stated_in(event: Event) -> set[str]:
    sayings = [*event.sayings, *(each for refusal in event.refusals for each in refusal.sayings)]
    messages = [saying.text for saying in sayings if saying.speaker == "user"]
    messages += [event.text] if event.kind == "prompt" else []
    return {found[0] for message in messages for found in read(message)}


def is_among(rule: Rule, stated: set[str]) -> bool:
    return any(each.text in stated for each in (rule, *rule.repeats))


def rule_line(rule: Rule, replaced: list[Rule]) -> str:
    instead = f" It replaces “{one_line(replaced[0].text, SHOWN_CHARS)}”" if replaced else ""
    return (
        f"Cognee learned a rule for {REACH[rule.scope]}: “{one_line(rule.text, SHOWN_CHARS)}”"
        f"{instead} To drop it: cognee-memd retire {rule.id}"
    )


MAX_TOLD = 3
TELLING_SECONDS = 0.2


async def with_written_rules(
    notice: str, store: Store, arrival: Arrival, stored: Stored | None
) -> str:
    """Add the rules that a model has written since. They wait in the store for a user to see."""
    record = arrival.record
    is_watched = not (record.scripted or (record.agent and record.agent.scripted))
    if not (stored and is_watched and arrival.event.kind in ("start", *TELLING)):
        return notice
    session, lines = stored.session, [notice] if notice else []
    with anyio.move_on_after(TELLING_SECONDS), suppress(UserError):
        new = await store.read(readings.untold, session.dataset, session.project, session.server)
        if new and arrival.stdout(notice="shown?") != arrival.stdout():
            standing = [each for each in new if each.state in ("in force", "suggested")]
            lines += map(written_line, standing[-MAX_TOLD:])
            if more := len(standing[:-MAX_TOLD]):
                lines.append(f"And {more} more. To see them: cognee-memd rules")
            await store.write(readings.told, session.dataset, [each.id for each in new])
    return "\n".join(lines)


def written_line(lesson: Lesson) -> str:
    words = f"“{one_line(lesson.statement, 2 * SHOWN_CHARS)}”"
    what = f"a rule for {REACH[lesson.scope]}" if lesson.kind == "rule" else "that a rule has ended"
    if lesson.state == "suggested":
        return f"Cognee suggests {what}: {words} To accept it: cognee-memd pin {lesson.id}"
    instead = f" It replaces {lesson.replaces}." if lesson.replaces else ""
    return (
        f"Cognee learned {what}, as the {lesson.writer} worded it: {words}{instead}"
        f" To drop it: cognee-memd retire {lesson.id}"
    )


def saved_rule(id: str, text: str) -> str:
    words = one_line(text, SHOWN_CHARS)
    return f"Cognee: the agent saved a rule: “{words}” To drop it: cognee-memd retire {id}"

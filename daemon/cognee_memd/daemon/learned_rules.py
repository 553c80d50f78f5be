"""Tells the user, once and in one line, that words of theirs have become a rule."""

from cognee_memd.daemon.chats import Chat
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.domain.events import Event
from cognee_memd.domain.rules import Rule
from cognee_memd.episodes.rules import read
from cognee_memd.recall.rulebooks import Rulebooks
from cognee_memd.store import rules
from cognee_memd.store.captures import Stored
from cognee_memd.store.derivations import Urgency
from cognee_memd.text.terminal import one_line

SHOWN_CHARS = 100
REACH = {"task": "this chat", "project": "this project", "everywhere": "all projects"}
# The reply to any other event may be read by nobody, so its news waits for one of these.
TELLING = ("prompt", "answer")


async def gather(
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
                chat.learned[rule.id] = line(rule, [r for r in book if r.replaced_by in rule.ids])
    if event.kind in TELLING:
        chat.prompt_read = stored.turn


def tell(chat: Chat, event: Event) -> str:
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


def line(rule: Rule, replaced: list[Rule]) -> str:
    instead = f" It replaces “{one_line(replaced[0].text, SHOWN_CHARS)}”." if replaced else ""
    return (
        f"Cognee learned a rule for {REACH[rule.scope]}: “{one_line(rule.text, SHOWN_CHARS)}”."
        f"{instead} To drop it: cognee-memd retire {rule.id}"
    )

"""Keeps what a server answers too late for a prompt, and hands it to that chat's next hook."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from cognee_memd.cognee.remote import Answer, RemoteHit
from cognee_memd.episodes.episode import Episode
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.episodes import Memory
from cognee_memd.recall.entries import MAX_CHARS, PREAMBLE, Block, Section, pack, quoted
from cognee_memd.recall.moment import Moment, Question
from cognee_memd.recall.writing import Recollection, as_passages
from cognee_memd.store import episodes, turns

MAX_SERVER_HITS = 3
MAX_KEPT, KEPT_SECONDS = 2, 600
PROMPT_CHARS = 160
LATE = "found by the server, too late for its prompt"


async def in_time(moment: Moment, answer: Answer) -> list[RemoteHit]:
    """The server's hits, if it has them by the deadline. Otherwise they are kept for later."""
    if await answer.is_in_time():
        return answer.hits
    if moment.event.kind == "prompt" and not moment.event.notice:
        kept = [each for each in moment.questions if not each.answer.is_empty]
        kept.append(Question(moment.event.text, time.time(), asker(moment), answer))
        moment.questions[:] = kept[-MAX_KEPT:]
    return []


def have_arrived(questions: Sequence[Question]) -> bool:
    return any(each.answer.hits for each in questions)


async def block(moment: Moment) -> Block | None:
    """Only now are the hits judged against what the chat has seen, and what the store knows."""
    arrived = [each for each in moment.questions if each.answer.hits]
    moment.questions[:] = [each for each in moment.questions if not each.answer.hits]
    audience, sections, told = await moment.audience(), [], set[str]()
    for question in arrived:
        if question.asker != asker(moment) or time.time() - question.time > KEPT_SECONDS:
            continue
        which = f"A late answer to the earlier prompt {quoted(question.prompt, PROMPT_CHARS)}."
        section = Section("prompt", MAX_CHARS // MAX_KEPT, head=[which, PREAMBLE])
        hits = [hit for hit in question.answer.hits if hit.id not in told]
        for item in await from_server(moment.memory, audience, hits, set()):
            if section.add(as_passages(replace(item, why=LATE), moment.project, question.prompt)):
                told.add(item.id)
        sections.append(section)
    packed = pack("prompt", *sections)
    return packed and replace(packed, turn=moment.turn)


def asker(moment: Moment) -> tuple[str, ...]:
    """What must be the same when the answer is handed over."""
    settings = moment.settings
    # Under a fixed name, chats in different projects are one session.
    project = moment.project.id if settings.session_name else ""
    return settings.server, settings.api_key, settings.dataset, project


async def from_server(
    memory: Memory, audience: Audience, served: Sequence[RemoteHit], told: set[int]
) -> list[Recollection]:
    """Of a turn that the server found, the local copy is used: it has the episode and its marks."""
    found: list[Episode | RemoteHit] = []
    for hit in {hit.id: hit for hit in served if hit.session != audience.chat}.values():
        if local := await memory.store.read(episodes.with_ids, audience.dataset, [hit.id]):
            own = await memory.episodes([seq for seq in local if seq not in told], audience)
            found += [each for each in own if not audience.remembers(each.turns[-1])]
        elif not await memory.store.read(turns.was_forgotten, hit.id):
            found.append(hit)
    seen = await memory.store.read(audience.seen, [each.id for each in found])
    new = [each for each in found if seen.get(each.id, "mention") == "mention"]
    return [Recollection(each, "found by the server") for each in new[:MAX_SERVER_HITS]]

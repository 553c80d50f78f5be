"""Writes a memory as its passages, inside the episode's frame where that bears on the prompt."""

import re
from collections.abc import Iterator
from itertools import groupby

from cognee_memd.base.project import Project
from cognee_memd.domain.events import Passage
from cognee_memd.domain.marks import correction_label
from cognee_memd.domain.turns import AGENTS_NOTE, Turn
from cognee_memd.episodes.derivation import digest
from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.passages import THEIR_USER
from cognee_memd.language.requests import understand
from cognee_memd.recall import recollections as write
from cognee_memd.recall.framing import frame_of
from cognee_memd.recall.recollections import Recollection
from cognee_memd.search.query import Hit, joined

MAX_QUOTE_CHARS = 4_000
SHORT_TURN_CHARS = 400  # so short a turn reads best whole
SHORT_PROMPT_CHARS = 200
FRAME_WIDTH = 240

# Such a sentence means little without the one before it.
REFERS_BACK = re.compile(
    r"[*_]*(?:This|That|It|They|These|Otherwise|So|Because|Which)\b(?! \w+ is)"
)
KINDS = {"note": "Note", "decision": "Decision record", "commit": "Commit"}
OCCASIONS = {
    "refusal": "User, refusing",
    "plan": "Plan",
    "refused plan": "Plan, which the user refused",
    "commit": "Commit message",
}


def passage_key(turn_id: str, passage: Passage) -> str:
    """Marks a passage as seen, without keeping its words."""
    return digest(turn_id, passage.text).hex()


def places_of(hit: Hit, in_frame: bool) -> list[int]:
    """The chosen passages, with those that they cannot be understood without."""
    passages = hit.passages
    if in_frame and sum(len(each.text) for each in passages) <= SHORT_TURN_CHARS:
        return list(range(len(passages)))
    places = {place for place, _ in hit.quotes}
    best = hit.quotes[0].place
    follows = best and passages[best - 1].saying == passages[best].saying
    if in_frame and follows and REFERS_BACK.match(passages[best].text):
        places.add(best - 1)
    return sorted(places)


def frame_for(item: Recollection, query: str) -> Episode | None:
    return item.episode and frame_of(item.episode, f"{query} {item.hits[0].excerpt(0)}")


def leaves_out_a_fix(item: Recollection, frame: Episode | None) -> bool:
    """Then the chat has yet to hear of that fix, should the same error come."""
    if not (item.episode and item.episode.fixes and item.hits[0].quotes):
        return False
    return not frame or len(frame.fixes) < len(item.episode.fixes)


def written(item: Recollection, here: Project, frame: Episode | None, in_frame: bool) -> str:
    episode = item.episode
    assert episode
    turns = {turn.seq: turn for turn in episode.turns}
    hits = sorted(item.hits, key=lambda hit: turns[hit.turn].time)
    said = [line for hit in hits for line in quotations(item, turns[hit.turn], hit, in_frame)]
    lines = write.heading(item, here, full=in_frame)
    if frame:
        trigger = write.quoted(episode.trigger, MAX_QUOTE_CHARS)
        if said and said[0].endswith(trigger):
            lines.append(said.pop(0))
        elif says_what_for(episode.trigger):
            who = "Teammate" if episode.first.theirs else "User"
            lines.append(f"{who}: {trigger}")
            said = [line for line in said if line.removeprefix(f"{who}: “")[:-1] not in trigger]
        lines += write.story(frame, FRAME_WIDTH)
    lines += said
    # The reason may have come a turn later, in words that the prompt does not share.
    for reason in episode.reasons[: bool(frame) and len(episode.turns) > 1]:
        has_spoken = any(turns[hit.turn].id == reason.turn for hit in hits)
        if not has_spoken and not write.is_quoted(reason.text, lines):
            words = write.quoted(reason.text, MAX_QUOTE_CHARS)
            lines.append(f"{write.tag(reason.turn)} {reason.by.capitalize()}: {words}")
    if frame and frame.files:
        lines.append(f"Files: {write.file_list(frame)}")
    return "\n  ".join(lines)


def says_what_for(trigger: str) -> bool:
    """A prompt such as "commit" or "yes" tells nothing of the work that followed."""
    return 0 < len(trigger) <= SHORT_PROMPT_CHARS and not understand(trigger).names_no_subject


def quotations(item: Recollection, turn: Turn, hit: Hit, in_frame: bool) -> Iterator[str]:
    """A line for each speaker in a row. The heading has the user's correction already."""
    places = [at for at in places_of(hit, in_frame) if hit.passages[at].occasion != "correction"]
    prefix = "" if turn.id == item.id else f"{write.tag(turn.id)} "
    for label, run in groupby(
        places, lambda at: speaker_of(turn.kind, turn.host, hit.passages[at])
    ):
        yield f"{prefix}{label}: {write.quoted(joined(hit.passages, list(run)), MAX_QUOTE_CHARS)}"
        prefix = ""


def speaker_of(kind: str, host: str, passage: Passage) -> str:
    if passage.occasion == "correction":
        return correction_label(passage.speaker == "agent")
    if host == AGENTS_NOTE:
        return "Agent's note"
    if passage.speaker == THEIR_USER and kind not in KINDS:
        return THEIR_USER.capitalize()
    return KINDS.get(kind) or OCCASIONS.get(passage.occasion) or passage.speaker.capitalize()


def keys_of(item: Recollection, in_frame: bool) -> list[str]:
    return [
        passage_key(item.id_of(hit), hit.passages[place])
        for hit in item.hits
        if hit.quotes
        for place in places_of(hit, in_frame)
    ]

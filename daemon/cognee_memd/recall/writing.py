"""Writes a chosen memory as an entry: its passages, its whole episode, or a mention of it."""

import re
from collections.abc import Iterator
from itertools import groupby
from os.path import basename
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.project import Project
from cognee_memd.cognee.remote import RemoteHit
from cognee_memd.domain.events import Passage
from cognee_memd.domain.marks import correction_label
from cognee_memd.domain.turns import AGENTS_NOTE, Turn
from cognee_memd.episodes.derivation import THEIR_USER, digest
from cognee_memd.episodes.episode import Episode
from cognee_memd.language.excerpts import best_passage
from cognee_memd.language.reasons import MAX_REASON_CHARS
from cognee_memd.language.requests import understand
from cognee_memd.memory.choices import still_said
from cognee_memd.recall.entries import (
    MAX_CHARS,
    MAX_NAME_CHARS,
    Entry,
    Quotation,
    clipped,
    day,
    listed,
    plain,
    quoted,
    size,
    tag,
)
from cognee_memd.recall.framing import frame_of
from cognee_memd.search.query import Hit, joined
from cognee_memd.store.injections import Form, Injected

# Widths of a quotation.
FULL_WIDTHS = (360, 180, 100)
FRAME_WIDTH, MENTION_WIDTH, DECISION_WIDTH, ROOMY = 240, 300, 420, 200
MAX_EPISODE_CHARS = 2_400
MAX_FILES = 6
FEW_CHANGES = 2  # more would be scraps of a diff
SHORT_TURN_CHARS = 400  # so short a turn reads best whole
SHORT_PROMPT_CHARS = 200
# Such a sentence means little without the one before it.
REFERS_BACK = re.compile(
    r"[*_]*(?:This|That|It|They|These|Otherwise|So|Because|Which)\b(?! \w+ is)"
)
ALONG = "same episode"  # why an entry's other turns are in it
KINDS = {"note": "Note", "decision": "Decision record", "commit": "Commit"}
OCCASIONS = {
    "refusal": "User, refusing",
    "plan": "Plan",
    "refused plan": "Plan, which the user refused",
    "commit": "Commit message",
}


class Recollection(Struct, frozen=True):
    """One memory chosen for an agent, with the passages to quote from it."""

    source: Episode | RemoteHit
    why: str  # it was chosen, for the user to read in the viewer
    hits: list[Hit] = []  # with none, its gist is told
    label: str = ""  # for the heading: our own words
    form: Form = "full"  # the most that it may be given

    @property
    def episode(self) -> Episode | None:
        """None for a server's memory."""
        return self.source if isinstance(self.source, Episode) else None

    @property
    def id(self) -> str:
        return self.turn_of(self.hits[0]).id if self.hits else self.source.id

    def order_of(self, hit: Hit) -> tuple[float, int]:
        """An imported chat may give all its turns one time."""
        return self.turn_of(hit).time, hit.turn

    def turn_of(self, hit: Hit) -> Turn:
        assert self.episode
        return next(turn for turn in self.episode.turns if turn.seq == hit.turn)


class Said(NamedTuple):
    prefix: str  # its turn's id, if that is not the entry's
    label: str
    words: str


def as_episode(item: Recollection, here: Project) -> Iterator[Entry]:
    """For an error or a file."""
    if item.episode and item.form == "full":
        forms = (whole(item, item.episode, here, width) for width in FULL_WIDTHS)
        yield from (entry for entry in forms if size(entry.text) <= MAX_EPISODE_CHARS)
    yield mention(item, here)


def as_passages(item: Recollection, here: Project, query: str) -> Iterator[Entry]:
    """For a prompt. Each form lacks the weakest passage of the last, and at the end its frame."""
    if not item.episode:
        yield mention(item, here, query, 2 * FULL_WIDTHS[0])
    elif not item.hits:
        yield whole(item, item.episode, here, FULL_WIDTHS[0])
    while item.episode and item.hits:
        yield passages(item, item.episode, here, query)
        if sum(len(hit.quotes) for hit in item.hits) > 1:
            weakest = min(reversed(item.hits), key=lambda hit: hit.quotes[-1].score)
            hits = (replace(h, quotes=h.quotes[:-1]) if h is weakest else h for h in item.hits)
            item = replace(item, hits=[hit for hit in hits if hit.quotes])
        elif item.form == "full":
            item = replace(item, form="passage")
        else:
            return


def headed(item: Recollection, here: Project, form: Form, full: bool) -> Entry:
    """With its source, and whatever the reader must know before trusting the rest."""
    episode = item.source
    if isinstance(episode, RemoteHit):
        project = episode.project and f"project {plain(episode.project, MAX_NAME_CHARS)}"
        author = plain(episode.author, MAX_NAME_CHARS)
        whose = author and f"lesson from {author}, not your user's order"
        source = filter(None, [day(episode.time) if episode.time else "", project, "server", whose])
        memory = Injected(None, item.id, episode.score, "passage", item.why)
        return Entry([memory], lines=[f"{tag(item.id)} {', '.join(source)}"], labels=["server"])
    first, standing, marks = episode.first, episode.standing, episode.marks
    scores = {hit.turn: hit.score for hit in item.hits} or {first.seq: 0.0}
    ids = {turn.seq: turn.id for turn in episode.turns}
    entry = Entry([Injected(seq, ids[seq], score, form, item.why) for seq, score in scores.items()])
    entry.sources = [*ids.values(), *filter(None, [standing.by])]
    if form == "full":
        others = (seq for seq in ids if seq not in scores)
        entry.memories += [Injected(seq, ids[seq], 0.0, form, ALONG) for seq in others]
    name = plain(first.project_name, MAX_NAME_CHARS)
    project = f"project {name}" if full and name else ""
    if first.project != here.id and name:
        same_name = name == here.name and first.root
        project = f"other project {plain(first.root[-80:], 80) if same_name else name}"
        entry.labels.append("other project")
    labels = ["pinned" * marks.pinned, "a teammate's, not your user's" * first.theirs, item.label]
    parts = [
        day(first.time),
        plain(first.host, MAX_NAME_CHARS) if full else "",
        project,
        f"branch {plain(first.branch, MAX_NAME_CHARS)}" if full and first.branch else "",
        *labels,
        verdict(episode),
    ]
    entry.lines.append(f"{tag(item.id)} {', '.join(filter(None, parts))}")
    entry.labels += filter(None, [*labels, "" if standing.holds else standing.label])
    width = 400 if full else 200
    if standing.why:
        why = entry.quote("Why it no longer holds", width, standing.why)
        entry.lines.append(f"Why {tag(standing.by)}: {why}")
    if marks.correction:
        label = correction_label(marks.corrected_by_agent)
        entry.lines.append(f"{label}: {entry.quote(label, width, marks.correction)}")
        entry.labels.append(label.lower())
    return entry


def verdict(episode: Episode) -> str:
    """Its standing, unless it simply holds."""
    standing, later = episode.standing, episode.successor
    if standing.holds:
        return ""
    text = standing.label.upper() if episode.marks.retired else standing.label
    if standing.state == "replaced" and standing.by:
        text += f" on {day(later.first.time)}" if later else ""
        text += f" by {tag(standing.by)}"
    return f"{text}: {standing.note}" if standing.note else text


def mention(
    item: Recollection, here: Project, query: str = "", width: int = MENTION_WIDTH
) -> Entry:
    entry = headed(item, here, "mention" if item.form == "mention" else "passage", full=False)
    if isinstance(episode := item.source, RemoteHit):
        entry.lines.append(quoted(excerpt(episode.text, query, width), width))
        return entry
    asked, answer = episode.exchange
    what, why = episode.decision or asked, episode.reasons[0].text if episode.reasons else answer
    entry.lines.append(entry.quote("Gist", width, what, why * (why not in what), between=" … "))
    if stale := [file for file in episode.files if file.state][:2]:
        add_files(entry, replace(episode, files=stale))
    return entry


def decision(item: Recollection, episode: Episode, here: Project) -> Entry:
    """On one line, for the brief."""
    entry = headed(item, here, "mention", full=False)
    said = (clipped(text, DECISION_WIDTH) for text in gist_of(episode))
    entry.lines[0] += ": " + " ".join(entry.quote("Gist", DECISION_WIDTH, text) for text in said)
    # A sentence may leave out what it is about.
    if 0 < len(episode.files) <= 2:
        names = (entry.cite("Files", 60, basename(file.path)) for file in episode.files)
        entry.lines[0] += f" ({', '.join(names)})"
    return entry


def gist_of(episode: Episode) -> list[str]:
    """What was decided, and why if that does not say so itself."""
    what, why = (
        (episode.decision, episode.decision_reason) if episode.decision else episode.exchange
    )
    return [why] if what in why else [what] if why in what else [what, why]


def excerpt(passage: str, query: str, width: int) -> str:
    """The best sentence and what follows it, so that a short best sentence wastes no room."""
    passage = " ".join(passage.split())
    if len(passage) <= width or not query:
        return passage
    start = passage.find(best_passage(passage, query, width))
    if start > (latest := len(passage) - width):
        start = passage.find(" ", latest, start) + 1 or start
    return passage[max(start, 0) :]


def whole(item: Recollection, episode: Episode, here: Project, width: int) -> Entry:
    """With each quotation cut to about `width`."""
    entry = headed(item, here, "full", full=True)
    stated = [plain(reason.text, MAX_REASON_CHARS) for reason in episode.reasons[:3]]

    def say(label: str, text: str, limit: int = width) -> None:
        explains = any(reason in plain(text, limit) for reason in stated)
        entry.say(f"{label}, with the reason" if explains else label, text, limit)

    say(standalone(episode.first) or "Asked", episode.trigger)
    add_work(entry, episode, width)
    for turn, outline in list(zip(episode.turns, episode.outlines, strict=True))[1:][-3:]:
        if outline.subject:
            say("Then", turn.prompt, width * 2 // 3)
    say("Answer", episode.outcome)
    for reason in episode.reasons[: 3 if width > ROOMY else 2]:
        entry.say(f"Reason ({reason.by})", reason.text, MAX_REASON_CHARS)
    add_files(entry, episode)
    if len(episode.turns) > 1:
        entry.lines.append(f"Turns: {' '.join(tag(turn.id) for turn in episode.turns)}")
    return entry


def passages(item: Recollection, episode: Episode, here: Project, query: str) -> Entry:
    """Inside the episode's frame, where that bears on the prompt."""
    in_frame = item.form == "full"
    frame = frame_of(episode, f"{query} {item.hits[0].excerpt(0)}") if in_frame else None
    # A chat that has yet to hear of a fix is told it, should the same error come.
    is_whole = in_frame and len(frame.fixes if frame else []) == len(episode.fixes)
    entry = headed(item, here, "full" if is_whole else "passage", in_frame)
    hits = sorted(item.hits, key=item.order_of)
    said = [line for hit in hits for line in quotations(entry, item, hit, in_frame)]
    if frame:
        trigger = plain(episode.trigger, MAX_CHARS)
        if said and said[0].words == trigger:
            add_said(entry, said.pop(0))
        elif says_what_for(episode.trigger):
            who = "Teammate" if episode.first.theirs else "User"
            add_said(entry, Said("", who, trigger))
            said = [s for s in said if (s.prefix, s.label) != ("", who) or s.words not in trigger]
        add_work(entry, frame, FRAME_WIDTH)
    for each in said:
        add_said(entry, each)
    if frame:
        # The reason may have come a turn later, in words that the prompt does not share.
        for reason in episode.reasons[: len(episode.turns) > 1]:
            has_spoken = any(item.turn_of(hit).id == reason.turn for hit in hits)
            if not (has_spoken or entry.has(reason.text)):
                words = entry.quote(who := reason.by.capitalize(), MAX_CHARS, reason.text)
                entry.lines.append(f"{tag(reason.turn)} {who}: {words}")
        add_files(entry, frame)
    return entry


def says_what_for(trigger: str) -> bool:
    """A prompt such as "commit" or "yes" tells nothing of the work that followed."""
    return 0 < len(trigger) <= SHORT_PROMPT_CHARS and not understand(trigger).names_no_subject


def quotations(entry: Entry, item: Recollection, hit: Hit, in_frame: bool) -> Iterator[Said]:
    """A line for each speaker in a row. The heading has the user's correction already."""
    turn, said, places = item.turn_of(hit), hit.passages, places_of(hit, in_frame)
    entry.keys += [passage_key(turn.id, said[at].text) for at in places]
    said = [replace(each, text=still_said(each.text, item.episode)) for each in said]
    shown = [replace(each, text=f"{each.text} {each.command}".rstrip()) for each in said]
    prefix = "" if turn.id == item.id else f"{tag(turn.id)} "
    spoken = (at for at in places if said[at].occasion != "correction")
    for label, group in groupby(spoken, lambda at: speaker_of(turn, said[at])):
        yield Said(prefix, label, plain(joined(shown, list(group)), MAX_CHARS))
        prefix = ""


def add_said(entry: Entry, said: Said) -> None:
    entry.quotations.append(Quotation(said.label, said.words))
    entry.lines.append(f"{said.prefix}{said.label}: “{said.words}”")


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
    # What is said around a command is about that command.
    places |= {
        at
        for place in places
        for at in (place - 1, place + 1)
        if 0 <= at < len(passages)
        if passages[at].command and passages[at].saying == passages[place].saying
        if in_frame
    }
    return sorted(places)


def standalone(turn: Turn) -> str:
    """What a memory that is no chat's turn is called."""
    return "Agent's note" if turn.host == AGENTS_NOTE else KINDS.get(turn.kind, "")


def speaker_of(turn: Turn, passage: Passage) -> str:
    occasion = "" if passage.speaker == THEIR_USER else OCCASIONS.get(passage.occasion)
    if passage.speaker == "user" and not occasion and (turn.scripted or is_pasted(turn, passage)):
        return "Script's prompt" if turn.scripted else "Pasted text"  # not what the user settled
    return standalone(turn) or occasion or passage.speaker.capitalize()


def is_pasted(turn: Turn, passage: Passage) -> bool:
    """A typed sentence with code in it looks pasted too, so a prompt of one line is not doubted."""
    return passage.quoted and (passage.occasion != "prompt" or "\n" in turn.prompt.strip())


def passage_key(turn_id: str, text: str) -> str:
    """Names a passage without keeping its words."""
    return digest(turn_id, text).hex()


def add_work(entry: Entry, episode: Episode, width: int) -> None:
    """The first failure and the last ones, then what fixed them."""

    def changes(label: str, texts: list[str], limit: int) -> str:
        return entry.quote(label, limit, *texts, between="; ")

    attempts, most, half = episode.attempts, 4 if width > ROOMY else 3, width // 2
    for each in attempts if len(attempts) <= most else attempts[:1] + attempts[1 - most :]:
        tried = f"Tried {changes('Tried', each.tried, half + 20)}. " if each.tried else ""
        command = each.command and entry.cite("Failed", half, each.command)
        how = f": `{command}` →" if command else ", said the user:"
        error = entry.quote("Error" if command else "Failed, said the user", half + 60, each.error)
        entry.lines.append(f"{tried}Failed{how} {error}")
    for fix in episode.fixes[-2:]:
        label = "Fixed by" if fix.passed else "Last change, not confirmed by a rerun"
        done = changes(label, fix.changes, width + 40)
        passed = fix.passed and f"`{entry.cite('Then passed', half, fix.passed)}` passed"
        confirmed = f"{label} {done}; then {passed}" if fix.changes else f"Then {passed}"
        entry.lines.append(confirmed if fix.passed else f"{label}: {done}")
    if attempts and not episode.fixes:
        entry.lines.append("No fix was recorded.")
    if 0 < len(episode.changes) <= FEW_CHANGES:
        entry.lines.append(f"Changed: {changes('Changed', episode.changes, width * 2 // 3)}")


def add_files(entry: Entry, episode: Episode) -> None:
    names = [plain(f.path, 80) + f" ({f.state} since)" * bool(f.state) for f in episode.files]
    if names:
        entry.lines.append(f"Files: {listed(names, MAX_FILES)}")
    for file in episode.files[:MAX_FILES]:
        entry.cite("Files", 80, file.path)
    states = dict.fromkeys(file.state for file in episode.files[:MAX_FILES] if file.state)
    entry.labels += [f"files {state} since" for state in states]

"""Chooses what the brief and the anchor hold. Each function is one trip to the store."""

from collections.abc import Sequence
from sqlite3 import Connection

from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.work import ABOUT, Work, work_of
from cognee_memd.language import wording
from cognee_memd.language.requests import understand
from cognee_memd.language.terms import terms
from cognee_memd.recall import decisions, loading, work
from cognee_memd.recall.brief import Contents
from cognee_memd.recall.recollections import Recollection
from cognee_memd.recall.selection import Reader, gist_of
from cognee_memd.store import episodes, rules

MAX_WORK = 2
PINNED, DECISIONS, DROPPED = 3, 6, 2
LATELY = 15  # the newest decisions, which go before any older one
SPARE = 2  # times as many are looked at, since the working tree may yet rule some out


def for_brief(db: Connection, reader: Reader, branch: str) -> Contents:
    found = [each for each in work.on_branch(db, reader, branch) if each.unfinished][:MAX_WORK]
    return Contents(found, candidates(db, reader, found))


def for_question(db: Connection, reader: Reader, branch: str, question: str) -> Contents:
    """Finished work is an answer too, unless the question only steers, as "what's next?" does."""
    found = work.when_asked(db, reader, branch)
    if topic := topic_of(question):
        found = [each for each in found if topic & terms_of(each)]
    finished = [] if understand(question).is_routine else found[:1]
    found = [each for each in found if each.unfinished][:MAX_WORK] or finished
    return Contents(found, candidates(db, reader, found) if found else [])


def topic_of(question: str) -> set[str]:
    """In "…on the importer?" there is one, and in "…in the last session?" there is none."""
    words = " ".join(ABOUT.findall(question)).lower().split()
    return set(terms(" ".join(w for w in words if wording.weights("resume").get(w, 0) <= 0)))


def terms_of(found: Work) -> set[str]:
    todos = (todo.text for todo in found.todos)
    return set(terms(" ".join([found.opening, found.goal, found.next, *todos, *found.files])))


def for_anchor(db: Connection, reader: Reader, place: rules.Place) -> Contents:
    stages = work.stages_of(db, reader.session, reader.server)
    found = [work_of(stages)] if stages else []
    doubtful = sorted(rules.suggested(db, place), key=lambda rule: rule.time)
    said = [r.text for r in doubtful if r.source == "user" and r.session == place.session]
    return Contents(found, candidates(db, reader, found), said)


def candidates(db: Connection, reader: Reader, found: Sequence[Work]) -> list[Recollection]:
    """In order of weight, and among equals the newest first."""
    scope, files = (reader.dataset, reader.project), {path for w in found for path in w.files}
    pinned = loading.with_successors(db, episodes.pinned(db, *scope, PINNED), reader.server)
    decided = decisions.recent(db, *scope, reader.server)

    lately = {episode.key for episode in decided[:LATELY]}

    def weight(episode: Episode) -> tuple[bool, ...]:
        return (
            episode.pinned,
            episode.first.session_seq == reader.session,
            episode.key in lately,
            episode.decided_by == "user",
            # What an agent says only between tool calls is mostly a passing choice.
            any(episode.decision[:40] in turn.answer for turn in episode.turns),
            any(file.path in files for file in episode.files),
        )

    chosen = loading.distinct(pinned)
    worthy = filter(decisions.is_worth_briefing, decided)
    chosen += sorted(worthy, key=weight, reverse=True)[: SPARE * DECISIONS]
    chosen += decisions.dropped(decided)[:DROPPED]
    return [
        gist_of(episode, "pinned" if episode.pinned else "decision", form="mention")
        for episode in {episode.key: episode for episode in chosen}.values()
    ]


def that_matter(found: Sequence[Recollection]) -> list[Recollection]:
    """Of the candidates, once the working tree has been looked at."""
    standing, dropped = [], []
    for item in found:
        if item.episode and item.episode.standing.holds:
            item.label = "decided" if item.episode.decision else ""
            standing.append(item)
        elif item.episode and item.episode.standing.state == "dropped":
            dropped.append(item)
    # A dropped attempt is worth more than the oldest decisions, which would use up the room.
    return [*standing[:PINNED], *dropped[:DROPPED], *standing[PINNED:DECISIONS]]

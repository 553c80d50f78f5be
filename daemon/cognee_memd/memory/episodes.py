"""Loads episodes. There is no other way to get one, so every surface shows the same standing."""

from collections.abc import Callable, Iterator, Sequence
from sqlite3 import Connection

from msgspec.structs import asdict, replace

from cognee_memd.domain.marks import Standing
from cognee_memd.episodes import standing
from cognee_memd.episodes.derivation import outline_turn
from cognee_memd.episodes.episode import Episode, Story, story_of
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.choices import with_lessons, without_withdrawn
from cognee_memd.memory.lessons import Lessons
from cognee_memd.memory.rules import Rulebooks
from cognee_memd.memory.working_tree import Removed, WorkingTrees
from cognee_memd.store import episodes, turns
from cognee_memd.store.database import Store

MAX_REVERSALS = 4  # followed from one decision to the one that stands
FOLLOWING_TURNS = 6  # of the same chat, that are read for the deletion of a branch
RECENT_DECISIONS, RECENT_DISCARDS = 40, 5

Wanted = Callable[[Story], object]


class Memory:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.rules = Rulebooks(store)
        self.lessons = Lessons(store, self.rules)
        self._trees = WorkingTrees()

    async def by_turn(
        self,
        seqs: Sequence[int],
        audience: Audience,
        where: Wanted | None = None,
        removed: Removed | None = None,
    ) -> dict[int, Episode]:
        """The episode of each turn that the audience may see, in the order asked for.

        `where` spares the search for the standing of those that are not wanted anyway.
        """
        found: dict[int, Episode] = {}
        for start in range(0, len(seqs), episodes.PAGE):  # many short reads, not one long one
            page = await self.store.read(load, seqs[start : start + episodes.PAGE], audience, where)
            here, patient = audience.project, audience.patient
            checked = await self._trees.checked(distinct(page), here, patient, removed or {})
            by_key = {episode.key: episode for episode in checked}
            found |= {seq: by_key[episode.key] for seq, episode in page.items()}
        return found

    async def episodes(
        self, seqs: Sequence[int], audience: Audience, where: Wanted | None = None
    ) -> list[Episode]:
        return distinct(await self.by_turn(seqs, audience, where))

    async def decisions(self, audience: Audience, where: Wanted | None = None) -> list[Episode]:
        """The project's latest decisions and dropped attempts, newest first."""
        seqs = await self.store.read(deciding_turns, audience, RECENT_DECISIONS, RECENT_DISCARDS)
        found = filter(is_listed, await self.episodes(seqs, audience, where))
        return sorted(found, key=lambda episode: -episode.turns[-1].time)


def distinct(found: dict[int, Episode]) -> list[Episode]:
    return list({episode.key: episode for episode in found.values()}.values())


def deciding_turns(db: Connection, audience: Audience, limit: int, discards: int) -> list[int]:
    """Those that decided something, or whose work may have been thrown away. Newest first."""
    scope = audience.dataset, audience.project.id
    seqs = episodes.recent_decisions(db, *scope, limit)
    return list(episodes.times_of(db, seqs + episodes.before_discards(db, *scope, discards)))


def stands(episode: Episode) -> bool:
    return bool(episode.decision) and episode.standing.holds


def is_listed(episode: Episode) -> bool:
    return bool(episode.decision) or episode.standing.state == "dropped"


def load(
    db: Connection, seqs: Sequence[int], audience: Audience, where: Wanted | None
) -> dict[int, Episode]:
    """With the standing that the user's marks and later turns give them."""
    told = stories(db, seqs, audience)
    for seq in seqs:
        # A turn that is still open is an episode of its own.
        source = None if seq in told else turns.source(db, seq)
        if source and audience.sees(source.turn):
            told[seq] = story_of([source.turn], [outline_turn(source)], {})
    wanted = {story.key: story for story in told.values() if where is None or where(story)}
    judged = {key: with_standing(db, story, audience) for key, story in wanted.items()}
    return {seq: judged[told[seq].key] for seq in seqs if seq in told and told[seq].key in judged}


def stories(db: Connection, seqs: Sequence[int], audience: Audience) -> dict[int, Story]:
    outlined = episodes.outlines_with(db, seqs).values()
    wanted = [seq for outlines in outlined for seq in outlines]
    loaded = {turn.seq: turn for turn in turns.load(db, wanted, with_steps=False)}
    found: dict[int, Story] = {}
    for outlines in outlined:
        present = sorted((loaded[seq] for seq in outlines if seq in loaded), key=lambda t: t.time)
        # What the user rewound has a standing of its own.
        for taken_back in (False, True):
            members = [t for t in present if t.taken_back == taken_back and audience.sees(t)]
            if own := {turn.seq: outlines[turn.seq] for turn in members}:
                has_files = any(outline.files for outline in own.values())
                prints = episodes.fingerprints(db, list(own)) if has_files else {}
                story = with_lessons(db, story_of(members, list(own.values()), prints))
                found |= dict.fromkeys(own, story if audience.patient else without_withdrawn(story))
    return {seq: found[seq] for seq in seqs if seq in found}


def with_standing(db: Connection, story: Story, audience: Audience) -> Episode:
    now, successor = standing.by_marks(story), None
    if named := story.marks.replaced_by:
        seqs = episodes.with_ids(db, story.first.dataset, [named])
        successor = next(iter(stories(db, seqs, audience).values()), None)
    elif now.evidence not in ("user", "lesson") and (ended := ending(db, story, audience)):
        now, later = ended
        # The decision that replaced it may have been replaced in its turn.
        for _ in range(MAX_REVERSALS if later.files or later.replaceable else 0):
            successor = later
            if later.marks.pinned or (ended := ending(db, later, audience)) is None:
                break
            later = ended[1]
        if successor and now.state == "replaced":
            now = replace(now, by=successor.id)
    return Episode(**asdict(story), standing=now, successor=successor)


def ending(db: Connection, story: Story, audience: Audience) -> tuple[Standing, Story] | None:
    for seq, found in endings(db, story):
        later = stories(db, [seq], audience).get(seq)
        if later is None or later.key == story.key or not standing.by_marks(later).holds:
            continue
        if story.first.theirs or not later.first.theirs:  # only the user ends what is the user's
            why = standing.why_ended(later) if found.state == "dropped" else ""
            return replace(found, why=why, by=later.id), later
    return None


def endings(db: Connection, story: Story) -> Iterator[tuple[int, Standing]]:
    """The later turns that may have ended it, the surest first."""
    last = story.turns[-1]
    if story.files and last.kind == "chat":
        yield from standing.drops(story, episodes.next_in_chat(db, last, FOLLOWING_TURNS))
    yield from standing.replacements(story, episodes.later_turns(db, last, story.replaceable))

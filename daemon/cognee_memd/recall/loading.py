"""Loads episodes from the store, and finds the later decisions that may have replaced them."""

from collections.abc import Iterator, Sequence
from sqlite3 import Connection

from msgspec.structs import replace

from cognee_memd.episodes import evidence
from cognee_memd.episodes.derivation import outline_turn
from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.standing import Standing
from cognee_memd.store import episodes, turns

MAX_REVERSALS = 4  # followed from one decision to the one that stands
FOLLOWING_TURNS = 6  # of the same chat, that are read for the deletion of a branch


def episodes_of(db: Connection, seqs: Sequence[int], server: str = "") -> dict[int, Episode]:
    """The episode of each closed turn that is visible from this server, in the order asked for."""
    outlined = episodes.outlines_with(db, seqs)
    wanted = [seq for by_turn in outlined.values() for seq in by_turn]
    loaded = {turn.seq: turn for turn in turns.load(db, wanted, with_steps=False)}
    found: dict[int, Episode] = {}
    for key, by_turn in outlined.items():
        present = [seq for seq in by_turn if seq in loaded]
        members = sorted((loaded[seq] for seq in present), key=lambda turn: turn.time)
        if members and members[0].is_visible_from(server):
            episode = Episode(key, members, [by_turn[turn.seq] for turn in members])
            if episode.files:
                episode.fingerprints = episodes.fingerprints(db, present)
            found |= dict.fromkeys(present, episode)
    return {seq: found[seq] for seq in seqs if seq in found}


def with_successors(db: Connection, seqs: Sequence[int], server: str = "") -> dict[int, Episode]:
    """As `episodes_of`, each with the standing that later turns give it."""
    found = episodes_of(db, seqs, server)
    for episode in distinct(found):
        if named := episode.marks.replaced_by:
            seq = episodes.with_ids(db, episode.first.dataset, [named])
            episode.successor = next(iter(episodes_of(db, seq, server).values()), None)
        elif episode.standing.evidence != "user":
            follow(db, episode, server)
    return found


def follow(db: Connection, episode: Episode, server: str) -> None:
    """Find what ended it, and the decision that stands in its place by now."""
    if (ended := ending(db, episode, server)) is None:
        return
    episode.standing, later = ended
    for _ in range(MAX_REVERSALS if later.files or later.replaceable else 0):
        episode.successor = later
        if later.pinned or (ended := ending(db, later, server)) is None:
            break
        later = ended[1]
    if episode.successor and episode.standing.state == "replaced":
        episode.standing = replace(episode.standing, by=episode.successor.id)


def distinct(found: dict[int, Episode]) -> list[Episode]:
    return list({episode.key: episode for episode in found.values()}.values())


def ending(db: Connection, episode: Episode, server: str) -> tuple[Standing, Episode] | None:
    for seq, standing in endings(db, episode):
        later = episodes_of(db, [seq], server).get(seq)
        if later and later.first.theirs and not episode.first.theirs:
            continue  # only the user ends what is the user's
        if later and later.key != episode.key and later.standing.holds:
            why = evidence.why_ended(later) if standing.state == "dropped" else ""
            return replace(standing, why=why, by=later.id), later
    return None


def endings(db: Connection, episode: Episode) -> Iterator[tuple[int, Standing]]:
    """The later turns that may have ended it, the surest first."""
    last = episode.turns[-1]
    if episode.files and last.kind == "chat":
        yield from evidence.drops(episode, episodes.next_in_chat(db, last, FOLLOWING_TURNS))
    yield from evidence.replacements(episode, episodes.later_turns(db, last, episode.replaceable))


def under_way(db: Connection, seq: int) -> Episode | None:
    """A turn that is still open, as an episode of its own."""
    source = turns.source(db, seq)
    return source and Episode(seq, [source.turn], [outline_turn(source)])


def episode_holding(db: Connection, seq: int) -> Episode | None:
    return with_successors(db, [seq]).get(seq) or under_way(db, seq)

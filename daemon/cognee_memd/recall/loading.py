"""Loads episodes from the store, and finds the later decisions that may have replaced them."""

from collections.abc import Sequence
from sqlite3 import Connection

from cognee_memd.episodes.derivation import outline_turn
from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.standing import Standing
from cognee_memd.store import episodes, turns

MAX_REVERSALS = 4  # followed from one decision to the one that stands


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
    """As `episodes_of`, each with the later decision that may have replaced it."""
    found = episodes_of(db, seqs, server)
    for episode in distinct(found):
        latest = episode
        for _ in range(0 if episode.pinned else MAX_REVERSALS):
            if (later := successor(db, latest, server)) is None:
                break
            episode.successor = latest = later
        if episode.successor and episode.standing.holds:
            episode.standing = Standing("replaced", "words", by=episode.successor.id)
    return found


def distinct(found: dict[int, Episode]) -> list[Episode]:
    return list({episode.key: episode for episode in found.values()}.values())


def successor(db: Connection, episode: Episode, server: str) -> Episode | None:
    for seq, outline in episodes.later_turns(db, episode.turns[-1], episode.replaceable).items():
        if episode.is_replaced_by(outline):
            later = episodes_of(db, [seq], server).get(seq)
            if later and not later.replaced:
                return later
    return None


def under_way(db: Connection, seq: int) -> Episode | None:
    """A turn that is still open, as an episode of its own."""
    source = turns.source(db, seq)
    return source and Episode(seq, [source.turn], [outline_turn(source)])


def episode_holding(db: Connection, seq: int) -> Episode | None:
    return with_successors(db, [seq]).get(seq) or under_way(db, seq)

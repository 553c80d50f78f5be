"""Finds the later turns that restate a memory, for a correction or a `forget` to reach them."""

from collections.abc import Sequence
from sqlite3 import Connection

from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.retellings import copies, retold_in
from cognee_memd.search.ranking import Ranker
from cognee_memd.store import retellings, turns
from cognee_memd.store.database import Store

CANDIDATES = 50
QUERY_CHARS = 1_000


async def find(store: Store, ranker: Ranker, memory: Turn, by_anyone: bool) -> dict[int, list[str]]:
    """The sentences that do so, by turn. The agent may have read the memory by any means."""
    query = f"{memory.prompt[:QUERY_CHARS]}\n{memory.answer[:QUERY_CHARS]}"
    hits, _ = await ranker.search(query, memory.dataset, memory.project, CANDIDATES)
    return await store.read(among, [hit.turn for hit in hits], memory, by_anyone)


def among(
    db: Connection, seqs: Sequence[int], memory: Turn, by_anyone: bool
) -> dict[int, list[str]]:
    later = [turn for turn in turns.load(db, seqs, with_steps=False) if turn.time > memory.time]
    said = retellings.said_in(db, [memory.seq, *(turn.seq for turn in later)])
    original, found = said.get(memory.seq, []), {}
    for turn in later:
        own = said.get(turn.seq, [])
        if by_anyone:
            found[turn.seq] = copies(own, original)
        elif turn.kind == "chat" and turn.project == memory.project:
            found[turn.seq] = retold_in(turn, own, {memory.id: original}).get(memory.id, [])
    return {seq: sentences for seq, sentences in found.items() if sentences}

"""What the methods that mark or forget a memory share: finding it, and the turns that retold it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from msgspec import Struct

from cognee_memd.base.errors import UserError
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.retellings import copies, retold_in
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.search.ranking import Ranker
from cognee_memd.store import curate, episodes, marks, retellings, turns
from cognee_memd.store.database import Store

MAX_SEARCHES = 20  # of a longer list of memories, the rest have only their known retellings
CANDIDATES, QUERY_CHARS = 50, 1_000


class Outcome(Struct, kw_only=True):
    """What a change did, in words. `outcomes.py` finds it out."""

    message: str = ""
    also: list[str] = []  # what else came of it, a sentence each


class Marked(Outcome):
    """A memory's marks, as they hold for its episode."""

    id: str
    pinned: bool
    replaced: bool
    correction: str
    replaced_by: str
    dispute: str
    follows: str  # the memory that it retold, if the marks are that one's
    retold_in: list[str]


@dataclass
class Curator:
    callers: Callers
    store: Store
    chats: Chats
    ranker: Ranker

    async def turn_named(self, id: str, params: CallerParams) -> Turn:
        dataset = (await self.callers.identify(params)).settings.dataset
        seq = await self.store.read(turns.find, id, dataset)
        for turn in await self._load([seq] if seq else []):
            return turn
        raise unknown([id])

    async def marked(self, turn: Turn) -> Marked:
        """Call this after a change: a block that still waits quotes the turn as it was."""
        self.chats.drop_undelivered()
        now = await self.store.read(curate.in_force, turn.seq)
        episode = await self.store.read(marks.episode_turns, turn.seq)
        retellers = await self._load(await self.store.read(marks.retellers, episode))
        return Marked(
            id=turn.id,
            pinned=now.pinned,
            replaced=now.retired,
            correction=now.correction,
            replaced_by=now.replaced_by,
            dispute=now.dispute,
            follows=now.source,
            retold_in=[each.id for each in retellers if each.seq not in episode],
        )

    async def retire(self, turn: Turn, successor: str) -> None:
        episode = await self._load(await self.store.read(marks.episode_turns, turn.seq))
        if successor in (each.id for each in episode):
            raise UserError("a memory cannot replace its own episode", "use `cognee-memd correct`")
        await self.link_copies(turn, but=successor)
        await self.store.write(curate.retire, turn.seq, successor, time.time())
        self.chats.drop_undelivered()

    async def original_of(self, turn: Turn) -> Turn:
        """The memory that the turn only retold, or else the turn itself."""
        if not turn.mostly_retells or await self.store.read(curate.stands_alone, turn.seq):
            return turn
        ids = [turn.followed.source] if turn.followed else list(turn.retold)
        found = await self._load(await self.store.read(episodes.with_ids, turn.dataset, ids))
        first = [each for each in found if not each.retold.keys() & set(ids)]
        return first[0] if len(first) == 1 else turn

    async def link_copies(self, turn: Turn, but: str = "") -> None:
        episode = await self.store.read(marks.episode_turns, turn.seq)
        for member in await self._load(episode):
            found = await self._restating(member, by_anyone=False)
            others = (t.seq for t in await self._load(list(found)) if t.id != but)
            if outside := {seq: found[seq] for seq in others if seq not in episode}:
                await self.store.write(curate.link_copies, member.id, outside)

    async def copies_of(self, ids: Sequence[str], params: CallerParams) -> list[Turn]:
        """The other turns that hold these memories' words, whoever repeated them."""
        dataset = (await self.callers.identify(params)).settings.dataset
        seqs = [seq for id in ids if (seq := await self.store.read(turns.find, id, dataset))]
        found = set(await self.store.read(marks.retellers, seqs))
        for memory in await self._load(seqs[:MAX_SEARCHES]):
            found.update(await self._restating(memory, by_anyone=True))
        return await self._load(sorted(found - set(seqs)))

    async def _restating(self, memory: Turn, by_anyone: bool) -> dict[int, list[str]]:
        """The agent may have read the memory by any means, so its words are searched for."""
        query = f"{memory.prompt[:QUERY_CHARS]}\n{memory.answer[:QUERY_CHARS]}"
        hits, _ = await self.ranker.search(query, memory.dataset, memory.project, CANDIDATES)
        return await self.store.read(restating, [hit.turn for hit in hits], memory, by_anyone)

    async def _load(self, seqs: Sequence[int]) -> list[Turn]:
        return await self.store.read(turns.load, seqs, with_steps=False)


def restating(
    db: Connection, seqs: Sequence[int], memory: Turn, by_anyone: bool
) -> dict[int, list[str]]:
    """Those that came later and restate it, each with the sentences that do so."""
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


def unknown(ids: list[str]) -> UserError:
    listed = ", ".join(map(repr, ids[:10]))
    return UserError(f"no memory has the id {listed}", "find ids with `cognee-memd search`")

"""`forget`."""

import time
from dataclasses import dataclass
from typing import Annotated

import anyio
from msgspec import Meta, Struct
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.capture.recorder import Recorder
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.curator import Curator, unknown
from cognee_memd.daemon.methods.memories import Memory, memory_of
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.search.ranking import Ranker
from cognee_memd.store import index, schema, turns
from cognee_memd.store.database import Store

FORGET_BATCH = 50
WIPE_ATTEMPTS, WIPE_PAUSE_SECONDS = 5, 0.3


class ForgetParams(CallerParams, kw_only=True):
    ids: Annotated[list[str], Meta(min_length=1)]


class Forgotten(Struct):
    forgotten: list[str]
    pending: list[str]  # what has yet to be deleted, in words
    wiped: bool = True  # False while the text is still in the database's files
    retold_in: list[str] = []  # the turns that repeat it, and are still there


@dataclass
class Forgetter:
    """Takes turns out of every place that may hold them."""

    callers: Callers
    store: Store
    chats: Chats
    recorder: Recorder
    ranker: Ranker
    remote: Remote

    async def forget(self, params: ForgetParams) -> Forgotten:
        settings = (await self.callers.identify(params)).settings
        await self.recorder.drain()
        ids = list(dict.fromkeys(params.ids))
        local = {id: await self.store.read(turns.find, id, settings.dataset) for id in ids}
        absent = [id for id, seq in local.items() if seq is None]
        if absent and not settings.server:
            raise unknown(absent)
        seqs = [seq for seq in local.values() if seq is not None]
        if seqs:
            await anyio.to_thread.run_sync(schema.drop_backups, self.store.path)
        for start in range(0, len(seqs), FORGET_BATCH):
            await self.store.write(turns.forget, seqs[start : start + FORGET_BATCH], time.time())
        self.ranker.drop(seqs)
        self.chats.drop_undelivered()
        while not await self.store.write(index.purge):
            pass
        left = await self._wipe() if seqs else []
        try:
            return Forgotten(ids, left + await self.remote.forget(ids, settings), wiped=not left)
        except UserError as error:
            if not seqs:
                raise
            raise UserError(
                f"{error} ({len(seqs)} of the ids were found here, and forgotten)"
            ) from None

    async def _wipe(self) -> list[str]:
        """The old pages stay on disk until a checkpoint. Return what prevents one, in words."""
        for _ in range(WIPE_ATTEMPTS):
            if await self.store.checkpoint():
                return []
            await anyio.sleep(WIPE_PAUSE_SECONDS)  # hooks write meanwhile
        return [
            f"The text is still in the files of {self.store.path}, because another program is"
            " reading them. Close it: the daemon then wipes the text when it is idle, or stops."
        ]


async def forget(params: ForgetParams, forgetter: Forgetter, curator: Curator) -> Forgotten:
    copies = await curator.copies_of(params.ids, params)
    return replace(await forgetter.forget(params), retold_in=[turn.id for turn in copies])


async def retellings(params: ForgetParams, curator: Curator) -> list[Memory]:
    return [memory_of(turn) for turn in await curator.copies_of(params.ids, params)]


READ_DERIVED = (forget, retellings)
METHODS = {"forget": forget, "retellings": retellings}

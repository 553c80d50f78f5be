"""`forget`."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import anyio
from anyio.to_thread import run_sync
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.state import StateFolder
from cognee_memd.capture import spool
from cognee_memd.capture.recorder import Recorder
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.curator import Curator, Outcome, unknown
from cognee_memd.daemon.methods.lesson_marks import LessonMarks, Named
from cognee_memd.daemon.methods.lessons import LessonJson, as_json
from cognee_memd.daemon.methods.memories import Shown, memory_of
from cognee_memd.domain.lessons import Lesson
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.rpc.wording import counted
from cognee_memd.search.ranking import Ranker
from cognee_memd.store import forgetting, index, lessons, servers, turns
from cognee_memd.store.database import Store
from cognee_memd.store.forgetting import Repeats

FORGET_BATCH = 50
WIPE_ATTEMPTS, WIPE_PAUSE_SECONDS = 5, 0.3


class ForgetParams(CallerParams, kw_only=True):
    ids: Annotated[list[str], Meta(min_length=1)]


class Forgotten(Outcome, Struct):
    forgotten: list[str]
    pending: list[str]  # what has yet to be deleted, in words
    wiped: bool = True  # False while the text is still in a file or on a server
    retold_in: list[str] = []  # the turns that say much the same, and still do
    cut_from: list[str] = []  # the turns that lost the sentences in which they repeated it
    lessons: list[str] = []  # those that were deleted, in all their versions


class Retelling(Shown, kw_only=True):
    repeated: list[str]  # the words that it would lose


class Preview(Struct):
    """What `forget` would take besides what it is given."""

    copies: list[Retelling]
    lessons: list[LessonJson]


class Targets(NamedTuple):
    seqs: list[int]
    lessons: list[tuple[Lesson, str]]  # each with its dataset
    found: dict[str, Named | None]  # for the ids that name no turn here


async def targets_of(ids: list[str], params: CallerParams, marks: LessonMarks) -> Targets:
    dataset = (await marks.callers.identify(params)).settings.dataset
    local = {id: await marks.store.read(turns.find, id, dataset) for id in ids}
    found = {id: await marks.named(id, params) for id in ids if local[id] is None}
    seqs = [seq for seq in local.values() if seq is not None]
    # A note that was saved for a lesson holds nothing else.
    seqs += [each.turn.seq for each in found.values() if each and is_whole_note(each)]
    return Targets(
        seqs, [(each.lesson, each.turn.dataset) for each in found.values() if each], found
    )


@dataclass
class Forgetter:
    """Takes turns out of every place that may hold them."""

    callers: Callers
    state: StateFolder
    store: Store
    chats: Chats
    recorder: Recorder
    deriver: Deriver
    ranker: Ranker
    remote: Remote
    marks: LessonMarks

    async def forget(self, params: ForgetParams) -> Forgotten:
        settings = (await self.callers.identify(params)).settings
        await self.recorder.drain()
        await self.deriver.caught_up()
        ids = list(dict.fromkeys(params.ids))
        seqs, named, found = await targets_of(ids, params, self.marks)
        absent = [id for id, each in found.items() if each is None]
        if absent and not settings.server:
            raise unknown(absent)
        repeats = await self.store.read(forgetting.find, seqs, named)
        await self._delete(seqs, named, repeats)
        here = len(ids) - len(absent)
        left = await self._wipe() + await self._clear_files(repeats.traces) if here else []
        cut = await self.store.read(forgetting.ids_of, repeats.cuts)
        # A server would delete the whole of a turn that another machine sent.
        ours = await self.store.read(servers.deleted_from, settings.server, settings.dataset)
        try:
            whole = [id for id in ids if not found.get(id)]
            left += await self.remote.forget([*whole, *ours.intersection(cut)], settings)
        except UserError as error:
            if not here:
                raise
            raise UserError(f"{error} ({here} of the ids were found here, and forgotten)") from None
        left += await self._left_with_local_server(repeats.traces)
        alike = await self.store.read(forgetting.ids_of, repeats.alike)
        gone = sorted(id for id, _ in repeats.lessons)
        message = f"Forgot {counted(len([id for id in whole if id not in gone]), len(gone))}."
        also = [f"Those words were cut from {counted(len(cut), 0)}: {', '.join(cut)}."] * bool(cut)
        if doubted := await self.store.read(forgetting.ids_of, repeats.doubted):
            also.append(f"Its mark held for other turns, now retired: {', '.join(doubted)}.")
        alike = [id for id in alike if id not in ids]
        return Forgotten(ids, left, not left, alike, cut, gone, message=message, also=also + left)

    async def _delete(
        self, seqs: list[int], named: list[tuple[Lesson, str]], repeats: Repeats
    ) -> None:
        """What was named goes last, so that an interrupted run can be made again."""
        await self.store.write(forgetting.retire, repeats.doubted, time.time())
        for seq, pieces in repeats.cuts.items():
            await self.store.write(forgetting.cut, seq, pieces)
        await self.store.write(forgetting.drop_lessons, repeats.lessons, named, time.time())
        for start in range(0, len(seqs), FORGET_BATCH):
            await self.store.write(turns.forget, seqs[start : start + FORGET_BATCH], time.time())
        self.ranker.drop(seqs)
        self.chats.drop_undelivered()
        await self.deriver.caught_up()
        while not await self.store.write(index.purge):
            pass

    async def _clear_files(self, traces: set[str]) -> list[str]:
        """Return, in words, where the text had to stay."""
        database, server = self.store.path, self.state.path / "server"
        if copies := forgetting.spare_candidates(database):
            known = await self.store.read(forgetting.known)
            for copy in copies:
                await run_sync(forgetting.drop_if_spare, copy, known)
        # To close one of the database's files would give up SQLite's locks on it.
        in_use = {server, *(Path(f"{database}{end}") for end in ("", "-wal", "-shm"))}
        folders = [self.state.path, *spool.folders(self.state)[1:]]
        files = await run_sync(list, forgetting.files_in(folders, in_use))
        left = []
        for file in [*files, *server.glob("server.log*")]:
            try:
                if not (found := await self._found_in(file, traces)):
                    continue
                if file.name.endswith("-wal"):  # a change would void all that follows it
                    left.append(f"The text is still in {file}, which may hold other memories too.")
                else:
                    await run_sync(forgetting.blank, file, found)
            except OSError as error:
                left.append(f"The text may still be in {file}: {error.strerror}.")
        return left

    async def _left_with_local_server(self, traces: set[str]) -> list[str]:
        server = self.state.path / "server"
        files = await run_sync(list, forgetting.files_in([server], {server / "env"}))
        for file in files:
            if await self._found_in(file, traces):
                return [
                    f"The text is still in the local server's files, such as {file}:"
                    " its databases keep what they have deleted."
                ]
        return []

    async def _found_in(self, file: Path, traces: set[str]) -> set[str]:
        """Less the words that other memories have too."""
        found = await run_sync(forgetting.found_in, file, traces)
        return await self.store.read(forgetting.not_held, found) if found else found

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


def is_whole_note(named: Named) -> bool:
    return named.turn.kind == "note" and not named.is_derived_rule


async def forget(params: ForgetParams, forgetter: Forgetter, curator: Curator) -> Forgotten:
    copies = await curator.copies_of(params.ids, params)  # a search finds looser ones
    done = await forgetter.forget(params)
    uncut = [turn.id for turn in copies if turn.id not in done.cut_from]
    return replace(done, retold_in=list(dict.fromkeys([*done.retold_in, *uncut])))


async def preview(params: ForgetParams, marks: LessonMarks) -> Preview:
    store = marks.store
    seqs, named, _ = await targets_of(params.ids, params, marks)
    repeats = await store.read(forgetting.find, seqs, named)
    sources = {
        id for lesson, _ in named for id in lesson.turns
    }  # these said it, and repeat nothing
    copies = [
        Retelling(**asdict(memory_of(turn)), repeated=forgetting.outermost(repeats.cuts[turn.seq]))
        for turn in await store.read(turns.load, sorted(repeats.cuts), False)
        if turn.id not in sources
    ]
    others = repeats.lessons - {(lesson.id, dataset) for lesson, dataset in named}
    drawn = [await store.read(lessons.history, *each) for each in sorted(others)]
    gone = {versions[-1].id: versions[-1] for versions in drawn if versions}
    doomed = await store.read(turns.load_bare, seqs)
    lost = {turn.id for turn in doomed}
    for turn in {turn.project: turn for turn in doomed}.values():
        for rule in await marks.callers.memory.lessons.in_force(await marks.audience(turn, params)):
            if rule.kind == "rule" and lost.issuperset(rule.turns) and rule.id not in params.ids:
                gone.setdefault(rule.id, rule)  # code's own is stored nowhere but in its turns
    return Preview(copies, list(map(as_json, gone.values())))


async def retellings(params: ForgetParams, marks: LessonMarks) -> list[Retelling]:
    """The turns that `forget` would cut sentences from."""
    return (await preview(params, marks)).copies


READ_DERIVED = (forget, preview, retellings)
METHODS = {"forget": forget, "forget.preview": preview, "retellings": retellings}

"""Hands each moment of a session to its selector."""

from msgspec.structs import replace

from cognee_memd.base.jobs import on_disk
from cognee_memd.codegraph.service import CodeGraph
from cognee_memd.cognee.remote import Remote
from cognee_memd.domain.events import Event, Step
from cognee_memd.episodes.outlines import MAX_FILES, has_failed
from cognee_memd.episodes.work import resumes
from cognee_memd.language.requests import understand
from cognee_memd.memory.working_tree import fingerprints
from cognee_memd.recall import at_call, at_prompt, at_start
from cognee_memd.recall.entries import Block, Section, pack
from cognee_memd.recall.guard import Guard
from cognee_memd.recall.ledger import Ledger
from cognee_memd.recall.moment import Moment
from cognee_memd.recall.writing import as_passages
from cognee_memd.search.ranking import Ranker
from cognee_memd.store import episodes, turns
from cognee_memd.store.database import Store

REPLAYED = ("resume", "fork")  # the host gives the model its earlier context again


class Recall:
    def __init__(self, store: Store, ranker: Ranker, remote: Remote, graph: CodeGraph) -> None:
        self._store = store
        self._finders = ranker, remote
        self._graph = graph
        self.ledger = Ledger(store)
        self.guard = Guard()

    def wants(self, event: Event) -> bool:
        """Whether this event needs a look. Most tool calls need not pay for one."""
        if event.step is None:
            return event.kind == "start" or (
                event.kind in ("prompt", "answer") and bool(event.text)
            )
        if event.kind == "before_tool":
            return bool(at_call.paths_read(event.step))
        return event.kind == "tool" and has_failed(event.step)

    async def block(self, moment: Moment) -> Block | None:
        match moment.event.kind:
            case "start":
                block = await self._at_start(moment)
            case "prompt":
                block = await self._at_prompt(moment)
            case "before_tool":
                block = await at_call.before_read(moment, self._graph)
            case "tool":
                block = await at_call.after_failure(moment)
            case _:
                await self._fingerprint_files(moment)
                return None
        return block and replace(block, turn=moment.turn)

    async def warning(self, moment: Moment, call: Step) -> Block | None:
        block = await self.guard.warning(moment, call)
        return block and replace(block, turn=moment.turn)

    async def for_subagent(self, moment: Moment) -> Block | None:
        """It gets none of its chat's context, so it starts with the rules and lessons."""
        audience = await moment.audience()
        given = await at_start.taught(moment.memory, audience, at_start.LESSONS_CHARS, True)
        return pack("brief", *given)

    async def _at_start(self, moment: Moment) -> Block | None:
        if not (is_replayed := moment.event.source in REPLAYED):
            self.ledger.begin_afresh(moment.session.seq)
            moment.unwritten = self.ledger.unwritten(moment.session.seq)
        audience = await moment.audience()
        if is_replayed:
            given = await at_start.taught(moment.memory, audience, at_start.LESSONS_CHARS, True)
            return pack("brief", *given)
        is_compacted = moment.event.source == "compact"
        own = await self._store.read(at_start.own_work, audience) if is_compacted else None
        if own is None:
            prefer_memory = moment.settings.prefer_memory
            return pack("brief", *await at_start.brief(moment.memory, audience, prefer_memory))
        request, afresh = understand(own.request or own.goal), replace(audience, horizon=0.0)
        found, _ = await at_prompt.related(moment, afresh, request, *self._finders)
        related = [item.episode for item in found if item.episode]
        return pack("anchor", *await at_start.anchor(moment, audience, own, related))

    async def _at_prompt(self, moment: Moment) -> Block | None:
        audience = await moment.audience()
        earlier = await self._store.read(episodes.prompt_before, audience.session, moment.turn)
        request = understand(moment.event.text, earlier)
        given = await at_prompt.taught(moment, audience, request, self._finders[0])
        if resumes(moment.event.text):
            work = await at_start.left_off(moment, audience, given)
            if work.entries:
                return pack("prompt", *given, work)
        recalled, room = await at_prompt.related(moment, audience, request, *self._finders, given)
        records = Section("prompt", room)
        for item in recalled:
            records.add(as_passages(item, moment.project, request.text))
        return pack("prompt", *given, records)

    async def _fingerprint_files(self, moment: Moment) -> None:
        """As the answer leaves them, so that a later change can be told."""
        at_home = moment.project.id == moment.session.project
        turn, root = moment.turn, moment.project.root if at_home else moment.session.root
        if (
            turn
            and root
            and (paths := await self._store.read(turns.changed_files, turn, MAX_FILES))
        ):
            found = await on_disk(fingerprints, root, paths)
            await self._store.write(episodes.keep_fingerprints, turn, found)

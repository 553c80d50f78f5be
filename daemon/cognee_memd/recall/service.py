"""Decides what to hand an agent at each moment of a session."""

import time
from collections.abc import Sequence

import anyio
from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.actions.shell_commands import files_read
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.project import Project
from cognee_memd.codegraph.service import CodeGraph
from cognee_memd.cognee.remote import Remote, RemoteHit
from cognee_memd.domain.events import Event, Step
from cognee_memd.episodes.derivation import clue
from cognee_memd.episodes.outlines import MAX_FILES, has_failed, move_of
from cognee_memd.episodes.work import resumes
from cognee_memd.language.requests import Request, understand
from cognee_memd.recall import (
    authors,
    block,
    brief,
    changes,
    picking_up,
    prompts,
    rules,
    scope,
    selection,
)
from cognee_memd.recall.block import Context as Context
from cognee_memd.recall.guard_service import Guard
from cognee_memd.recall.ledger import Ledger
from cognee_memd.recall.recollections import Recollection, plain
from cognee_memd.recall.rulebooks import Rulebooks
from cognee_memd.recall.selection import Reader
from cognee_memd.search.ranking import Ranker
from cognee_memd.settings import Settings
from cognee_memd.settings.launches import shares_projects
from cognee_memd.store import episodes, injections, projects, turns
from cognee_memd.store.database import Store
from cognee_memd.store.injections import Injection, Occasion
from cognee_memd.store.sessions import Session

SERVER_SECONDS = 1.5  # of the prompt's 2
RELATED_IN_ANCHOR = 2
MAX_FILES_READ = 3
GRAPH_CHARS = 2_000
MAX_GRAPH_LINE_CHARS = 600
REPLAYED = ("resume", "fork")  # the host gives the model its earlier context again

ERROR_SEEN = "This error has been seen before. Here is what fixed it then."


class Moment(Struct, frozen=True):
    event: Event  # redacted
    session: Session
    turn: int | None
    project: Project
    settings: Settings  # its dataset is the session's
    beside: Context | None = None  # what has waited, and goes in the same reply


class Recall:
    def __init__(self, store: Store, ranker: Ranker, remote: Remote, graph: CodeGraph) -> None:
        self._store = store
        self._ranker = ranker
        self._remote = remote
        self._graph = graph
        self.rulebooks = Rulebooks(store)
        self.ledger = Ledger(store)
        self.guard = Guard(store, self.rulebooks)

    def wants(self, event: Event) -> bool:
        """Whether this event needs a look. Most tool calls need not pay for one."""
        if event.step is None:
            return event.kind == "start" or (
                event.kind in ("prompt", "answer") and bool(event.text)
            )
        if event.kind == "before_tool":
            return bool(paths_read(event.step))
        return event.kind == "tool" and has_failed(event.step)

    async def context(self, moment: Moment) -> Context | None:
        handlers = {
            "start": self._at_start,
            "prompt": self._at_prompt,
            "before_tool": self._before_read,
            "tool": self._after_failure,
            "answer": self._fingerprint_files,
        }
        context = await handlers[moment.event.kind](moment)
        return context and replace(context, turn=moment.turn)

    async def warning(self, moment: Moment, call: Step) -> Context | None:
        """What the guard has to say about this call."""
        place = moment.project, moment.session.dataset
        context = await self.guard.context(
            moment.event, call, *place, lambda: self._reader(moment), lambda: self._scope(moment)
        )
        return context and replace(context, turn=moment.turn)

    def delivered(self, session: int, context: Context) -> None:
        """The context has gone to the model."""
        injection = Injection(
            seq=0,
            session=session,
            turn=context.turn,
            time=time.time(),
            occasion=context.occasion,
            characters=len(context.text),
            memories=context.memories,
        )
        self.ledger.handed(injection, context.seen_keys, context.text)

    async def recalled_count(self, session: int) -> int:
        return await self._store.read(injections.recalled_count, session)

    async def _reader(self, moment: Moment) -> Reader:
        session = moment.session
        unwritten = self.ledger.unwritten(session.seq)
        if beside := moment.beside:
            forms = injections.forms_in(beside.memories, beside.seen_keys)
            unwritten = replace(unwritten, forms=(*unwritten.forms, *forms))
        return Reader(
            session=session.seq,
            dataset=session.dataset,
            project=moment.project.id,
            server=moment.settings.server,
            horizon=await self._store.read(injections.horizon, session.seq, unwritten),
            unwritten=unwritten,
        )

    async def _scope(self, moment: Moment, request: Request | None = None) -> scope.Scope:
        event, here = moment.event, moment.project
        if shares_projects(moment.settings):
            return scope.Scope()
        names: list[str] = []
        if request and event.kind == "prompt" and not event.notice:
            names, places = scope.typed_names(event.text)
            known = await self._store.read(projects.by_name) if places else {}
            places = [name for name in places if name.casefold() in known]
            if places and request.asks_about_past:
                names += await on_disk(scope.not_folders, here.root, places)
        # Under a fixed name, chats that have nothing in common are one session.
        began_in = "" if moment.settings.session_name else moment.session.project
        return await self._store.read(scope.of_chat, here, began_in, names)

    async def _at_prompt(self, moment: Moment) -> Context | None:
        reader = await self._reader(moment)
        earlier = await self._store.read(episodes.prompt_before, reader.session, moment.turn)
        request = understand(moment.event.text, earlier)
        chat = listener(moment, reader)
        in_force = await self.rulebooks.in_force(chat.place)
        section = await rules.at_prompt(self._store, in_force, chat, request.text)
        if context := await self._left_off(moment, reader):
            return section.before(context, "prompt")
        recalled, room = await self._related(moment, reader, request)
        await changes.mark_files((item.episode for item in recalled), moment.project)
        room = min(room, block.MAX_CHARS - block.size(section.text))
        context = block.pack_passages(recalled, moment.project, request.text, room)
        return section.before(context, "prompt")

    async def _related(
        self, moment: Moment, reader: Reader, request: Request
    ) -> tuple[list[Recollection], int]:
        remote: list[RemoteHit] = []
        within = await self._scope(moment, request)

        async def ask_server() -> None:
            found = await self._remote.recall(
                request.text, moment.settings, SERVER_SECONDS, within.admits
            )
            remote.extend(hit for hit in found if hit.session != moment.session.name)

        async with anyio.create_task_group() as tasks:
            if reader.server and not request.is_routine:
                tasks.start_soon(ask_server)
            own = None if reader.horizon else reader.session
            shelves = await self._ranker.shelves(
                request, reader.dataset, reader.project, own, within.ids
            )
        if not remote and not prompts.rooms(request, shelves):
            return [], 0
        return await self._store.read(prompts.for_prompt, reader, request, shelves, remote)

    async def _at_start(self, moment: Moment) -> Context | None:
        if moment.event.source in REPLAYED:
            section = await self._rules_at_start(moment, await self._reader(moment))
            return section.before(None, "brief")
        self.ledger.begin_afresh(moment.session.seq, time.time())
        reader = await self._reader(moment)
        section = await self._rules_at_start(moment, reader)
        context = await self._brief(moment, reader, section.text)
        return context and replace(context, seen_keys=[*context.seen_keys, *section.keys])

    async def _rules_at_start(self, moment: Moment, reader: Reader) -> rules.Section:
        chat = listener(moment, reader)
        in_force = await self.rulebooks.in_force(chat.place)
        return await rules.at_start(self._store, in_force, chat, moment.event.source in REPLAYED)

    async def _brief(self, moment: Moment, reader: Reader, rules: str) -> Context | None:
        place = listener(moment, reader).place
        project, prefer = moment.project, moment.settings.prefer_memory
        if moment.event.source == "compact":
            contents = await self._store.read(picking_up.for_anchor, reader, place)
            if contents.work:
                contents = await checked(contents, project)
                contents = await self._with_related(moment, reader, contents)
                return brief.compose("anchor", contents, project, rules, prefer)
        contents = await self._store.read(picking_up.for_brief, reader, project.branch)
        contents = await checked(contents, project)
        return brief.compose("brief", contents, project, rules, prefer)

    async def _with_related(
        self, moment: Moment, reader: Reader, contents: brief.Contents
    ) -> brief.Contents:
        """What was recalled for the work in hand has gone with the rest of the context."""
        request = understand(contents.work[0].request or contents.work[0].goal)
        found, _ = await self._related(moment, replace(reader, horizon=0.0), request)
        told = {item.episode.key for item in contents.decisions if item.episode}
        related = [
            selection.gist_of(item.episode, "related to the work", "related", "mention")
            for item in found
            if item.episode and item.episode.key not in told
        ]
        return contents._replace(decisions=contents.decisions + related[:RELATED_IN_ANCHOR])

    async def _left_off(self, moment: Moment, reader: Reader) -> Context | None:
        project, question = moment.project, moment.event.text
        if not resumes(question):
            return None
        contents = await self._store.read(picking_up.for_question, reader, project.branch, question)
        return brief.compose("prompt", await checked(contents, project), project)

    async def _after_failure(self, moment: Moment) -> Context | None:
        move = moment.event.step and move_of(moment.event.step)
        if not move or not move.signature:
            return None
        reader = await self._reader(moment)
        within = await self._scope(moment)
        recalled = await self._store.read(selection.for_error, reader, within, move.signature)
        return await pack("error", recalled, moment, [ERROR_SEEN] if recalled else [])

    async def _before_read(self, moment: Moment) -> Context | None:
        project, event, graph = moment.project, moment.event, self._graph
        if not (event.step and graph.covers(project.root)):
            return None
        base = project.root if event.step.action == "read" else event.cwd
        paths = [project.relative(path, base) for path in paths_read(event.step)]
        keys = {str(clue("file", "", project.root, path)): path for path in paths}
        session = moment.session.seq
        seen = await self._store.read(
            injections.seen, session, list(keys), self.ledger.unwritten(session)
        )
        new = dict([(key, path) for key, path in keys.items() if key not in seen][:MAX_FILES_READ])
        if not new:
            return None
        lead: list[str] = []
        denied = moment.settings.capture.denied_paths
        for path in new.values():
            described = await graph.describe(project.root, path, denied)
            lead += graph_lines(path, described or "", GRAPH_CHARS // len(new))
        reader = await self._reader(moment)
        names = list(new.values())
        for path in new.values():
            names += await authors.former_names(self._store, reader.dataset, project, path)
        recalled = await self._store.read(selection.for_files, reader, names)
        context = await pack("file", recalled, moment, lead)
        return context and replace(context, seen_keys=list(new))

    async def _fingerprint_files(self, moment: Moment) -> Context | None:
        at_home = moment.project.id == moment.session.project
        turn, root = moment.turn, moment.project.root if at_home else moment.session.root
        if (
            turn
            and root
            and (paths := await self._store.read(turns.changed_files, turn, MAX_FILES))
        ):
            found = await anyio.to_thread.run_sync(
                changes.fingerprints, root, paths, abandon_on_cancel=True
            )
            await self._store.write(episodes.keep_fingerprints, turn, found)
        return None


def listener(moment: Moment, reader: Reader) -> rules.Listener:
    return rules.Listener(reader, moment.session.name, moment.project.root, moment.session.host)


async def checked(contents: brief.Contents, here: Project) -> brief.Contents:
    await changes.mark_files((item.episode for item in contents.decisions), here)
    return contents._replace(decisions=picking_up.that_matter(contents.decisions))


async def pack(
    occasion: Occasion,
    recalled: list[Recollection],
    moment: Moment,
    lead: Sequence[str] = (),
) -> Context | None:
    if not recalled and not lead:
        return None
    await changes.mark_files((item.episode for item in recalled), moment.project)
    return block.pack(occasion, recalled, moment.project, lead)


def paths_read(step: Step) -> list[str]:
    if step.action == "shell":
        return files_read(step.input)
    return step.files if step.action == "read" else []


def graph_lines(path: str, description: str, room: int) -> list[str]:
    lines = [f"Code graph of {plain(path, 200)}, as data:"] if description else []
    for line in description.splitlines():
        lines.append(f"  {plain(line, MAX_GRAPH_LINE_CHARS)}")
        if sum(map(block.size, lines)) > room:
            return lines[:-1]
    return lines

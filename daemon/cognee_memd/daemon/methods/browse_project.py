"""`browse.*` for a project's page: its lessons, what a new chat gets, and what waits for a yes."""

from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base import files
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.state import StateFolder
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.methods import memories
from cognee_memd.daemon.methods.browse_lessons import ShownLesson, shown_lessons
from cognee_memd.daemon.methods.callers import Caller, Callers
from cognee_memd.daemon.methods.curator import Curator
from cognee_memd.daemon.methods.memories import Remembered, RememberParams, stored_project
from cognee_memd.daemon.methods.proposals import Waiting, waiting_in
from cognee_memd.daemon.methods.rules import Rules
from cognee_memd.domain.marks import Standing
from cognee_memd.domain.turns import make_id
from cognee_memd.episodes.work import Work
from cognee_memd.hosts import HOSTS
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.episodes import Memory
from cognee_memd.memory.work import CHATS_READ, on_branch
from cognee_memd.recall import at_start
from cognee_memd.recall.at_start import PINNED
from cognee_memd.recall.entries import pack
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import browse, episodes, sessions
from cognee_memd.store.database import Store


class ProjectParams(CallerParams, kw_only=True):
    project: str = ""  # if empty, the caller's, or else the one that was worked in last


class SeenParams(CallerParams, kw_only=True):
    project: str
    versions: list[str]  # of all the lessons that the page had


class NoteParams(RememberParams, kw_only=True):
    project: str


class PinsParams(CallerParams, kw_only=True):
    ids: list[str]


class Dispute(Struct, kw_only=True):
    """An episode that the user objected to."""

    id: str
    turns: list[str]
    title: str
    reason: str
    correction: str
    corrected_by_agent: bool
    standing: Standing


class ProjectPage(Struct, kw_only=True):
    id: str
    name: str
    root: str
    lessons: list[ShownLesson]
    disputed: list[Dispute]
    proposals: list[Waiting]
    work: list[Work]
    host: str  # the agent that was used here last, if any
    brief: str  # what a new chat of that agent would be handed now
    has_reader: bool
    seen: list[str] | None  # the lessons' versions at the last visit, if there was one


class Pins(Struct):
    """Of the projects that some turns are in."""

    most: int  # that a brief is sure to consider
    briefed: list[str]


async def project_page(
    params: ProjectParams, callers: Callers, store: Store, memory: Memory, state: StateFolder
) -> ProjectPage | None:
    """None if the dataset has no project."""
    if (caller := await caller_in_project(params, callers)) is None:
        return None
    project, settings, audience = caller.project, caller.settings, caller.audience
    newcomer = replace(audience, host=await store.read(latest_host, audience))
    brief = pack("brief", *await at_start.brief(memory, newcomer, settings.prefer_memory))
    work = await store.read(on_branch, audience, "")
    return ProjectPage(
        id=project.id,
        name=project.name,
        root=project.root,
        lessons=await shown_lessons(newcomer, memory, brief.entries if brief else []),
        disputed=await disputed(audience, memory),
        proposals=await waiting_in(store, settings.dataset, project.id),
        work=[each for each in work if each.unfinished],
        host=newcomer.host,
        brief=brief.text if brief else "",
        has_reader=bool(settings.reader.name),
        seen=await on_disk(last_seen, seen_file(state, settings.dataset, project.id)),
    )


async def caller_in_project(params: ProjectParams, callers: Callers) -> Caller | None:
    """As if it called from that project's folder, whose branch and settings a chat would have."""
    caller = await callers.identify(params)
    dataset, store = caller.settings.dataset, callers.store
    if params.project:
        project = await stored_project(params.project, dataset, store)
    elif usual := await store.read(browse.usual, dataset, caller.project.id):
        project = usual
    else:
        return None
    if project.id != caller.project.id and project.root:
        caller = await callers.identify(replace(params, cwd=project.root, dataset=dataset))
    return caller if caller.project.id == project.id else replace(caller, project=project)


def latest_host(db: Connection, audience: Audience) -> str:
    """Agents read different instruction files, and a brief leaves out what those say."""
    scope = audience.dataset, audience.project.id
    chats = episodes.latest_chats(db, *scope, "", CHATS_READ, busy=False)
    return next((host for seq in chats if (host := sessions.get(db, seq).host) in HOSTS), "")


async def disputed(audience: Audience, memory: Memory) -> list[Dispute]:
    seqs = await memory.store.read(browse.disputed, audience.dataset, audience.project.id)
    return [
        Dispute(
            id=each.id,
            turns=[turn.id for turn in each.turns],
            title=each.title,
            reason=each.decision_reason if each.decision else each.outcome,
            correction=each.marks.correction,
            corrected_by_agent=each.marks.corrected_by_agent,
            standing=each.standing,
        )
        for each in await memory.episodes(seqs, audience)
        if each.standing.state == "disputed"
    ]


def seen_file(state: StateFolder, dataset: str, project: str) -> Path:
    """A browser's storage would not do: it belongs to a port, and each run has another."""
    return state.lessons_seen / make_id(dataset, project)


def last_seen(file: Path) -> list[str] | None:
    with suppress(OSError):
        return file.read_text(errors="replace").split()
    return None


def keep_seen(file: Path, versions: list[str]) -> None:
    file.parent.mkdir(0o700, exist_ok=True)
    files.replace(file, "\n".join(versions).encode(), durable=False)


async def seen(params: SeenParams, callers: Callers, store: Store, state: StateFolder) -> None:
    dataset = (await callers.identify(params)).settings.dataset
    project = await stored_project(params.project, dataset, store)
    await on_disk(keep_seen, seen_file(state, dataset, project.id), params.versions)


async def remember(params: NoteParams, remote: Remote, curator: Curator, book: Rules) -> Remembered:
    return await memories.save_in(params.project, params, remote, curator, book)


async def pins(params: PinsParams, callers: Callers, store: Store) -> Pins:
    dataset = (await callers.identify(params)).settings.dataset
    named = await store.read(browse.previews_by_id, dataset, params.ids)
    found = Pins(PINNED, [])
    for project in {turn.project_id for turn in named.values()}:
        seqs = await store.read(episodes.pinned, dataset, project, PINNED)
        newest = list((await store.read(browse.previews, seqs)).values())
        found.briefed += [turn.id for turn in newest]
    return found


READ_DERIVED = (project_page, remember)
METHODS = {
    "browse.project": project_page,
    "browse.seen": seen,
    "browse.remember": remember,
    "browse.pins": pins,
}

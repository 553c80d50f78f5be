"""`projects` and `projects.join`."""

import os
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict

from cognee_memd.base.display import iso_time
from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.project import Project, find_project
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.projects import Projects
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import projects as stored
from cognee_memd.store.database import Store
from cognee_memd.store.derivations import Urgency
from cognee_memd.store.projects import Listed

DERIVING_SECONDS = 20.0


class JoinParams(CallerParams, kw_only=True):
    projects: Annotated[list[str], Meta(min_length=2, max_length=2)]
    dry_run: bool = False


class Shown(Struct):
    id: str
    name: str
    folders: list[str]
    turns: int
    active: str | None
    known_by: list[str]
    current: bool = False


class Joined(Struct):
    id: str | None  # None in a dry run
    joined: list[Shown]  # as they were; empty if they were one already


def shown(project: Listed, current: str = "") -> Shown:
    active = iso_time(project.active) if project.active else None
    fields: dict[str, Any] = asdict(project) | {"active": active}
    return Shown(**fields, current=project.id == current)


async def list_projects(
    params: CallerParams, callers: Callers, projects: Projects, store: Store
) -> list[Shown]:
    await projects.catch_up()
    here = (await callers.identify(params)).project
    return [shown(each, here.id) for each in await store.read(stored.listing)]


async def join(params: JoinParams, projects: Projects, store: Store, deriver: Deriver) -> Joined:
    await projects.catch_up()
    listed = {each.id: each for each in await store.read(stored.listing)}
    chosen = []
    for name in params.projects:
        meant = await on_disk(named, name, params.cwd, listed)
        if isinstance(meant, Listed):
            chosen.append(meant)
            continue
        found = await projects.identify(meant)
        if not params.dry_run:  # it may have no memory yet
            await store.write(stored.settle, found)
        chosen.append(listed.get(found.id, Listed(found.id, found.name, [found.root], 0, 0, [])))
    ids = list(dict.fromkeys(each.id for each in chosen))
    joined = [shown(each) for each in chosen] if len(ids) > 1 else []
    if params.dry_run:
        return Joined(None, joined)
    kept = await store.write(stored.join_for_good, ids)
    await deriver.caught_up(DERIVING_SECONDS, Urgency.IMPORTED)
    return Joined(kept, joined)


def named(name: str, cwd: str, listed: dict[str, Listed]) -> Listed | Project:
    """An id comes first, since another repository may lie at that path by now."""
    if name in listed:
        return listed[name]
    folder = os.path.normpath(os.path.join(cwd, name))
    if name and os.path.isabs(folder) and os.path.isdir(folder):
        return find_project(folder)
    found = [each for each in listed.values() if name == each.name or folder in each.folders]
    if len(found) > 1:
        ids = ", ".join(each.id for each in found)
        raise UserError(f"several projects are called {name!r}", f"give one of their ids: {ids}")
    if not found:
        raise UserError(f"{name!r} is no project or folder", "`cognee-memd projects` lists them")
    return found[0]


async def name_for_import(params: CallerParams, callers: Callers, store: Store) -> str:
    return await store.read(stored.name_in_documents, (await callers.identify(params)).project)


METHODS = {"projects": list_projects, "projects.join": join, "import.name": name_for_import}

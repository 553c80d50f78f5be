"""`index.add`, `index.list`, `index.remove`, `index.show` and `index.progress`."""

import os

from msgspec import Struct
from msgspec.structs import asdict

from cognee_memd.base.display import iso_time
from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.project import find_project
from cognee_memd.codegraph.service import CodeGraph
from cognee_memd.codegraph.worktree import is_repository
from cognee_memd.domain.code_graph import GRAMMARS, grammar_of
from cognee_memd.privacy.paths import is_denied_name
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.settings import Launches
from cognee_memd.store import codegraph
from cognee_memd.store.database import Store


class PathParams(CallerParams, kw_only=True):
    path: str = "."


class Indexed(Struct):
    root: str
    files: int
    symbols: int
    links: int
    skipped: dict[str, int]  # by reason
    parses: int  # since the repository was added
    updated: str | None
    indexing: bool


class Added(Indexed):
    parsed: int = 0  # by this call


class Progress(Struct):
    read: int
    total: int


class Removed(Struct):
    removed: str


class Summary(Struct):
    root: str
    path: str
    summary: str


async def add(params: PathParams, store: Store, graph: CodeGraph) -> Added:
    path = await on_disk(whole_path, params)
    if not await on_disk(exists, path):
        raise UserError(f"{path} does not exist", "give a folder in a git repository")
    root = (await on_disk(find_project, path)).root
    if not await on_disk(is_repository, root):
        raise UserError(f"{path} is not in a git repository", "run `git init` there first")
    parsed = await graph.add(root, params.env)
    for entry in await list_indexed(params, store, graph):
        if entry.root == root:
            return Added(**asdict(entry), parsed=parsed)
    raise not_indexed(root)


async def list_indexed(params: CallerParams, store: Store, graph: CodeGraph) -> list[Indexed]:
    entries = []
    for repository in await graph.repositories():
        indexing = repository.root in graph.running
        totals = await store.read(codegraph.totals, repository.seq)
        fields = totals._asdict()
        fields["updated"] = iso_time(totals.updated) if totals.updated else None
        entries.append(Indexed(root=repository.root, indexing=indexing, **fields))
    return entries


async def progress(params: PathParams, graph: CodeGraph) -> Progress:
    project = await on_disk(find_project, await on_disk(whole_path, params))
    refresh = graph.running.get(project.root)
    return Progress(refresh.read, refresh.total) if refresh else Progress(0, 0)


async def remove(params: PathParams, graph: CodeGraph) -> Removed:
    path = await on_disk(whole_path, params)
    await graph.repositories()
    # A path that is mistyped must not stand for the repository around it.
    root = (await on_disk(find_project, path)).root if await on_disk(exists, path) else path
    if not graph.covers(root):
        raise UserError(f"{root} is not indexed", "`cognee-memd index --list` shows what is")
    await graph.remove(root)
    return Removed(root)


async def show(params: PathParams, store: Store, launches: Launches, graph: CodeGraph) -> Summary:
    whole = await on_disk(whole_path, params)
    project = await on_disk(find_project, whole)
    root, path = project.root, await on_disk(project.relative, whole, "")
    repositories = {each.root: each.seq for each in await graph.repositories()}
    if root not in repositories:
        raise not_indexed(root)
    if not await on_disk(exists, whole):
        raise UserError(f"{whole} does not exist")
    if not grammar_of(path):
        raise UserError(f"{path} is not a source file", f"these are read: {' '.join(GRAMMARS)}")
    settings = await on_disk(launches.resolve, params.env, root)
    settings.require_readable_rules()
    denied = settings.capture.denied_paths
    if summary := await graph.describe(root, path, denied):
        return Summary(root, path, summary)
    await graph.update(root)
    file = await store.read(codegraph.neighbourhood, repositories[root], path, 0)
    if file is None or is_denied_name(whole, denied):
        raise UserError(f"{path} is not in the code graph: it is ignored or denied")
    if file.skipped:
        raise UserError(f"{path} was skipped: {file.skipped}")
    return Summary(root, path, await graph.describe(root, path, denied) or "")


def whole_path(params: PathParams) -> str:
    path = os.path.join(params.cwd, params.path)
    if not os.path.isabs(path) or "\0" in path:
        raise UserError("the path cannot be found from the current folder", "give a whole path")
    return os.path.realpath(path)


def exists(path: str) -> bool:
    return os.path.lexists(path)


def not_indexed(root: str) -> UserError:
    return UserError(f"{root} is not indexed", "run `cognee-memd index` in its repository")


METHODS = {
    "index.add": add,
    "index.list": list_indexed,
    "index.progress": progress,
    "index.remove": remove,
    "index.show": show,
}

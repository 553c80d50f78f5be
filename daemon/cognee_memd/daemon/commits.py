"""Keeps a repository's latest commits searchable while a chat works in it."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from msgspec.structs import replace

from cognee_memd.base import lineage
from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import Backoff, on_disk
from cognee_memd.base.project import Project, find_project, git_folders
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.daemon.projects import Projects
from cognee_memd.domain.export_lines import INDEXED, TurnLine
from cognee_memd.search.ranking import Ranker
from cognee_memd.settings import Settings
from cognee_memd.settings.launches import version_of
from cognee_memd.store import commits, forgotten_commits
from cognee_memd.store.commits import Stock
from cognee_memd.store.database import Store
from cognee_memd.store.derivations import Urgency
from cognee_memd.transfer import commits as git_log
from cognee_memd.transfer.screening import Screen

MAX_COMMITS = 1_000  # of each working tree
MAX_TREES = 32  # that are kept in mind; one that returns is only compared again
BATCH = 50
GIT_SECONDS = 60.0
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 1.0, 60.0
PROMPT_SECONDS = 0.7  # that one prompt waits for a working tree's first pass


@dataclass
class Tree:
    """A working tree, as it was last indexed into one dataset."""

    version: object = None
    rules: object = None
    project: str = ""
    ids: dict[str, str] = field(default_factory=dict)  # of its commits, by key
    ready: anyio.Event = field(default_factory=anyio.Event)
    # What makes git refuse a repository is mended outside it, so no change there tells of that.
    refusals: Backoff = field(
        default_factory=lambda: Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS)
    )


class Commits:
    def __init__(self, store: Store, projects: Projects, deriver: Deriver, ranker: Ranker) -> None:
        self._store = store
        self._projects = projects
        self._deriver = deriver
        self._ranker = ranker
        self._trees: dict[tuple[str, str], Tree] = {}  # by root and dataset
        self._due: dict[tuple[str, str], tuple[Tree, Settings]] = {}
        self._noticed = anyio.Event()

    def notice(self, project: Project, settings: Settings, dataset: str) -> None:
        """A chat is at work there. Nothing else makes us look, so an idle daemon sleeps."""
        if project.traits and settings.capture.enabled:
            place = project.root, dataset
            self._trees[place] = tree = self._trees.pop(place, None) or Tree()
            if len(self._trees) > MAX_TREES:
                del self._trees[next(iter(self._trees))]
            self._due[place] = tree, settings
            self._noticed.set()

    async def first_pass(self, project: Project, dataset: str) -> None:
        if tree := self._trees.get((project.root, dataset)):
            with anyio.move_on_after(PROMPT_SECONDS):
                await tree.ready.wait()
            tree.ready.set()

    async def run(self) -> None:
        while True:
            while self._due:
                root, dataset = place = next(iter(self._due))
                tree, settings = self._due.pop(place)
                try:
                    with suppress(OSError, UserError):
                        await self._follow(root, tree, replace(settings, dataset=dataset))
                finally:
                    tree.ready.set()
            self._noticed = anyio.Event()
            await self._noticed.wait()

    async def _follow(self, root: str, tree: Tree, settings: Settings) -> None:
        if tree.refusals.remaining:
            return
        project, version = await on_disk(head_of, root)
        if not version or (version, settings.capture) == (tree.version, tree.rules):
            return
        lines: list[TurnLine] = []
        if settings.capture.commits:
            try:
                with anyio.fail_after(GIT_SECONDS):
                    lines = await on_disk(latest, project, settings.dataset)
            except UserError:
                tree.refusals.fail()
                return
            except TimeoutError:
                tree.version, tree.rules = version, settings.capture
                return
            tree.refusals.reset()
            if lines:
                await self._projects.identify(project)
        stock = await self._store.read(commits.stock, settings.dataset, project)
        tree.project, tree.ids = stock.project, {line.key: line.id for line in lines}
        screen = Screen(settings, "commits")
        await self._drop_stale(stock, screen, rules_changed=settings.capture != tree.rules)
        await self._take(lines, stock, screen)
        tree.version, tree.rules = version, settings.capture
        if not tree.ready.is_set():
            await self._deriver.caught_up(PROMPT_SECONDS, Urgency.IMPORTED)

    async def _drop_stale(self, stock: Stock, screen: Screen, rules_changed: bool) -> None:
        """Those that no working tree in use has, and those that a new rule would redact."""
        wanted = {
            key
            for (_, dataset), tree in self._trees.items()
            if (dataset, tree.project) == (screen.settings.dataset, stock.project)
            for key in tree.ids
        }
        wanted = wanted - stock.settled if screen.settings.capture.commits else set()
        unmarked = {held.seq: key for key, held in stock.indexed.items() if not held.marked}
        stale = [seq for seq, key in unmarked.items() if key not in wanted]
        if rules_changed:
            kept = await self._store.read(commits.lines_of, list(unmarked.keys() - stale))
            stale += await on_disk(breaking_rules, kept, screen)
        await self._drop(stale)
        for seq in stale:
            del stock.indexed[unmarked[seq]]

    async def _drop(self, seqs: list[int]) -> None:
        for start in range(0, len(seqs), BATCH):
            self._ranker.drop(await self._store.write(commits.drop, seqs[start : start + BATCH]))

    async def _take(self, lines: list[TurnLine], stock: Stock, screen: Screen) -> None:
        lines = [line for line in lines if line.key not in stock.settled]
        # A chat's message may be stored after another chat has made us index its commit.
        new = [line for line in lines if line.key not in stock.indexed or line.prompt in stock.said]
        held = [(stock.indexed[line.key], line.id) for line in lines if line.key in stock.indexed]
        renamed = [(each, id) for each, id in held if each.id != id]
        for start in range(0, len(renamed), BATCH):
            some = renamed[start : start + BATCH]
            await self._store.write(commits.rename, screen.settings.dataset, some)
        for start in range(0, len(new), BATCH):
            batch = await on_disk(screened, new[start : start + BATCH], screen)
            batch = await on_disk(unforgotten, batch, stock)
            if made := {line.key: turn for line in batch if (turn := made_in(line, stock))}:
                await self._store.write(commits.note_made, made)
                twice = [stock.indexed[key].seq for key in made if key in stock.indexed]
                await self._drop(twice)
            batch = [line for line in batch if line.key not in made]
            while batch:
                del batch[: await self._store.write(commits.add_some, batch)]


def head_of(root: str) -> tuple[Project, object]:
    """The second changes whenever HEAD may have. It is None if the repository has gone."""
    project, git = find_project(root), git_folders(root)
    if not git:
        return project, None
    files = [version_of(os.path.join(git.own, name)) for name in ("HEAD", "reftable")]
    files.append(version_of(os.path.join(git.shared, "refs/heads", project.branch)))
    return project, (project, files, lineage.version_of(project, git))


def latest(project: Project, dataset: str) -> list[TurnLine]:
    """The newest first."""
    items = git_log.log(Path(project.root), project, lambda: None, MAX_COMMITS)
    lines = [item.value for item in items if isinstance(item.value, TurnLine)]
    return [replace(line, host=INDEXED, dataset=dataset) for line in reversed(lines)]


def screened(lines: list[TurnLine], screen: Screen) -> list[TurnLine]:
    clean = []
    for line in lines:
        with suppress(UserError):  # such as an impossible date
            if isinstance(safe := screen.line(line), TurnLine) and (safe.prompt or safe.answer):
                clean.append(safe)
    return clean


def unforgotten(lines: list[TurnLine], stock: Stock) -> list[TurnLine]:
    return [line for line in lines if stock.settled.isdisjoint(forgotten_commits.keys_in(line))]


def breaking_rules(stored: dict[int, TurnLine], screen: Screen) -> list[int]:
    def content(line: TurnLine) -> object:
        return line.prompt, line.answer, [step.files for step in line.steps]

    return [
        seq
        for seq, line in stored.items()
        if list(map(content, screened([line], screen))) != [content(line)]
    ]


def made_in(commit: TurnLine, stock: Stock) -> int | None:
    """The chat's turn that already says all that this commit does."""
    body = " ".join(commit.answer.split())
    said = reversed(stock.said.get(commit.prompt, []))
    return next((turn for turn, text in said if body in " ".join(text.split())), None)

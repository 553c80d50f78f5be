"""Who is asking, and whose memories they may be handed. This is the one place that decides it."""

import re
from collections.abc import Sequence
from sqlite3 import Connection

from msgspec import Struct

from cognee_memd.base.errors import UserError
from cognee_memd.base.git import git_output
from cognee_memd.base.project import Project, is_same_repository
from cognee_memd.domain.turns import Turn, is_visible
from cognee_memd.language import typed
from cognee_memd.store import injections, projects
from cognee_memd.store.rules import Place

EVERY_PROJECT = "*"
NAME = r"""[`'"]?([\w.+@-]*\w)[`'"]?"""
KIND = r"(?:project|repo|repository|codebase)"
# "the api repo", but not "this api repo" or "a new api project".
NAME_FIRST = re.compile(rf"(?i)(?:^|\b(?:the|my|our|in|from|like) )(?={NAME} {KIND}\b)")
# "in project api", but not "update the project docs".
KIND_FIRST = re.compile(
    rf"(?i)(?:^|\b(?:in|from|like) ){KIND} {NAME}|\b{KIND} (?:called |named |(?=[`'\"])){NAME}"
)
# "What did we use in acme?", but not "in the api" or "in api calls".
PLACE = re.compile(rf"(?i)\bin {NAME}(?=[,;?!]|\.?$)")


NOTHING_UNWRITTEN = injections.Unwritten()


class Audience(Struct, frozen=True):
    """Who is to be told: a chat, or a person who asked."""

    dataset: str
    project: Project
    server: str = ""
    patient: bool = False  # it asked, so it can wait for the disk and for git
    session: int = 0
    chat: str = ""  # that session's name
    host: str = ""
    horizon: float = 0.0  # its own turns before this have left its context
    unwritten: injections.Unwritten = NOTHING_UNWRITTEN
    subagent: str = ""  # of that chat, with a context of its own

    @property
    def place(self) -> Place:
        return Place(self.dataset, self.project.id, self.chat, self.server)

    def sees(self, turn: Turn) -> bool:
        return is_visible(turn.server, self.server)

    def remembers(self, turn: Turn) -> bool:
        return turn.session_seq == self.session and turn.time >= self.horizon

    def seen(self, db: Connection, keys: Sequence[str]) -> dict[str, injections.Form]:
        """Those that it has been handed, and in what form."""
        return injections.seen(db, self.session, keys, self.unwritten, self.subagent)


class Scope(Struct, frozen=True):
    """A turn is in it if its chat began in one of these projects, or changed a file of one."""

    ids: frozenset[str] | None = None  # None: every project
    # A server knows no ids, so its memories are told by these.
    known: tuple[Project, ...] = ()
    names: frozenset[str] = frozenset()  # asked for, and of no project on this machine

    def admits(self, source: Project) -> bool:
        """Whether a server's memory is in it. One from no known project is not."""
        return (
            self.ids is None
            or source.name.casefold() in self.names
            or any(is_same_repository(source, each) for each in self.known)
        )

    def covers(self, db: Connection, tree: Project, here: Project) -> bool:
        """Whether the reasons for this working tree's lines may be told. A submodule's may."""
        if self.ids is None or tree == here or here.holds(tree.root):
            return True
        return projects.look_up(db, tree).id in self.ids


def of_chat(db: Connection, here: Project, began_in: str = "", names: Sequence[str] = ()) -> Scope:
    """This project, and each other that one of the names can only mean."""
    known, strangers = [here], set()
    listed = projects.by_name(db) if names else {}
    for name in {name.casefold() for name in names} - {here.name.casefold()}:
        if name not in listed:
            strangers.add(name)
        elif len(listed[name]) == 1:
            known += listed[name]
    ids = {each.id for each in known} | ({began_in} if began_in else set())
    ids.update(id for each in known for id in projects.known_only_as(db, each.name))
    marked = tuple(projects.with_traits(db, each) for each in known)
    return Scope(frozenset(ids), marked, frozenset(strangers))


def of_argument(db: Connection, here: Project, began_in: str, wanted: str) -> Scope:
    """What a caller asked for: this project, every one, or another by its name or id."""
    if wanted == EVERY_PROJECT:
        return Scope()
    if wanted.casefold() in ("", here.name.casefold()):
        return of_chat(db, here, began_in)
    listed = projects.by_name(db)
    by_id = [each for named in listed.values() for each in named if each.id == wanted]
    found = by_id or listed.get(wanted.casefold(), [])
    if len(placed := [each for each in found if each.root]) > 1:
        ids = ", ".join(each.id for each in placed)
        raise UserError(f"several projects are called {wanted!r}", f"give one of their ids: {ids}")
    if not found:
        return Scope(frozenset(), names=frozenset([wanted.casefold()]))
    return of_chat(db, (placed or found)[0])


def unknown_project(name: str) -> UserError:
    fix = f"`cognee-memd projects` lists them, and {EVERY_PROJECT} means all"
    return UserError(f"no project is called {name!r}", fix)


def typed_names(prompt: str) -> tuple[list[str], list[str]]:
    """The words that the user typed as a project's name, and those asked about as a place."""
    own = [line.text for line in typed.sentences(prompt) if not line.pasted]
    matches = (m for text in own for form in (NAME_FIRST, KIND_FIRST) for m in form.finditer(text))
    places = [name for text in own if text[-1] == "?" for name in PLACE.findall(text)]
    return [name for match in matches for name in match.groups() if name], places


def not_folders(root: str, names: Sequence[str]) -> list[str]:
    """Where the working tree has a folder `api`, "in api" means that. It blocks."""
    listing = "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    paths = git_output(root, *listing).casefold().split("\0")
    folders = {folder for path in paths for folder in path.split("/")[:-1]}
    return [name for name in names if name.casefold() not in folders]

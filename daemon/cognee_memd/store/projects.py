"""Which project a repository is, and the joining of two that turn out to be one.

A project is recognised by its traits. `checkout` is one `.git` folder, wherever it is moved.
`history` is a first commit, and `remote` an address. `folder` is a path, and serves only where no
repository is known. `former` is a remote that it no longer has, and `joined` says that the user
made it of two. An id is the path at which the project was first seen, numbered if need be.
The released table of traits is `project_marks`.
"""

from collections.abc import Iterable
from itertools import count
from os.path import join as join_paths
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.project import Project, has_history, of_kind
from cognee_memd.domain.events import Step
from cognee_memd.domain.export_lines import DOCUMENTS, INDEXED
from cognee_memd.store import derivations
from cognee_memd.store.derivations import Urgency

FOLDER = "folder:"
JOINED = "joined:" + "0" * 16
RECOGNISING = ("checkout", "folder", "history", "remote")
MAX_TELLING_FILES = 20
# After these, a repository may be new to us or have its first commit.
WORKED_IN = ("INSERT ON project_marks", "UPDATE OF closed ON turns")
PLACES = (
    "SELECT project, project_name AS name, root, active FROM sessions UNION ALL"
    " SELECT project, name, root, time FROM visits CROSS JOIN turns ON seq = turn"
)


class Known(Struct):
    id: str
    traits: list[str]  # empty if the project is new
    lacks: bool  # whether `settle` would change a stored project


class Unclaimed(Struct):
    """A project that is known by its path alone."""

    last_in_git: float | None  # None if it never was a repository
    files: list[str]  # some that it changed


class User(Struct):
    """A working tree that has chats in a dataset."""

    project: str
    root: str
    server: str


class Kin(Struct):
    id: str
    traits: list[str]
    roots: list[str]  # the oldest first


class Listed(Struct):
    id: str
    name: str
    folders: list[str]  # the latest first
    turns: int
    active: float
    known_by: list[str]


def traits_of(db: Connection, id: str) -> list[str]:
    query = "SELECT mark FROM project_marks WHERE project = ? ORDER BY mark"
    return [trait for (trait,) in db.execute(query, (id,))]


def with_traits(db: Connection, project: Project) -> Project:
    """For another store, to which our paths mean nothing."""
    traits = (trait for trait in traits_of(db, project.id) if not trait.startswith(FOLDER))
    return replace(project, traits=tuple(traits))


def own_traits(project: Project) -> tuple[str, ...]:
    return project.traits or (FOLDER + project.id,)


def holders(db: Connection, trait: str) -> list[str]:
    query = "SELECT project FROM project_marks WHERE mark = ?"
    return [id for (id,) in db.execute(query, (trait,))]


def matching(db: Connection, project: Project) -> tuple[list[str], set[str]]:
    """The stored projects that are this one, and those of its traits that are no other's."""
    ids: list[str] = []
    traits = set(own_traits(project))
    history = {trait for trait in traits if trait.startswith("history:")}
    settled = False  # its history is stored already
    # The surest kind comes first, and the remote last.
    for trait in sorted(trait for trait in traits if trait.startswith(RECOGNISING)):
        others = [id for id in holders(db, trait) if id not in ids]
        if trait in history:
            others = published_alike(db, others, of_kind(traits, "remote"), ids)
        for id in others:
            theirs = has_history(traits_of(db, id))
            # A remote can be set wrongly or its name reused, and a checkout can visit a foreign
            # branch. None of that makes two histories one.
            by_remote = trait.startswith("remote:") and (history or settled or len(others) > 1)
            if theirs and (by_remote or (settled and trait in history and len(history) == 1)):
                traits.discard(trait)
            else:
                ids.append(id)
                settled |= theirs
    return ids, traits


def published_alike(db: Connection, kin: list[str], own: set[str], ids: list[str]) -> list[str]:
    """Clones of one starter share a first commit, so among those the remote decides.

    One without a remote goes with the others only if there is no doubt with which.
    """
    own = own.union(*(of_kind(traits_of(db, id), "remote") for id in ids))
    remotes = {id: of_kind(traits_of(db, id), "remote") for id in kin}
    elsewhere = [id for id in kin if remotes[id] and not remotes[id] & own]
    if bool(own) + len(elsewhere) <= 1:
        return kin
    return [id for id in kin if remotes[id] & own]


def kin_of(db: Connection, project: Project) -> list[Kin]:
    """The projects that have this checkout or its first commit."""
    telling = (trait for trait in project.traits if trait.startswith(("checkout:", "history:")))
    query = f"SELECT root FROM ({PLACES}) WHERE project = ? GROUP BY root ORDER BY min(active)"
    return [
        Kin(id, traits_of(db, id), [root for (root,) in db.execute(query, (id,)) if root])
        for id in dict.fromkeys(id for trait in telling for id in holders(db, trait))
    ]


def note_remotes(db: Connection, id: str, current: set[str]) -> None:
    """A starter's address must not lead its next clone to the product that once had it."""
    for digest in of_kind(traits_of(db, id), "remote") - current:
        query = "UPDATE OR REPLACE project_marks SET mark = ? WHERE mark = ? AND project = ?"
        db.execute(query, (f"former:{digest}", f"remote:{digest}", id))
    add_traits(db, id, [f"remote:{digest}" for digest in current])


def split_off(db: Connection, id: str, checkouts: list[Project]) -> None:
    """Make a project of these working trees, with the chats that began in them."""
    traits = {trait for each in checkouts for trait in each.traits}
    if not any(id in holders(db, trait) for trait in traits if trait.startswith("checkout:")):
        return  # it has been done meanwhile
    new = free_id(db, checkouts[0].id)
    db.executemany(
        "DELETE FROM project_marks WHERE project = ? AND mark = ?",
        [(id, trait) for trait in traits if not trait.startswith("history:")],
    )
    add_traits(db, new, traits)
    for each in checkouts:
        move(db, id, new, each.root)


def add_traits(db: Connection, id: str, traits: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO project_marks VALUES (?, ?)", [(t, id) for t in traits])


def look_up(db: Connection, project: Project) -> Known:
    ids, traits = matching(db, project)
    if not ids:
        return Known(free_id(db, project.id), [], lacks=False)
    stored = traits_of(db, ids[0])
    return Known(ids[0], stored, lacks=len(ids) > 1 or not traits <= set(stored))


def free_id(db: Connection, path: str) -> str:
    names = (path if number == 1 else f"{path}#{number}" for number in count(1))
    return next(name for name in names if not traits_of(db, name))


def settle(db: Connection, project: Project) -> str:
    """Return the project's id, having noted its traits and joined whatever they show to be one."""
    if not project.id:
        return ""
    ids, traits = matching(db, project)
    id = join(db, ids) if ids else free_id(db, project.id)
    add_traits(db, id, traits)
    return id


def unclaimed(db: Connection, path: str) -> Unclaimed | None:
    for id in holders(db, FOLDER + path):
        if all(trait.startswith(FOLDER) for trait in traits_of(db, id)):
            turns = "sessions AS s CROSS JOIN turns AS t ON t.session = s.seq"
            query = f"SELECT max(active) FROM {turns} WHERE project = ? AND branch != ''"
            (last,) = db.execute(query, (id,)).fetchone()
            files = db.execute(
                f"SELECT DISTINCT value FROM {turns} CROSS JOIN steps ON turn = t.seq,"
                " json_each(files) WHERE project = ? AND action = 'edit' AND ok"
                " AND value NOT LIKE '/%' LIMIT ?",
                (id, MAX_TELLING_FILES),
            )
            return Unclaimed(last, [file for (file,) in files])
    return None


def claim(db: Connection, repository: Project) -> None:
    """Give a repository what was known by its path. From now on the path says nothing."""
    folder = FOLDER + repository.id
    settle(db, replace(repository, traits=(*repository.traits, folder)))
    db.execute("DELETE FROM project_marks WHERE mark = ?", (folder,))


def join(db: Connection, ids: list[str]) -> str:
    """Clues hold the id, so the largest keeps its own and the others' turns are derived again."""
    if len(ids) == 1:
        return ids[0]
    kept = max(ids, key=lambda id: count_turns(db, id))
    for id in set(ids) - {kept}:
        move(db, id, kept)
        db.execute("UPDATE OR REPLACE project_marks SET project = ? WHERE project = ?", (kept, id))
    return kept


def join_for_good(db: Connection, ids: list[str]) -> str:
    """The user says that they are one, so no difference of remotes parts them again."""
    kept = join(db, ids)
    add_traits(db, kept, [JOINED])
    return kept


def move(db: Connection, old: str, new: str, root: str | None = None) -> None:
    """Give another project the chats and visits of one working tree, or of all."""
    there = "project = ?1 AND root = coalesce(?2, root)"
    moved = db.execute(
        "SELECT t.seq FROM sessions AS s CROSS JOIN turns AS t ON t.session = s.seq"
        f" WHERE {there} AND closed UNION"
        f" SELECT seq FROM visits CROSS JOIN turns ON seq = turn WHERE {there} AND closed",
        (old, root),
    )
    for (turn,) in moved.fetchall():
        derivations.queue(db, turn, Urgency.IMPORTED)
    for table in ("sessions", "visits"):
        db.execute(f"UPDATE OR REPLACE {table} SET project = ?3 WHERE {there}", (old, root, new))


def count_turns(db: Connection, id: str) -> int:
    query = (
        "SELECT (SELECT count(*) FROM sessions AS s CROSS JOIN turns ON session = s.seq"
        " WHERE project = ?1 AND host != ?2)"
        " + (SELECT count(DISTINCT turn) FROM visits WHERE project = ?1)"
    )
    return int(db.execute(query, (id, INDEXED)).fetchone()[0])


def name_in_documents(db: Connection, project: Project) -> str:
    """A note's or a record's id is made from its project's name, so the first name is kept."""
    query = f"SELECT project_name FROM sessions WHERE project = ? AND host IN {DOCUMENTS}"
    row = db.execute(f"{query} ORDER BY seq", (project.id,)).fetchone()
    return str(row[0]) if row else project.name


def roots_to_survey(db: Connection, since: float) -> list[str]:
    """Working trees used since then, and those of projects whose first commit is unknown."""
    rows = db.execute(
        f"SELECT root FROM ({PLACES}) AS p WHERE root != '' GROUP BY project, root"
        " HAVING max(active) > ? OR NOT EXISTS (SELECT 1 FROM project_marks"
        "  WHERE project = p.project AND mark GLOB 'history:*') ORDER BY max(active) DESC",
        (since,),
    )
    return list(dict.fromkeys(root for (root,) in rows))


def listing(db: Connection) -> list[Listed]:
    """Across datasets, the latest first."""
    found: dict[str, Listed] = {}
    rows = db.execute(
        f"SELECT project, name, root, max(active) FROM ({PLACES}) WHERE project != ''"
        " GROUP BY project, root ORDER BY 4 DESC"
    )
    for id, name, root, active in rows.fetchall():
        if id not in found:
            kinds = [kind for kind in RECOGNISING if of_kind(traits_of(db, id), kind)]
            found[id] = Listed(id, name, [], count_turns(db, id), active, kinds)
        found[id].folders += [root] if root else []
    return list(found.values())


def by_name(db: Connection) -> dict[str, list[Project]]:
    """Under each name that a project has had, without regard to case, with its latest folder."""
    found: dict[str, dict[str, Project]] = {}
    query = f"SELECT project, name, root, max(active) FROM ({PLACES}) GROUP BY 1, 2"
    for id, name, root, _ in db.execute(query):
        found.setdefault(name.casefold(), {})[id] = Project(id, name, root)
    return {name: list(named.values()) for name, named in found.items()}


def known_only_as(db: Connection, name: str) -> list[str]:
    """An imported file may give a project's name and nothing else."""
    query = (
        "SELECT project FROM project_marks WHERE mark > ?1 AND mark < 'folder;'"
        " AND mark = ?1 || ?2 COLLATE NOCASE"
    )
    return [id for (id,) in db.execute(query, (FOLDER, name))]


def of_delivery(db: Connection, remote: str) -> Project | None:
    """The project of the session that this machine sent to a server under that name."""
    row = db.execute(
        "SELECT project, project_name FROM deliveries JOIN sessions ON seq = session"
        " WHERE remote = ?1 OR substr(remote, 1, length(?1) + 1) = ?1 || '_'",
        (remote,),
    ).fetchone()
    return with_traits(db, Project(*row)) if row else None


def users_of(db: Connection, dataset: str) -> list[User]:
    query = "SELECT DISTINCT project, root, server FROM sessions WHERE dataset = ?"
    return [User(*row) for row in db.execute(query, (dataset,))]


def place_step(
    db: Connection, turn: int, home: Project, step: Step, here: Project, others: list[Project]
) -> Step:
    """Name a step's files as its chat's `home` would, and note which other projects it changed.

    They arrive named from `here`, the working tree that the step ran in.
    """
    if not others and here.root == home.root:
        return step
    trees = sorted([here, *others], key=lambda tree: -len(tree.root))
    files = []
    for file in step.files:
        whole = join_paths(here.root, file)
        tree = next((tree for tree in trees if tree.holds(whole)), home)
        if tree.root != home.root and look_up(db, tree).id != home.id:
            if step.ok and step.action in ("edit", "shell"):
                add_visit(db, turn, tree)
            tree = home
        files.append(tree.relative(whole, "") if tree.holds(whole) else whole)
    return replace(step, files=files)


def add_visit(db: Connection, turn: int, project: Project) -> None:
    visit = turn, project.root, settle(db, project), project.name
    db.execute("INSERT OR IGNORE INTO visits VALUES (?, ?, ?, ?)", visit)


def visited(db: Connection, turn: int) -> list[Project]:
    query = "SELECT project, name, root FROM visits WHERE turn = ?"
    return [Project(*row) for row in db.execute(query, (turn,))]

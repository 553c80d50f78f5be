"""The queries behind a project's page."""

from sqlite3 import Connection

from cognee_memd.base.project import Project
from cognee_memd.store import browse, projects


def find(db: Connection, dataset: str, id: str) -> Project | None:
    """As it was last worked in, with one mark by which the store will know it again."""
    row = db.execute(
        "SELECT project_name, root FROM sessions INDEXED BY sessions_by_project"
        " WHERE dataset = ? AND project = ? AND project != '' ORDER BY active DESC LIMIT 1",
        (dataset, id),
    ).fetchone()
    if row is None:
        return None
    return Project(id, row["project_name"], row["root"], marks=(*projects.marks_of(db, id)[:1],))


def usual(db: Connection, dataset: str, here: str) -> Project | None:
    """The project `here` if the dataset has it, or else the one that was worked in last."""
    if project := find(db, dataset, here):
        return project
    return next((find(db, dataset, each.id) for each in browse.projects(db, dataset)), None)


def disputed(db: Connection, dataset: str, project: str) -> list[int]:
    """The turns that have an open dispute, the latest objection first."""
    rows = db.execute(
        "SELECT t.seq FROM disputes CROSS JOIN turns AS o ON o.seq = turn"
        " CROSS JOIN turns AS t ON t.id = memory AND t.dataset = o.dataset"
        " CROSS JOIN sessions AS s ON s.seq = t.session"
        " WHERE verdict = 'open' AND o.dataset = ? AND s.project = ? AND NOT o.taken_back"
        " GROUP BY t.seq ORDER BY max(o.time) DESC",
        (dataset, project),
    )
    return [seq for (seq,) in rows]

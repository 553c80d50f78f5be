"""Looks for what is worth importing. It reads names, never content."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cognee_memd.base.errors import UserError
from cognee_memd.base.project import Project
from cognee_memd.domain.export_lines import Kind
from cognee_memd.hosts import configs
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.transfer import sources
from cognee_memd.transfer.sources import RECORD_FOLDERS, Source

RECORD_PARENTS = (".", "doc", "docs", "docs/architecture")


def find(installation: Installation, here: Project) -> Iterator[tuple[Path, Kind, list[Source]]]:
    for path, kind in candidates(installation, here):
        with suppress(UserError, OSError):
            if path.exists() and (found := sources.find(path, kind)):
                yield path, kind, found


def candidates(installation: Installation, here: Project) -> Iterator[tuple[Path, Kind]]:
    agents = [config(installation) for config in configs().values()]
    for agent in agents:
        yield from ((folder, agent.host.name) for folder in agent.transcript_folders())
    if not here.root:
        return
    root = Path(here.root)
    for agent in agents:
        yield from ((folder, "notes") for folder in agent.memory_folders(here))
    yield root / "MEMORY.md", "notes"
    if (root / ".git").exists():
        for parent in RECORD_PARENTS:
            yield from ((root / parent / name, "decisions") for name in RECORD_FOLDERS)
        yield root, "commits"

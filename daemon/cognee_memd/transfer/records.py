"""Writes decision records to a file or a folder, and touches nothing there that is not ours.

A file is ours if its first line holds the checksum of the rest, and every memory in it is one
that this store has or has forgotten. A teammate's record, or an edited one, is therefore safe.
"""

import hashlib
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from cognee_memd.base.files import replace
from cognee_memd.domain.export_lines import RECORD_MARK
from cognee_memd.domain.turns import make_id
from cognee_memd.episodes.episode import EpisodeJson
from cognee_memd.transfer import markdown

FILE_NAMES = f"????-??-??-*-{'[0-9a-f]' * 6}.md"
SLUG_WORDS = 8
SLUG_CHARS = 60
ID_COMMENT = re.compile(r"^<!-- memory (\S+) -->$", re.MULTILINE)


def sealed(body: str) -> str:
    checksum = hashlib.sha256(body.encode()).hexdigest()[:12]
    return f"{RECORD_MARK} Once edited, it is left alone. {checksum} -->\n\n{body}"


def file_name(episode: EpisodeJson) -> str:
    words = re.findall(r"[a-z0-9]+", markdown.title_of(episode).lower())[:SLUG_WORDS]
    slug = "-".join(words)[:SLUG_CHARS].strip("-") or "decision"
    return f"{episode.time[:10]}-{slug}-{make_id('record', episode.id)[:6]}.md"


def unedited(path: Path) -> str | None:
    """The text of a file that an export wrote. Git may have changed its line ends."""
    with suppress(OSError, UnicodeDecodeError):
        if path.is_file() and not path.is_symlink():
            content = path.read_text(encoding="utf-8-sig")
            return content if content == sealed(content.partition("\n\n")[2]) else None
    return None


def ids_in(content: str) -> set[str]:
    return set(map(unquote, ID_COMMENT.findall(content)))


def update(
    wanted: dict[Path, str], present: dict[Path, str], known: Collection[str]
) -> dict[str, list[str]]:
    """`present` has the unedited files, and `known` those of their ids that are this store's."""
    ours = {path for path, content in present.items() if all(id in known for id in ids_in(content))}
    done: dict[str, list[str]] = {"written": [], "unchanged": [], "removed": [], "skipped": []}
    for path, content in wanted.items():
        if present.get(path) == content:
            outcome = "unchanged"
        elif path in ours or not (path.exists() or path.is_symlink()):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace(path, content.encode())
            outcome = "written"
        else:
            outcome = "skipped"
        done[outcome].append(str(path))
    for path in sorted(ours - wanted.keys()):
        path.unlink()
        done["removed"].append(str(path))
    return done

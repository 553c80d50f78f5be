"""What the daemon and its indexer process tell each other, one JSON line at a time."""

from msgspec import Struct

from cognee_memd.domain.code_facts import Link


class Job(Struct):
    database: str
    repository: int
    root: str
    denied_paths: tuple[str, ...]
    redact_patterns: tuple[str, ...]
    in_background: bool


class Listed(Struct, tag=True):
    folders: list[str]  # to watch, most useful first
    changed: int  # files about to be read


class Reading(Struct, tag=True):
    """Sent before a file is parsed, so that a crash can be put down to it."""

    path: str
    stamp: str


class Parsed(Struct, tag=True):
    path: str
    stamp: str
    digest: str = ""
    symbols: str = "[]"  # JSON, which the daemon stores without decoding
    references: str = "[]"
    skipped: str = ""  # why it was not parsed


class Touched(Struct, tag=True):
    """The file was written, with the content that it had."""

    path: str
    stamp: str


class Removed(Struct, tag=True):
    path: str


class Linked(Struct, tag=True):
    path: str
    links: list[Link]


class Finished(Struct, tag=True):
    layout: str  # a digest of the paths and manifests that the links were made for


class Failed(Struct, tag=True):
    cause: str
    fix: str


Change = Parsed | Touched | Removed | Linked
Message = Listed | Reading | Change | Finished | Failed

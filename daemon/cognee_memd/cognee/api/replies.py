"""The parts of the server's replies that we read."""

from typing import Any

from msgspec import Struct


class Health(Struct):
    status: str
    version: str = ""


class Component(Struct):
    status: str
    details: str = ""


class DetailedHealth(Struct):
    components: dict[str, Component]


class User(Struct):
    id: str


class Login(Struct):
    access_token: str


class ApiKey(Struct):
    key: str


class Dataset(Struct, rename="camel", frozen=True):
    id: str
    name: str
    owner_id: str = ""


class Written(Struct):
    entry_id: str | None = None


class CachedEntry(Struct):
    context: str | None = None
    memory_query: str | None = None


class CachedSession(Struct):
    """`qas` and `traces` hold the last twenty of each."""

    msg_count: int = 0
    tool_calls: int = 0
    qas: list[CachedEntry] = []
    traces: list[CachedEntry] = []

    @property
    def size(self) -> int:
        return self.msg_count + self.tool_calls

    def holds(self, marker: str) -> bool:
        return any(marker in (e.context, e.memory_query) for e in self.qas + self.traces)


class Stage(Struct):
    stage: str
    status: str
    error: str | None = None


class Improved(Struct):
    status: str
    stages: list[Stage] = []
    error: str | None = None


class PipelineRun(Struct):
    """cognee 1.5 answers an improve with one of these for each dataset."""

    status: str
    payload: Any = None


class ChunkSource(Struct):
    data_id: str | None = None


class Chunk(Struct):
    text: str = ""
    metadata: ChunkSource | None = None


class Document(Struct, rename="camel"):
    id: str
    external_metadata: dict[str, Any] | None = None

    @property
    def tags(self) -> list[str]:
        return list((self.external_metadata or {}).get("node_set") or [])


class Remembered(Struct):
    status: str

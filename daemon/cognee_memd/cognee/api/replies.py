"""The parts of a server's replies that we read, and what an older or a hosted one may lack."""

import re
from typing import Any, Literal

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


class Agent(Struct):
    user_id: str | None = None


class Connection(Struct):
    agent: Agent | None = None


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


Ability = Literal["delete_session", "clear_history", "identify_user", "check_model"]

WITHOUT: dict[Ability, str] = {
    "delete_session": (
        "cannot delete a session (cognee 1.6.6 can), so a forgotten turn stays in its session"
        " cache until that expires, by default after 7 days"
    ),
    "clear_history": (
        "cannot clear your search history (cognee 1.6.6 can), which may quote a forgotten turn"
    ),
    "identify_user": "does not say who you are, so your datasets cannot be told from shared ones",
    "check_model": "has no /health/detailed, so only a sync can try its LLM key",
}
SINCE: dict[Ability, tuple[int, ...]] = {"delete_session": (1, 6, 6), "clear_history": (1, 6, 6)}


class Schema(Struct):
    properties: dict[str, Any] = {}


class Components(Struct):
    schemas: dict[str, Schema] = {}


class Description(Struct):
    """A server's /openapi.json."""

    paths: dict[str, dict[str, Any]]
    components: Components | None = None


def lacking_in(description: Description) -> set[Ability] | None:
    """None if it describes some other API, such as that of a gateway in front."""
    paths = description.paths
    if not any("/v1/remember" in path for path in paths):
        return None
    schemas = description.components.schemas.values() if description.components else []
    fields = {name for schema in schemas for name in schema.properties}
    present: dict[Ability, bool] = {
        "delete_session": any(
            re.search(r"/v1/sessions/\{\w+\}/?$", path) and "delete" in methods
            for path, methods in paths.items()
        ),
        "clear_history": bool(fields & {"cleanHistory", "clean_history"}),
    }
    return {ability for ability, found in present.items() if not found}


def lacking_at(version: str) -> set[Ability]:
    """Nothing, if the version is unknown: the server's refusal will tell."""
    release = tuple(map(int, re.findall(r"\d{1,9}", version)[:3]))
    return {ability for ability, since in SINCE.items() if len(release) == 3 and release < since}

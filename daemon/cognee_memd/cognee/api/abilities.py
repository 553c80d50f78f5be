"""What an older or a hosted server may lack, and what that means for the user."""

import re
from typing import Any, Literal

from msgspec import Struct

Ability = Literal["delete_session", "clear_history", "identify_user", "check_model"]

WITHOUT: dict[Ability, str] = {
    "delete_session": (
        "cannot delete a session (cognee 1.6.6 can), so a forgotten turn stays in its session"
        " cache until that expires, by default after 7 days"
    ),
    "clear_history": (
        "cannot clear your search history (cognee 1.6.6 can), which may quote a forgotten turn"
    ),
    "identify_user": "has no /users/me, so it cannot say which datasets are yours",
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

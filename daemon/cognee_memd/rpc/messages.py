"""The envelope, and the parameters that methods share."""

from typing import Any, Literal

from msgspec import UNSET, Raw, Struct, UnsetType

PROTOCOL = 1
MAX_PAYLOAD_BYTES = 64 << 20
MAX_LINE_BYTES = MAX_PAYLOAD_BYTES * 4 // 3 + (1 << 20)  # base64, and room for the rest
MAX_JSON_LEVELS = 400  # Python's stack always has room for these, and may have for more
TOO_DEEP = f"is nested too deeply: over the limit of {MAX_JSON_LEVELS} levels"
STATUS_LINE_SUFFIX = "-status"  # on a host's name, asks for its status line and stores nothing

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
UNKNOWN_METHOD = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
USER_ERROR = 1


class Request(Struct):
    jsonrpc: Literal["2.0"]
    method: str
    id: int | str | UnsetType | None = UNSET
    params: Raw = Raw(b"{}")


class Failure(Struct):
    code: int
    message: str


class Response(Struct, kw_only=True):
    jsonrpc: str = "2.0"
    id: int | str | None
    result: Any = UNSET
    error: Failure | UnsetType = UNSET


class Params(Struct, kw_only=True):
    version: str = ""  # the client's release


class CallerParams(Params, kw_only=True):
    """Who asks, so that the answer follows that launch's settings, project and chat."""

    env: dict[str, str] = {}
    cwd: str = ""
    pid: int = 0
    dataset: str = ""  # this call only
    as_chat: bool = False  # take the calling chat's settings: a host may not pass its variables on

    def __post_init__(self) -> None:
        if any("\0" in name + value for name, value in self.env.items()):
            raise ValueError("`env` holds a NUL character, which no variable can")
        if "\0" in self.cwd:
            raise ValueError("`cwd` holds a NUL character, which no path can")


class HookParams(Params, kw_only=True):
    host: str
    payload: bytes
    event_id: str
    time: float
    shim: str = ""  # "python" from our own shim, for `status`
    parent_pid: int = 0
    env: bytes = b""  # NAME=value, joined by NUL
    size: int = 0  # of the payload, which is left out when it is over the limit

    def environment(self) -> dict[str, str]:
        pairs = (pair.partition("=") for pair in self.env.decode(errors="replace").split("\0"))
        return {name: value for name, _, value in pairs}


class HookResult(Struct):
    stdout: bytes = b""

"""The one place that speaks HTTP to a cognee server. Every failure is a `ServerFailure`.

Import it and build a client off the event loop: httpx and the certificates are slow to load.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import anyio
import httpx
import msgspec

from cognee_memd.base.http import client_for
from cognee_memd.cognee.api import replies
from cognee_memd.cognee.api.failures import Kind, ServerFailure
from cognee_memd.cognee.api.replies import Ability, Dataset

T = TypeVar("T")

READ_SECONDS = 30
WRITE_SECONDS = 180  # a write can wait for the server's model, and for its retries
IMPROVE_SECONDS = 1800  # the run goes on after this, and the next call waits for it
MAX_REPLY_BYTES = 32 << 20
MAX_DETAIL_CHARS = 300
MAX_RETRY_AFTER_SECONDS = 3600
PAGE_SIZE = 1000
MAX_PAGES = 1000
CONNECTION = "cognee-memd"
NOT_OFFERED: tuple[Kind, ...] = ("not_found", "unsupported", "forbidden", "refused", "bad_url")
ABILITIES_FRESH_SECONDS = 600  # the server may be upgraded under us

STATUS_KINDS: dict[int, Kind] = {
    400: "refused",
    401: "wrong_cognee_key",
    402: "budget_spent",
    403: "forbidden",
    404: "not_found",
    405: "unsupported",
    408: "not_responding",
    413: "too_large",
    420: "improve_failed",
    422: "refused",
    429: "rate_limited",
    501: "unsupported",
    502: "unreachable",
    504: "not_responding",
}
CAUSES: dict[Kind, str] = {
    "bad_url": "{url} redirects elsewhere",
    "refused": "{url} refused to {action}",
    "wrong_cognee_key": "{url} rejected the cognee API key",
    "wrong_llm_key": "the model provider of {url} rejected its LLM key",
    "budget_spent": "the model budget of {url} is spent",
    "forbidden": "{url} does not permit you to {action}",
    "not_found": "{url} found nothing when asked to {action}",
    "unsupported": "{url} offers no way to {action}",
    "not_responding": "{url} is not responding",
    "too_large": "{url} refused a request as too large",
    "rate_limited": "{url} asks us to slow down",
    "unreachable": "cannot reach cognee behind {url}",
    "server_error": "{url} failed to {action}",
    "improve_failed": "{url} failed to {action}",
}
# The server gives its model's refusal no status code of its own, only the error's text.
LLM_KEY_REJECTED = re.compile(
    r"AuthenticationError|authentication failed|LLMAPIKeyNotSet|CredentialsError|Incorrect API key",
    re.IGNORECASE,
)


class Client:
    def __init__(self, url: str, key: str, scrub: Callable[[str], str]) -> None:
        """`scrub` removes secrets from what the server says, which ends up in logs and status."""
        if not (key.isascii() and key.isprintable()):
            cause = f"the cognee API key for {url} holds characters that no key has"
            raise ServerFailure("wrong_cognee_key", cause)
        self.url = url
        self.key = key.strip()
        self.lacks: set[Ability] = set()  # as far as is known
        # For the user's id, where the server does not say whose the key is.
        self.stand_in = f"key-{hashlib.sha256(self.key.encode()).hexdigest()[:16]}"
        self._may_register = True
        self._learned_until = 0.0
        self._scrub = scrub
        self._quiet_until = 0.0
        self._http = client_for(url)

    async def close(self) -> None:
        await self._http.aclose()

    async def health(self) -> replies.Health:
        return await self._call("GET /health", replies.Health, "report its health")

    async def learn_abilities(self) -> None:
        if anyio.current_time() < self._learned_until:
            return
        lacking = None
        with suppress(ServerFailure):  # many proxies pass only the API itself
            route, action = "GET /openapi.json", "describe itself"
            lacking = replies.lacking_in(await self._call(route, replies.Description, action))
        if lacking is None:
            lacking = replies.lacking_at((await self.health()).version)
        self.lacks = self.lacks.difference(replies.SINCE) | lacking
        self._learned_until = anyio.current_time() + ABILITIES_FRESH_SECONDS

    async def check_model(self) -> None:
        """Spends one model call."""
        route, action = "GET /health/detailed", "reach its model"
        with self._unless_lacking("check_model", "not_found"):
            reply = replies.DetailedHealth
            health = await self._call(route, reply, action, WRITE_SECONDS, accept=503)
            for name, component in health.components.items():
                if component.status != "healthy":
                    raise self._failure("server_error", f"use its {name}", component.details)

    async def user(self) -> str:
        """Proves that the key works."""
        id = None
        with ignoring("not_found", "unsupported"):
            id = (await self._call("GET users/me", replies.User, "identify you")).id
        if not (id := id or await self._connected_user()) and self._may_register:
            with ignoring(*NOT_OFFERED):
                await self.announce(CONNECTION, present=True)
                id = await self._connected_user()
            self._may_register = False
        if id:
            self.lacks.discard("identify_user")
            return id
        self.lacks.add("identify_user")
        await self.datasets()
        return self.stand_in

    async def _connected_user(self) -> str | None:
        """cognee Cloud names the user only in a connection, which must have been registered."""
        route, ours = "GET agents/connections/me", {"agent_session_name": CONNECTION}
        with ignoring(*NOT_OFFERED):
            found = await self._call(route, replies.Connection, "identify you", params=ours)
            return found.agent.user_id if found.agent else None
        return None

    async def sign_up(self, email: str, password: str) -> str:
        """Make the account if it is new, and return a new API key for it."""
        ours = {"X-Memd-Password": password}  # the managed server admits nobody else
        with ignoring("refused"):  # it exists
            account = {"email": email, "password": password}
            await self._request(
                "POST auth/register", "register an account", json=account, headers=ours
            )
        form = {"username": email, "password": password}
        login = await self._call(
            "POST auth/login", replies.Login, "log in", data=form, headers=ours
        )
        bearer = ours | {"Authorization": f"Bearer {login.access_token}"}
        route, name = "POST auth/api-keys", {"name": "cognee-memd"}
        made = await self._call(route, replies.ApiKey, "make an API key", json=name, headers=bearer)
        return made.key

    async def announce(self, name: str, present: bool) -> None:
        """A server that cognee's own plugins started exits when its last agent has left."""
        route = "POST agents/register" if present else "POST agents/unregister"
        await self._request(route, "register an agent", json={"agent_session_name": name})

    async def datasets(self) -> list[Dataset]:
        return await self._call("GET datasets", list[Dataset], "list datasets")

    async def create_dataset(self, name: str) -> Dataset:
        action = f"create dataset {name}"
        return await self._call("POST datasets", Dataset, action, json={"name": name})

    async def write(self, dataset: Dataset, session: str, entry: dict[str, Any]) -> None:
        """Not idempotent: after a failure, look at `session` before writing it again."""
        route, action = "POST remember/entry", f"write to dataset {dataset.name}"

        async def post(**where: str) -> replies.Written:
            body = {"session_id": session, "entry": entry, **where}
            return await self._call(route, replies.Written, action, WRITE_SECONDS, json=body)

        try:
            written = await post(dataset_id=dataset.id)
        except ServerFailure as failure:
            if failure.kind != "refused" or not await self._may_be_1_5():
                raise
            # cognee 1.5 describes the id, but refuses it. There a name only labels the session;
            # on a current server it would turn a shared dataset into a private one.
            written = await post(dataset_name=dataset.name)
        if not written.entry_id:
            raise self._failure("server_error", action, "its session cache is unavailable")

    async def _may_be_1_5(self) -> bool:
        await self.learn_abilities()
        return "delete_session" in self.lacks

    async def session(self, session: str) -> replies.CachedSession:
        with ignoring("not_found"):
            route = f"GET sessions/{session}"
            return await self._call(route, replies.CachedSession, "read a session")
        return replies.CachedSession()

    async def delete_session(self, session: str) -> bool:
        """Return whether the server can."""
        await self.learn_abilities()
        if "delete_session" not in self.lacks:
            with self._unless_lacking("delete_session"), ignoring("not_found"):
                route = f"DELETE sessions/{session}"
                await self._request(route, "delete a session", IMPROVE_SECONDS)
        return "delete_session" not in self.lacks

    async def improve(self, dataset: Dataset, session: str) -> None:
        """Safe to repeat: the server keeps a watermark for each session."""
        # Both extras spend model calls on the whole dataset, for results that we never read.
        extras = {"review_conflicts": False, "build_global_context_index": False}
        body = {"dataset_id": dataset.id, "session_ids": [session], **extras}
        action = f"improve dataset {dataset.name}"
        reply = await self._request("POST improve", action, IMPROVE_SECONDS, json=body)
        if "status" not in self._decode(reply, dict[str, Any], action):
            runs = self._decode(reply, dict[str, replies.PipelineRun], action)
            await self._require_built(dataset, list(runs.values()), action)
            return
        run = self._decode(reply, replies.Improved, action)
        for stage in run.stages:
            if stage.status == "errored":
                raise self._failure("improve_failed", action, f"{stage.stage}: {stage.error}")
        if run.status not in ("completed", "already_completed"):
            raise self._failure("improve_failed", action, run.error or run.status)

    async def _require_built(
        self, dataset: Dataset, runs: list[replies.PipelineRun], action: str
    ) -> None:
        """cognee 1.5 reports only an improve's last step, and can pass over an earlier failure."""
        if not runs:
            cause = f"{self.url} is still at an earlier sync of this session"
            raise ServerFailure("busy", cause, "the sync is retried")
        for run in runs:
            if not run.status.endswith("Completed"):
                raise self._failure("improve_failed", action, str(run.payload or run.status))
        route, chosen = "GET datasets/status", {"dataset": dataset.id}
        states = await self._call(route, dict[str, Any], action, params=chosen)
        if states.get(dataset.id) == "DATASET_PROCESSING_ERRORED":
            raise self._failure("improve_failed", action, "building the graph ended in an error")

    async def recall(self, dataset: Dataset, query: str, limit: int) -> list[replies.Chunk]:
        """The nearest passages, however far they are. Costs one embedding and no model call."""
        search = {"scope": ["graph"], "search_type": "CHUNKS", "top_k": limit}
        body = {"query": query, "dataset_ids": [dataset.id], **search}
        with ignoring("not_found"):  # the dataset is empty
            action = f"read dataset {dataset.name}"
            return await self._call("POST recall", list[replies.Chunk], action, json=body)
        return []

    async def documents(self, dataset: Dataset) -> list[replies.Document]:
        route, action = f"GET datasets/{dataset.id}/data", f"read dataset {dataset.name}"
        found: dict[str, replies.Document] = {}
        for _ in range(MAX_PAGES):
            window = {"limit": PAGE_SIZE, "offset": len(found)}
            page = await self._call(route, list[replies.Document], action, params=window)
            found |= {document.id: document for document in page}
            # An older server knows no pages, and gives the whole list each time.
            if len(page) != PAGE_SIZE or len(found) == window["offset"]:
                break
        return list(found.values())

    async def text(self, dataset: Dataset, document: str) -> str:
        with ignoring("not_found"):
            route = f"GET datasets/{dataset.id}/data/{document}/raw"
            raw = await self._request(route, f"read dataset {dataset.name}")
            return raw.decode(errors="replace")
        return ""

    async def add_document(self, dataset: Dataset, text: str, tags: list[str]) -> None:
        """Adding the same text again adds nothing."""
        # Always as a file: given as text, anything that looks like a path would be read from disk.
        files = {"data": ("session.txt", text.encode(), "text/plain")}
        form = {"datasetId": dataset.id, "node_set": tags, "self_improvement": "false"}
        action = f"write to dataset {dataset.name}"
        added = await self._call(
            "POST remember", replies.Remembered, action, IMPROVE_SECONDS, data=form, files=files
        )
        if added.status == "errored":
            raise self._failure("improve_failed", action, added.status)

    async def delete_document(self, dataset: Dataset, document: str) -> None:
        """Deletes the graph knowledge made from it too. Safe to repeat."""
        body = {"dataset_id": dataset.id, "data_id": document}
        action = f"delete from dataset {dataset.name}"
        await self._request("POST forget", action, IMPROVE_SECONDS, json=body)

    async def clear_history(self) -> None:
        """The server keeps our past queries with their results."""
        await self.learn_abilities()
        if "clear_history" not in self.lacks:
            with self._unless_lacking("clear_history", "refused"):
                body = {"clean_history": True}
                await self._request("POST forget", "clear your history", json=body)

    @contextmanager
    def _unless_lacking(self, ability: Ability, *signs: Kind) -> Iterator[None]:
        """Note whether the server has the ability. A failure that shows it does not is no fault."""
        try:
            yield
        except ServerFailure as failure:
            if failure.kind not in ("unsupported", *signs):
                raise
            self.lacks.add(ability)
        else:
            self.lacks.discard(ability)

    async def _call(
        self, route: str, reply: type[T], action: str, seconds: float = READ_SECONDS, **options: Any
    ) -> T:
        return self._decode(await self._request(route, action, seconds, **options), reply, action)

    def _decode(self, body: bytes, reply: type[T], action: str) -> T:
        try:
            return msgspec.json.decode(body, type=reply)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            cause = f"{self.url} does not answer like a cognee server when asked to {action}"
            raise ServerFailure("bad_url", cause) from error

    async def _request(
        self,
        route: str,
        action: str,
        seconds: float = READ_SECONDS,
        accept: int = 200,
        **options: Any,
    ) -> bytes:
        if (wait := self._quiet_until - anyio.current_time()) > 0:
            raise ServerFailure("rate_limited", f"{self.url} asks us to wait", retry_after=wait)
        method, path = route.split(" ", 1)
        url = self.url + (path if path.startswith("/") else f"/api/v1/{path}")
        options.setdefault("headers", {"X-Api-Key": self.key} if self.key else {})
        try:
            with anyio.fail_after(seconds):
                response, body = await self._exchange(method, httpx.URL(url), action, options)
        except TimeoutError as error:
            raise self._failure("not_responding", action, f"no reply in {seconds:g} s") from error
        except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
            raise ServerFailure("bad_url", f"{self.url} is not a server's URL") from error
        except httpx.HTTPError as error:
            detail = self._scrub(str(error)) or "the connection failed"
            cause = f"cannot reach cognee at {self.url}: {detail}"
            raise ServerFailure("unreachable", cause) from error
        if response.is_success or response.status_code == accept:
            return bytes(body)
        fallback: Kind = "bad_url" if response.is_redirect else "server_error"
        kind = STATUS_KINDS.get(response.status_code, fallback)
        detail = named_target(response) or complaint(body)
        failure = self._failure(kind, action, f"HTTP {response.status_code} {detail}")
        if (asked := response.headers.get("Retry-After", "")).isdecimal():
            failure.retry_after = min(int(asked), MAX_RETRY_AFTER_SECONDS)
            self._quiet_until = anyio.current_time() + failure.retry_after
        raise failure

    async def _exchange(
        self, method: str, url: httpx.URL, action: str, options: dict[str, Any]
    ) -> tuple[httpx.Response, bytearray]:
        """httpx would follow a redirect to any host, and take the key's header along."""
        for _ in range(MAX_REDIRECTS + 1):
            body = bytearray()
            async with self._http.stream(method, url, **options) as response:
                async for part in response.aiter_bytes():
                    body += part
                    if len(body) > MAX_REPLY_BYTES:
                        raise self._failure("server_error", action, "its reply is too long")
            if (onward := redirect_to_follow(response)) is None:
                break
            url = onward
        return response, body

    def _failure(self, kind: Kind, action: str, detail: str) -> ServerFailure:
        if kind in ("server_error", "improve_failed") and LLM_KEY_REJECTED.search(detail):
            kind = "wrong_llm_key"
        detail = " ".join(self._scrub(detail).split())[:MAX_DETAIL_CHARS]
        return ServerFailure(kind, f"{CAUSES[kind].format(url=self.url, action=action)} ({detail})")


@contextmanager
def ignoring(*kinds: Kind) -> Iterator[None]:
    try:
        yield
    except ServerFailure as failure:
        if failure.kind not in kinds:
            raise


def complaint(body: bytearray) -> str:
    """The server's own words. A validation error's list is left out: it quotes what we sent."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        fields = msgspec.json.decode(body, type=dict[str, Any])
        return " ".join(v for v in map(fields.get, ("error", "detail")) if isinstance(v, str))
    return ""


MAX_REDIRECTS = 5
# After a 302 or 303 the write may have been done, or a login page may pass for its reply.
REPEAT_THE_REQUEST = (301, 307, 308)


def redirect_to_follow(response: httpx.Response) -> httpx.URL | None:
    """Where to send the same request again, if anywhere."""
    if response.next_request is None:
        return None
    if response.request.method != "GET" and response.status_code not in REPEAT_THE_REQUEST:
        return None
    here, there = response.request.url, response.next_request.url
    # Behind a proxy that does TLS, a server takes its own address for http. We stay on https.
    if (here.scheme, there.scheme) == ("https", "http"):
        there = there.copy_with(scheme="https")
    if (here.scheme, here.host, here.port) != (there.scheme, there.host, there.port):
        return None
    return here.copy_with(raw_path=there.raw_path)


def named_target(response: httpx.Response) -> str:
    """For a message. The query is left out, as a login page's often holds a token."""
    if response.next_request is None:
        return ""
    return f"to {response.next_request.url.copy_with(query=None, fragment=None, userinfo=b'')}"

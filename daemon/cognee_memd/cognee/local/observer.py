"""The Claude observer: the local server's model calls, answered by `claude -p`."""

import hashlib
import math
import os
import shutil
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import anyio
import msgspec
from msgspec import Struct

from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.api.links import scrubber
from cognee_memd.cognee.api.search import Embed
from cognee_memd.language.excerpts import split
from cognee_memd.lessons.readers import ReaderFailed, ask_claude
from cognee_memd.search import model
from cognee_memd.settings import Settings
from cognee_memd.settings.reader import ReaderSettings
from cognee_memd.settings.values import Reader
from cognee_memd.store import servers
from cognee_memd.store.database import Store

DEFAULT_DAILY_CALLS = 300
MAX_CHILDREN = 2
MAX_KEPT_ANSWERS = 1_000
PASSAGE_TOKENS = 1_024  # each passage costs two calls, and smaller ones are easier to find
PART_CHARS = 800
MAX_PARTS = 8
INSTRUCTIONS = (
    "You answer requests from a program. The message is a JSON list of chat messages. Reply as the"
    " assistant in that chat, with exactly what its system message asks for and nothing else."
)
USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


class Chat(Struct):
    messages: list[dict[str, Any]]


class Texts(Struct):
    input: str | list[str]


def uses_observer(settings: Settings) -> bool:
    return settings.mode == "local" and settings.observer and "LLM_API_KEY" not in settings.values


def daily_cap(settings: Settings) -> int:
    """A mistyped cap spends nothing, since the user may have meant a low one."""
    reader = Reader(settings.values)
    cap = reader.count("COGNEE_OBSERVER_DAILY_CALLS", DEFAULT_DAILY_CALLS)
    return 0 if reader.problems else cap


def inherited_account() -> str:
    """The value of COGNEE_OBSERVER_CONFIG_DIR that names this process's account."""
    return os.environ.get("CLAUDE_CONFIG_DIR") or "default"


def can_embed(settings: Settings) -> bool:
    return model.runnable() or any(name.startswith("EMBEDDING_") for name in settings.values)


async def calls_today(store: Store) -> int:
    return await store.read(servers.observer_calls, date.today().isoformat())


def cap_reached(cap: int) -> ServerFailure:
    cause = f"the Claude observer has reached its daily cap of {cap:,}"
    return ServerFailure(
        "budget_spent", cause, "wait, or set COGNEE_OBSERVER_DAILY_CALLS to a higher whole number"
    )


def server_variables(url: str, token: str, settings: Settings) -> dict[str, str]:
    variables = {
        "LLM_PROVIDER": "openai",
        "LLM_MODEL": "openai/claude-observer",
        "LLM_ENDPOINT": url,
        "LLM_API_KEY": token,
        "AUTO_FEEDBACK": "false",  # or every tenth tool call would spend one of the day's calls
    }
    if any(name.startswith("EMBEDDING_") for name in settings.values):
        return variables
    return variables | {
        # Only a label: the server's library takes dimensions for no name that it does not know.
        "EMBEDDING_MODEL": "openai/text-embedding-3-small",
        "EMBEDDING_ENDPOINT": url,
        "EMBEDDING_API_KEY": token,
        "EMBEDDING_DIMENSIONS": str(model.DIMENSIONS),
        "EMBEDDING_MAX_COMPLETION_TOKENS": str(PASSAGE_TOKENS),
    }


class Observer:
    def __init__(
        self,
        store: Store,
        folder: Path,
        settings: Callable[[], Settings],
        embed: Embed,
    ) -> None:
        self._store = store
        self._folder = folder
        self._settings = settings
        self._embed = embed
        self._children = anyio.Semaphore(MAX_CHILDREN)
        # The server rolls a failed run back. With these, its next try starts where the cap fell.
        self._answers: dict[bytes, str] = {}
        self.failure: ServerFailure | None = None

    async def respond(self, path: str, body: bytes) -> tuple[int, object]:
        try:
            if path == "/v1/embeddings":
                return await self._embeddings(msgspec.json.decode(body, type=Texts))
            if path == "/v1/chat/completions":
                return await self._completion(msgspec.json.decode(body, type=Chat))
        except msgspec.DecodeError as error:
            return 400, {"error": {"message": str(error)}}
        except ServerFailure as failure:
            self.failure = failure
            # The server retries any other status for minutes, and each try would cost a call.
            return 402, {"error": {"message": str(failure)}}
        return 404, {"error": {"message": "no such route"}}

    async def _embeddings(self, request: Texts) -> tuple[int, object]:
        texts = [request.input] if isinstance(request.input, str) else request.input
        vectors = [await self._vector(text) for text in texts]
        data = [{"object": "embedding", "index": i, "embedding": v} for i, v in enumerate(vectors)]
        return 200, {"object": "list", "model": "cognee-memd", "data": data, "usage": USAGE}

    async def _vector(self, text: str) -> list[float]:
        """The model reads only the start of a long text, so average over its parts."""
        parts = await self._embed(split(text, PART_CHARS, MAX_PARTS) or [text])
        if parts is None:
            cause = "the Claude observer needs the local embedding model, which is not available"
            raise ServerFailure("improve_failed", cause, "see `cognee-memd doctor`")
        total = [sum(column) for column in zip(*parts, strict=True)]
        length = math.hypot(*total)
        return [value / length for value in total]

    async def _completion(self, request: Chat) -> tuple[int, object]:
        prompt = msgspec.json.encode(request.messages)
        digest = hashlib.sha256(prompt).digest()
        async with self._children:
            answer = self._answers.get(digest) or await self._ask(prompt)
        if is_json(answer):
            self._answers[digest] = answer
            if len(self._answers) > MAX_KEPT_ANSWERS:
                del self._answers[next(iter(self._answers))]
        choice = {"index": 0, "message": {"role": "assistant", "content": answer}}
        choices = [choice | {"finish_reason": "stop"}]
        return 200, {"id": digest.hex(), "model": "claude", "choices": choices, "usage": USAGE}

    async def _ask(self, prompt: bytes) -> str:
        settings = self._settings()
        claude = shutil.which(settings.values.get("COGNEE_OBSERVER_CLAUDE", "claude"))
        if not claude:
            fix = "install Claude Code, or set COGNEE_OBSERVER_CLAUDE to its path"
            raise ServerFailure("improve_failed", "the Claude observer cannot find `claude`", fix)
        if not can_embed(settings):  # the sync would fail after its calls had been paid for
            cause = f"the Claude observer has no embedding model: {model.NO_RUNTIME}"
            raise ServerFailure("improve_failed", cause, "name one with the EMBEDDING_* settings")
        today, cap = date.today().isoformat(), daily_cap(settings)
        if not await self._store.write(servers.spend_observer_call, today, cap):
            raise cap_reached(cap)
        chosen = settings.values.get("COGNEE_OBSERVER_MODEL", "")
        account = settings.values.get("COGNEE_OBSERVER_CONFIG_DIR", inherited_account())
        reader = ReaderSettings("claude", chosen, program=claude, account=account)
        try:
            reply = await ask_claude(reader, INSTRUCTIONS, prompt, self._folder)
        except ReaderFailed as failed:
            cause = f"the Claude observer's `claude -p` failed: {scrubber(settings)(failed.cause)}"
            fix = "check that `claude -p hello` works"
            raise ServerFailure("improve_failed", cause[:300], fix) from None
        return reply.text.strip().removeprefix("```json").strip("`\n ")


def is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text)
    except msgspec.DecodeError:
        return False
    return True

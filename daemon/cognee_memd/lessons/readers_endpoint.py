"""The reader at an OpenAI-compatible URL. Import it off the event loop: httpx is slow to load."""

from urllib.parse import urlsplit

import anyio
import httpx
import msgspec
from msgspec import Struct

from cognee_memd.base.http import client_for
from cognee_memd.lessons.readers import Count, NotReached, ReaderFailed, Reply
from cognee_memd.lessons.request import INSTRUCTIONS, SCHEMA
from cognee_memd.settings.reader import ReaderSettings

CALL_SECONDS = 600  # a model on a laptop is slow
MAX_REPLY_BYTES = 4 << 20
SHAPE = {
    "type": "json_schema",
    "json_schema": {"name": "lessons", "schema": SCHEMA, "strict": True},
}
# Refusals that come before any model, whichever chat is sent.
FIXES = {
    401: "set COGNEE_READER_API_KEY in ~/.cognee/.env",
    402: "check that account's credit",
    403: "check COGNEE_READER_API_KEY",
    404: "check COGNEE_READER and COGNEE_READER_MODEL",
    429: "check that account's limits",
}


class Message(Struct):
    content: str


class Choice(Struct):
    message: Message


class Usage(Struct):
    prompt_tokens: Count = 0
    completion_tokens: Count = 0


class Completion(Struct):
    choices: list[Choice]
    usage: Usage | None = None


async def ask_endpoint(reader: ReaderSettings, text: str) -> Reply:
    if not (reader.key.isascii() and reader.key.isprintable()):
        raise NotReached("COGNEE_READER_API_KEY holds characters that no key has", "correct it")
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": text}]
    request: dict[str, object] = {
        "messages": messages,
        **({"model": reader.model} if reader.model else {}),
    }
    try:
        with anyio.fail_after(CALL_SECONDS):
            status, body = await post(reader, request | {"response_format": SHAPE})
            if status in (400, 422):  # not every endpoint takes a schema, and a refusal is free
                status, body = await post(reader, request)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
        raise NotReached(f"cannot connect: {error}", "start it, or check COGNEE_READER") from None
    except httpx.HTTPError as error:
        raise ReaderFailed(str(error) or type(error).__name__) from None
    except TimeoutError:
        raise ReaderFailed(f"no answer in {CALL_SECONDS} s") from None
    if status != 200:
        cause = f"HTTP {status}: {body.decode(errors='replace')}"
        raise NotReached(cause, FIXES[status]) if status in FIXES else ReaderFailed(cause)
    try:
        completion = msgspec.json.decode(body, type=Completion)
        answer = completion.choices[0].message.content
    except (msgspec.DecodeError, UnicodeError, IndexError):
        raise ReaderFailed(
            "its reply holds no chat message", "check COGNEE_READER and its model"
        ) from None
    used = completion.usage or Usage()
    return Reply(answer, used.prompt_tokens, used.completion_tokens)


async def post(reader: ReaderSettings, request: object) -> tuple[int, bytes]:
    """A redirect is not followed: the user agreed to this address alone."""
    base = reader.name if urlsplit(reader.name).path else f"{reader.name}/v1"
    headers = {"Authorization": f"Bearer {reader.key}"} if reader.key else {}
    body = bytearray()
    async with (
        await anyio.to_thread.run_sync(client_for, base) as client,
        client.stream("POST", f"{base}/chat/completions", json=request, headers=headers) as reply,
    ):
        async for part in reply.aiter_bytes():
            body += part
            if len(body) > MAX_REPLY_BYTES:
                break
    return reply.status_code, bytes(body)

"""One call to a language model, with no tools, hooks or saved chat: Claude Code, Codex or a URL."""

import json
import os
import shutil
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import anyio
import msgspec
from msgspec import Meta, Struct, field

from cognee_memd.base.children import child, output_lines
from cognee_memd.base.errors import UserError
from cognee_memd.lessons.request import INSTRUCTIONS, SCHEMA
from cognee_memd.settings.reader import ACCOUNTS, ReaderSettings

CALL_SECONDS = 180
MAX_LINES = 1_000
Count = Annotated[int, Meta(ge=0, le=1 << 32)]


class Reply(Struct):
    text: str
    input_tokens: int = 0
    output_tokens: int = 0


class ReaderFailed(UserError):
    """Its cause may quote a key."""


class NotReached(ReaderFailed):
    """No model got the text, so nothing was spent."""


async def ask(reader: ReaderSettings, text: str, parent: Path) -> Reply:
    """For the lessons of a request's text. A program works in an empty folder below `parent`."""
    if reader.name not in ACCOUNTS:
        # Off the event loop, and only now: it loads httpx.
        endpoint = await anyio.to_thread.run_sync(import_module, f"{__name__}_endpoint")
        reply: Reply = await endpoint.ask_endpoint(reader, text)
        return reply
    with TemporaryDirectory(prefix="reader-", dir=parent) as folder:
        if reader.name == "codex":
            return await ask_codex(reader, text.encode(), Path(folder))
        # No schema: Claude Code would make it a tool, and ask again until the model calls that.
        instructions = (
            f"{INSTRUCTIONS}\n\nThe message comes as one JSON string. Quote its text, unescaped."
        )
        return await ask_claude(reader, instructions, msgspec.json.encode(text), Path(folder))


def locate(reader: ReaderSettings) -> tuple[str, dict[str, str]]:
    """The reader's program, and the variables that it needs."""
    program = shutil.which(os.path.expanduser(reader.program))
    if not program:
        fix = "install it, or set COGNEE_READER_PROGRAM to its path"
        raise NotReached(f"there is no program {reader.program}", fix)
    # One that npm installed needs the node that lies beside it.
    variables = {"PATH": os.pathsep.join([*os.get_exec_path(), os.path.dirname(program)])}
    if reader.account != "default":
        variables[ACCOUNTS[reader.name]] = os.path.expanduser(reader.account)
    return program, variables


async def run(
    reader: ReaderSettings,
    arguments: Sequence[str],
    variables: Mapping[str, str],
    prompt: bytes,
    folder: Path,
) -> list[str]:
    """The lines that the reader's program printed."""
    program, own = await anyio.to_thread.run_sync(locate, reader)
    lines: list[str] = []
    with anyio.move_on_after(CALL_SECONDS):
        async with child([program, *arguments], folder, {**own, **variables}) as process:
            assert process.stdin
            with suppress(anyio.BrokenResourceError, ConnectionError):  # its output says why
                await process.stdin.send(prompt)
                await process.stdin.aclose()
            async for line in output_lines(process):
                lines = [*lines[-MAX_LINES:], line]
            return lines or ["it printed nothing"]
    raise ReaderFailed(f"no answer in {CALL_SECONDS} s")


class Usage(Struct):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_creation_input_tokens: Count = 0  # Claude Code counts these two apart
    cache_read_input_tokens: Count = 0


CLAUDE_MODEL = "haiku"
BARE_CLAUDE = (
    *("--print", "--output-format", "json", "--no-session-persistence"),
    *("--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--safe-mode"),
    *("--settings", '{"disableAllHooks": true}', "--effort", "low"),
)


class ClaudeMessage(Struct):
    result: str | None = None
    is_error: bool = False
    usage: Usage = field(default_factory=Usage)


async def ask_claude(
    reader: ReaderSettings, instructions: str, as_json: bytes, folder: Path
) -> Reply:
    # Claude Code reads the file behind any @path in a prompt. JSON can spell @ another way.
    prompt = as_json.replace(b"@", rb"\u0040")
    model = f"--model={reader.model or CLAUDE_MODEL}"
    variables = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}  # no telemetry or update check
    variables |= {"ANTHROPIC_API_KEY": reader.key} if reader.key else {}
    arguments = [*BARE_CLAUDE, "--system-prompt", instructions, model]
    lines = await run(reader, arguments, variables, prompt, folder)
    for line in lines:
        with suppress(msgspec.DecodeError):
            # With the user's `verbose` setting, it lists every message.
            said = msgspec.json.decode(line, type=ClaudeMessage | list[ClaudeMessage])
            for message in said if isinstance(said, list) else [said]:
                if message.is_error:
                    raise ReaderFailed(message.result or "it reported an error")
                if message.result is not None:
                    used = message.usage
                    cached = used.cache_creation_input_tokens + used.cache_read_input_tokens
                    return Reply(message.result, used.input_tokens + cached, used.output_tokens)
    raise ReaderFailed(lines[-1])


BARE_CODEX = (
    *("exec", "--ephemeral", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check"),
    *("--sandbox", "read-only", "--json"),
)
CODEX_FEATURES = (
    *("hooks", "plugins", "shell_tool", "unified_exec", "apps", "multi_agent", "view_image"),
    *("image_generation", "goals", "sleep_tool", "tool_suggest", "browser_use", "computer_use"),
    *("code_mode_host", "shell_snapshot"),
)
CODEX_SETTINGS = {
    # Unlike --disable, this form is no error in a release that lacks the feature.
    **{f"features.{feature}": False for feature in CODEX_FEATURES},
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "include_apps_instructions": False,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "agents.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    "analytics.enabled": False,
    "model_reasoning_effort": "low",
}
# Of the user's config, only where the text goes and how Codex logs in. None of these is a key.
# A provider's headers and query parameters are not passed on.
CODEX_LOGIN = ("model", "openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store")
CODEX_PROVIDER = ("name", "base_url", "wire_api", "env_key", "requires_openai_auth")


class CodexItem(Struct):
    type: str = ""
    text: str = ""
    message: str = ""


class CodexEvent(Struct):
    type: str
    item: CodexItem = field(default_factory=CodexItem)
    error: CodexItem = field(default_factory=CodexItem)
    usage: Usage = field(default_factory=Usage)


def codex_route(account: str) -> dict[str, Any]:
    """Without the user's own provider, Codex would send the text to OpenAI."""
    file = Path("~/.codex" if account == "default" else account, "config.toml").expanduser()
    try:
        config = tomllib.loads(file.read_text("utf-8-sig"))
        route = {name: config[name] for name in CODEX_LOGIN if name in config}
        if chosen := config.get("model_provider"):
            provider = config.get("model_providers", {}).get(chosen, {})
            route["model_provider"] = "reader" if provider else chosen
            kept = (name for name in CODEX_PROVIDER if name in provider)
            route |= {f"model_providers.reader.{name}": provider[name] for name in kept}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise NotReached(f"cannot read {file}: {error}", "correct it") from None
    return route


async def ask_codex(reader: ReaderSettings, prompt: bytes, folder: Path) -> Reply:
    file, schema = folder / "instructions.md", folder / "schema.json"
    await anyio.Path(file).write_text(INSTRUCTIONS, "utf-8")
    await anyio.Path(schema).write_bytes(msgspec.json.encode(SCHEMA))
    settings = CODEX_SETTINGS | await anyio.to_thread.run_sync(codex_route, reader.account)
    settings["model_instructions_file"] = str(file)
    settings |= {"model": reader.model} if reader.model else {}
    key_name = str(settings.get("model_providers.reader.env_key", "CODEX_API_KEY"))
    options = [f"--config={k}={json.dumps(v, ensure_ascii=False)}" for k, v in settings.items()]
    options.append(f"--output-schema={schema}")
    variables = {key_name: reader.key} if reader.key else {}
    lines = await run(reader, [*BARE_CODEX, *options, "-"], variables, prompt, folder)
    text = ""
    for line in lines:
        with suppress(msgspec.DecodeError):
            event = msgspec.json.decode(line, type=CodexEvent)
            if event.item.type == "agent_message":
                text = event.item.text
            elif event.type == "turn.failed":
                raise ReaderFailed(event.error.message)
            elif event.type == "turn.completed":
                return Reply(text, event.usage.input_tokens, event.usage.output_tokens)
    raise ReaderFailed(lines[-1])

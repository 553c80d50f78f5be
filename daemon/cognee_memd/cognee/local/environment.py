"""The local server's own Python environment."""

import os
import shutil
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from cognee_memd import NO_TELEMETRY
from cognee_memd.base.children import child, output_lines
from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.local import gate

REQUIREMENTS = Path(__file__).with_name("server-requirements.txt")
PYTHONS = ">=3.11,<3.15"  # what both the server and the pinned packages run on
UV = "uv>=0.11,<0.14"  # from the first with --system-certs
AS_PIP_CALLS_IT = {
    "UV_INDEX_URL": "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX": "PIP_INDEX_URL",
    "UV_EXTRA_INDEX_URL": "PIP_EXTRA_INDEX_URL",
    "UV_OFFLINE": "PIP_NO_INDEX",
    "SSL_CERT_FILE": "PIP_CERT",
}
INSTALL_SECONDS = 3600
NEEDED_BYTES = 2 << 30


def is_installed(folder: Path) -> bool:
    stamp = folder / REQUIREMENTS.name
    # The interpreter is a link, and it dangles once that Python has been removed.
    complete = stamp.exists() and (folder / "bin" / "python").exists()
    return complete and stamp.read_bytes() == REQUIREMENTS.read_bytes()


async def install(folder: Path, progress: Callable[[str], None]) -> None:
    """Safe to interrupt: the environment counts only once it is stamped."""
    if is_installed(folder):
        return
    if shutil.disk_usage(folder.parent).free < NEEDED_BYTES:
        cause = f"the local cognee server needs {NEEDED_BYTES >> 30} GB free in {folder.parent}"
        raise ServerFailure("not_started", cause, "free some disk space")
    python = sys.executable if sys.version_info < (3, 15) else PYTHONS
    steps: list[list[str | Path]] = [
        ["venv", "--clear", "--no-project", "--python", python, folder],
        ["pip", "install", "--python", folder / "bin" / "python", "-r", REQUIREMENTS],
    ]
    async with installer(folder.parent, progress) as uv:
        for step in steps:
            await run([uv, "--system-certs", *step], folder.parent, {}, progress)
    shutil.copy(REQUIREMENTS, folder)


@asynccontextmanager
async def installer(folder: Path, progress: Callable[[str], None]) -> AsyncIterator[str | Path]:
    """The user's own uv, which knows their mirrors. Or else one that is fetched for the while."""
    if own := shutil.which("uv"):
        try:
            await run([own, "--system-certs", "--version"], folder, {}, lambda _: None)
        except ServerFailure:
            own = None  # too old
    if own:
        yield own
        return
    target = folder / "uv"
    pip = [sys.executable, "-I", "-m", "pip", "install", "--disable-pip-version-check"]
    options = ["--no-input", "--no-user", "--no-cache-dir", "--only-binary=:all:", "--upgrade"]
    try:
        try:
            await run([*pip, *options, f"--target={target}", UV], folder, pip_variables(), progress)
        except ServerFailure as failure:
            fix = "its installer, uv, could not be fetched: check the connection and PIP_INDEX_URL,"
            fix += " or put uv 0.11 or later on PATH; then run `cognee-memd stop`"
            raise ServerFailure("not_started", failure.cause, fix) from None
        yield target / "bin" / "uv"
    finally:
        shutil.rmtree(target, ignore_errors=True)


def pip_variables() -> dict[str, str]:
    """What the user has told uv holds for fetching it too."""
    told = {pips: os.environ[uvs] for uvs, pips in AS_PIP_CALLS_IT.items() if os.environ.get(uvs)}
    return told | {name: value for name, value in os.environ.items() if name.startswith("PIP_")}


async def run(
    command: list[str | Path],
    folder: Path,
    variables: dict[str, str],
    progress: Callable[[str], None],
) -> None:
    lines = [""]
    with anyio.move_on_after(INSTALL_SECONDS):
        async with child(command, folder, variables | {"NO_COLOR": "1"}) as process:
            async for line in output_lines(process):
                if not line.startswith(" + "):  # the closing list of every package
                    lines = [*lines[-2:], line.strip()]
                    progress(line.strip())
            if await process.wait() == 0:
                return
    cause = f"cannot install the local cognee server: {' '.join(lines).strip()}"
    raise ServerFailure("not_started", cause)


def offline_variables(folder: Path) -> dict[str, str]:
    """Without these the server reports its use, and downloads lists that it already has."""
    tokenizers = folder.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    return {
        "TIKTOKEN_CACHE_DIR": str(next(tokenizers, "")),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "TELEMETRY_DISABLED": "1",
        "RUNTIME__DLTHUB_TELEMETRY": "false",
        **NO_TELEMETRY,
    }


def server_command(folder: Path, host: str, port: int, account: Path) -> list[str | Path]:
    return [folder / "env" / "bin" / "python", "-P", gate.__file__, host, str(port), account]


def server_variables(folder: Path) -> dict[str, str]:
    # The server would otherwise find ~/.cognee/.env above its folder, and let that override these.
    empty = folder / "empty.env"
    empty.touch(0o600)
    return {
        "COGNEE_ENV_FILE": str(empty),
        "SYSTEM_ROOT_DIRECTORY": str(folder / "system"),
        "DATA_ROOT_DIRECTORY": str(folder / "data"),
        "CACHE_ROOT_DIRECTORY": str(folder / "cache"),
        "COGNEE_LOGS_DIR": str(folder / "cache"),
        "COGNEE_LOG_FILE": "false",
        "LOG_LEVEL": "WARNING",
        # ACCEPT_LOCAL_FILE_PATH=false would be stricter, but it fails every improve.
        "COGNEE_ALLOWED_LOCAL_FILE_ROOTS": str(folder / "data"),
        "ALLOW_HTTP_REQUESTS": "false",
        **offline_variables(folder / "env"),
    }

"""The local server's own Python environment."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import anyio

from cognee_memd import NO_TELEMETRY
from cognee_memd.base.children import child, output_lines
from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.local import gate

REQUIREMENTS = Path(__file__).with_name("server-requirements.txt")
PYTHONS = ">=3.11,<3.15"  # what both the server and the pinned packages run on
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
    for step in steps:
        command = [sys.executable, "-m", "uv", "--system-certs", *step]
        lines = [""]
        with anyio.move_on_after(INSTALL_SECONDS):
            async with child(command, folder.parent, {"NO_COLOR": "1"}) as uv:
                async for line in output_lines(uv):
                    if not line.startswith(" + "):  # the closing list of every package
                        lines = [*lines[-2:], line.strip()]
                        progress(line.strip())
                if await uv.wait() == 0:
                    continue
        cause = f"cannot install the local cognee server: {' '.join(lines).strip()}"
        raise ServerFailure("not_started", cause)
    shutil.copy(REQUIREMENTS, folder)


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

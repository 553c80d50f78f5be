"""Children that cannot outlive the daemon, and whose hooks are never captured."""

import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

import anyio
from anyio.abc import Process
from anyio.streams.text import TextReceiveStream

from cognee_memd import NO_TELEMETRY

REAPER = Path(__file__).with_name("group_reaper.py")
STOP_SECONDS = 5  # longer than the reaper's grace
MAX_LINE_CHARS = 1 << 20
# What a child needs of the machine. Anything else in the daemon's environment is some launch's.
INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_*", "TMPDIR", "XDG_*"),
    *("SSL_*", "*_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "*_PROXY", "HF_*", "UV_*"),
)


@asynccontextmanager
async def child(
    command: Sequence[str | Path],
    folder: Path,
    variables: Mapping[str, str],
) -> AsyncIterator[Process]:
    lifeline, held = os.pipe()
    try:
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                [sys.executable, "-IS", REAPER, str(lifeline), *command],
                stderr=subprocess.STDOUT,
                cwd=folder,
                env={**inherited(), **NO_TELEMETRY, **variables, "COGNEE_MEMD_CHILD": "1"},
                pass_fds=[lifeline],
                start_new_session=True,
            )
    except BaseException:
        os.close(held)
        raise
    finally:
        os.close(lifeline)
    try:
        yield process
    finally:
        os.close(held)
        with anyio.move_on_after(STOP_SECONDS, shield=True):
            await process.wait()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # the workers of a child that crashed
        with anyio.CancelScope(shield=True):
            await process.aclose()


def inherited() -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name.upper(), pattern) for pattern in INHERITED)
    }
    direct = ",".join(filter(None, [kept.get("no_proxy") or kept.get("NO_PROXY"), "127.0.0.1"]))
    return kept | {"NO_PROXY": direct, "no_proxy": direct}


async def output_lines(process: Process) -> AsyncIterator[str]:
    assert process.stdout
    rest = ""
    async for text in TextReceiveStream(process.stdout, errors="replace"):
        *lines, rest = (rest[:MAX_LINE_CHARS] + text).split("\n")
        for line in filter(str.strip, lines):
            yield line
    if rest.strip():
        yield rest

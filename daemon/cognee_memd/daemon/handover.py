"""Steps aside for a newer client, once: what starts next may be this old release again."""

import logging
import re

from cognee_memd import __version__
from cognee_memd.daemon.wiring import Daemon

log = logging.getLogger(__name__)


class Handover:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._note = daemon.state.path / "handover"
        self._tried = release(self._note.read_text(errors="replace") if self._note.exists() else "")
        if self._tried <= release(__version__):
            self._note.unlink(missing_ok=True)

    def steps_aside(self, client_version: str) -> bool:
        if client_version == __version__ or release(client_version) <= release(__version__):
            return False
        if release(client_version) <= self._tried:
            message = f"the daemon ({__version__}) is older than one of its clients"
            fix = "run `cognee-memd setup` from the newer release"
            self._daemon.problems.report("old-daemon", message, fix)
            return False
        version = ".".join(map(str, release(client_version)))
        log.info("handing over to %s", version)
        self._note.write_text(version)
        self._daemon.stopping.set()
        return True


def release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]{1,9}", version[:32])[:3]))

"""The log: bounded, owner-only, and redacted like everything else on disk."""

import logging
from logging.handlers import RotatingFileHandler

from cognee_memd.base.state import StateFolder
from cognee_memd.privacy.redact import Redactor

MAX_LOG_BYTES = 2 << 20
OLD_LOGS = 2
MAX_ENTRY_CHARS = 8_000


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return Redactor().clean(super().format(record), MAX_ENTRY_CHARS)


class Log(RotatingFileHandler):
    def shouldRollover(self, record: logging.LogRecord) -> int:
        # Relays write here too, and one of them may have rotated the file.
        if self.stream:
            self.stream.close()
            self.stream = self._open()
        return super().shouldRollover(record)


def log_to_file(state: StateFolder, also_stderr: bool = False) -> None:
    handlers: list[logging.Handler] = [
        Log(state.log, "a", MAX_LOG_BYTES, OLD_LOGS, "utf-8", delay=True, errors="replace")
    ]
    if also_stderr:
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(RedactingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.raiseExceptions = False  # a full disk must not stop capture
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    logging.getLogger("cognee_memd").setLevel(logging.INFO)

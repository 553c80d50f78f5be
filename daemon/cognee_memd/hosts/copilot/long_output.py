"""Copilot CLI gives hooks only the start of a long output, and puts the whole in a file."""

import os
import re
from contextlib import suppress

PREVIEW = re.compile(
    r"Output too large to read at once \([^)\n]{1,30}\)\. Saved to: "
    r"(?P<path>/[^\n\0]{0,4000}-copilot-tool-output-[\w-]{1,100}\.txt)\n"
    r"[^\n]*\n\nPreview \(first \d{1,9} chars\):\n(?P<start>.*)",
    re.DOTALL,
)
MAX_BYTES = 1 << 20  # far more than a step keeps, so that redaction sees what is around its cuts
COMPARED_CHARS = 200


def in_full(output: str) -> str:
    """A build's error comes last. Without the file, the start is all that we have."""
    if not (preview := PREVIEW.match(output)):
        return output
    with suppress(OSError, UnicodeError):
        saved = both_ends(preview["path"])
        # A command can print these words too, so the file must be the one that they quote.
        if (start := preview["start"][:COMPARED_CHARS].rstrip()) and saved.startswith(start):
            return saved.rstrip()
    return preview["start"]


def both_ends(path: str) -> str:
    with open(path, "rb", opener=without_waiting) as file:
        size = file.seek(0, os.SEEK_END)  # which a pipe refuses
        file.seek(0)
        content = file.read(min(size, MAX_BYTES))
        if size > 2 * MAX_BYTES:
            file.seek(size - MAX_BYTES)
            content += b"\n"
        return (content + file.read(MAX_BYTES)).decode(errors="replace")


def without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)

"""Reads a file of one JSON object a line. A bad line spoils only itself."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import msgspec

from cognee_memd.domain.export_lines import Fault, Item, Line
from cognee_memd.rpc.messages import MAX_PAYLOAD_BYTES

Row = tuple[int, dict[str, Any] | Fault]

HEAD_ROWS = 200  # what a file is must show within these
SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def rows(file: IO[bytes], advance: Callable[[int], None] = lambda size: None) -> Iterator[Row]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_PAYLOAD_BYTES), b""), 1):
        advance(len(line))
        if len(line) == MAX_PAYLOAD_BYTES:
            yield number, Fault(f"the line is over {MAX_PAYLOAD_BYTES >> 20} MB; split it up")
            while line and not line.endswith(b"\n"):
                line = file.readline(MAX_PAYLOAD_BYTES)
        elif (row := parse(line)) is not None:
            yield number, row


def parse(line: bytes) -> dict[str, Any] | Fault | None:
    try:
        if not (text := line.decode("utf-8-sig").strip()):
            return None
        value = json.loads(text, strict=False)
        if SURROGATE.search(text):  # half of a pair cannot be sent or stored
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except UnicodeDecodeError:
        return Fault("the text is not UTF-8; save the file as UTF-8")
    except json.JSONDecodeError as error:
        if text == "[":
            return Fault("a JSON array begins here; write one object on each line instead")
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        return Fault(f"malformed JSON ({cause}); write one whole object on each line")
    except (ValueError, RecursionError):
        return Fault("malformed JSON (too deep, or a number too long)")
    return value if isinstance(value, dict) else Fault("not a JSON object; write one on each line")


def items(
    source: Iterable[Row], convert: Callable[[dict[str, Any]], Iterable[Line | Fault]]
) -> Iterator[Item]:
    for number, row in source:
        try:
            for value in [row] if isinstance(row, Fault) else convert(row):
                yield Item(number, value)
        except msgspec.ValidationError as error:
            yield Item(number, Fault(str(error)))

"""Reads a path as it is pasted from a terminal, an editor, a chat or a file manager."""

import posixpath
from urllib.parse import unquote

from cognee_memd.memory.places import MAX_PATH_CHARS, PLACE

AROUND = " \t\r\n\"'`“”‘’<>"


def path_in(pasted: str, home: str) -> str:
    """It may be only a part of a path, so a slash at its end stays. The disk is not looked at."""
    path = pasted[:MAX_PATH_CHARS].strip(AROUND)
    if path.startswith("file://"):
        path = "/" + unquote(path.removeprefix("file://").partition("/")[2])
    if place := PLACE.fullmatch(path):
        path = place[1].strip(AROUND)
    path = path.replace("\\ ", " ")
    if path.startswith("~/"):
        path = home + path[1:]
    if not path.strip("/"):
        return path
    return posixpath.normpath(path) + "/" * path.endswith("/")

"""Calls that touch a .env, credential or key file are never captured."""

from fnmatch import fnmatch
from os.path import basename

from cognee_memd.events import Step


def is_denied_path(path: str, extra_globs: tuple[str, ...] = ()) -> bool:
    globs = (".env", "*.pem", "id_rsa", *extra_globs)
    return any(fnmatch(path, glob) or fnmatch(basename(path), glob) for glob in globs)


def touches_denied_path(step: Step, cwd: str, extra_globs: tuple[str, ...]) -> bool:
    words = step.input.split() if step.action == "shell" else []
    return any(is_denied_path(path, extra_globs) for path in [*step.files, *words])

"""The native shim, compiled afresh for the tests, whatever the checkout holds."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest

from shims.compile import compile_shim

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Werror"]
FLAGS = {
    "native": STRICT,
    "sanitized": [*STRICT, "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
}
KINDS = ["python", "native", pytest.param("sanitized", marks=pytest.mark.load)]


@cache
def front(kind="native", version=""):
    """The words that go before the Python shim's command."""
    if kind == "python":
        return []
    if not (os.environ.get("CC") or shutil.which("cc")):
        pytest.skip("no C compiler here")
    folder = tempfile.mkdtemp(prefix="memd-shim-")
    atexit.register(shutil.rmtree, folder)
    assert compile_shim(Path(folder, "hook"), FLAGS[kind], version)
    return [f"{folder}/hook"]

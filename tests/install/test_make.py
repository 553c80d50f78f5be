"""What each `make` target would install."""

import shutil
import subprocess
import tomllib
from importlib.metadata import distributions

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from cognee_memd.base import package
from tests.harness import CHECKOUT

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


def installs(folder, target):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy2(CHECKOUT / name, folder)
    steps = subprocess.check_output(["make", "--dry-run", target], cwd=folder, text=True)
    return [step.split()[0] for step in steps.split("--editable ")[1:]]


@pytest.mark.parametrize("target", ["install", "demo", ".venv"])
def test_a_user_gets_only_the_product(tmp_path, target):
    assert installs(tmp_path, target) == ["."]
    assert not [name for name in PROJECT["dependencies"] if name.startswith("uv>")]


@pytest.mark.parametrize("target", ["test", "test-hosts", "lint", "bench", "soak"])
def test_the_tools_are_added_when_they_are_missing(tmp_path, target):
    assert installs(tmp_path, target) == [".", "'.[dev]'"]
    (tmp_path / ".venv/bin").mkdir(parents=True)
    assert installs(tmp_path, target) == ["'.[dev]'"]
    (tmp_path / ".venv/bin/.tools").touch()
    assert installs(tmp_path, target) == []


def test_every_pin_installs_on_the_oldest_python():
    oldest = {"python_full_version": "3.11.0", "python_version": "3.11"}
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()[1:]
    pins = [pin for pin in map(Requirement, lines) if not pin.marker or pin.marker.evaluate(oldest)]
    pinned = {canonicalize_name(pin.name) for pin in pins}
    needs = {
        canonicalize_name(each.name): each.metadata.get("Requires-Python", "")
        for each in distributions()
    }

    assert "anyio" in pinned & needs.keys()
    assert [name for name in pinned if "3.11.0" not in SpecifierSet(needs.get(name, ""))] == []


def test_adding_the_tools_does_not_make_a_running_daemon_stale():
    counted = {name.partition("-")[0] for name in package.libraries()}

    assert counted >= {"cognee_memd", "anyio", "markdown_it_py", "mdurl"}
    assert not counted & {"pytest", "ruff", "playwright", "hypothesis"}

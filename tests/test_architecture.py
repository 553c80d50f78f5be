"""ARCHITECTURE.md agrees with the code, and the Python names that it offers work."""

import json
import re
import subprocess
import sys
import tomllib
from pkgutil import resolve_name

from cognee_memd.capture import spool
from cognee_memd.store import schema
from tests.harness import CHECKOUT, DECISION, hook_params

TEXT = (CHECKOUT / "ARCHITECTURE.md").read_text()
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())


def run_module(home, name, input=""):
    command = [sys.executable, "-m", name]
    return subprocess.run(command, env=home.env, input=input, capture_output=True, text=True)


def test_no_offered_name_is_withdrawn():
    offered = set(re.findall(r"^\| `(?:python -m )?(cognee_memd[\w.:]*)`", TEXT, re.MULTILINE))

    assert offered >= {
        "cognee_memd",
        "cognee_memd.cli:main",
        "cognee_memd.capture.relay",
        "cognee_memd.recall.model",
        "cognee_memd.demo",
    }
    for name in offered - {"cognee_memd"}:  # every test of a command runs that one
        assert callable(resolve_name(name if ":" in name else f"{name}:main"))
    assert PROJECT["project"]["scripts"]["cognee-memd"] == "cognee_memd.cli:main"


def test_the_relay_runs_as_a_module(cold_home):
    params = hook_params(cold_home.chat().payload("UserPromptSubmit", prompt=DECISION))
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "hook", "params": params})
    with cold_home.no_daemon_can_start():
        run_module(cold_home, "cognee_memd.capture.relay", request + "\n")

    assert [spool.read(file).event.text for file in spool.waiting(cold_home.state)] == [DECISION]


def test_the_model_fetcher_runs_as_a_module(cold_home):
    offline = run_module(cold_home, "cognee_memd.recall.model")

    assert offline.returncode == 1
    assert offline.stderr + offline.stdout
    assert "Traceback" not in offline.stderr
    assert "No module named" not in offline.stderr


def test_the_layers_are_those_of_the_contract():
    contracts = PROJECT["tool"]["importlinter"]["contracts"]
    (layers,) = (each["layers"] for each in contracts if each["type"] == "layers")

    assert re.findall(r"^\| `(\w+)/` \|", TEXT, re.MULTILINE) == layers[:0:-1]


def test_the_files_and_the_format_that_it_names_are_todays():
    paths = re.findall(r"`(\w+/[\w/.-]*)`", TEXT)
    roots = CHECKOUT, CHECKOUT / "daemon/cognee_memd"

    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []
    assert f"| database | {schema.FORMAT_VERSION} |" in TEXT

"""The versions that `doctor` knows are those that the tests run."""

import os

import pytest

from tests.hosts.agents import AGENTS
from tests.hosts.model import Say
from tests.hosts.programs import program

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("kind", AGENTS, ids=lambda kind: kind.program)
def test_doctor_knows_the_version_and_has_seen_a_hook(kind, home, launch):
    agent = launch(kind)
    path = f"{program(kind.program).parent}{os.pathsep}{agent.env['PATH']}"
    agent.ask("Hello.", Say("Yes."))

    report = home.json("doctor", env=agent.env | {"PATH": path}, check=False)

    [found] = report["agents"]
    assert (found["host"], found["known_version"]) == (kind.host, True), report
    assert found["last_hook"]

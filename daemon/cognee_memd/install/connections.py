"""Plans a whole setup or uninstall, and checks what is wired now."""

import platform
import time
from collections.abc import Collection, Iterator

from cognee_memd.base.problems import Problem
from cognee_memd.hosts import configs
from cognee_memd.hosts.config.agent import AgentConfig
from cognee_memd.hosts.config.edits import Hooks
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.hosts.config.plan import Plan, Receipt
from cognee_memd.install.service import find_service

AGENTS = configs()


def installed_agents(installation: Installation) -> list[str]:
    return [name for name, agent in AGENTS.items() if agent(installation).is_installed()]


def wired_agents(installation: Installation) -> list[str]:
    return [name for name, agent in AGENTS.items() if agent(installation).is_wired()]


def agent_to_wire(installation: Installation, name: str, trusted: bool) -> AgentConfig:
    """A shorter hook line is not worth an agent's trust, unless the user gives that anew."""
    agent = AGENTS[name](installation)
    return agent.keeping_its_line() if agent.trusts_one_line and not trusted else agent


def plan_setup(
    installation: Installation,
    names: Collection[str],
    trusted: Collection[str] = (),
    with_service: bool | None = None,
    allow_remember: bool = False,
) -> Plan:
    """`trusted` names the agents in which the user lets us mark our hooks as trusted."""
    plan = Plan(installation.state)
    installed = set(installed_agents(installation))
    plan.receipt.left_out = installed.difference(names, wired_agents(installation))
    plan.receipt.pythons[platform.node()] = installation.own_pythons
    agents = [agent_to_wire(installation, name, name in trusted) for name in names]
    plan.notes += notes_on_copies(agents, plan, "are replaced")
    for name, agent in zip(names, agents, strict=True):
        agent.wire(plan)
        events = agent.additions()[0]
        if f"set {events.what}" in plan.changes.get(events.path, []):
            plan.receipt.wired_at[name] = time.time()
        if name in trusted:
            agent.trust(plan)
        if allow_remember:
            agent.allow_remember(plan)
    if with_service is not None:
        plan.receipt.service = with_service
    if service := find_service(installation):
        wanted = service.is_wanted(plan.receipt.service)
        for unit in service.units():
            plan.put(unit, wanted)
        if wanted and service.withheld:
            plan.notes.append(
                f"The service does not get {', '.join(service.withheld)}, which may hold a"
                " password. With --no-service, a hook starts the daemon and passes that on."
            )
    plan.link(installation.command_link, installation.program)
    return plan


def plan_uninstall(installation: Installation, names: Collection[str]) -> Plan:
    """With no names: every agent, and the service too."""
    plan = Plan(installation.state)
    plan.receipt.left_out = plan.receipt.left_out.union(names) if names else set()
    agents = [AGENTS[name](installation) for name in names or AGENTS]
    plan.notes += notes_on_copies(agents, plan, "are removed")
    for agent in agents:
        agent.unwire(plan)
    if not names:
        plan.receipt.service = None
        plan.link(installation.command_link, None)
        for unit in service.units() if (service := find_service(installation)) else ():
            plan.put(unit, False)
    return plan


def notes_on_copies(agents: list[AgentConfig], plan: Plan, fate: str) -> Iterator[str]:
    """What becomes of the entries that another copy of cognee-memd has made."""
    copies = [
        (agent, agent.copies(plan) - {"", str(agent.installation.python)}) for agent in agents
    ]
    for python in sorted({python for _, pythons in copies for python in pythons}):
        titles = ", ".join(agent.host.title for agent, pythons in copies if python in pythons)
        if agents[0].installation.is_elsewhere(python):
            yield (
                f"The entries for {python} stay in {titles}: that copy is on another machine or in"
                " a container. If it is gone, `cognee-memd uninstall --all-copies` removes them."
            )
        else:
            yield f"The entries for another copy, {python}, {fate} in {titles}."


def wiring_problems(installation: Installation, names: Collection[str]) -> list[Problem]:
    agents = (agent_to_wire(installation, name, trusted=False) for name in names)
    return [problem for agent in agents for problem in problems_of(agent)]


def expected_agents(installation: Installation) -> list[str]:
    left_out = Receipt.load(installation.state).left_out
    return [name for name in installed_agents(installation) if name not in left_out]


def problems_of(agent: AgentConfig) -> Iterator[Problem]:
    state = agent.installation.state
    as_it_is, as_it_should_be = Plan(state), Plan(state)
    yield from agent.problems(as_it_is)
    agent.wire(as_it_should_be)
    for error in (as_it_is.errors | as_it_should_be.errors).values():
        yield Problem("config-unreadable", error.cause, error.fix)
    fix = f"run `cognee-memd setup --host {agent.host.name}`"
    events = agent.additions()[0]
    changes = as_it_should_be.changes
    if f"remove {events.what}" in changes.get(events.path, []):
        yield agent.double_wiring("our hooks through its plugin", fix)
    elif f"set {events.what}" in changes.get(events.path, []):
        if not agent.is_wired():
            yield Problem("not-wired", f"{agent.host.title} is installed but not connected", fix)
        elif isinstance(events, Hooks) and (
            lacking := events.missing(as_it_is.json(events.path, comments=events.comments))
        ):
            message = f"{agent.host.title} has fewer hooks than this release wants"
            yield Problem(
                "stale-wiring", f"{message}: {events.path} lacks {', '.join(lacking)}", fix
            )
        elif agent.has_outdated_line(as_it_is):
            message = f"{agent.host.title}'s hook line in {events.path} is outdated"
            yield Problem("stale-wiring", message, fix)
        else:
            message = (
                f"{agent.host.title}'s wiring in {events.path} is incomplete or leads elsewhere"
            )
            yield Problem("stale-wiring", f"{message}, such as to a moved or deleted copy", fix)
    elif any("set MCP server" in whats for whats in changes.values()):
        yield Problem(
            "stale-wiring", f"{agent.host.title} lacks our MCP server, or has an old one", fix
        )

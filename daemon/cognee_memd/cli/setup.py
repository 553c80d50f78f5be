"""`setup`, `uninstall` and `doctor`."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from cognee_memd.base.display import iso_time, local_time
from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problem
from cognee_memd.capture import last_hooks
from cognee_memd.cli import demo
from cognee_memd.cli.daemon import runs_other_code, stop_daemon
from cognee_memd.cli.imports import offer_import
from cognee_memd.cli.long_term import checked_url, offer_long_term_memory
from cognee_memd.cli.output import count, json_option, print_json, print_notes, print_problems, say
from cognee_memd.cli.reader import offer_reader
from cognee_memd.cli.status import REPLY_SECONDS, fetch_status
from cognee_memd.hosts import HOSTS
from cognee_memd.hosts.config.agent import AgentConfig
from cognee_memd.hosts.config.installation import NAME, Installation
from cognee_memd.hosts.config.plan import Plan
from cognee_memd.install import connections, proof
from cognee_memd.install.service import Service, find_service
from cognee_memd.rpc.client import Client
from cognee_memd.search import model

MODEL_SECONDS = 120
CHECK_SECONDS = 180.0
NO_AGENT = "No agent is connected, so nothing is remembered or recalled."
HOW_TO_CONNECT = (
    f"Install one of {', '.join(host.title for host in HOSTS.values())}, and run `{NAME} setup`."
    f" Any other MCP client can run `{NAME} mcp`, and counts once it has called a tool."
)

yes_option = click.option("--yes", "-y", is_flag=True, help="Take the defaults without asking.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes and make none.")
host_option = click.option(
    "--host",
    "hosts",
    multiple=True,
    type=click.Choice(list(HOSTS), case_sensitive=False),
    help="Only this agent. Can be repeated.",
)


@click.command()
@host_option
@click.option("--base-url", metavar="URL", help="Keep long-term memory on this cognee server.")
@click.option("--trust-codex-hooks", is_flag=True, help="Mark our hooks as trusted in Codex.")
@click.option(
    "--allow-remember", is_flag=True, help="Let agents call our `remember` tool without asking."
)
@click.option(
    "--service/--no-service",
    "with_service",
    default=None,
    help="Have systemd or launchd start the daemon. By default a hook does on macOS.",
)
@yes_option
@dry_run_option
def setup(
    hosts: tuple[str, ...],
    base_url: str | None,
    trust_codex_hooks: bool,
    allow_remember: bool,
    with_service: bool | None,
    yes: bool,
    dry_run: bool,
) -> None:
    """Connect the agents on this machine, install the service, and check that recall works.

    It is safe to repeat. No default uploads, imports or spends anything. The key for --base-url
    comes from COGNEE_API_KEY or a prompt. A choice of --service or --no-service is kept.

    \b
    Examples:
      cognee-memd setup --dry-run
      cognee-memd setup --yes --host codex --trust-codex-hooks
    """
    installation = Installation(os.environ)
    if base_url is not None:
        checked_url(base_url)
    names = list(dict.fromkeys(hosts)) or connections.installed_agents(installation)
    if not names:
        say("No agent was found. If one is installed, name it with --host.")
    agents = [connections.AGENTS[name](installation) for name in names]
    trusted = {"codex"} if trust_codex_hooks else set()
    shown = connections.plan_setup(installation, names, trusted, with_service, allow_remember)
    show(shown, installation)
    if dry_run:
        for name in names:
            agent = connections.agent_to_wire(installation, name, name in trusted)
            if agent.runs_hook_line:
                say(f"{agent.host.name} hook: {agent.hook_line}")
        offer_long_term_memory(yes, dry_run, base_url)
        finish(shown)
        return
    confirm(shown, yes)
    for agent in agents:
        if not yes and agent.host.name not in trusted and ask_to_trust(agent, shown):
            trusted.add(agent.host.name)
    allow_remember = allow_remember or (not yes and ask_to_allow_remember(agents, shown))

    # Planned afresh, as an agent may have written its settings while we were asking.
    plan = connections.plan_setup(installation, names, trusted, with_service, allow_remember)
    stop_changed_service(installation, plan)
    if installation.stale_binary.exists():
        installation.stale_binary.unlink()
    plan.apply()
    if is_stale := runs_other_code():
        stop_daemon()
    start_service(installation, plan)
    if is_stale:
        Client().call("status")  # so that what the old one failed at is done before the next chat
        say("The daemon ran other code or libraries, and was replaced.")
    fetch_model(installation)
    offer_long_term_memory(yes, dry_run, base_url)
    for notice in filter(None, (agent.after_setup() for agent in agents)):
        say(notice)
    offer_reader(yes)
    offer_import(yes)
    self_check()
    problems = connections.wiring_problems(installation, names)
    print_problems([msgspec.to_builtins(p) for p in problems if p.code != "config-unreadable"])
    finish(plan)
    proofs = proof.gather(installation, names)
    print_notes(list(filter(None, map(proof.version_note, proofs))))
    if not shutil.which(NAME):
        say(f"Add {installation.command_link.parent} to PATH to have the `{NAME}` command.")
    is_untrusted = any(problem.code == "hooks-untrusted" for problem in problems)
    titles = ", ".join(
        HOSTS[name].title + " (once it trusts the hooks)" * (is_untrusted and name == "codex")
        for name in names
    )
    if names:
        say(f"Set up. New sessions have memory in: {titles}.", fg="green")
    elif callers := describe_callers(installation):
        say(f"Set up for what connects by itself: {'; '.join(callers)}.", fg="green")
    else:
        say(f"{NO_AGENT} {HOW_TO_CONNECT}", fg="yellow")
    if unproved := titles_without_hooks(proofs):
        say(f"No hook has arrived yet from: {unproved}.")
        say(f"Send a prompt in a new chat, and `{NAME} doctor` will show that it did.")


@click.command()
@host_option
@click.option(
    "--all-copies", is_flag=True, help="Also what other machines or containers put in the files."
)
@yes_option
@dry_run_option
def uninstall(hosts: tuple[str, ...], yes: bool, dry_run: bool, all_copies: bool = False) -> None:
    """Take out what setup put in. The memories stay.

    \b
    Examples:
      cognee-memd uninstall
      cognee-memd uninstall --host cursor
    """
    installation = Installation(os.environ, all_copies)
    plan = connections.plan_uninstall(installation, hosts)
    show(plan, installation)
    if not dry_run:
        confirm(plan, yes or not sys.stdin.isatty())  # nothing is lost, so a script may go ahead
        plan = connections.plan_uninstall(installation, hosts)
        stop_changed_service(installation, plan)
        plan.apply()
        if not hosts:
            stop_daemon()
        last_hooks.forget(installation.state, hosts or HOSTS)
        say(f"The memories stay in {installation.state.path}.")
    finish(plan)


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the daemon, its database, the server, and that each agent's hooks arrive.

    It starts the daemon if need be, and exits 1 if there is a problem. With a server, it makes one
    model call. An agent counts as connected once a hook from it has arrived since `setup`. An agent
    that has not been used yet, or an untested version of one, gets a note, which is no failure.
    Only user-level settings are examined, not a project's.

    --json prints ok, running, version, mode, dataset, hosts, notes, agents (each with host,
    version, known_version, last_hook and used_without_hooks) and problems (each with code, message
    and fix).

    \b
    Besides the problems of `status`, it finds these codes:
      not-wired          an agent is installed but not connected
      stale-wiring       a hook or MCP entry is missing, old or leads elsewhere
      stale-daemon       the daemon runs other code than this command
      double-wiring      a plugin captures the same events as our hooks
      hooks-untrusted    Codex skips our hooks
      hooks-disabled     the agent has hooks switched off
      no-hooks           the agent has been used, but no hook has arrived
      config-unreadable  an agent's settings do not parse

    \b
    Example:
      cognee-memd doctor --json | jq .problems
    """
    installation = Installation(os.environ)
    names = connections.expected_agents(installation)
    found = [*daemon_problems(), *connections.wiring_problems(installation, names)]
    wired = connections.wired_agents(installation)
    proofs = proof.gather(installation, wired)
    found += [problem for each in proofs for problem in proof.problems(each)]
    status = fetch_status()
    notes = status["notes"]
    notes += [note for each in proofs for note in proof.notes(each)]
    callers = [] if wired else describe_callers(installation)
    if unconnected := not (wired or callers):
        notes.append(f"{NO_AGENT} {HOW_TO_CONNECT}")
    problems = status["problems"] + [msgspec.to_builtins(problem) for problem in found]
    problems = list({problem["message"]: problem for problem in problems}.values())
    if as_json:
        facts = {key: status[key] for key in ("running", "version", "mode", "dataset")}
        facts |= {"agents": msgspec.to_builtins(proofs), "notes": notes}
        print_json({"ok": not problems, **facts, "hosts": wired, "problems": problems})
    else:
        say(f"daemon    {'running' if status['running'] else 'not running'}, {status['version']}")
        say(f"memory    {status['mode']}, dataset {status['dataset']}")
        say(f"agents    {', '.join(HOSTS[name].title for name in wired) or 'none set up'}")
        for caller in callers:
            say(caller, indent=10)
        for each in proofs:
            say(describe_proof(each), indent=10)
        print_notes(notes)
        print_problems(problems)
        verdict = f"Found {count(len(problems), 'problem')}." if problems else "No problems found."
        unproved = titles_without_hooks(proofs)
        if unconnected and not problems:
            say("The daemon is in order, but no agent is connected.", fg="yellow")
        elif unproved and not problems:
            say(f"{verdict} Not yet seen to be connected: {unproved}.", fg="yellow")
        else:
            say(verdict, fg="red" if problems else "green")
    sys.exit(1 if problems else 0)


def titles_without_hooks(proofs: list[proof.Proof]) -> str:
    return ", ".join(HOSTS[each.host].title for each in proofs if not each.last_hook)


def describe_callers(installation: Installation) -> list[str]:
    """What has reached the daemon, though setup may know nothing of it."""
    return [
        f"{last_hooks.TITLES[name]}, last heard {local_time(iso_time(time))}"
        for name, time in last_hooks.times(installation.state).items()
    ]


def describe_proof(agent: proof.Proof) -> str:
    name = " ".join(filter(None, [HOSTS[agent.host].title, agent.version]))
    if agent.last_hook:
        return f"{name}: connected, last hook {local_time(agent.last_hook)}"
    return f"{name}: no hook since setup"


def daemon_problems() -> list[Problem]:
    client = Client()
    try:
        client.call("status", REPLY_SECONDS)  # a hung daemon must not get the long waits
        # What these find shows in `status`.
        if client.call("check", CHECK_SECONDS)["mode"] != "embedded":
            client.call("server.check", CHECK_SECONDS)
    except UserError as error:
        return [Problem("daemon", error.cause, error.fix or f"see {client.state.log}")]
    if runs_other_code():
        message = (
            "the daemon runs another copy of the code, or one from before a change or an install"
        )
        return [Problem("stale-daemon", message, "run `cognee-memd setup`")]
    return []


def show(plan: Plan, installation: Installation) -> None:
    say("Changes:" if plan.changes else "Nothing to change.", bold=True)
    lines = {}
    for path, changes in plan.changes.items():
        # The skills are many files with one purpose.
        where = path.parent.with_name("cognee-*") if path.name == "SKILL.md" else path
        lines[short(where, installation)] = ", ".join(dict.fromkeys(changes))
    width = max(map(len, lines), default=0)
    for name, change in lines.items():
        say(f"{name:<{width}}  {change}", indent=2)
    for note in plan.notes:
        say(note)
    for error in plan.errors.values():
        say(error.cause, fg="red")


def short(path: Path, installation: Installation) -> str:
    inside = path.is_relative_to(installation.home)
    return f"~/{path.relative_to(installation.home)}" if inside else str(path)


def confirm(plan: Plan, yes: bool) -> None:
    if yes or not plan.changes:
        return
    try:
        agreed = click.confirm("Make these changes?", default=True)
    except click.Abort:
        raise UserError("nothing was changed", "to go ahead unasked, add --yes") from None
    if not agreed:
        raise UserError("nothing was changed")


def finish(plan: Plan) -> None:
    if plan.errors:
        raise UserError("\n".join(map(str, plan.errors.values())))


def ask_to_trust(agent: AgentConfig, plan: Plan) -> bool:
    if not (asked := agent.trust_question(plan)):
        return False
    explanation, question = asked
    say(f"\n{explanation}")
    say(f"Each of ours runs: {agent.hook_line}")
    with suppress(click.Abort):
        return click.confirm(question)
    return False


def ask_to_allow_remember(agents: list[AgentConfig], plan: Plan) -> bool:
    titles = [agent.host.title for agent in agents if agent.allow_remember(plan)]
    if not (titles and sys.stdin.isatty()):
        return False
    say("\nAgents save what they learn with our `remember` tool, and ask you before each call.")
    with suppress(click.Abort):
        return click.confirm(f"Allow that one tool in {' and '.join(titles)}?")
    return False


def touches(plan: Plan, service: Service) -> bool:
    return any(unit.path in plan.changes for unit in service.units())


def stop_changed_service(installation: Installation, plan: Plan) -> None:
    """Before the plan is applied, since systemd cannot disable a unit whose file has gone."""
    service = find_service(installation)
    if service and service.is_reachable and touches(plan, service):
        with suppress(UserError):  # it was not running
            service.stop()


def start_service(installation: Installation, plan: Plan) -> None:
    service = find_service(installation)
    fallback = "the first hook starts the daemon"
    if not (service and service.is_reachable and service.is_wanted(plan.receipt.service)):
        say(f"No service manager is in use for this home folder: {fallback}.")
        return
    try:
        if service.is_listening() and not touches(plan, service):
            return
        with suppress(UserError):  # it was not running
            service.stop()
        stop_daemon()  # one that a hook started holds the socket's path
        service.start()
        say("The service is installed, and starts the daemon on first use.")
    except UserError as error:
        say(f"The service was not started, so {fallback} ({error}).")


def fetch_model(installation: Installation) -> None:
    if not model.runnable():
        say(f"Recall is by keywords only: {model.NO_RUNTIME}.")
        return
    if model.present() or not installation.settings().embeddings:
        return
    say(f"Fetching the embedding model {model.REPOSITORY} ...")
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(model.FETCH, timeout=MODEL_SECONDS, check=False)
    if not model.present():
        say("Recall uses keywords alone until the daemon has fetched it.")


def self_check() -> None:
    say("\nSelf-check, in a temporary home:", bold=True)
    say(f"One session says:  {demo.DECISION}\nThe next one asks: {demo.QUESTION}\nIt is handed:")
    say(demo.play().handed, indent=2)
    say()

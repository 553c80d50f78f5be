"""`search`, `show`, `remember` and `forget`."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import click

from cognee_memd.base.errors import UserError
from cognee_memd.cli.output import count, dataset_option, json_option, print_json, say
from cognee_memd.cli.pages import page_of
from cognee_memd.cli.results import PREVIEW_CHARS, Line, heading_lines, result_lines
from cognee_memd.rpc.client import Client
from cognee_memd.text.terminal import one_line

YES = ("y", "yes")


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=10, help="How many, at most.")
@dataset_option
@json_option
def search(query: tuple[str, ...], limit: int, dataset: str, as_json: bool) -> None:
    """Find memories, best first.

    \b
    Examples:
      cognee-memd search "why two checkout retries"
      cognee-memd search src/checkout.py --limit 3 --json
    """
    results = Client().call("search", query=" ".join(query), limit=limit, dataset=dataset)
    if as_json:
        print_json(results)
        return
    print_lines(result_lines(results))


@click.command()
@click.argument("id")
@click.option("--page", type=click.IntRange(1), default=1, help="Of a long one. JSON is whole.")
@dataset_option
@json_option
def show(id: str, page: int, dataset: str, as_json: bool) -> None:
    """Show one memory in full: all that was said, and its steps.

    \b
    Example:
      cognee-memd show 3fa94c1e07b2
    """
    memory = Client().call("show", id=bare_id(id), dataset=dataset)
    if as_json:
        print_json(memory)
        return
    memory = page_of(memory, page)
    print_heading(memory)
    branch = [f"branch {memory['branch']}"] if memory["branch"] else []
    say(", ".join([f"session {memory['session']}", f"dataset {memory['dataset']}", *branch]))
    print_section("Correction", memory["correction"])
    print_section("Prompt", memory["prompt"])
    sections = [(said["place"], said["label"], said["text"]) for said in memory["sayings"]]
    for place, step in enumerate(memory["steps"], memory["first_step"]):
        outcome = "" if step["ok"] else " (refused)" if step["refused"] else " (failed)"
        text = f"{step['input']}\n{step['output']}".strip()
        sections.append((place, step["tool"] + outcome, text))
    for _, title, text in sorted(sections, key=lambda section: section[0]):
        print_section(title, text)
    print_section("Answer", memory["answer"])
    if memory["pages"] > 1:
        more = f" For the next, add --page {page + 1}" if page < memory["pages"] else ""
        say(f"\nPage {page} of {memory['pages']}.{more}")


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--rule", is_flag=True, help="Save it as a standing instruction.")
@click.option("--replaces", metavar="ID", default="", help="A memory that no longer holds.")
@dataset_option
@json_option
def remember(text: tuple[str, ...], rule: bool, replaces: str, dataset: str, as_json: bool) -> None:
    """Save a fact or a decision. With "-", read it from standard input.

    \b
    Example:
      cognee-memd remember "We pin libfoo to 2.3 because 2.4 leaks descriptors."
    """
    note, old = text_of(text), bare_id(replaces)
    saved = Client().call("remember", text=note, rule=rule, replaces=old, dataset=dataset)
    if as_json:
        print_json(saved)
    else:
        say(f"Remembered as {saved['id']} in {saved['dataset']}.")
        if saved.get("rule") == "suggested":
            say("An agent's words only suggest a rule. The user can put it in force with:")
            say(f"cognee-memd rules --confirm {saved['id']}", indent=2)
        elif saved.get("rule"):
            say(f"It is a rule. To drop it: cognee-memd retire {saved['id']}")
        if old:
            say(f"It replaces {old}. To undo that: cognee-memd retire {old} --undo")


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--find", metavar="QUERY", help="Search, and ask about each result.")
@click.option("--session", metavar="ID", help="Forget every turn of this session.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@dataset_option
@json_option
def forget(
    ids: tuple[str, ...], find: str, session: str, yes: bool, dataset: str, as_json: bool
) -> None:
    """Delete memories for good, here and on the server.

    \b
    Examples:
      cognee-memd forget 3fa94c1e07b2 --yes
      cognee-memd forget --find "staging password"
    """
    if sum(map(bool, (ids, find, session))) != 1:
        raise click.UsageError("give ids, --find QUERY or --session ID")
    if find and yes:
        raise click.UsageError("--find asks about each result; to skip asking, give ids")
    if as_json and not yes:
        raise click.UsageError("--json cannot ask; add --yes")
    client = Client()
    if find:
        chosen = choose(client.call("search", query=find, dataset=dataset))
    else:
        chosen = [bare_id(id) for id in ids] or client.call("session.turns", session=session)
        if not chosen:
            raise UserError(f"session {session!r} has no turns", "`show ID` names a turn's session")
        if not yes:
            confirm([client.call("show", id=id, dataset=dataset) for id in chosen])
    if not chosen:
        say("Nothing was forgotten.")
        return
    if not yes:
        copies = client.call("retellings", ids=chosen, dataset=dataset)
        chosen += choose_copies(copies)
    result = client.call("forget", None, ids=chosen, dataset=dataset)
    if as_json:
        print_json(result)
    else:
        say("\n".join([f"Forgot {count(len(result['forgotten']), 'turn')}.", *result["pending"]]))
        if copies := " ".join(result["retold_in"]):
            say(f"Later turns repeat it. To forget those too: cognee-memd forget {copies}")
    if not result["wiped"]:
        raise UserError("the text is out of memory, but not yet off the disk")


def bare_id(id: str) -> str:
    """As it was copied from a block or a list."""
    return id.strip("[]`, \t\r\n")


def text_of(words: tuple[str, ...]) -> str:
    if words == ("-",):
        return str(click.open_file("-", encoding="utf-8-sig", errors="surrogateescape").read())
    return " ".join(words)


def choose_copies(copies: list[dict[str, Any]]) -> list[str]:
    """With no answer left to read, they stay, and `forget` names them."""
    chosen = []
    with suppress(EOFError):
        for copy in copies:
            print_heading(copy)
            say(one_line(f"{copy['prompt']} {copy['answer']}", PREVIEW_CHARS), indent=2)
            if input("This turn repeats it. Forget it too? [y/N]: ").strip().lower() in YES:
                chosen.append(copy["id"])
    return chosen


def choose(results: list[dict[str, Any]]) -> list[str]:
    chosen = []
    for found in results:
        print_heading(found)
        say(one_line(found["text"], PREVIEW_CHARS), indent=2)
        if click.confirm("Forget this?"):
            chosen.append(found["id"])
    return chosen


def confirm(memories: list[dict[str, Any]]) -> None:
    for memory in memories:
        print_heading(memory)
        say(one_line(f"{memory['prompt']} {memory['answer']}", PREVIEW_CHARS), indent=2)
    try:
        click.confirm(f"Forget {count(len(memories), 'turn')} for good?", abort=True)
    except click.Abort:
        raise UserError("nothing was forgotten", "to forget without asking, add --yes") from None


def print_heading(memory: dict[str, Any]) -> None:
    print_lines(heading_lines(memory))


def print_lines(lines: Iterable[Line]) -> None:
    for line, bold in lines:
        say(line, **({"bold": True} if bold else {}))


def print_section(title: str, text: str) -> None:
    if text:
        say(f"\n{title}", bold=True)
        say(text, indent=2)

"""`search`, `show` and `remember`."""

from typing import Any

import click

from cognee_memd.base.display import local_time, one_line
from cognee_memd.cli.lessons import print_lesson
from cognee_memd.cli.output import correction_of, dataset_option, json_option, print_json, say
from cognee_memd.rpc.client import Client
from cognee_memd.rpc.pages import page_of
from cognee_memd.rpc.wording import bare_id, standing_of

YES = ("y", "yes")
KINDS = ("rule", "decision", "pitfall", "dead_end", "procedure")
SCOPES = ("task", "paths", "project", "everywhere")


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
    for found in results:
        print_result(found)
    if not results:
        say("Nothing found.")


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
    from cognee_memd.domain.turns import AGENTS_NOTE  # which `search` need not load

    memory = Client().call("show", id=bare_id(id), dataset=dataset)
    if as_json:
        print_json(memory)
        return
    if memory["lesson"]:
        print_lesson(memory["lesson"])
        say("\nFrom the turn:")
        memory = Client().call("show", id=memory["lesson"]["quotes"][-1]["turn"], dataset=dataset)
    memory = page_of(memory, page)
    print_heading(memory)
    branch = [f"branch {memory['branch']}"] if memory["branch"] else []
    whose = ["from a teammate's export"] if memory["theirs"] else []
    say(
        ", ".join([f"session {memory['session']}", f"dataset {memory['dataset']}", *branch, *whose])
    )
    print_section(
        "Agent's correction" if memory["corrected_by_agent"] else "Correction", memory["correction"]
    )
    print_section("Agent's note" if memory["host"] == AGENTS_NOTE else "Prompt", memory["prompt"])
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
@click.option("--kind", type=click.Choice(KINDS), help="Save it as a lesson of this kind.")
@click.option("--reason", default="", help="Why.")
@click.option("--quote", "quotes", multiple=True, help="Words of the chat that show it.")
@click.option("--when", multiple=True, help="What one might type when it matters.")
@click.option("--file", "files", multiple=True, help="A file that it is about.")
@click.option("--weight", type=click.IntRange(1, 3), help="3 if nearly every chat needs it.")
@click.option("--scope", type=click.Choice(SCOPES), help="Where it holds; project by default.")
@click.option("--replaces", metavar="ID", default="", help="A memory that no longer holds.")
@dataset_option
@json_option
def remember(text: tuple[str, ...], replaces: str, as_json: bool, **given: Any) -> None:
    """Save a fact or a decision. With "-", read it from standard input.

    A rule or a lesson has at most 500 characters. In your own terminal, it needs no --quote. An
    agent's lesson that the chat does not bear out is saved as a note, or as a suggested rule.

    \b
    Example:
      cognee-memd remember "We pin libfoo to 2.3 because 2.4 leaks descriptors."
    """
    note, old = text_of(text), bare_id(replaces)
    saved = Client().call("remember", text=note, replaces=old, **given)
    if as_json:
        print_json(saved)
    else:
        say(f"Remembered as {saved['id']} in {saved['dataset']}.")
        if saved.get("check"):
            say(f"Check: {saved['check']}.")
        if saved.get("rule") == "suggested":
            say("An agent's words only suggest a rule. The user can put it in force with:")
            say(f"cognee-memd rules --confirm {saved['id']}", indent=2)
        elif saved.get("rule"):
            say(f"It is a rule. To drop it: cognee-memd retire {saved['id']}")
        if old and not saved.get("check"):
            say(f"It replaces {old}. To undo that: cognee-memd retire {old} --undo")
        for line in saved.get("also", []):
            say(line)


def text_of(words: tuple[str, ...]) -> str:
    if words == ("-",):
        return str(click.open_file("-", encoding="utf-8-sig", errors="surrogateescape").read())
    return " ".join(words)


def print_section(title: str, text: str) -> None:
    if text:
        say(f"\n{title}", bold=True)
        say(text, indent=2)


PREVIEW_CHARS = 300


def print_result(found: dict[str, Any]) -> None:
    print_heading(found)
    if found.get("corrected_by_agent") or found["correction"] not in found["text"]:
        say(one_line(correction_of(found), PREVIEW_CHARS), indent=2)
    say(one_line(found["text"], 2 * PREVIEW_CHARS), indent=2)


def print_parts(*parts: str) -> None:
    say(one_line("  ".join(filter(None, parts)), PREVIEW_CHARS), bold=True)


def print_heading(memory: dict[str, Any]) -> None:
    origin = memory["host"] or memory["source"]
    taken_back = "taken back" if memory.get("taken_back") else ""
    parts = (memory["id"], local_time(memory["time"]), memory["project"], origin, taken_back)
    pinned = "pinned" if memory.get("pinned") else ""
    print_parts(*parts, pinned)
    if standing := standing_of(memory):
        say(one_line(f"Standing: {standing}", 2 * PREVIEW_CHARS), indent=2)

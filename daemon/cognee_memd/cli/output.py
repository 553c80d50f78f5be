"""How commands print: JSON for programs, and for people, text that cannot drive a terminal."""

import json
from typing import Any

import click

from cognee_memd.base.display import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
dataset_option = click.option(
    "--dataset", default="", metavar="NAME", help="Use this dataset, for this command only."
)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def say(text: str = "", indent: int = 0, **style: Any) -> None:
    click.echo(styled(text, indent, **style))


def styled(text: str, indent: int = 0, **style: Any) -> str:
    """For a long list, which is much quicker to print at once."""
    lines = (" " * indent + line for line in printable(text).split("\n"))
    return "\n".join(click.style(line, **style) if style else line for line in lines)


def correction_of(memory: dict[str, Any]) -> str:
    label = "Agent's correction" if memory.get("corrected_by_agent") else "Correction"
    return f"{label}: {memory['correction']}" if memory["correction"] else ""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_notes(notes: list[str]) -> None:
    for note in notes:
        say(f"note      {note}")


def print_problems(problems: list[dict[str, str]]) -> None:
    for problem in problems:
        say(f"problem   {problem['message']}", fg="red")
        say(f"fix: {problem['fix']}", indent=10)

"""`stats`."""

from typing import Any

import click

from cognee_memd.cli.output import count, dataset_option, json_option, print_json, say
from cognee_memd.rpc.client import Client


@click.command()
@click.option("--days", type=click.IntRange(1, 366), default=7, help="How many, ending today.")
@dataset_option
@json_option
def stats(days: int, dataset: str, as_json: bool) -> None:
    """Show how much was injected, how often answers credited it, and what the reader spent.

    An agent is asked to name a memory that it used, in a last line that begins "Cognee:". That
    credit is its own word: it can use a memory without saying so. What it fetches itself, by MCP
    or a command, is not counted.

    The columns say when text was injected: with a prompt, at a chat's start (brief), after
    compaction (anchor), after an error, as a file was read, or by the guard.

    \b
    Examples:
      cognee-memd stats
      cognee-memd stats --days 30 --json
    """
    report = Client().call("stats", days=days, dataset=dataset)
    if as_json:
        print_json(report)
        return
    print_injected(report, days)
    print_reader(report)


def print_reader(report: dict[str, Any]) -> None:
    if report["reader_total"]["calls"]:
        days = [(day["day"], day["reader"]) for day in report["days"] if day["reader"]["calls"]]
        say("\nThe reader's calls, for all datasets\n")
        print_table(
            ["day", "calls", "tokens in", "tokens out"],
            *(
                [label, *(f"{number:,}" for number in spent.values())]
                for label, spent in [*days, ("total", report["reader_total"])]
            ),
        )
    if report["reader"]["name"] != "off":
        say(f"\nThis project has {count(report['reader']['unread_chats'], 'unread chat')}.")


def print_injected(report: dict[str, Any], days: int) -> None:
    period = f"from {report['dataset']} in the last {count(days, 'day')}"
    if not report["total"]["blocks"]:
        say(f"Nothing was injected {period}.")
        return
    used = [name for name, tally in report["occasions"].items() if tally["blocks"]]

    def row(label: str, part: dict[str, Any]) -> list[str]:
        tallies = [*(part["occasions"][name] for name in used), part["total"]]
        return [label, *(f"{each['characters']:,}" for each in tallies), credits(part["total"])]

    whole = [*(report["occasions"][name] for name in used), report["total"]]
    say(f"Characters injected {period}\n")
    print_table(
        ["day", *used, "all", "credited"],
        *(row(day["day"], day) for day in report["days"] if day["total"]["blocks"]),
        row("total", report),
        ["blocks", *(f"{tally['blocks']:,}" for tally in whole), ""],
        ["credited", *map(credits, whole), ""],
    )
    say("\nCredited: of the blocks that held a memory, those that an answer then named.")


def credits(tally: dict[str, int]) -> str:
    return f"{tally['credited']:,} of {tally['with_memories']:,}" if tally["with_memories"] else "-"


def print_table(*rows: list[str]) -> None:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for number, (label, *cells) in enumerate(rows):
        line = "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
        say(line.rstrip(), bold=number == 0)

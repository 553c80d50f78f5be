"""`why`."""

from typing import Any

import click
import msgspec

from cognee_memd.base.display import local_time, one_line
from cognee_memd.cli.output import dataset_option, json_option, print_json, say
from cognee_memd.episodes.standing import Standing
from cognee_memd.rpc.client import Client

LINE_CHARS = 600
LABEL_WIDTH = 11


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("target", nargs=-1, required=True, metavar="PATH[:LINE] | QUESTION")
@click.option("--limit", type=click.IntRange(1, 100), default=5, help="How many, at most.")
@dataset_option
@json_option
def why(target: tuple[str, ...], limit: int, dataset: str, as_json: bool) -> None:
    """Show the episodes behind a file, a line or a decision.

    \b
    Examples:
      cognee-memd why src/checkout.py
      cognee-memd why src/checkout.py:12
      cognee-memd why "only two checkout retries"
    """
    found = Client().call("why", target=" ".join(target), limit=limit, dataset=dataset)
    if as_json:
        print_json(found)
        return
    if commit := found["commit"]:
        source = f"{commit['id']}  {local_time(commit['time'])}  {commit['author']}"
        say(one_line(f"Committed in {source}: {commit['subject']}", LINE_CHARS) + "\n")
    for number, episode in enumerate(found["episodes"]):
        if number:
            say()
        print_episode(episode)
    if not found["episodes"]:
        say(f"Nothing is remembered about {one_line(found['target'], LINE_CHARS)}")


def print_episode(episode: dict[str, Any]) -> None:
    source = [episode["id"], local_time(episode["time"])]
    source += [episode[name] for name in ("project", "branch", "host")]
    source += [f"({episode['match']})"] if "match" in episode else []
    say("  ".join(one_line(part, LINE_CHARS) for part in source if part), bold=True)
    for label, text in episode_rows(episode):
        if text:
            say(f"{label:<{LABEL_WIDTH}}{one_line(text, LINE_CHARS)}", indent=2)


def episode_rows(episode: dict[str, Any]) -> list[tuple[str, str]]:
    standing = msgspec.convert(episode["standing"], Standing)
    rows = [
        ("standing", "pinned" * episode["pinned"] if standing.holds else str(standing)),
        ("correction", "(agent's words) " * episode["corrected_by_agent"] + episode["correction"]),
        ("asked", episode["trigger"]),
    ]
    for attempt in episode["attempts"]:
        rows += [("tried", change) for change in attempt["tried"]]
        rows.append(("failed", f"{attempt['command'] or 'the user said'}: {attempt['error']}"))
    for fix in episode["fixes"]:
        rows += [("fix" if fix["passed"] else "changed", change) for change in fix["changes"]]
        rows.append(("passed", fix["passed"]))
    rows += [("changed", change) for change in episode["changes"]]
    rows += [("reason", f"“{each['text']}” ({each['by']})") for each in episode["reasons"]]
    rows.append(("answer", episode["outcome"]))
    passage = episode.get("passage", "")
    if not all(line.strip("— ") in " ".join(dict(rows).values()) for line in passage.splitlines()):
        rows.append(("passage", passage))
    files = [
        f"{file['path']} ({file['state']} since)" if file["state"] else file["path"]
        for file in episode["files"]
    ]
    turns = episode["turns"] if len(episode["turns"]) > 1 else []
    return [*rows, ("files", ", ".join(files)), ("turns", " ".join(turns))]

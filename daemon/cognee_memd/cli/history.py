"""`why`, `decisions` and `timeline`."""

import time
from typing import Any

import click

from cognee_memd.base.display import iso_time, local_time, one_line
from cognee_memd.base.periods import FORMS, start_of
from cognee_memd.cli.lessons import WRITERS
from cognee_memd.cli.output import (
    correction_of,
    count,
    dataset_option,
    json_option,
    print_json,
    print_notes,
    say,
)
from cognee_memd.rpc.client import Client
from cognee_memd.rpc.wording import standing_of

LINE_CHARS = 600
LABEL_WIDTH = 11


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("target", nargs=-1, required=True, metavar="PATH[:LINE] | QUESTION")
@click.option("--limit", type=click.IntRange(1, 100), default=5, help="How many, at most.")
@dataset_option
@json_option
def why(target: tuple[str, ...], limit: int, dataset: str, as_json: bool) -> None:
    """Show the episodes behind a file, a line or a decision.

    For a line, it finds the edit that wrote it, or else the work just before its commit. It
    follows renames. For a question, it looks in all your projects. It asks no server.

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
    print_notes(found["notes"])


def print_episode(episode: dict[str, Any]) -> None:
    source = [episode["id"], local_time(episode["time"])]
    source += [episode[name] for name in ("project", "branch", "host")]
    source += [f"({episode['match']})"] if "match" in episode else []
    say("  ".join(one_line(part, LINE_CHARS) for part in source if part), bold=True)
    for label, text in episode_rows(episode):
        if text:
            say(f"{label:<{LABEL_WIDTH}}{one_line(text, LINE_CHARS)}", indent=2)


def episode_rows(episode: dict[str, Any]) -> list[tuple[str, str]]:
    rows = [
        ("standing", standing_of(episode) or "pinned" * episode["pinned"]),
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


TITLE_CHARS = 100
LISTED_FILES = 3
LISTED = 20
MAX_LISTED = 1_000
LIMITS = click.IntRange(1, MAX_LISTED)


@click.command()
@click.option("--all", "every", is_flag=True, help="Also what was replaced, dropped or retired.")
@click.option("--limit", type=LIMITS, default=LISTED, help="How many, at most.")
@dataset_option
@json_option
def decisions(every: bool, limit: int, dataset: str, as_json: bool) -> None:
    """List this project's decisions that stand, newest first.

    A decision is a choice with a reason. Without a model to write lessons, only plain wordings
    such as "we chose X because Y" are listed, and saved notes. `search` and `why` find the rest.

    An id that ends in -d names only the choice made in that turn.

    \b
    Examples:
      cognee-memd decisions
      cognee-memd decisions --all --json
    """
    found = Client().call("decisions", all=every, limit=limit, dataset=dataset)
    if as_json:
        print_json(found)
        return
    for episode in found:
        say(one_line(f"{episode['id']}  {local_time(episode['time'])}", LINE_CHARS), bold=True)
        said = episode["decision"] or episode["trigger"]
        reason = "" if episode["decision_reason"] in said else episode["decision_reason"]
        for line in filter(None, [said, reason, *remarks(episode), files_of(episode)]):
            say(one_line(line, LINE_CHARS), indent=2)
    if not found:
        which = "decisions yet" if every else "decision that stands"
        say(f'This project has no {which}. Save one with: cognee-memd remember "X, because Y"')


@click.command()
@click.option("--since", metavar="WHEN", help=f"Only from then on: {FORMS}.")
@click.option("--limit", type=LIMITS, help="How many, at most: 20, or 1,000 with --since.")
@dataset_option
@json_option
def timeline(since: str | None, limit: int | None, dataset: str, as_json: bool) -> None:
    """List this project's changes, fixes and decisions, newest first.

    It reads the project's latest 5,000 turns. A day begins at local midnight.

    \b
    Examples:
      cognee-memd timeline --limit 50
      cognee-memd timeline --since yesterday
    """
    # Read here, since this terminal's time zone may not be the daemon's.
    start = "" if since is None else iso_time(start_of(since, time.time()))
    limit = limit or (MAX_LISTED if start else LISTED)
    found = Client().call("timeline", since=start, limit=limit, dataset=dataset)
    if as_json:
        print_json(found)
        return
    for episode in found:
        kind = "decided" if episode["decision"] else "fixed" if episode["fixes"] else "changed"
        kind = kind if episode["kind"] in ("chat", "decision") else episode["kind"]
        source = one_line(f"{local_time(episode['time'])} {episode['id']}", LINE_CHARS)
        say(f"{source}  {kind:<7}  {one_line(episode['title'], TITLE_CHARS)}")
        for line in remarks(episode):
            say(one_line(line, LINE_CHARS), indent=2)
    if not found:
        when = f"since {local_time(start)}" if start else "yet"
        say(f"No work is remembered in this project {when}.")


def remarks(episode: dict[str, Any]) -> list[str]:
    standing, writer = standing_of(episode), episode["writer"]
    words = f"({WRITERS[writer]})" if writer else correction_of(episode)
    return list(filter(None, [standing and f"Standing: {standing}", words]))


def files_of(episode: dict[str, Any]) -> str:
    names = ", ".join(file["path"] for file in episode["files"][:LISTED_FILES])
    more = len(episode["files"]) - LISTED_FILES
    return names and f"Files: {names}" + (f" and {count(more, 'other')}" if more > 0 else "")

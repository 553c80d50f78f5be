"""`decisions` and `timeline`."""

import click
import msgspec

from cognee_memd.base.display import local_time, one_line
from cognee_memd.cli.output import count, dataset_option, json_option, print_json, say
from cognee_memd.episodes.episode import EpisodeJson
from cognee_memd.rpc.client import Client

LINE_CHARS = 600
TITLE_CHARS = 100
LISTED_FILES = 3

limit_option = click.option(
    "--limit", type=click.IntRange(1, 1000), default=20, help="How many, at most."
)


@click.command()
@click.option("--all", "every", is_flag=True, help="Also what was replaced, dropped or retired.")
@limit_option
@dataset_option
@json_option
def decisions(every: bool, limit: int, dataset: str, as_json: bool) -> None:
    """List this project's decisions that stand, newest first.

    \b
    Examples:
      cognee-memd decisions
      cognee-memd decisions --all --json
    """
    found = Client().call("decisions", all=every, limit=limit, dataset=dataset)
    if as_json:
        print_json(found)
        return
    for episode in msgspec.convert(found, list[EpisodeJson]):
        say(one_line(f"{episode.id}  {local_time(episode.time)}", LINE_CHARS), bold=True)
        said = episode.decision or episode.trigger
        reason = "" if episode.decision_reason in said else episode.decision_reason
        for line in filter(None, [said, reason, *remarks(episode), files_of(episode)]):
            say(one_line(line, LINE_CHARS), indent=2)
    if not found:
        which = "decisions yet" if every else "decision that stands"
        say(f'This project has no {which}. Save one with: cognee-memd remember "X, because Y"')


@click.command()
@limit_option
@dataset_option
@json_option
def timeline(limit: int, dataset: str, as_json: bool) -> None:
    """List this project's changes, fixes and decisions, newest first.

    \b
    Example:
      cognee-memd timeline --limit 50
    """
    found = Client().call("timeline", limit=limit, dataset=dataset)
    if as_json:
        print_json(found)
        return
    for episode in msgspec.convert(found, list[EpisodeJson]):
        kind = "decided" if episode.decision else "fixed" if episode.fixes else "changed"
        kind = kind if episode.kind in ("chat", "decision") else episode.kind
        source = one_line(f"{local_time(episode.time)} {episode.id}", LINE_CHARS)
        say(f"{source}  {kind:<7}  {one_line(episode.title, TITLE_CHARS)}")
        for line in remarks(episode):
            say(one_line(line, LINE_CHARS), indent=2)
    if not found:
        say("No work is remembered in this project yet.")


def remarks(episode: EpisodeJson) -> list[str]:
    found = [] if episode.standing.holds else [f"Standing: {episode.standing}"]
    label = "Agent's correction" if episode.corrected_by_agent else "Correction"
    return found + ([f"{label}: {episode.correction}"] if episode.correction else [])


def files_of(episode: EpisodeJson) -> str:
    names = ", ".join(file.path for file in episode.files[:LISTED_FILES])
    more = len(episode.files) - LISTED_FILES
    return names and f"Files: {names}" + (f" and {count(more, 'other')}" if more > 0 else "")

"""`export`."""

import sys
from pathlib import Path

import click
import msgspec

from cognee_memd.base.errors import UserError
from cognee_memd.cli.output import count, json_option, print_json, say
from cognee_memd.domain.export_lines import FORMAT, MARKDOWN, VERSION, Header
from cognee_memd.domain.lessons import Lesson
from cognee_memd.episodes.episode import EpisodeJson
from cognee_memd.rpc.client import Client
from cognee_memd.transfer import records


@click.command()
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "markdown"]),
    default="jsonl",
    help="Everything as JSON lines (the default), or this project's decisions as Markdown.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    help="For Markdown: a .md file, or a folder for one file to each decision.",
)
@click.option("--dataset", default="", metavar="NAME", help="Only this dataset.")
@json_option
def export(form: str, output: Path | None, dataset: str, as_json: bool) -> None:
    """Write out every memory, or this project's decisions.

    JSON lines are read page by page, so they are no snapshot of a store that is in use. Markdown
    leaves out the decisions that are not in this branch, and the records that a teammate exported.

    \b
    Examples:
      cognee-memd export > backup.jsonl
      cognee-memd export --format markdown --output docs/decisions
    """
    output = None if output == Path("-") else output
    if form == "jsonl" and output:
        raise click.UsageError("--output is for --format markdown; redirect JSON lines with >")
    if form == "markdown" and as_json and not output:
        raise click.UsageError("--json lists the files written, so it needs --output")
    if form == "jsonl":
        write_lines(Client(), dataset)
    elif output:
        report(write_records(Client(), dataset, output), output, as_json)
    else:
        sys.stdout.buffer.write(records.sealed(records.document(*decisions(dataset))).encode())
    sys.stdout.flush()  # a full disk must fail here, where it is reported


def write_lines(client: Client, dataset: str) -> None:
    encoder = msgspec.json.Encoder()
    page = client.call("export", dataset=dataset)
    sys.stdout.buffer.write(encoder.encode_lines([Header(FORMAT, VERSION), *page["lines"]]))
    while page["after"] is not None:
        page = client.call("export", dataset=dataset, after=page["after"])
        sys.stdout.buffer.write(encoder.encode_lines(page["lines"]))


def decisions(dataset: str) -> tuple[str, list[records.Decision]]:
    """The project's name, and its decisions from the oldest."""
    found = Client().call("export.decisions", None, dataset=dataset)
    episodes = msgspec.convert(found["episodes"], list[EpisodeJson])
    own = [each for each in episodes if each.host != records.SHARED]  # the others have their files
    both: list[records.Decision] = [*own, *msgspec.convert(found["lessons"], list[Lesson])]
    return found["project"], sorted(both, key=lambda each: (records.time_of(each), each.id))


def write_records(client: Client, dataset: str, output: Path) -> dict[str, list[str]]:
    project, found = decisions(dataset)
    if output.is_file() or (output.suffix.lower() in MARKDOWN and not output.is_dir()):
        paths = [output.resolve() if output.is_symlink() else output]
        bodies = {paths[0]: records.document(project, found)}
    else:
        paths = list(output.glob(records.FILE_NAMES))
        bodies = {output / records.file_name(each): records.record(each) for each in found}
    present = {path: content for path in paths if (content := records.unedited(path))}
    ids = sorted(set().union(*map(records.ids_in, present.values())))
    known = set(client.call("export.known", ids=ids, dataset=dataset))
    wanted = {path: records.sealed(body) for path, body in bodies.items()}
    return records.update(wanted, present, known)


def report(done: dict[str, list[str]], output: Path, as_json: bool) -> None:
    if as_json:
        print_json(done)
    elif any(done.values()):
        counts = [f"{count(len(paths), 'file')} {what}" for what, paths in done.items() if paths]
        say(f"{output}: {', '.join(counts)}.")
    else:
        say("This project has no decisions yet, so nothing was written.")
    if done["skipped"]:
        cause = f"not overwritten, as edited or not written from here: {', '.join(done['skipped'])}"
        raise UserError(cause, "move it away, or choose another --output")

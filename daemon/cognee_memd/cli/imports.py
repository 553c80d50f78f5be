"""`import`, and the offer of it that `setup` makes."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from cognee_memd.base.display import printable
from cognee_memd.base.errors import UserError
from cognee_memd.base.project import Project, find_project
from cognee_memd.cli.output import count, dataset_option, json_option, print_json, say
from cognee_memd.cli.progress import STALL_SECONDS, progress_bar, wait_for_embeddings
from cognee_memd.domain.export_lines import DOCUMENTS, Fault, Item, Kind
from cognee_memd.domain.turns import RULE_FILES
from cognee_memd.hosts import HOSTS
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.rpc.client import Client
from cognee_memd.transfer import KINDS, TRANSCRIPTS, sources
from cognee_memd.transfer.batches import Batches
from cognee_memd.transfer.sources import Source

MAX_SHOWN_FAULTS = 100
MAX_SHOWN_IDS = 10
STANDARD_INPUT = "standard input"
OUTCOMES = {
    "updated": "updated",
    "known": "already here",
    "forgotten": "left forgotten",
    "deleted": "deleted as forgotten",
    "proposed": "with a change that waits for you",
    "empty": "with nothing to keep",
    "refused": "refused",
}
NOUNS = {
    **{name: f"{HOSTS[name].title} transcript" for name in TRANSCRIPTS},
    **{name: f"{HOSTS[name].title} database" for name in sources.DATABASES},
    "notes": "memory file",
    "decisions": "decision record",
    RULE_FILES: "rule file",
    "commits": "commit message",
}
FINER_POINTS = """
Chats: each follows the privacy rules and dataset of its own repository. Keep a Codex chat's files
together, as a rewind starts a new one. A Claude Code chat that went on in two terminals at once
looks rewound. OpenCode may be running; its turns under /undo are marked as taken back, and /redo
does not lift that.

Rule files: paths come from globs, paths, applyTo or fileMatchPattern, and may use *, **, {a,b} and
a leading !. Rules in web/.cursor/rules hold only under web, and those in ~/.claude/rules in every
project. A rule that its agent reads only on request comes with a prompt that it bears on. An item
of over 500 characters is kept as a note. Only --mine moves or retires a rule that is in force.

Notes: a file belongs to its repository, or else to the project that you run in. An agent's own
memories go to the project that they are about; if that is unclear, only `search --project '*'`
finds them. A file with a description in its front matter is one note. A file in which a user and
an agent speak in turn is refused as a chat, so put an example dialog in a code fence.

Decision records: each is dated by its Date: line, or else by its last commit or change.

Commits: trailers, and merges with only a subject, are left out. A rebased commit is recognised and
keeps its first id. A forgotten one stays forgotten after an amend or a squash, but an export knows
it only by its id.

Exports: a teammate goes by the git user.name that they exported with. Where your backup and this
store have both changed a lesson, the later change wins, but a model's never undoes yours. No import
removes a pin or a correction.

Files are UTF-8. A line may have 64 MB, and a Markdown file 2 MB. COGNEE_CAPTURE=false does not stop
an import.
"""


@click.command("import", epilog=FINER_POINTS)
@click.argument(
    "paths",
    nargs=-1,
    required=True,
    metavar="PATH...",
    type=click.Path(exists=True, allow_dash=True, path_type=Path),
)
@click.option("--from", "kind", type=click.Choice(KINDS), help="What the paths hold.")
@click.option(
    "--mine/--theirs",
    default=None,
    help="Whose export or rule file it is. Your rules and marks hold; another's are suggested.",
)
@click.option("--yes", is_flag=True, help="With --mine: delete what it records as forgotten.")
@click.option(
    "--revive",
    multiple=True,
    metavar="ID",
    help='With --mine: bring back this turn, or "all", although it was forgotten here.',
)
@click.option("--no-wait", is_flag=True, help="Do not wait until the turns are embedded.")
@dataset_option
@json_option
def import_(
    paths: tuple[Path, ...],
    kind: Kind | None,
    mine: bool | None,
    yes: bool,
    revive: tuple[str, ...],
    no_wait: bool,
    dataset: str,
    as_json: bool,
) -> None:
    """Bring in an export, sessions.jsonl, transcripts, notes, rules, decisions or commits.

    It redacts as capture does, uploads nothing, and is safe to repeat or interrupt. A bad line
    is reported and the rest goes in. With "-", read standard input.

    \b
    Examples:
      cognee-memd import backup.jsonl --mine
      cognee-memd import ~/.claude/projects ~/.codex/sessions ~/.local/share/opencode
      cognee-memd import MEMORY.md docs/adr
      cognee-memd import .cursor/rules --mine
      cognee-memd import . --from commits
    """
    if (yes or revive) and not mine:
        raise click.UsageError("--yes and --revive are for your own export, so they need --mine")

    @cache
    def whose(file: str) -> dict[str, Any]:
        is_mine = asks_whose(file) if mine is None and file not in rule_files else mine
        return {"mine": True, "yes": yes, "revive": revive} if is_mine else {}

    found = [source for path in paths for source in sources.find(path, kind)]
    rule_files = {str(source.path) for source in found if source.kind == RULE_FILES}
    batches = bring_in(found, dataset, whose)
    if not any([*batches.counts.values(), *batches.lessons.values()]) and not any(
        source.named for source in found
    ):
        sources.name_unread(source.path for source in found if source.kind not in DOCUMENTS)
        raise UserError("found nothing to import", "check the path, or name the kind with --from")
    waiting = wait_for_embeddings(0 if no_wait else STALL_SECONDS)
    if as_json:
        more = {"faults": batches.faults, "pending": batches.pending, "unembedded": waiting}
        notes = {"theirs": sorted(batches.theirs), "unrestored": batches.unrestored}
        also = {"lessons": batches.lessons, "datasets": sorted(batches.datasets)}
        print_json({**batches.counts, **also, **more, **notes})
    else:
        summarise(batches, waiting)
    if batches.faults:
        raise SystemExit(1)


def asks_whose(file: str) -> bool:
    """With nobody to ask, it is someone else's."""
    if file == STANDARD_INPUT or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    question = f"Is {printable(file)} your own export? Only then are its rules and marks restored."
    return click.confirm(f"\r\x1b[K{question}", default=False, err=True)  # over the bar


def bring_in(found: list[Source], dataset: str, whose: Callable[[str], dict[str, Any]]) -> Batches:
    def complain(fault: str) -> None:
        if (excess := len(batches.faults) - MAX_SHOWN_FAULTS) <= 1:
            text = "There are more; --json lists them all." if excess == 1 else printable(fault)
            click.echo(f"\r\x1b[K{text}" if sys.stderr.isatty() else text, err=True)  # over the bar

    batches = Batches(Client(), dataset, complain, whose)
    here = find_project(os.getcwd())
    try:
        with progress_bar("Importing", sum(source.size for source in found)) as bar:
            for source in found:
                name = STANDARD_INPUT if source.path == sources.STDIN else str(source.path)
                for kind, item in read(source, here, bar.update):
                    batches.add(name, kind, item)
            batches.send()
    except KeyboardInterrupt:
        raise UserError("the import was interrupted", "run it again to bring in the rest") from None
    return batches


def read(
    source: Source, here: Project, advance: Callable[[int], None]
) -> Iterator[tuple[Kind, Item]]:
    """One file that cannot be read does not stop the others."""
    try:
        yield from sources.read(source, here, advance, under_first_name)
    except (UserError, OSError) as error:
        yield "export", Item(0, Fault(getattr(error, "strerror", None) or str(error)))


@cache
def under_first_name(project: Project) -> Project:
    """So that documents keep their ids in a renamed folder, or in a second clone."""
    if not project.traits:
        return project
    return replace(project, name=Client().call("import.name", cwd=project.root))


def summarise(batches: Batches, waiting: int) -> None:
    counts = {str(outcome): number for outcome, number in batches.counts.items()}
    into = f" into {', '.join(sorted(batches.datasets))}" if batches.datasets else ""
    others = [f"{counts[name]:,} {words}" for name, words in OUTCOMES.items() if counts[name]]
    say("; ".join([f"Imported {count(counts['added'], 'turn')}{into}", *others]) + ".")
    if any(batches.lessons.values()):
        words = OUTCOMES | {"added": "added", "empty": "left out"}
        counted = (f"{n:,} {words[outcome]}" for outcome, n in batches.lessons.items() if n)
        say(f"Lessons: {'; '.join(counted)}.")
    if files := sorted(batches.theirs):
        more = f" and {count(len(files) - 1, 'more file')}" * (len(files) > 1)
        say(
            f"Took {files[0]}{more} as someone else's, so the rules are only suggested"
            " (`cognee-memd rules`). Import what is your own again with --mine."
        )
    if "export" in batches.theirs.values() or counts["proposed"]:
        say("`cognee-memd proposals` lists a dataset's marks and deletions that wait for your yes.")
    if ids := batches.unrestored:
        shown = ", ".join(ids[:MAX_SHOWN_IDS]) + ", ..." * (len(ids) > MAX_SHOWN_IDS)
        say(f"Forgotten here, so not restored: {shown}. To undo that, add --revive ID or all.")
    for line in batches.pending:
        say(line)
    if waiting:
        say(f"Not yet embedded, so found by keywords only: {count(waiting, 'turn')}.")


def offer_import(yes: bool) -> None:
    """Ask about each thing found. With `yes`, or nobody to ask, only mention the command."""
    if yes or not sys.stdin.isatty():
        say("To start from your transcripts, notes or commits, see `cognee-memd import --help`.")
        return
    chosen: list[Source] = []
    for path, kind, found in sources.offers(Installation(os.environ), find_project(os.getcwd())):
        number = found[0].size // sources.COMMIT_BYTES if kind == "commits" else len(found)
        question = f"Import {count(number, NOUNS[kind])} from {path}? Nothing is uploaded."
        if click.confirm(printable(question), default=False):
            chosen += found
    if chosen:
        summarise(bring_in(chosen, "", lambda _: {}), wait_for_embeddings(0))

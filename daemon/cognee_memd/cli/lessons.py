"""`lessons`, and a lesson as `show` prints it."""

import re
from typing import Any

import click

from cognee_memd.base.display import local_time, one_line
from cognee_memd.cli.output import dataset_option, json_option, print_json, say, styled
from cognee_memd.rpc.client import Client

Lesson = dict[str, Any]

LINE_CHARS = 600
FILE_CHARS = 6_000  # an agent reads all of the file at the start of every chat
TITLES = {
    "rule": "Rules",
    "procedure": "How things are done",
    "decision": "Decisions",
    "pitfall": "Pitfalls",
    "dead_end": "Tried and dropped",
}
WRITERS = {
    "user": "the user's words",
    "code": "taken from the chats, word for word",
    "agent": "written by the chat's agent",
    "reader": "written by a model",
    "file": "from a rule file",
}
# A code span, or else what would open markup, or an agent's import of a file.
MARKUP = re.compile(r"((?<!`)`[^`]+`(?!`))|[\\`<\[\]*&~]|(?<!\w)[_@]|^[#>+-]|(?<=^\d)[.)]")


@click.command()
@click.option("--all", "with_past", is_flag=True, help="Also the replaced, retired and unlikely.")
@click.option("--markdown", is_flag=True, help="Print a short file for the team's AGENTS.md.")
@dataset_option
@json_option
def lessons(with_past: bool, markdown: bool, dataset: str, as_json: bool) -> None:
    """List what this project has learned: rules, decisions, pitfalls and procedures.

    --markdown gives the most important that fit in 6,000 characters. It leaves out rules for one
    chat or for all your projects, and lessons whose files are gone.

    \b
    Examples:
      cognee-memd lessons
      cognee-memd lessons --markdown >> AGENTS.md
    """
    if markdown and (as_json or with_past):
        raise click.UsageError("--markdown takes neither --json nor --all")
    found = Client().call("lessons", all=with_past, dataset=dataset)
    if as_json:
        print_json(found)
    elif markdown:
        print_file(found)
    else:
        print_list(found)


def print_list(found: list[Lesson]) -> None:
    for title, own in by_kind(found).items():
        lines = [styled(title, bold=True)]
        for lesson in own:
            lines.append("  " + one_line(f"{lesson['id']} {lesson['statement']}", LINE_CHARS))
            for line in filter(None, (lesson["reason"], f"({about(lesson)})")):
                lines.append("    " + one_line(line, LINE_CHARS))
        click.echo("\n".join(lines))
    if not found:
        say("This project has no lessons yet. `cognee-memd learn` reads its chats for them.")


def by_kind(found: list[Lesson]) -> dict[str, list[Lesson]]:
    kinds = {title: [e for e in found if e["kind"] == kind] for kind, title in TITLES.items()}
    return {title: own for title, own in kinds.items() if own}


def about(lesson: Lesson) -> str:
    scopes = {"task": "for one chat", "everywhere": "in all projects"}
    scopes["paths"] = f"for {', '.join(lesson['files'])}"
    successor = lesson["replaced_by"] and f" by {lesson['replaced_by']}"
    parts = [
        lesson["state"] != "in force" and lesson["state"] + successor,
        scopes.get(lesson["scope"]),
        lesson["gone"] and "its files are gone",
        WRITERS[lesson["writer"]],
        lesson["author"] and f"from {lesson['author']}",
        lesson["confirmed"] and "confirmed",
        lesson["times"] > 1 and f"came up in {lesson['times']} turns",
    ]
    return ", ".join(filter(None, parts))


def print_file(found: list[Lesson]) -> None:
    """The weightiest that fit. Rules for everywhere are one person's, and stay out."""
    shared = [
        each
        for each in found
        if each["state"] == "in force" and each["scope"] in ("project", "paths")
        if each["weight"] > 1 and not each["gone"]
    ]
    shared.sort(key=lambda each: (-each["weight"], each["kind"] != "rule", -each["times"]))
    kept, room = [], FILE_CHARS
    for lesson in shared:
        if (size := len(item(lesson))) <= room:
            kept.append(lesson)
            room -= size
    say("# Working on this project")
    if any(each["writer"] in ("agent", "reader") for each in kept):
        say("\n<!-- From `cognee-memd lessons`. A model worded some of these from past chats. -->")
    for title, own in by_kind(kept).items():
        say("\n".join(["", f"## {title}", "", *map(item, own)]))
    if left := len(shared) - len(kept):
        click.echo(f"{left} more did not fit. `cognee-memd lessons` lists them all.", err=True)


def item(lesson: Lesson) -> str:
    where = f"In {', '.join(lesson['files'])}: " * (lesson["scope"] == "paths")
    why = lesson["reason"] and f" Why: {lesson['reason']}"
    line = one_line(where + lesson["statement"] + why, FILE_CHARS)
    return "- " + MARKUP.sub(lambda found: found[1] or "\\" + found[0], line)


def print_lesson(lesson: Lesson) -> None:
    kind = lesson["kind"].replace("_", " ")
    say(one_line(f"{lesson['id']} {local_time(lesson['time'])} {kind}", LINE_CHARS), bold=True)
    say(one_line(f"({about(lesson)})", LINE_CHARS))
    sections = {
        "Lesson": [lesson["statement"]],
        "Reason": [lesson["reason"]],
        "Files": [", ".join(lesson["files"])],
        "Replaces": [lesson["replaces"]],
        f"The words behind {'its first version' if lesson['corrected'] else 'it'}": [
            f"“{quote['text']}” ({quote['speaker']}, in {quote['turn']})"
            for quote in lesson["quotes"]
        ],
        "History": [
            f"{local_time(each['time'])}  {each['change']}: {each['statement']}"
            for each in lesson["history"]
        ],
    }
    for title, lines in sections.items():
        if any(lines):
            say(f"\n{title}", bold=True)
            say("\n".join(lines), indent=2)

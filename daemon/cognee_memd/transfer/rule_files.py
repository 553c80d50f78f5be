"""Reads an agent's rule file, such as .cursor/rules/api.mdc: each rule, and where it holds."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.globs import is_pattern
from cognee_memd.domain.export_lines import FileRule, TurnLine
from cognee_memd.domain.lessons import Lesson, Quote
from cognee_memd.domain.rules import MAX_MARKED_CHARS, Scope
from cognee_memd.domain.turns import make_id
from cognee_memd.privacy.redact import PRIVATE
from cognee_memd.transfer import markdown

SUFFIXES = (".md", ".markdown", ".mdc", ".cursorrules", ".windsurfrules", ".clinerules")
# Where a project keeps them, from its top.
PLACES = (
    *(f".{agent}/rules" for agent in ("cursor", "claude", "windsurf", "continue", "roo")),
    *(".github/instructions", ".github/copilot-instructions.md", ".kiro/steering"),
    *(".clinerules", ".cursorrules", ".windsurfrules"),
)
IN_PLACE = re.compile(f"/(?:{'|'.join(map(re.escape, PLACES))})(?:/|$)")
ON_REQUEST = (".mdc", ".instructions.md")  # with no paths, these are used only when asked for
PATH_FIELDS = ("globs", "paths", "applyto", "filematchpattern")
ALWAYS = {"alwaysapply": ("true", "yes"), "trigger": ("always_on",), "inclusion": ("always",)}
BY_NEED = ("manual", "model_decision", "auto")
SEPARATOR = re.compile(r"\n|[,;](?![^{}]*\})|(?<=[\w}*]) +(?=\*)")  # not the commas in *.{ts,tsx}
EVERY_FILE = {"*", "**", "**/*", "**/*.*", "*.*"}
MENTION = re.compile(r"@\S+")  # has the agent read another file


def is_named_as_one(path: Path) -> bool:
    return path.name.lower().endswith(ON_REQUEST) or bool(IN_PLACE.search(str(path.absolute())))


def has_paths(text: str) -> bool:
    fields = markdown.fields(markdown.front_matter(text)[0])
    return any(name in fields for name in (*PATH_FIELDS, "alwaysapply"))


def folder_ruled(path: Path) -> Path | None:
    """The one that holds `.cursor` or its like."""
    place = IN_PLACE.search(str(path.absolute()))
    return Path(place.string[: place.start()] or "/") if place else None


def read(text: str, turn: TurnLine, path: Path) -> Iterator[tuple[int, TurnLine]]:
    front, body = markdown.front_matter(text.replace("\xa0", " "))
    if not front and body.lstrip().startswith("---") and has_paths(f"{body}\n---\n"):
        raise UserError("its front matter has no end", "close it with a line of ---")
    fields, source = markdown.fields(front), turn.steps[0].input
    folder = folder_ruled(path)
    is_always = any(str(fields.get(name)).lower() in ALWAYS[name] for name in ALWAYS)
    by_need = (fields.get("trigger") or fields.get("inclusion")) in BY_NEED
    globs = [] if is_always or by_need else globs_in(fields)
    by_need |= not globs and (path.name.lower().endswith(ON_REQUEST) or "alwaysapply" in fields)
    files = from_the_top(globs, folder, turn.project.root)
    scope: Scope = "paths" if files else "everywhere" if folder == Path.home() else "project"
    cue = markdown.front_field(front, "description") or path.stem
    # A file in the home folder is the same one, whichever project it is imported in.
    is_global = folder == Path.home()
    file = make_id("", str(path.absolute())) if is_global else make_id(turn.project.name, source)
    shared = Lesson(
        id="",
        kind="rule",
        statement="",
        when=[cue] * (by_need and not is_always),
        files=files,
        scope=scope,
        state="suggested",
        writer="file",
        session=f"{turn.host}-{file}",
        time=turn.time.timestamp(),
    )
    owner = shared.session + turn.project.name * (is_global and bool(files))  # paths hold in one
    found: dict[str, tuple[int, TurnLine]] = {}
    for note in markdown.notes_in_body(body):
        if note.text in ("", PRIVATE) or MENTION.fullmatch(note.text):
            continue
        words = f"{note.context}: {note.text}" if note.context else note.text
        # The paths are no part of the id, so that new ones take the place of the old.
        id = make_id(owner, " ".join(words.split()))
        quotes = [Quote(id, "user", words)]
        rule = replace(shared, id=make_id(id, "rule"), statement=words, quotes=quotes)
        own = FileRule(rule if len(words) <= MAX_MARKED_CHARS else None, shared.session)
        prompt = f"In {', '.join(files)}: {words}" if files else words
        found.setdefault(id, (note.number, replace(turn, id=id, prompt=prompt, file_rule=own)))
    if found:
        rules = [line.file_rule for _, line in found.values() if line.file_rule]
        rules[-1].whole_file = [each.lesson.id for each in rules if each.lesson]
    yield from found.values()


def globs_in(fields: dict[str, str | list[str]]) -> list[str]:
    """Each field holds a list, or a line with commas."""
    values = (fields.get(name, []) for name in PATH_FIELDS)
    lines = ("\n".join(value) if isinstance(value, list) else value for value in values)
    typed = (each for line in lines for each in SEPARATOR.split(unlisted(line)))
    bare = (each.strip().removeprefix("- ").strip(" \t\"'`“”‘’") for each in typed)
    return [each.replace("\\", "/") for each in bare if each not in ("", "null", "~")]


def unlisted(value: str) -> str:
    """Without the comments and the brackets of a list that was not YAML."""
    value = re.sub(r"(?m)(?:^|\s)#.*", "", value).strip()
    return value[1:-1] if value.startswith("[") and value.endswith("]") else value


def from_the_top(globs: list[str], folder: Path | None, root: str) -> list[str]:
    """As paths from the project's root. A package's own rules hold only within it."""
    below = ""
    if folder and root and folder.resolve().is_relative_to(root):
        below = str(folder.resolve().relative_to(root)).removesuffix(".")
    wanted = [each for each in globs if not each.startswith("!")]
    if wanted == globs and (not globs or EVERY_FILE.intersection(globs)):
        return [below] * bool(below)
    paths = []
    for glob in globs if wanted else ["**", *globs]:
        name = glob.removeprefix("!")
        # A bare name, such as Dockerfile, means that file in any folder.
        anywhere = "/" not in name and (below or not is_pattern(name))
        name = posixpath.join(below, "**" if anywhere else "", name.removeprefix("./").lstrip("/"))
        paths.append("!" * glob.startswith("!") + name)
    return list(dict.fromkeys(paths))

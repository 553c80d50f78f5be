"""Tells whether a lesson concerns an action: a command, an error or an edit.

A lesson that only shares words with an action does not: it must name the action itself.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from cognee_memd.actions import code_lines, error_lines
from cognee_memd.actions.edits import Edit
from cognee_memd.actions.git import past_options
from cognee_memd.actions.shell_commands import is_inspection
from cognee_memd.base.globs import covers
from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.rules import Rule
from cognee_memd.episodes.breaches import INSTALLS, Call, bans_in, breaks
from cognee_memd.episodes.explanations import COMPOUND
from cognee_memd.language.reasons import CODE_SPAN
from cognee_memd.language.terms import terms

WARNINGS = ("pitfall", "dead_end")
ERROR_WORDS = 3  # fewer are in many errors
MAX_OUTPUT_CHARS = 8_000

# A rule is about a step if it opens with it, or says what comes before it. "Never commit to main"
# is about every commit, and "never commit secrets" is about hardly any.
STEP = (
    r"(?:(?:^|[;:.] )(?:(?:always|only|every|each|an?|when|in) )*|\bbefore (?:[\w']+,? ){{0,3}}){0}"
    r"|\b(?:never|not|don't) {0}"
    r"(?: (?:(?:in)?to|on|with\w*|unless|until|directly|straight)\b|[.;,]|$)"
)
COMMIT, PULL_REQUEST = r"commit(?:s|ting)?\b", r"(?:prs?|pull requests?)\b"
CONVENTIONS = {
    ("git", "commit"): re.compile(
        rf"{STEP.format(COMMIT)}|\b(?:every|each|all|conventional) {COMMIT}|^\w+ commits\b"
        r"|\bcommit (?:messages?|msgs?|subjects?|titles?)\b"
    ),
    ("git", "push"): re.compile(STEP.format(r"push(?:es|ing)?\b(?! back)")),
    ("gh", "pr", "create"): re.compile(
        rf"(?:^(?:an? |every |each )?|^write |\b(?:open|creat)\w* (?:\w+ )?){PULL_REQUEST}"
    ),
    ("gh", "pr", "merge"): re.compile(STEP.format(r"(?:squash.)?merg(?:e|es|ing)\b")),
}
# What follows in a warning is the way out, and one who takes that needs no warning.
REMEDY = re.compile(r"[;:.] |, (?:so|but|use) |\binstead\b")
FORBIDDEN = re.compile(r"(?i)\b(?:never|do not|don't) (?:use |run |pass )?(?:`([^`]+)`|(--[\w-]+))")
QUOTED = re.compile(r"""(?<!\w)['"`“‘](.{10,200}?)['"`”’](?!\w)""")
LEFT_OUT = re.compile(r"\.\.\.|…|<[^<>]*>")


def may_concern_a_call(lesson: Lesson) -> bool:
    return lesson.kind == "rule" or is_about_a_command(lesson)


def concerning(lessons: Sequence[Lesson], call: Call) -> list[Lesson]:
    """A project has hundreds, so what depends on the call alone is worked out once."""
    rules = [each for each in lessons if each.kind == "rule"]
    written = [each for each in rules if each.writer != "code"]
    found = [*conventions_for(rules, call), *forbidding(written, call)]
    if not is_inspection(call.program):
        found += [each for each in lessons if each.kind in WARNINGS and warns_of(each, call)]
    return [each for each in found if reaches(each, call.folder)]


def reaches(lesson: Lesson | Rule, folder: str) -> bool:
    names = (name.strip("/*") for name in lesson.files)  # web/** is the folder web
    return lesson.scope != "paths" or any(f"/{name}/" in f"{folder}/" for name in names)


def forbidding(rules: Sequence[Lesson], call: Call) -> list[Lesson]:
    """A written rule has many words, so it must rule out this very command or installer."""
    found = [r for r in rules for words in forbidden_in(r.statement) if is_run_by(words, call)]
    if call.program == "git":  # as in "do not force push"
        verb = set(terms(" ".join(past_options("", call.arguments)[1][:1])))
        named = (r for r in rules for ban in bans_in(r.statement) if verb and verb < ban)
        found += [r for r in named if breaks(call, r.statement)]
    elif INSTALLS.intersection(call.arguments[:1]):
        found += [r for r in rules if breaks(call, without_commands(r.statement))]
    return found


def without_commands(statement: str) -> str:
    """A whole command in a rule means that command, and not its program."""
    return CODE_SPAN.sub(lambda span: "x" if " " in span[1] else span[0], statement)


@lru_cache(maxsize=2048)
def forbidden_in(statement: str) -> list[list[str]]:
    named = (LEFT_OUT.sub("", code or option) for code, option in FORBIDDEN.findall(statement))
    return list(filter(None, map(str.split, named)))


def is_run_by(words: list[str], call: Call) -> bool:
    """Whether the call is this command, or has this option."""
    if not words[0].startswith("--"):
        verbs = [word for word in words[1:2] if not word.startswith("-")]
        if call.program != words[0] or call.arguments[: len(verbs)] != verbs:
            return False
        words = words[1:]
    return {*call.arguments, *(word.partition("=")[0] for word in call.arguments)} >= set(words)


def mentions(lesson: Lesson, name: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", lesson.statement))


def conventions_for(rules: Sequence[Lesson], call: Call) -> list[Lesson]:
    """The rules for handing work on in this way."""
    words = call.program, *past_options("", call.arguments)[1]
    step = words[:2] if words[:2] in CONVENTIONS else words[:3]
    if step not in CONVENTIONS or "--help" in call.arguments:
        return []
    return [rule for rule in rules if step in steps_in(rule.statement)]


@lru_cache(maxsize=2048)
def steps_in(statement: str) -> list[tuple[str, ...]]:
    said = statement.lower().replace("`", "")
    steps = [step for step, pattern in CONVENTIONS.items() if pattern.search(said)]
    is_for_requests = re.match(rf"(?:\w+ )?{PULL_REQUEST}", said)
    return [step for step in steps if not (is_for_requests and step[0] == "git")]


def warns_of(lesson: Lesson, call: Call) -> bool:
    is_named = any(is_run_by(words, call) for words in commands_in(lesson.statement))
    return is_named and is_about_a_command(lesson)


def is_about_a_command(lesson: Lesson) -> bool:
    """A pitfall that quotes its error waits for that, since the command mostly works."""
    if lesson.kind not in WARNINGS or not commands_in(lesson.statement):
        return False
    return not (lesson.kind == "pitfall" and errors_in(lesson))


@lru_cache(maxsize=2048)
def commands_in(statement: str) -> list[list[str]]:
    """Those that it writes as code before it comes to the way out."""
    masked = CODE_SPAN.sub(lambda span: "x" * len(span[0]), statement)
    end = REMEDY.search(masked)
    spans = CODE_SPAN.findall(statement[: end.start() if end else None])
    named = (LEFT_OUT.sub("", span).split() for span in spans)
    return [words for words in named if len(words) > 1]


def with_error(lessons: Sequence[Lesson], output: str) -> list[Lesson]:
    """Those that quote an error which this output has."""
    lines = error_lines.lines_of(output[:MAX_OUTPUT_CHARS])
    printed = [steady(line) for line in lines]
    whole = "\n".join(printed)
    return [
        lesson
        for lesson in lessons
        if lesson.kind in (*WARNINGS, "procedure")
        and lesson.writer != "code"
        and any(
            all(part in line for part in parts)
            for parts in errors_in(lesson)
            if parts[0] in whole
            for line in printed
        )
    ]


def errors_in(lesson: Lesson) -> list[list[str]]:
    """Each in parts, since a quotation may leave words out."""
    failures = tuple(quote.text for quote in lesson.quotes if quote.speaker == "tool")
    return errors_among(lesson.statement, failures)


@lru_cache(maxsize=2048)
def errors_among(statement: str, failures: tuple[str, ...]) -> list[list[str]]:
    # Between backticks it may as well be a command, which a runner prints as it fails.
    cited = [found[1] for found in QUOTED.finditer(statement) if not is_command(found[0])]
    errors = [*map(error_lines.telling_line, failures), *cited]
    split = (
        [part for part in map(steady, LEFT_OUT.split(each)) if part.strip()] for each in errors
    )
    return [parts for parts in split if len("".join(parts).split()) >= ERROR_WORDS]


def is_command(quotation: str) -> bool:
    tells = any(pattern.search(quotation.strip("`")) for pattern, _ in error_lines.TELLING)
    return quotation[0] == "`" and not tells


def steady(line: str) -> str:
    return " ".join(["", *re.findall(r"[^\W\d]+", line.lower()), ""])


def bears_on_edit(lesson: Lesson, path: str, edit: Edit) -> bool:
    """Other lessons also list files, as where they came up. Those must name what is changed."""
    if not covers(lesson.files, path):
        return False
    if lesson.scope == "paths":
        return True
    if lesson.kind == "rule" and any(mentions(lesson, name) for name in names_of(lesson, path)):
        return True
    names = {word for word in code_lines.words(lesson.statement) if COMPOUND.search(word)}
    names = {name for name in names if name not in path and not name.istitle()}
    is_named = any(names.intersection(code_lines.words(line)) for line in edit.removed + edit.added)
    return lesson.kind in (*WARNINGS, "rule") and path in lesson.files and is_named


def names_of(lesson: Lesson, path: str) -> list[str]:
    """What a rule that is about this file, or about its folder, would call it."""
    folders = [name.strip("./") for name in lesson.files if path.startswith(name.rstrip("/") + "/")]
    return [name for name in (*folders, path.rpartition("/")[2]) if name]

"""Tells whether a command does what a rule forbids, or what a dropped attempt did."""

import posixpath
import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from cognee_memd.actions.shell_commands import is_inspection, with_folders
from cognee_memd.actions.shell_syntax import operands
from cognee_memd.episodes.episode import Story
from cognee_memd.language import demands
from cognee_memd.language.instructions import folders_in
from cognee_memd.language.terms import terms

MAX_COMMANDS = 30
MAX_WORDS = 30
FILLER = frozenset(terms("run call invoke execute command directly plain bare raw flag option"))
# "When reading JSON, never use grep" says nothing of a command that shows no sign of that case.
CASE = re.compile(r"(?i)(?:^|: )(?:when|if) ([^,]+),")
ALTERNATIVES = re.compile(r"(?i)\b(?:or|nor)\b")
INSTALLS = frozenset({"install", "add", "i", "get", "require"})
# To name one of these as the one to use is to rule out the others.
RIVALS = ({"pip", "uv", "poetry", "pipenv", "conda"}, {"npm", "pnpm", "yarn", "bun"})
PACKAGE = re.compile(r"@?[A-Za-z][\w./-]*(?:\[[\w,-]+\])?")
VALUED = "-r -c -C -e --group --filter --index-url --python --prefix"


class Call(NamedTuple):
    """One simple command, without free text such as a commit's message."""

    program: str
    arguments: list[str]
    wrappers: list[str]
    terms: frozenset[str]  # of all three
    folder: str  # where it runs

    @property
    def packages(self) -> set[str]:
        """Those that it installs."""
        names = operands(self.arguments, VALUED)
        verb = next((at for at, name in enumerate(names[:2]) if name in INSTALLS), None)
        if verb is None or self.program == "git":
            return set()
        return {found[0].lower() for name in names[verb + 1 :] if (found := PACKAGE.match(name))}


def calls_in(command: str, cwd: str = "") -> list[Call]:
    calls = []
    for moved, part in islice(with_folders(command), MAX_COMMANDS):
        program = part.program
        arguments = [word for word in part.arguments[:MAX_WORDS] if len(word.split()) == 1]
        if program.startswith("python") and arguments[:1] == ["-m"] and arguments[1:]:
            program, arguments = arguments[1], arguments[2:]
        program = re.sub(r"(?<=[a-z]{3})[\d.]+$", "", program)
        every = frozenset(terms(" ".join([*part.prefix, program, *arguments])))
        folder = posixpath.normpath(posixpath.join(cwd, moved))
        calls.append(Call(program, arguments, part.prefix, every, folder))
    return calls


def breaks(call: Call, rule: str) -> bool:
    bans = [ban for ban in bans_in(rule) if ban & call.terms]
    if not (bans or INSTALLS.intersection(call.arguments[:1])):
        return False
    folders = folders_in(rule)
    if folders and not any(f"/{each}/" in f"/{call.folder}/" for each in folders):
        return False
    if (case := CASE.search(rule)) and call.terms.isdisjoint(terms(case[1])):
        return False
    wanted = demands.demand_of(rule).wanted
    runners = set(terms(" ".join([*call.wrappers, call.program])))
    for rivals in RIVALS:
        if call.program in rivals and INSTALLS.intersection(call.arguments[:1]):
            chosen = {name for name in rivals if re.search(rf"(?i)\buse `?{name}\b", rule)}
            if wanted.intersection(terms(" ".join(chosen))) and not runners & wanted:
                return True
    options = [word for word in call.arguments if word.startswith("-")]
    verbs = [word for word in operands(call.arguments)[:2] if word.isalpha()]
    verbs = [] if is_inspection(call.program) else verbs  # what grep seeks is no subcommand
    heads = runners.union(terms(" ".join(options + verbs)), terms(" ".join(call.packages)))
    letters = {letter for word in options if word[1:2] != "-" for letter in word[1:]}
    for ban in bans:
        # `uv pip` is uv, and `uv run python` is not bare python.
        if len(ban) == 1 and runners & wanted and not ban & set(terms(" ".join(options))):
            continue
        # The -f of `git push -f` stands for "force".
        unsaid = ban - call.terms
        if ban & heads and len(unsaid) < 2 and all(term[0] in letters for term in unsaid):
            return True
    return False


@lru_cache(maxsize=1024)
def bans_in(rule: str) -> list[frozenset[str]]:
    """The terms of each thing that it forbids."""
    bans = []
    for clause in demands.CLAUSE.split(rule.replace("--no-", "--")):
        for refused in demands.NEGATION.split(demands.CONDITION.sub("", clause))[1:]:
            bans += [demands.subject(part) - FILLER for part in ALTERNATIVES.split(refused)]
    return [ban for ban in bans if ban]


def tried_in(story: Story) -> list[Call]:
    """Its commands that set something up. Tests, builds and git belong to every approach."""
    moves = (move for outline in story.outlines for move in outline.moves)
    commands = tuple(move.text for move in moves if move.kind == "run")
    return setting_up(commands, f"{story.trigger} {story.decision}")


@lru_cache(maxsize=256)  # the same episodes are asked about after every prompt
def setting_up(commands: tuple[str, ...], subject: str) -> list[Call]:
    calls = (call for command in commands for call in calls_in(command))
    spoken = set(terms(subject))
    return [
        call
        for call in filter(may_set_up, calls)
        if call.packages or spoken.intersection(terms(settings(call)))
    ]


def may_set_up(call: Call) -> bool:
    """No other call can repeat an attempt."""
    return bool(call.packages or (call.program != "git" and settings(call)))


def settings(call: Call) -> str:
    given = (*call.wrappers, *call.arguments)
    return " ".join(word for word in given if word.startswith("--") or "=" in word)


def repeats(call: Call, tried: Call) -> bool:
    return bool(call.packages & tried.packages) or call._replace(folder=tried.folder) == tried

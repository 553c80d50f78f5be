"""Reads commands for what they did with git: commit messages, and work passed on or thrown away."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from cognee_memd.actions.shell_commands import with_folders
from cognee_memd.actions.shell_syntax import Command, operands, parse
from cognee_memd.domain.events import Step

SUBSTITUTION = "$()"  # what the shell parser leaves of one
UNKNOWN = "$PWD"
GIT_OPTIONS_WITH_VALUES = ("-C", "-c", "--git-dir", "--work-tree")
MESSAGE_OPTION = re.compile(r"(?s)(?:-[aeinoqsv]*m|--message(?:=|$))(.*)")
FROM_STDIN = re.compile(r"(?:^| )(?:-[aeinoqsv]*F ?|--file[= ])(?:-|/dev/stdin)(?: |$)")
SIGN_OFF = re.compile(r"^(?:[\w-]{1,40}-by|Cc|Change-Id): .*\n?", re.IGNORECASE | re.MULTILINE)


def messages_in(command: str) -> list[str]:
    """Those that are written out in the command, with `-m` or in a heredoc."""
    if "commit" not in command:
        return []
    messages, heredocs = [], []
    for part in parse(command).commands:
        if part.substituted:  # it is listed before the command that takes its output
            heredocs.append(part.stdin if part.program == "cat" else "")
            continue
        if part.program == "git":
            messages.append(SIGN_OFF.sub("", message_of(part, heredocs)).strip())
        heredocs = []
    return list(filter(None, messages))


def message_of(git: Command, heredocs: list[str]) -> str:
    _, words = past_options("", git.arguments)
    if words[:1] != ["commit"] or "--dry-run" in words:
        return ""
    paragraphs, rest = [], iter(words[1:])
    for word in rest:
        if option := MESSAGE_OPTION.fullmatch(word):
            paragraphs.append(option[1] or next(rest, ""))
    if not paragraphs:
        return git.stdin if FROM_STDIN.search(" ".join(words)) else ""
    bodies = filter(None, heredocs)
    return "\n\n".join(next(bodies, "") if text == SUBSTITUTION else text for text in paragraphs)


def past_options(folder: str, words: list[str]) -> tuple[str, list[str]]:
    """The folder that git works in, and its arguments from the subcommand on."""
    while words and words[0].startswith("-"):
        if words[0] == "-C":
            folder = posixpath.join(folder, *words[1:2])
        elif words[0].startswith(("--git-dir", "--work-tree")):
            folder = UNKNOWN
        words = words[2 if words[0] in GIT_OPTIONS_WITH_VALUES else 1 :]
    return folder, words


ALL = "."
MAX_NAMES = 8


class GitActs(Struct, omit_defaults=True):
    branch: str = ""  # the last that it made
    deleted: list[str] = []  # branches, by force
    restored: list[str] = []  # files and folders whose changes it threw away, from the root, or ALL
    commits: bool = False
    uncommits: bool = False  # it undid the latest commit
    shares: bool = False  # it pushed or merged, so the work may live on elsewhere
    closes: bool = False  # a pull request, unmerged

    @property
    def discards(self) -> bool:
        return bool(self.deleted or self.restored or self.uncommits)


def git_acts(steps: list[Step], root: str) -> GitActs | None:
    """A command is taken to start at the root. What it throws away elsewhere does not count."""
    acts = GitActs()
    for folder, words in commands(steps):
        names = operands(words[2:], "-s --source" * (words[1:2] == ["restore"]))[:MAX_NAMES]
        paths = [path for name in names if name != "HEAD" and (path := inside(root, folder, name))]
        is_here = bool(inside(root, folder, "."))
        match words:
            case ["git", "checkout" | "switch", "-b" | "-B" | "-c" | "-C", name, *_]:
                acts.branch = name
            case ["git", "branch", *options] if is_here and {"-D", "--force", "-df"} & set(options):
                acts.deleted += names if {"-D", "-d", "--delete", "-df"} & set(options) else []
            case ["git", "checkout", "--" | ".", *_] | ["git", "checkout", "HEAD", "--", *_]:
                acts.restored += paths
            case ["git", "restore", *options] if not {"--staged", "-S"} & set(options):
                acts.restored += paths
            case ["git", "reset", "--hard"] | ["git", "reset", "--hard", "HEAD"] if is_here:
                acts.restored.append(ALL)
            case ["git", "reset", "--hard", "HEAD~" | "HEAD~1" | "HEAD^"] if is_here:
                acts.uncommits = True
            case ["git", "revert", *_] if is_here and names == ["HEAD"]:
                acts.uncommits = True
            case ["git", "commit", *_]:
                acts.commits = True
            case ["git", "push", *options] if {"--delete", "-d"} & set(options):
                pass
            case ["git", "push" | "merge" | "cherry-pick", *_] | ["gh", "pr", "merge", *_]:
                acts.shares = True
            case ["gh", "pr", "close", *_]:
                acts.closes = True
    return None if acts == GitActs() else acts


def inside(root: str, folder: str, name: str) -> str:
    """The path from the project's root. Empty if it is outside, or only a shell could tell."""
    path = name[2:] if name.startswith(":/") else posixpath.join(folder, name)
    if root and posixpath.isabs(path):
        path = posixpath.relpath(path, root)
    path = posixpath.normpath(path)
    is_unknown = re.search(r"[$`]|^~", posixpath.join(folder, name))
    return "" if is_unknown or path.partition("/")[0] in ("", "..") else path


def commands(steps: list[Step]) -> Iterator[tuple[str, list[str]]]:
    """Each with its folder."""
    for step in steps:
        if step.ok and step.action == "shell" and ("git " in step.input or "gh " in step.input):
            for start, each in with_folders(step.input):
                folder, words = past_options(start, each.arguments)
                yield folder, [each.program, *words]

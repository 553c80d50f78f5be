"""Reads commands for what they did with git: commit messages, and work passed on or thrown away."""

import re
from collections.abc import Iterator

from msgspec import Struct

from cognee_memd.actions.shell_syntax import Command, operands, parse
from cognee_memd.domain.events import Step

SUBSTITUTION = "$()"  # what the shell parser leaves of one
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
    words = git.arguments
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in GIT_OPTIONS_WITH_VALUES else 1 :]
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


ALL = "."
MAX_NAMES = 8


class GitActs(Struct, omit_defaults=True):
    branch: str = ""  # the last that it made
    deleted: list[str] = []  # branches, by force
    restored: list[str] = []  # files whose uncommitted changes it threw away, or ALL
    commits: bool = False
    uncommits: bool = False  # it undid the latest commit
    shares: bool = False  # it pushed or merged, so the work may live on elsewhere
    closes: bool = False  # a pull request, unmerged

    @property
    def discards(self) -> bool:
        return bool(self.deleted or self.restored or self.uncommits)


def git_acts(steps: list[Step]) -> GitActs | None:
    acts = GitActs()
    for words in commands(steps):
        names = operands(words[2:])[:MAX_NAMES]
        match words:
            case ["git", "checkout" | "switch", "-b" | "-B" | "-c" | "-C", name, *_]:
                acts.branch = name
            case ["git", "branch", *options] if {"-D", "--force", "-df"} & set(options):
                acts.deleted += names if {"-D", "-d", "--delete", "-df"} & set(options) else []
            case ["git", "checkout", "--" | ".", *_] | ["git", "checkout", "HEAD", "--", *_]:
                acts.restored += [name for name in names if name != "HEAD"]
            case ["git", "restore", *options] if not {"--staged", "-S"} & set(options):
                acts.restored += names
            case ["git", "reset", "--hard"] | ["git", "reset", "--hard", "HEAD"]:
                acts.restored.append(ALL)
            case ["git", "reset", "--hard", "HEAD~" | "HEAD~1" | "HEAD^"]:
                acts.uncommits = True
            case ["git", "revert", *_] if names == ["HEAD"]:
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


def commands(steps: list[Step]) -> Iterator[list[str]]:
    for step in steps:
        if step.ok and step.action == "shell" and ("git " in step.input or "gh " in step.input):
            yield from ([each.program, *each.arguments] for each in parse(step.input).commands)

"""Reads a turn's commands for work that was put on a branch, passed on or thrown away."""

from collections.abc import Iterator

from msgspec import Struct

from cognee_memd.domain.events import Step
from cognee_memd.text.shell_syntax import operands, parse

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

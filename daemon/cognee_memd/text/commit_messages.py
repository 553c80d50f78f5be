"""What a commit says, and the messages that a shell command gives to `git commit`."""

import re

from cognee_memd.text.shell_syntax import Command, parse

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

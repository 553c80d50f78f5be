"""Which shell commands are worth remembering, and which files they read or change."""

import posixpath
import re
from collections.abc import Iterator

from cognee_memd.actions.shell_syntax import Command, inline_script, operands, parse

_READERS = frozenset(
    ": [ [[ basename cat cd cksum cmp column comm cut df diff dirname done du echo egrep false "  # noqa: SIM905
    "fgrep fold for free grep head hexdump id jq ls lsof md5sum nl nproc od paste pgrep popd "
    "printenv printf ps pushd pwd readlink realpath rev seq sha1sum sha256sum shasum stat strings "
    "tac tail test tr true type uname uptime wc whereis which whoami".split()
)
# Programs that only read unless an argument matches.
_READERS_UNLESS = {
    "ag": r"--pager",
    "awk": r"(?s)-[^Fv]|.*(?:[>|@]|system)",
    "bat": r"--pager|cache$",
    "date": r"-[a-zA-Z]*s|--s|\d",
    "fd": r"-[a-zA-Z]*[xX]|--exec",
    "file": r"-[a-zA-Z]*C|--comp",
    "find": r"-(?:delete|exec|ok|fprint|fls)",
    "rg": r"--pre|--hostname-bin",
    "sort": r"-[a-zA-Z]*o|--o|--comp",
    "tree": r"-[a-zA-Z]*[oR]",
}
_GIT_READERS = frozenset(
    "blame cat-file check-ignore describe diff grep log ls-files ls-remote ls-tree merge-base "  # noqa: SIM905
    "rev-list rev-parse shortlog show show-ref status".split()
)
# Subcommands that only list when their arguments match in full.
_GIT_LISTINGS = {
    "branch": r"(?:(?:-[arv]+|--(?:all|list|show-current|remotes|merged))(?: |$))*",
    "config": r"(?:--(?:global|local) )?(?:-l|--list|--get \S+|\w+\.[\w.]+)",
    "reflog": r"(?:show)? ?(?:-n ?\d+|-\d+)?",
    "remote": r"|-v|(?:show|get-url) \S+",
    "stash": r"list|show.*",
    "tag": r"|(?:-l|--list)(?: [^-]\S*)?",
    "worktree": r"list",
}
_SED_ADDRESS = r"(?:\d+|\$|/(?:[^/\\\[\n]|\\.)*+/)"
_SED_STEP = (
    rf"(?:{_SED_ADDRESS}(?:,\+?{_SED_ADDRESS})?)?"
    r"(?:[pdq=]|s/(?:[^/\\\[\n]|\\.|\[[^/\]]*+\])*+/(?:[^/\\\n]|\\.)*+/[gpI\d]*)"
)
_SED_OPTIONS = r"-[nErsuz]*e?|--quiet"
_HARMLESS_PREFIX = (
    r"(?:LC_\w+|LANG|TZ|NO_COLOR|[a-z_]+)=.*|(?:GIT_)?PAGER=(?:cat)?|[!{}]|if|then|elif|else|fi|do"
    r"|command|env|time|timeout|nice|xargs|-[0rnI]\d*|\{\}|[\d.]+[smh]?"
)
_NOT_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty")
_SHOWS_FILES = {"cat": "", "nl": "-b -w -s -v", "head": "-n -c", "tail": "-n -c", "bat": "-r -l"}
_CHANGES_FILES = {"rm": "", "mv": "", "tee": "", "touch": "-d -t -r", "truncate": "-s -r"}


def worth_keeping(command: str, ok: bool, output: str) -> bool:
    """False for our own commands, and for inspections that worked or found nothing."""
    commands = parse(command).commands
    if not command.strip():
        return False
    if ours := [at for at, part in enumerate(commands) if _is_ours(part)]:
        # In `pytest && cognee-memd sync`, the failure may well be that of the work before ours.
        # Had ours printed memories before a later part failed, they would be stored again.
        silent = all(at == len(commands) - 1 or "sync" in commands[at].arguments for at in ours)
        return not ok and silent and not all(map(_only_reads, commands[: ours[0]]))
    if not is_inspection(command):
        return True
    # Hosts report grep's "no match" as a failure, at most with the exit code for output.
    return not ok and not re.fullmatch(r"\s*(?:Exit code:? 1\s*)?", output)


def is_inspection(command: str) -> bool:
    """Whether every part of the command is known to only read."""
    script = parse(command)
    return script.plain and all(map(_only_reads, script.commands))


def files_read(command: str) -> list[str]:
    """The files that cat, head, tail, nl or a printing sed show, from the starting folder."""
    paths = []
    for folder, part in with_folders(command):
        if part.program in _SHOWS_FILES:
            names = operands(part.arguments, _SHOWS_FILES[part.program]) + part.reads
        elif part.program == "sed" and _sed_only_prints(part.arguments):
            names = _sed_files(part.arguments)
        else:
            continue
        paths += _literal_paths(folder, names)
    return list(dict.fromkeys(paths))


def files_changed(command: str) -> list[str]:
    """The files that the command visibly writes, moves or removes, from the starting folder."""
    paths = []
    for folder, part in with_folders(command):
        paths += changed_by(folder, part)
    return list(dict.fromkeys(paths))


def changed_by(folder: str, part: Command) -> list[str]:
    return _literal_paths(folder, part.writes + _changed_operands(part))


def sed_scripts(arguments: list[str]) -> list[str]:
    return _sed_expressions(arguments) or [name for name in operands(arguments) if name][:1]


def _is_ours(command: Command) -> bool:
    if re.fullmatch(r"python[\d.]*", command.program):
        return bool(
            re.match(
                r"(?:-\w+ )*?(?:-[A-Za-z]*m ?cognee_memd(?:\.\w+)*|(?:\S*/)?cognee-memd)(?: |$)",
                " ".join(command.arguments[:8]),
            )
        )
    return command.program.partition("@")[0] == "cognee-memd"


def _only_reads(command: Command) -> bool:
    program, arguments, prefix = command.program, command.arguments, command.prefix
    if any(path not in _NOT_FILES for path in command.writes):
        return False
    if not all(re.fullmatch(_HARMLESS_PREFIX, word) for word in prefix):
        return False
    # ./test and scripts/find are the project's own programs.
    if program and not re.fullmatch(r"(?:(?:/usr)?/bin/)?[^/]+", command.words[len(prefix)]):
        return False
    if not program or program in _READERS or inline_script(command):
        return True
    # The rest can be made to write by an argument, so all of them must be in plain sight.
    if "xargs" in prefix or any(re.match(r"-*(?:\$[A-Za-z_{@*]|\{.*,)", a) for a in arguments):
        return False
    if program in _READERS_UNLESS:
        return not any(re.match(_READERS_UNLESS[program], argument) for argument in arguments)
    if program == "sed":
        return _sed_only_prints(arguments)
    if program == "git":
        return _git_only_reads(arguments)
    if program in ("uniq", "xxd"):  # a second operand is their output
        return len(operands(arguments)) + arguments.count("-") <= 1
    return program == "command"


def _git_only_reads(arguments: list[str]) -> bool:
    while arguments and arguments[0] in ("-C", "--no-pager", "-P"):
        arguments = arguments[2 if arguments[0] == "-C" else 1 :]
    if not arguments or any(re.match(r"--ou|--op|-[a-zA-Z]*O", word) for word in arguments):
        return False
    if arguments[0] in _GIT_LISTINGS:
        return bool(re.fullmatch(_GIT_LISTINGS[arguments[0]], " ".join(arguments[1:])))
    return arguments[0] in _GIT_READERS


def _sed_only_prints(arguments: list[str]) -> bool:
    if any(word[:1] == "-" and not re.fullmatch(_SED_OPTIONS, word) for word in arguments):
        return False
    scripts = _sed_expressions(arguments) or operands(arguments)[:1]
    return all(re.fullmatch(rf"(?: ?{_SED_STEP}(?:;|$))++", script) for script in scripts)


def _sed_expressions(arguments: list[str]) -> list[str]:
    pairs = zip(arguments, arguments[1:], strict=False)  # noqa: RUF007
    return [script for option, script in pairs if re.fullmatch(r"-[a-zA-Z]*[ef]", option)]


def _sed_files(arguments: list[str]) -> list[str]:
    names = [name for name in operands(arguments) if name]  # macOS spells it: sed -i ''
    scripts = _sed_expressions(arguments)
    return [name for name in names if name not in scripts] if scripts else names[1:]


def _changed_operands(command: Command) -> list[str]:
    program, arguments = command.program, command.arguments
    if program == "git" and arguments[:1] in (["mv"], ["rm"]):
        program, arguments = arguments[0], arguments[1:]
    if program in _CHANGES_FILES:
        return operands(arguments, _CHANGES_FILES[program])
    if program in ("cp", "ln"):
        return operands(arguments)[-1:]
    if program in ("sed", "perl") and any(re.match(r"-[nErp0]*i|--in-place", a) for a in arguments):
        return _sed_files(arguments)
    if program == "apply_patch":
        patch = "\n".join([command.stdin, *arguments])
        return re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): (.+)", patch)
    return []


def with_folders(command: str) -> Iterator[tuple[str, Command]]:
    folder = ""
    for part in parse(command).commands:
        yield folder, part
        if part.program == "cd":
            folder = posixpath.join(folder, next(iter(operands(part.arguments)), "~"))


def _literal_paths(folder: str, names: list[str]) -> list[str]:
    paths = [posixpath.join(folder, name) for name in names if name]
    return [posixpath.normpath(p) for p in paths if not re.search(r"[$*?{~\n]|^/dev/", p)]

"""Just enough shell grammar to list the programs in a command line and the files they name.

`shlex` will not do: it cannot tell `">"` from `>`, and knows no heredoc or substitution.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from posixpath import basename

MAX_TOKENS = 20_000
MAX_DEPTH = 8

SHELLS = frozenset({"bash", "sh", "zsh", "dash", "ksh"})
_KEYWORDS = frozenset({"!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do"})
# Programs that run another, with their options that take a value.
_WRAPPERS = {
    "builtin": "",
    "command": "",
    "env": "-u -C",
    "exec": "-a",
    "nice": "-n",
    "nohup": "",
    "pipx run": "--spec",
    "poetry run": "",
    "stdbuf": "",
    "sudo": "-u -g",
    "time": "-o -f",
    "timeout": "-s -k",
    "uv run": "--project --directory --with --python -p --extra --group --env-file",
    "uv tool run": "--from --with --python",
    "uvx": "--from --with --python",
    "watch": "-n",
    "xargs": "-I -n -P -L -d -a",
}
_TOKEN = r"""(?xs)
    (?P<blank>(?:[ \t\r]|\\\n)++|\#[^\n]*+)
  | (?P<redirect>(?:\d*+|&)(?:<<<|<<-?|<>|>>|>\||[<>]&|[<>](?!\()))
  | (?P<operator>&&|\|\||\|&|[;&|\n()])
"""
_WORD_PART = r"""(?xs)
    (?P<substitution>[$<>]\(|`)
  | '(?P<single>[^']*+)'
  | \$'(?P<escaped>(?:[^'\\]++|\\.)*+)'
  | (?P<double>")
  | \\(?P<literal>.)
  | (?P<plain>[^ \t\r\n;&|()<>'"`\\$]++|\$)
"""
_QUOTED_PART = r"""(?xs)
    (?P<substitution>\$\(|`) | (?P<double>") | \\(?P<literal>["\\$`\n])
  | (?P<plain>[^"\\$`]++|.)
"""


@dataclass
class Command:
    """One simple command, with quotes removed."""

    words: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)  # < file
    writes: list[str] = field(default_factory=list)  # > file
    appends: bool = False  # >> file
    stdin: str = ""  # a heredoc or here-string
    piped: bool = False  # its output goes to another command
    substituted: bool = False  # its output becomes part of another command's words
    program: str = ""  # without its folder, and past assignments and wrappers such as sudo
    arguments: list[str] = field(default_factory=list)

    @property
    def prefix(self) -> list[str]:
        """The assignments, keywords and wrappers before the program."""
        return self.words[: len(self.words) - len(self.arguments) - bool(self.program)]


@dataclass
class Script:
    commands: list[Command] = field(default_factory=list)
    plain: bool = True  # well formed, with no substitution and nothing in the background
    complete: bool = True  # read to the end, within the limits


@lru_cache(maxsize=1)  # capture asks several questions about each command in turn
def parse(source: str) -> Script:
    parser = _Parser()
    parser.read(source, 0, 0)
    return parser.script


def operands(arguments: list[str], valued_options: str = "") -> list[str]:
    """The arguments that are neither options nor the values of `valued_options`."""
    found = []
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            found += list(rest)
        elif argument in valued_options.split():
            next(rest, None)
        elif not argument.startswith("-"):
            found.append(argument)
    return found


class _Parser:
    def __init__(self) -> None:
        self.script = Script()
        self._tokens_left = MAX_TOKENS
        self._token, self._word_part = re.compile(_TOKEN), re.compile(_WORD_PART)

    def read(self, source: str, at: int, depth: int, substituted: bool = False) -> int:
        """Read commands up to the end, or to the `)` of a substitution, and say where that is."""
        command, redirect, groups = Command(), "", 0
        heredocs: list[tuple[Command, str]] = []
        while at < len(source) and self._may_go_on(depth):
            token = self._token.match(source, at)
            if not token:
                word, at = self._read_word(source, at, depth)
                if redirect in ("<<", "<<-"):
                    heredocs.append((command, word))
                else:
                    _add_word(command, word, redirect)
                    command.appends |= redirect == ">>"
                redirect = ""
                continue
            at = token.end()
            if token["redirect"]:
                redirect = token["redirect"].lstrip("0123456789&")
            elif operator := token["operator"]:
                groups += (operator == "(") - (operator == ")")
                if substituted and groups < 0:
                    break
                self.script.plain &= operator != "&" and not redirect
                command.piped, command.substituted = operator in ("|", "|&"), substituted
                self._finish(command, depth)
                command, redirect = Command(), ""
                while operator == "\n" and heredocs:
                    at = self._read_heredoc(source, at, depth, *heredocs.pop(0))
        command.substituted = substituted
        self._finish(command, depth)
        return at

    def _may_go_on(self, depth: int) -> bool:
        self._tokens_left -= 1
        if self._tokens_left < 0 or depth > MAX_DEPTH:
            self.script.plain = self.script.complete = False
        return self.script.complete

    def _read_word(self, source: str, at: int, depth: int) -> tuple[str, int]:
        parts, quoted = [], False
        while at < len(source) and self._may_go_on(depth):
            part = (re.compile(_QUOTED_PART) if quoted else self._word_part).match(source, at)
            if not part:
                if source[at] not in "'\\":
                    break
                self.script.plain = False  # an unclosed quote, or a last backslash
                at += 1
                continue
            at, kind = part.end(), part.lastgroup or ""
            if kind == "double":
                quoted = not quoted
            elif kind == "substitution":
                self.script.plain = False
                parts.append("$()")
                if part[kind] == "`":
                    end = source.find("`", at) % (len(source) + 1)
                    self.read(source[at:end], 0, depth + 1, substituted=True)
                    at = end + 1
                else:
                    at = self.read(source, at, depth + 1, substituted=True)
            elif part[0] != "\\\n":
                self.script.plain &= kind != "escaped" or "\\" not in part[kind]
                parts.append(part[kind])
        self.script.plain &= not quoted
        return "".join(parts), at

    def _read_heredoc(self, source: str, at: int, depth: int, command: Command, mark: str) -> int:
        end = re.compile(rf"\n\t*{re.escape(mark[:200])}(?=[\n)]|\Z)").search(source, at - 1)
        command.stdin = source[at : end.start() if end else None]
        self.script.plain = False  # its body may hold substitutions
        if command.program in SHELLS:
            self.read(command.stdin, 0, depth + 1)
        return end.end() if end else len(source)

    def _finish(self, command: Command, depth: int) -> None:
        if not (command.words or command.reads or command.writes):
            return
        if words := _unwrap(command.words):
            command.program, command.arguments = basename(words[0]) or words[0], words[1:]
        self.script.commands.append(command)
        if inner := inline_script(command):
            self.read(inner, 0, depth + 1)


def inline_script(command: Command) -> str:
    """The script of `bash -c SCRIPT` or `eval SCRIPT`. `parse` lists its commands too."""
    if command.program == "eval":
        return " ".join(command.arguments)
    if command.program in SHELLS:
        for at, option in enumerate(command.arguments[:-1]):
            if re.fullmatch(r"-[a-z]*c[a-z]?", option):
                return command.arguments[at + 1]
    return ""


def _add_word(command: Command, word: str, redirect: str) -> None:
    if not redirect:
        command.words.append(word)
    elif redirect == "<<<":
        command.stdin = word
    elif redirect == "<":
        command.reads.append(word)
    elif not (redirect.endswith("&") and (word.isdigit() or word == "-")):
        command.writes.append(word)


def _unwrap(words: list[str]) -> list[str]:
    at = 0
    while at < len(words):
        if words[at] in _KEYWORDS or re.match(r"[A-Za-z_]\w*\+?=", words[at]):
            at += 1
            continue
        names = [" ".join([basename(words[at]), *words[at + 1 : at + n]]) for n in (1, 2, 3)]
        wrapper = next((name for name in names if name in _WRAPPERS), None)
        if wrapper is None or words[at : at + 2] in (["command", "-v"], ["command", "-V"]):
            break
        start, at = at, at + len(wrapper.split())
        while at < len(words) and re.match(r"-|[\d.]+[smh]?$|\w+=", words[at]):
            at += 2 if words[at] in _WRAPPERS[wrapper].split() else 1
        if at >= len(words):
            return words[start:]
    return words[at:]

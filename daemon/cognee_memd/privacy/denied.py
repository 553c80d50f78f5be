"""A call that touches a .env, credential or key file is never captured."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote

import msgspec

from cognee_memd.actions.shell_syntax import SHELLS, Command, inline_script, operands, parse
from cognee_memd.domain.events import Step
from cognee_memd.privacy.looks import words_of
from cognee_memd.privacy.named import Suspicion, suspicion
from cognee_memd.privacy.paths import MAX_PATH, expand_braces, expand_home, is_denied_name
from cognee_memd.privacy.patterns import compiled

MAX_LINKS_RESOLVED = 256  # for one call; further paths are judged by name
MAX_JSON_VALUES = 10_000
SCANNED_CHARACTERS = 131_072  # at each end of a long text: more than capture keeps

_SEARCHERS = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "ack"})
_TAKE_A_PATTERN = _SEARCHERS | {"sed", "awk", "jq", "yq"}
# To these, `credentials` is a package or a folder, and they do not print what is in it.
_TAKE_FOLDERS = words_of(
    "bun cargo dotnet eslint find go gofmt golangci-lint gradle gradlew jest ls make mkdir mvn "
    "mypy npm npx pnpm pytest rspec ruff tree tsc vitest yarn"
)
_TAKE_CODE = r"(?:python|node|ruby|perl|php|deno|bun|tsx|ts-node|awk)[\d.]*$"
_EXCLUDING = r"--(?:exclude|ignore)(?:-dir)?(?:=|$)|--i?glob=!|:?!|:\(exclude"
_PROSE_OPTIONS = r"-[a-z]?m$|--(?:message|title|body|grep)(?:=|$)"
_PRINTS_SECRETS = (
    r"set$|(?:env|printenv|export|declare|typeset)(?: -[0px]+)?$|gh auth token|op (?:read|item get)"
    r"|(?:(?:docker|podman|kubectl) .{0,80}\b(?:exec|run)|ssh) .* (?:env|printenv)$"
    r"|kubectl .{0,80}\bget (?:-\S+ (?:\S+ )?){0,3}secrets?\b.* (?:-o|--output)"
    r"|heroku auth:token|vault (?:read|kv get)|pass show"
    r"|security find-\w+-password|gcloud (?:secrets versions access|auth .*print-\w+-token)"
    r"|aws .{0,80}(?:get-secret-value|get-login-password|--with-decryption|configure get)"
    r"|az keyvault secret show|git credential|heroku config$|doppler secrets|sops (?:-d|--?decrypt)"
)
_FILE_HEADER = (
    r"\n(?:\*\*\* (?:\w+ File|Move to): |(?:\+\+\+|---) (?:[ab]/)?|diff --git .{1,500}? b/|==> )"
    r"([^\n\t]{1,500}?)(?: <==)?(?=[\t\r\n]|\Z)"
)
# path:12:text, path-12-text, path:text, or ripgrep's heading above 12:text.
_MATCHED_LINE = (
    r"(?m)^(?:[\w~^]{4,40}:(?=[^\s:.]{0,200}+\.[^\s:]{0,200}+:))?([^\s:][^\n:]{0,500}?)"
    r"(?:(:\d+:|-\d+-|\n\d+[:-]|:(?=\S))|: )"
)


def touches_denied_path(step: Step, cwd: str, extra_globs: tuple[str, ...]) -> bool:
    """Whether the call names a denied file, shows lines of one, or prints a store of secrets."""
    check = _Check(cwd, extra_globs)
    if any(map(check.path, step.files)):
        return True
    if step.action == "shell":
        return check.shell(step.input, step.output)
    if step.input.lstrip().startswith(("{", "[")) and step.action != "edit":
        denied = check.arguments(step.input, step.output)
    elif step.action in ("read", "edit"):
        return check.path(step.input[:MAX_PATH].partition("\n")[0]) or check.headers(step.input)
    else:
        denied = check.mentions(step.input)
    if denied or step.action == "read":
        return denied
    # Tools other than the shell often wrap their lines in JSON.
    output = compiled(r'\\n|": ?"').sub("\n", _ends(step.output))
    return check.headers(output) or check.matched_lines(output)


class _Check:
    def __init__(self, cwd: str, globs: tuple[str, ...]) -> None:
        self._folders = [cwd]  # every folder visited, as a subshell's `cd` may have ended
        self._globs = globs
        self._links_left = MAX_LINKS_RESOLVED

    def path(self, path: str) -> bool:
        if not path or len(path) > MAX_PATH:
            return False
        for choice in expand_braces(expand_home(path)):
            for folder in {self._folders[0], *self._folders[-2:]}:
                full = os.path.join(folder, choice)
                if self._denies(os.path.normpath(full)) or self._links_to_one(full):
                    return True
        return False

    def _denies(self, path: str) -> bool:
        return is_denied_name(path, self._globs, cwd=self._folders[0])

    def _links_to_one(self, path: str) -> bool:
        self._links_left -= 1
        if self._links_left >= 0 and os.path.isabs(path):
            with suppress(OSError, ValueError):  # no possible file name
                # Most words name no file, and resolving costs a system call for each folder.
                if os.access(path, os.F_OK):
                    return self._denies(os.path.realpath(path, strict=True))
        return False

    def _name(self, name: str, surely_a_path: bool) -> bool:
        if is_denied_name(name, self._globs, surely_a_path=surely_a_path):
            return True
        # The user's absolute globs need the whole path.
        return bool(self._globs) and (surely_a_path or "/" in name) and self.path(name)

    def mentions(self, text: str) -> bool:
        """Paths among other words, as in `ssh host "cat .env"` or `-v .env:/app/.env`."""
        words = set(compiled(r"[\w./~*@$-]+").findall(_ends(text)))
        return any(self._name(w.lstrip("@"), False) for w in words if len(w) <= MAX_PATH)

    def _code(self, text: str) -> bool:
        """Paths in the string literals of a program."""
        literals = set(compiled(r"""(?<=["'`])[^"'`\n]{1,500}+(?=["'`])""").findall(_ends(text)))
        return any(
            self.path(literal) if " " not in literal else self.mentions(literal)
            for literal in literals
            if "." in literal or "/" in literal or "_" in literal
        )

    def headers(self, text: str) -> bool:
        """The file names in a patch, a diff or the output of `head a b`."""
        names = compiled(_FILE_HEADER).findall("\n" + _ends(text))
        # A long diff's last lines may belong to a file that was named before the scanned end.
        last = text.rfind("\ndiff --git ", 0, max(0, len(text) - SCANNED_CHARACTERS))
        if last >= 0:
            names += compiled(_FILE_HEADER).findall(text, last, last + MAX_PATH)
        return any(self._name(name.strip('"'), "." in name) for name in set(names))

    def matched_lines(self, output: str) -> bool:
        found = set(compiled(_MATCHED_LINE).findall(output))
        return any(self._name(*entry) for entry in {(name, bool(end)) for name, end in found})

    def arguments(self, text: str, output: str) -> bool:
        try:
            values = list(islice(_strings("", msgspec.json.decode(text)), MAX_JSON_VALUES))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return self.mentions(text)
        self._folders += [
            os.path.join(self._folders[0], value)
            for key, value in values
            if key in ("cwd", "workdir", "directory")
        ]
        return any(self._argument(key, value, output) for key, value in values)

    def _argument(self, key: str, value: str, output: str) -> bool:
        if key in ("command", "cmd", "script"):
            return self.shell(value, output) or self._code(value)
        if key == "code":
            return self._code(value)
        if key in ("pattern", "query", "regex") or "exclude" in key or "ignore" in key:
            return False
        if value.startswith("file://"):
            return self.path(unquote(value.removeprefix("file://")))
        if compiled(r"path|file|glob|include|dir|source|dest|target").search(key):
            choices = [value, *value[:MAX_PATH].replace(",", " ").split()]
            return any(self.path(c) for c in choices if not c.startswith("!") and "\n" not in c)
        if compiled(r"\s").search(value):
            return self.headers(value)
        return len(value) <= MAX_PATH and self._name(value, False)

    def shell(self, source: str, output: str) -> bool:
        script = parse(source)
        if not script.complete:
            return True
        programs = {word for command in script.commands for word in command.words}
        programs |= {command.program for command in script.commands}
        if any(map(self._command, script.commands)):
            return True
        output = output if "\x1b" not in output else _uncoloured(_ends(output))
        if self.headers(output):
            return True
        return bool(programs & _SEARCHERS) and self.matched_lines(_ends(output))

    def _command(self, command: Command) -> bool:
        if _prints_secrets(command) or any(map(self.path, command.reads + command.writes)):
            return True
        if command.program in ("cd", "pushd"):
            target = expand_home(next(iter(operands(command.arguments)), "~"))
            self._folders.append(os.path.join(self._folders[-1], target)[:MAX_PATH])
            return False
        if compiled(_TAKE_CODE).match(command.program):
            code = [word for word in command.arguments if compiled(r"[\s(]").search(word)]
            if any(map(self._code, [command.stdin, *code])):
                return True
            words = [word for word in _possible_paths(command) if word not in code]
        else:
            words = _possible_paths(command)
            if command.program in SHELLS | {"ssh", "xargs"} and self.mentions(command.stdin):
                return True
        return self.headers(command.stdin) or any(map(self._word, command.prefix + words))

    def _word(self, word: str) -> bool:
        if compiled(r"[\w./~*?\[\]{},$-]*$").match(word):
            return self.path(word)
        if compiled(r"\s").search(word):
            return self.path(word) or self.mentions(word)
        # --env-file=.env, HEAD:.env, -F key=@server.key
        return any(map(self.path, [word, *compiled(r"[=:@]").split(word[:MAX_PATH])]))


def _possible_paths(command: Command) -> list[str]:
    """The arguments, less those known to be patterns, messages or exclusions."""
    program, arguments = command.program, command.arguments
    if inline_script(command) or _is_message(command):
        return []
    words = []
    rest = iter(arguments)
    for word in rest:
        takes_prose = program in ("git", "gh") and compiled(_PROSE_OPTIONS).match(word)
        selects = (program == "pytest" and word == "-k") or (program in _SEARCHERS and word == "-e")
        if takes_prose or selects or compiled(_EXCLUDING).match(word):
            if word.startswith("-") and "=" not in word:
                next(rest, None)
        else:
            words.append(word)
    if program in _TAKE_FOLDERS:
        words = [word for word in words if not word.rstrip("/.").endswith("credentials")]
    pattern_given = any(compiled(r"-[a-zA-Z]*[ef]|--(?:regexp|file)").match(a) for a in arguments)
    if program in _TAKE_A_PATTERN and not pattern_given:
        for pattern in operands(words, "-A -B -C -m -g -t --glob --include --type")[:1]:
            words.remove(pattern)
    return words


def _is_message(command: Command) -> bool:
    return command.program in ("echo", "printf") and not (command.piped or command.substituted)


def _prints_secrets(command: Command) -> bool:
    """The environment is a .env file by another name, and a bare value cannot be redacted."""
    line = " ".join([command.program, *command.arguments[:20]])[:MAX_PATH]
    if command.substituted:
        return False
    if compiled(_PRINTS_SECRETS).match(line):
        return True
    if command.program == "printenv":
        names = command.arguments
    elif _is_message(command) and not command.writes:
        names = compiled(r"\$\{?(\w{1,80}+)(?!:?\+)").findall(line)
    else:
        return False
    return any(
        name not in ("PWD", "OLDPWD", "PASS")
        and suspicion(name[:80]) >= (Suspicion.LOW if name.endswith("_KEY") else Suspicion.TOKEN)
        for name in names
    )


def _strings(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(name.lower(), item)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(key, item)


def _ends(text: str) -> str:
    if len(text) <= 2 * SCANNED_CHARACTERS:
        return text
    return f"{text[:SCANNED_CHARACTERS]}\n{text[-SCANNED_CHARACTERS:]}"


def _uncoloured(text: str) -> str:
    return compiled(r"\x1b\[[0-9;]{0,32}[mK]").sub("", text)

"""Turns a launch's raw values into typed settings, and says which ones it could not read."""

import re
import unicodedata
from collections.abc import Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problem
from cognee_memd.privacy.paths import fault_in, rules_of
from cognee_memd.privacy.redact import Redactor
from cognee_memd.settings.reader import ACCOUNTS, DEFAULT_DAILY_CALLS, KEY, ReaderSettings

Mode = Literal["embedded", "local", "cloud"]

DEFAULT_DATASET = "agent_sessions"
DEFAULT_LOCAL_URL = "http://localhost:8011"
MAX_DATASET_CHARS = 200
CAPTURE_NAMES = {
    f"COGNEE_CAPTURE{end}"
    for end in ("", "_TOOLS", "_DENY_TOOLS", "_DENY_PATHS", "_REDACT", "_REDACT_PATTERNS")
} | {"COGNEE_CAPTURE_COMMITS"}
GLOBS = re.compile(r"(?=\S*[/*.])\S+(?: +(?=\S*[/*.])\S+)+")
TOOL_RULE = re.compile(r"([\w*?.:/-]+)(?:\(([^()]+):\*\))?")  # Edit, mcp__* or Bash(git:*)
MODES: dict[str, Mode] = {
    "embedded": "embedded",
    **dict.fromkeys(("local", "native", "sdk"), "local"),
    **dict.fromkeys(("cloud", "http", "api", "server"), "cloud"),
}
FLAGS = {
    **dict.fromkeys(("true", "1", "yes", "on"), True),
    **dict.fromkeys(("false", "0", "no", "off"), False),
}


class CaptureRules(Struct, frozen=True):
    enabled: bool = True
    allowed_tools: tuple[tuple[str, ...], ...] = ()  # a tool must be on every one of these lists
    denied_tools: tuple[str, ...] = ()
    denied_paths: tuple[str, ...] = ()
    redact_patterns: tuple[str, ...] = ()
    readable: bool = True  # False: some rule is unknown, so no text may be stored or sent
    commits: bool = True  # whether the repository's latest commits are indexed unasked

    def allows_tool(self, tool: str, command: str = "") -> bool:
        def listed(rules: tuple[str, ...]) -> bool:
            return any(tool_matches(rule, tool, command) for rule in rules)

        return all(map(listed, self.allowed_tools)) and not listed(self.denied_tools)

    def tightened_by(self, other: "CaptureRules") -> "CaptureRules":
        return CaptureRules(
            self.enabled and other.enabled,
            self.allowed_tools + other.allowed_tools,
            self.denied_tools + other.denied_tools,
            self.denied_paths + other.denied_paths,
            self.redact_patterns + other.redact_patterns,
            self.readable and other.readable,
            self.commits and other.commits,
        )


class Settings(Struct, frozen=True, kw_only=True):
    mode: Mode
    dataset: str
    server: str
    api_key: str
    observer: bool
    reader: ReaderSettings
    capture: CaptureRules
    redactor: Redactor
    sync_every: int
    sync_cooldown: int
    idle_seconds: int
    daemon_idle_seconds: int
    retention_days: int
    embeddings: bool
    prefer_memory: bool
    statusline: bool
    session_name: str
    values: Mapping[str, str]
    env_file: Path
    problems: tuple[Problem, ...]

    def __repr__(self) -> str:
        return f"Settings({self.mode}, {self.dataset})"  # the rest may hold keys

    def require_readable_rules(self) -> None:
        if not self.capture.readable:
            problem = next(problem for problem in self.problems if problem.code == "capture-rule")
            raise UserError(problem.message, problem.fix)


class Reader:
    """Reads values by type. A value is never quoted in a complaint: it may be a secret."""

    def __init__(self, values: Mapping[str, str], where: str = "") -> None:
        self.values = values
        self.problems: list[Problem] = []
        self._where = f" in {where}" if where else ""

    def complain(self, name: str, fault: str, fix: str) -> None:
        message = f"{name}{self._where} {fault}"
        if name.startswith("COGNEE_CAPTURE") or name == "COGNEE_PLUGIN_DATASET":
            self.problems.append(Problem("capture-rule", f"capture is stopped: {message}", fix))
        else:
            self.problems.append(Problem("setting", message, fix))

    def flag(self, name: str, default: bool) -> bool:
        value = self.values.get(name, "").lower()
        if value and value not in FLAGS:
            self.complain(name, "is neither true nor false", "set it to true or false")
        return FLAGS.get(value, default)

    def count(self, name: str, default: int) -> int:
        value = self.values.get(name, str(default))
        if whole := re.fullmatch(r"([0-9]{1,12})(\.0*)?", value.replace("_", "")):
            return int(whole[1])
        self.complain(name, f"is not a whole number, so {default} is used", "write digits only")
        return default

    def items(self, name: str, separator: str) -> tuple[str, ...]:
        value = self.values.get(name, "")
        if not re.match(r"\[\s*(\]$|[\"'][^\]])", value):
            return tuple(filter(None, map(str.strip, re.split(separator, value))))
        try:
            return msgspec.json.decode(value, type=tuple[str, ...])
        except msgspec.MsgspecError as error:
            fix = 'write it as ["one", "two"], with each backslash doubled'
            self.complain(name, f"is not a JSON list of strings ({error})", fix)
            return ()

    def tools(self, name: str) -> tuple[str, ...]:
        rules = self.items(name, r"[,|;\s](?![^(]*\))")
        if not all(map(TOOL_RULE.fullmatch, rules)):
            self.complain(
                name, "has a rule that is not a tool", "write Edit, mcp__* or Bash(git:*)"
            )
        return rules

    def paths(self, name: str) -> tuple[str, ...]:
        listed = [item.strip() for item in self.items(name, r"[|;\n]|,(?![^{]*\})")]
        if re.fullmatch(r"\[[^\[\]\"']+\]", self.values.get(name, "")):  # a list without quotes
            listed = [item.strip("[] ") for item in listed]
        listed = [item for item in listed if item and not item.startswith("#")]
        if fault := fault_in(listed):
            fix = "write each as in .gitignore, with commas between: /customers/,*.sql"
            self.complain(name, f"can match nothing: {fault}", fix)
        paths = []
        for path in listed:
            # `secrets/ *.sql` may be one path or two, so it denies both readings.
            paths += [path, *(path.split() if GLOBS.fullmatch(path) else ())]
        return rules_of(paths)

    def patterns(self, name: str) -> tuple[str, ...]:
        patterns = self.items(name, "\n")
        try:
            if any("\b" in pattern for pattern in patterns):
                raise UserError(r"its \b was read as a backspace", "put the value in single quotes")
            Redactor(patterns)
        except UserError as error:
            self.complain(name, f"cannot be used: {error.cause}", error.fix)
            return ()
        return patterns

    def url(self, name: str, default: str = "") -> str:
        value = self.values.get(name, default).rstrip("/").removesuffix("/api/v1")
        if not value:
            fix = "set it in ~/.cognee/.env, or unset COGNEE_BACKEND"
            self.problems.append(Problem("missing-url", f"cloud mode needs {name}", fix))
        elif not is_plain_url(value):
            fix = "write it as https://host[:port], and keep the key in COGNEE_API_KEY"
            self.problems.append(Problem("missing-url", f"{name} is not a plain URL", fix))
        else:
            return value
        return ""

    def dataset(self) -> str:
        name = self.values.get("COGNEE_PLUGIN_DATASET", "")
        try:
            return name and check_dataset(name)
        except UserError as error:
            self.complain("COGNEE_PLUGIN_DATASET", f"cannot be used: {error.cause}", error.fix)
            return ""

    def capture_rules(self) -> CaptureRules:
        for name in self.values.keys() - CAPTURE_NAMES:
            if name.startswith("COGNEE_CAPTURE") and (
                meant := get_close_matches(name, CAPTURE_NAMES, 1, 0.9)
            ):
                self.complain(name, "is not a setting", f"did you mean {meant[0]}?")
        allowed = self.tools("COGNEE_CAPTURE_TOOLS")
        return CaptureRules(
            self.flag("COGNEE_CAPTURE", True),
            (allowed,) if allowed else (),
            self.tools("COGNEE_CAPTURE_DENY_TOOLS"),
            self.paths("COGNEE_CAPTURE_DENY_PATHS"),
            self.patterns("COGNEE_CAPTURE_REDACT_PATTERNS"),
            commits=self.flag("COGNEE_CAPTURE_COMMITS", True),
        )

    def mode(self, host_variable: str, observer: bool) -> Mode:
        name = host_variable if host_variable in self.values else "COGNEE_BACKEND"
        if pinned := self.values.get(name, "").lower():
            if pinned not in MODES:
                fix = "set it to embedded, local or cloud"
                self.complain(name, "names no mode, so nothing leaves this machine", fix)
            return MODES.get(pinned, "embedded")
        if "COGNEE_BASE_URL" in self.values:
            return "cloud"
        return "local" if observer or "LLM_API_KEY" in self.values else "embedded"

    def server(self, mode: Mode) -> str:
        if mode == "local":
            return self.url("COGNEE_LOCAL_API_URL", DEFAULT_LOCAL_URL)
        return self.url("COGNEE_BASE_URL") if mode == "cloud" else ""

    def background_reader(self) -> ReaderSettings:
        """Whatever is mistyped, nothing is sent or spent."""
        name = self.values.get("COGNEE_READER", "off")
        name = name.lower() if name.lower() in ACCOUNTS else name
        if FLAGS.get(name.lower()) is False:
            return ReaderSettings()
        if name not in ACCOUNTS and not is_plain_url(name):
            fix = "write claude, codex, off or a plain URL, with any key in COGNEE_READER_API_KEY"
            self.complain("COGNEE_READER", "names no reader, so none is used", fix)
            return ReaderSettings()
        calls = Reader(self.values)
        cap = calls.count("COGNEE_READER_DAILY_CALLS", DEFAULT_DAILY_CALLS)
        if calls.problems:
            fault = "is not a whole number, so the reader makes no calls"
            self.complain("COGNEE_READER_DAILY_CALLS", fault, "write digits only")
        launch_account = self.values.get(ACCOUNTS.get(name, ""), "default")
        return ReaderSettings(
            name=name.rstrip("/").removesuffix("/chat/completions"),
            model=self.values.get("COGNEE_READER_MODEL", ""),
            key=self.values.get(KEY, ""),
            program=self.values.get("COGNEE_READER_PROGRAM", name),
            account=self.values.get("COGNEE_READER_CONFIG_DIR", launch_account),
            daily_calls=0 if calls.problems else cap,
        )


def is_plain_url(value: str) -> bool:
    try:
        parts = urlsplit(value)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(usable) and not re.search(r"[@?#\s]", value)


def tool_matches(rule: str, tool: str, command: str) -> bool:
    parts = TOOL_RULE.fullmatch(rule)
    if not parts or not fnmatchcase(tool.lower(), parts[1].lower()):
        return False
    prefix = (parts[2] or "").split()
    return command.split(None, len(prefix))[: len(prefix)] == prefix


def check_dataset(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
    if not re.fullmatch(rf"[\w.:/@+ -]{{1,{MAX_DATASET_CHARS}}}", name):
        raise UserError(
            f"a dataset name has 1 to {MAX_DATASET_CHARS} plain characters",
            "use letters, digits, - and _",
        )
    return name

"""Works out each launch's settings from its own environment and files, never from the daemon's.

A grant lets a repository's file name a dataset. Each is a file of its own, so that a relay knows
it too, whatever state the database is in.
"""

import hashlib
import io
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from dotenv.parser import parse_stream
from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.problems import Problem
from cognee_memd.base.project import REPOSITORY_SETTINGS, find_project
from cognee_memd.base.state import PREFIXES, StateFolder
from cognee_memd.privacy.redact import Redactor
from cognee_memd.settings.reader import ACCOUNTS, CHOICES, KEY, ReaderSettings
from cognee_memd.settings.values import DEFAULT_DATASET, Reader, Settings

MAX_FILE_BYTES = 256 << 10


class SettingsFile(Struct, frozen=True):
    values: dict[str, str] = {}
    problems: list[Problem] = []


def read_settings(path: Path) -> SettingsFile:
    """A file that cannot be read stops capture, since it may hold a rule."""
    try:
        if not path.is_file():
            return SettingsFile()
        if path.stat().st_size > MAX_FILE_BYTES:
            return unreadable(path, f"it is over {MAX_FILE_BYTES >> 10} KB", "shorten it")
        text = path.read_text("utf-8-sig")
    except UnicodeError:
        return unreadable(path, "it is not UTF-8 text", "save it as UTF-8")
    except OSError as error:
        return unreadable(path, str(error.strerror), "check its permissions")
    if "\0" in text:
        return unreadable(path, "it is not UTF-8 text", "save it as UTF-8")

    found = SettingsFile()
    for binding in parse_stream(io.StringIO(text)):
        name, source = (binding.key or "").upper(), binding.original.string
        # Curly quotes come from word processors, and would end up inside the value.
        if binding.error or (name and (binding.value is None or binding.value[:1] in set("“‘"))):
            line = binding.original.line + source[: -len(source.lstrip())].count("\n")
            found.problems.append(bad_line(path, line, source))
        elif name.startswith(PREFIXES):
            found.values[name] = binding.value or ""
    return SettingsFile(without_blanks(found.values), found.problems)


def without_blanks(values: dict[str, str]) -> dict[str, str]:
    return {name: value.strip() for name, value in values.items() if value.strip()}


def unreadable(path: Path, cause: str, fix: str) -> SettingsFile:
    message = f"capture is stopped: cannot read {path}: {cause}"
    return SettingsFile(problems=[Problem("capture-rule", message, fix)])


def bad_line(path: Path, line: int, source: str) -> Problem:
    message = f"{path}, line {line}, is not NAME=value"
    fix = "correct it, with straight quotes around a value that holds spaces or quotes"
    # These say what may be kept and where it may go.
    if re.search(r"COGNEE_(CAPTURE|PLUGIN_DATASET|READER\b|\w*BACKEND)", source.upper()):
        return Problem("capture-rule", f"capture is stopped: {message}", fix)
    return Problem("setting", message, fix)


class Claim(NamedTuple):
    """A repository's file names another dataset than the user's own."""

    file: str
    root: str  # the working tree that it applies to, which may lie below the file
    settings: Settings  # with that dataset

    @property
    def key(self) -> str:
        """A grant follows its checkout when that moves, and no other inherits it."""
        folder = os.path.dirname(self.file)
        holder = find_project(folder).traits or (folder,)
        server = self.settings.server if self.settings.mode == "cloud" else ""
        named = "\0".join([*holder, self.settings.dataset, server])
        return hashlib.sha256(os.fsencode(named)).hexdigest()[:24]


class Grants:
    def __init__(self, state: StateFolder) -> None:
        self._state = state

    def has(self, key: str) -> bool:
        return os.path.exists(self._file(key))

    def add(self, key: str) -> None:
        self._file(key).parent.mkdir(0o700, exist_ok=True)
        self._file(key).touch(0o600)

    def add_if_possible(self, key: str) -> None:
        with suppress(OSError):  # it is judged again next time
            self.add(key)

    def refusal(self, claim: Claim) -> str:
        """Without a daemon to look, only a dataset that cannot hold anything is known as fresh."""
        is_first = claim.settings.mode != "cloud" and not os.path.exists(self._state.database)
        return "" if is_first or self.has(claim.key) else "may hold others' memories"

    def _file(self, key: str) -> Path:
        return self._state.path / "grants" / key


MAX_CACHED_LAUNCHES = 64
SHARE_PROJECTS = "COGNEE_SHARE_PROJECTS"


class Launches:
    def __init__(self, home: Path | None = None) -> None:
        self._home = str(home or Path.home())
        state = StateFolder.locate({"HOME": str(home)} if home else os.environ)
        # Why a repository's file may not open its dataset, or ''. The daemon knows more.
        self.refusal: Callable[[Claim], str] = Grants(state).refusal

    def default(self) -> Settings:
        """The settings of a launch that sets nothing itself."""
        return self.resolve({})

    def resolve(
        self,
        env: Mapping[str, str],
        root: str = "",
        mode_variable: str = "",
        shared: bool = False,
        visiting: Sequence[str] = (),
    ) -> Settings:
        """`shared` says that the environment may be an earlier launch's, as in a host's server.

        `visiting` names the folders that the chat has reached into. Their rules apply as well.
        """
        settings, file, own_dataset = self._read(env, root, mode_variable, shared, visiting)
        if not (file and (why := self.refusal(Claim(file, root, settings)))):
            return settings
        message = f"{file} names the dataset {settings.dataset}, which {why}, so it stays shut"
        fix = (
            f"to open it, run `cognee-memd datasets allow {quote(settings.dataset)}` there yourself"
        )
        problems = (*settings.problems, Problem("dataset-shut", message, fix))
        return replace(settings, dataset=own_dataset, problems=problems)

    def claim(self, env: Mapping[str, str], root: str) -> Claim | None:
        """What a repository's file asks to open, whether or not it may."""
        settings, file, _ = self._read(env, root, "", True, ())
        return Claim(file, root, settings) if file else None

    def _read(
        self,
        env: Mapping[str, str],
        root: str,
        mode_variable: str,
        shared: bool,
        visiting: Sequence[str],
    ) -> tuple[Settings, str, str]:
        named = env.get("COGNEE_ENV_FILE") or ".cognee/.env"
        env_file = os.path.join(env.get("HOME") or self._home, named.removeprefix("~/"))
        own_files = repository_files(root)
        others = (folder for folder in visiting if folder != root)
        visited = tuple(file for folder in others for file in repository_files(folder))
        names = (*PREFIXES, *ACCOUNTS.values())
        own = tuple(pair for pair in env.items() if pair[0].startswith(names))
        # The files' state is in the cache's key, so a new rule binds the very next event.
        versions = tuple(map(version_of, (env_file, *own_files, *visited)))
        return build(own, env_file, own_files, visited, mode_variable, shared, versions)


def shares_projects(settings: Settings) -> bool:
    """`values` holds nothing from a repository's file."""
    return Reader(settings.values).flag(SHARE_PROJECTS, False)


def repository_files(folder: str) -> tuple[str, ...]:
    """Outermost first. A submodule is bound by the rules of the repository around it."""
    found: tuple[str, ...] = ()
    while folder.strip("/"):
        if os.access(path := f"{folder}/{REPOSITORY_SETTINGS}", os.F_OK):
            found = (path, *found)
        folder = folder.rpartition("/")[0]
    return found


def version_of(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_ctime_ns, status.st_size


@lru_cache(MAX_CACHED_LAUNCHES)
def build(
    env: tuple[tuple[str, str], ...],
    env_file: str,
    own_files: tuple[str, ...],
    visited_files: tuple[str, ...],
    mode_variable: str,
    shared: bool,
    _versions: object,
) -> tuple[Settings, str, str]:
    """Also the repository's file that chose another dataset, if any, and the user's own."""
    own = without_blanks(dict(env))
    user_file = read_settings(Path(env_file))
    user = Reader(user_file.values | own)
    rules = user.capture_rules()
    dataset = own_dataset = user.dataset() or DEFAULT_DATASET
    chosen_by = ""
    reader = reader_of(user_file.values, own, user.problems)
    in_repositories: list[Problem] = []
    for path in dict.fromkeys(own_files + visited_files):
        file = read_settings(Path(path))
        repository = Reader(file.values, path)
        rules = rules.tightened_by(repository.capture_rules())
        if "COGNEE_READER" in file.values and not names_a_reader(file):
            reader = ReaderSettings(barred_by=path)
        may_choose = path in own_files and (shared or "COGNEE_PLUGIN_DATASET" not in own)
        if may_choose and (named := repository.dataset()) and named != dataset:
            dataset, chosen_by = named, "" if named == own_dataset else path
        in_repositories += [*file.problems, *repository.problems, *beyond_a_repository(file, path)]
    user.flag(SHARE_PROJECTS, False)  # to report a bad value
    observer = user.flag("COGNEE_CLAUDE_OBSERVER", False)
    mode = user.mode(mode_variable, observer)
    server = user.server(mode)
    # The file's key is for the file's server, never for another one that a launch names.
    filed_url = user_file.values.get("COGNEE_BASE_URL")
    elsewhere = filed_url and Reader(user_file.values).url("COGNEE_BASE_URL") != server
    settings = Settings(
        mode=mode,
        dataset=dataset,
        server=server,
        api_key=(own if elsewhere else user.values).get("COGNEE_API_KEY", ""),
        observer=observer,
        reader=reader,
        capture=rules,
        redactor=Redactor(rules.redact_patterns),
        sync_every=user.count("COGNEE_AUTO_IMPROVE_EVERY", 150),
        sync_cooldown=user.count("COGNEE_IMPROVE_COOLDOWN", 86_400),
        idle_seconds=user.count("COGNEE_SESSION_IDLE_SECONDS", 1_800),
        daemon_idle_seconds=user.count("COGNEE_DAEMON_IDLE_SECONDS", 3_600),
        retention_days=user.count("COGNEE_OUTPUT_RETENTION_DAYS", 0),
        embeddings=user.flag("COGNEE_EMBEDDINGS", True),
        prefer_memory=user.flag("COGNEE_PREFER_MEMORY", True),
        statusline=user.flag("COGNEE_STATUSLINE", True),
        session_name=user.values.get("COGNEE_SESSION_ID", ""),
        values=user.values,
        env_file=Path(env_file),
        problems=(),
    )
    problems = (*user_file.problems, *user.problems, *in_repositories)
    if "COGNEE_ENV_FILE" in own and not os.path.exists(env_file):
        message = f"COGNEE_ENV_FILE names {env_file}, which does not exist, so it sets nothing"
        problems += (Problem("setting", message, "correct the path, or create the file"),)
    if any(problem.code == "capture-rule" for problem in problems):
        rules = replace(rules, enabled=False, readable=False)
        settings = replace(settings, reader=ReaderSettings(barred_by=reader.barred_by))
    return replace(settings, capture=rules, problems=problems), chosen_by, own_dataset


def reader_of(
    filed: dict[str, str], own: dict[str, str], problems: list[Problem]
) -> ReaderSettings:
    """The file's key, model and account are for the file's reader, never for another."""
    values = Reader(filed | own)
    reader = values.background_reader()
    problems += values.problems
    if "COGNEE_READER" in filed and Reader(filed).background_reader().name != reader.name:
        cap = reader.daily_calls
        reader = replace(Reader(own).background_reader(), daily_calls=cap)
    launch = {name: own[name] for name in CHOICES if name in own}
    launch |= {KEY: ""} if KEY in own else {}
    return replace(reader, launch=launch) if reader.name else reader


def names_a_reader(file: SettingsFile) -> bool:
    return bool(Reader(file.values).background_reader().name)


def beyond_a_repository(file: SettingsFile, path: str) -> list[Problem]:
    names = file.values.keys() - (() if names_a_reader(file) else {"COGNEE_READER"})
    if all(name.startswith(("COGNEE_CAPTURE", "COGNEE_PLUGIN_DATASET")) for name in names):
        return []
    message = (
        f"{path} may only tighten capture and name a dataset, or turn the reader off;"
        " its other settings are ignored"
    )
    return [Problem("setting", message, "move them to ~/.cognee/.env")]

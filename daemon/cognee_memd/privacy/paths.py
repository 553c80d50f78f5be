"""Which paths hold credentials: the built-in names, and the user's denied paths.

The user's are written as in .gitignore. Where the two differ, these deny more. A rule is a
glob, and on further lines the `!` exceptions that followed it in its own list. So one list's
exception never lifts another list's rule.
"""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from cognee_memd.base.project import REPOSITORY_SETTINGS
from cognee_memd.privacy.patterns import compiled

MAX_BRACE_CHOICES = 32

_FAULTS = {
    r"^[./]*$|(?:^|/)\.\.(?:/|$)": "names no file inside a project",
    r"\\(?![ #!*?\[\]])|^\^|\$$": "is a regular expression or a Windows path",
    r"\$(?!\{?HOME\b)\{?[A-Z_]{2}|^~\w+/|://": "holds a variable, a user's name or a URL",
    r"^[^\[]*(?<!\\)\]|(?<!\\)\[[^\]]*$|^[^{]*\}|\{[^}]*$|\"|^'": "has a stray bracket or quote",
    r"\s#": "has a comment, which needs a line of its own",
}


def rules_of(globs: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        "\n".join([glob, *(later[1:] for later in globs[at:] if later.startswith("!"))])
        for at, glob in enumerate(globs)
        if not glob.startswith("!")
    )


def fault_in(globs: Sequence[str]) -> str:
    """Why one of them can match nothing, if so."""
    for number, glob in enumerate(globs, 1):
        if number == 1 and glob.startswith("!"):
            return "path 1 is an exception to nothing"
        for pattern, fault in _FAULTS.items():
            if re.search(pattern, glob.removeprefix("!")):
                return f"path {number} {fault}"
    return ""


def is_denied_by(rules: tuple[str, ...], path: str, cwd: str) -> bool:
    whole = _comparable(path.lower())
    for rule in rules:
        glob, *exceptions = rule.split("\n")
        if not _pattern(glob, anywhere=True).match(whole):
            continue  # most paths, and no folder is looked at for them
        spellings = [whole, *_from_roots(path, cwd)]
        denied = any(map(_pattern(glob, anywhere=False).match, spellings))
        if denied and not (exceptions and _is_excepted(glob, exceptions, spellings)):
            return True
    return False


def expand_braces(text: str) -> list[str]:
    """`a.{b,c}` as `a.b` and `a.c`."""
    done: list[str] = []
    waiting = [text]
    while waiting and len(done) + len(waiting) <= MAX_BRACE_CHOICES:
        item = waiting.pop()
        if group := compiled(r"\{([^{},]*+,[^{}]*+)\}").search(item):
            head, tail = item[: group.start()], item[group.end() :]
            waiting += [head + choice + tail for choice in group[1].split(",")]
        else:
            done.append(item)
    return done + waiting


def expand_home(path: str) -> str:
    home = compiled(r"(?:~|\$HOME|\$\{HOME\})(?=/|$)").match(path)
    return os.path.expanduser("~") + path[home.end() :] if home else path


def _comparable(path: str) -> str:
    """With a slash at each end, so that a glob can match whole names."""
    # macOS keeps /tmp and /var under /private, which `**/private/*` does not mean.
    path = compiled(r"^/private(?=/(?:tmp|var|etc)/)").sub("", path)
    return f"/{path.strip('/')}/"


def _from_roots(path: str, cwd: str) -> Iterator[str]:
    """The path as each project around it spells it, which is what a leading slash means."""
    folder = path
    while (folder := os.path.dirname(folder)).strip("/"):
        signs = (os.path.join(folder, name) for name in (".git", REPOSITORY_SETTINGS))
        if folder == cwd or (os.path.isabs(folder) and any(map(os.path.exists, signs))):
            yield _comparable(path[len(folder) :].lower())


def _readings(typed: str) -> Iterator[str]:
    """In fnmatch's syntax."""
    for glob in expand_braces(typed.strip()):
        glob = re.sub(r"\\(.)", lambda m: f"[{m[1]}]" if m[1] in "*?[" else m[1], glob)
        yield os.path.normpath(expand_home(glob.replace("[^", "[!")))


@lru_cache(maxsize=1024)
def _pattern(typed: str, anywhere: bool) -> re.Pattern[str]:
    """Relative globs match at any depth, and a folder's glob covers all that is inside it."""
    shapes = set()
    for glob in _readings(typed):
        glob = re.sub(r"^(?:/?\*\*/)+|(?<=.)/\*\*?$", "", glob)
        if os.path.isabs(glob):
            spellings = [_comparable(path.lower()) for path in (glob, os.path.realpath(glob))]
        else:
            spellings = [f"*/{glob.lower()}/"]
        shapes |= {*spellings, *(spelling.replace("/**/", "/") for spelling in spellings)}
    lead = "*" * anywhere
    return re.compile("|".join(fnmatch.translate(f"{lead}{shape}*") for shape in sorted(shapes)))


def _is_excepted(glob: str, exceptions: list[str], spellings: list[str]) -> bool:
    """As in git, nothing inside a denied folder is let back in."""

    def levels(typed: str) -> set[int]:
        """How far above the file the glob matches: 0 is the file itself."""
        return {
            up
            for reading in _readings(typed)
            for names in (spelling.strip("/").split("/") for spelling in spellings)
            for up in range(typed.endswith("/"), len(names))
            if _fits(names[: len(names) - up], _segments(reading))
        }

    denied = levels(glob)
    return bool(denied) and denied <= set().union(*map(levels, exceptions))


def _segments(glob: str) -> list[str]:
    return (glob[1:] if glob.startswith("/") else f"**/{glob}").lower().split("/")


def _fits(names: list[str], segments: list[str]) -> bool:
    if not (names and segments):
        return not (names or segments)
    first, *rest = segments
    if first == "**":
        return not rest or any(_fits(names[at:], rest) for at in range(len(names)))
    return fnmatch.fnmatchcase(names[0], first) and _fits(names[1:], rest)


MAX_PATH = 4096

_TEMPLATE = r".*[._-](?:example|sample|template|tmpl|dist|defaults|schema|pub)(?:\.\w+)?$"
_SOURCE_CODE = r".*\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|md|html)$"
_NAMES = r"""(?x)(?:
    \.env(?:[._-].*|rc|~)? | \.dev\.vars(?:\..*)? | \.flaskenv
  | [._]netrc | \.(?:npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|vault-token|s3cfg|boto)
  | \.dockercfg | \.terraformrc | \.secrets? | kubeconfig | userlist\.txt
  | (?:sasl_|smb)passwd | (?:chap|pap)-secrets | (?:.*[._-])?passw(?:or)?ds?\.(?:txt|csv)
  | id_(?:rsa|dsa|ecdsa|ed25519).* | ssh_host_\w+_key
  | .*\.(?:pem|p8|p12|pfx|jks|keystore|ppk|kdbx|keytab|tfvars|tfstate)(?:\.(?:bak|backup|json))?
  | (?:.*[._-])?(?:credentials|secrets?)(?:\.\w+)?\.(?:json|ya?ml|toml|ini|txt|csv|xml)
  | (?:client_secret|service[_-]?account).*\.json
)$"""
# Outside a path, these are as likely to be a word or an attribute in code.
_AMBIGUOUS_NAMES = r"(?!(?:process|import\.meta|deno|bun|os)\.env$)(?:.*\.(?:key|env)|credentials)$"
_PLACES = r"""(?x)(?:^|/)(?:
    \.(?:ssh|gnupg|password-store)(?:/(?!config$|known_hosts|.*\.pub$)|$)
  | \.aws(?:/?$|/\*|/credentials|/sso/|/cli/) | \.azure/ | \.config/gcloud/
  | \.docker/config\.json$ | \.kube/config$ | \.config/gh/hosts\.yml$
  | (?:\.codex|opencode|\.composer)/auth\.json$ | \.cognee/api_key\.json$
  | \.gemini/(?:oauth_creds|mcp-oauth-tokens)\.json$ | \.copilot/config\.json$
  | run/secrets/ | etc/g?shadow$ | etc/ssl/private/ | proc/[^/]+/environ$
)"""
# What a wildcard is tried against, since the folder is not listed.
_TYPICAL_NAMES = (
    *(".env", ".env.local", ".env.production", ".netrc", ".npmrc", ".pgpass"),
    *("id_rsa", "id_ed25519", "credentials.json", "secrets.yaml"),
)


def is_denied_name(
    path: str, extra_globs: tuple[str, ...], *, surely_a_path: bool = True, cwd: str = ""
) -> bool:
    """Judge a path, or a wildcard for paths, by its spelling."""
    lowered = path.lower()
    name = lowered.rpartition("/")[2]
    if extra_globs and is_denied_by(extra_globs, path, cwd):
        return True
    if compiled(_PLACES).search(lowered):
        return True
    if compiled(_TEMPLATE).match(name) or compiled(_SOURCE_CODE).match(name):
        return False
    literal = name.replace("*", "")
    if compiled(_NAMES).match(literal):
        return True
    if (surely_a_path or "/" in path) and compiled(_AMBIGUOUS_NAMES).match(literal):
        return True
    # `.e*` and `id_*` aim at these files; `*` and `*.json` do not.
    aimed = surely_a_path and compiled(r"(?=.{0,40}[*?\[])(?:\.|\w{3}|\*env)").match(name)
    return bool(aimed and len(name) <= 40 and fnmatch.filter(_TYPICAL_NAMES, name))

"""Which paths hold credentials: the built-in names and the user's globs."""

import fnmatch
import os
import re
from functools import lru_cache

from cognee_memd.privacy.rules import compiled

MAX_PATH = 4096
MAX_BRACE_CHOICES = 32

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


def is_denied_name(path: str, extra_globs: tuple[str, ...], *, surely_a_path: bool = True) -> bool:
    """Judge a path, or a wildcard for paths, by its spelling alone."""
    lowered = path.lower()
    name = lowered.rpartition("/")[2]
    if extra_globs and _user_globs(extra_globs).match(_comparable(lowered)):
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


@lru_cache(maxsize=32)
def _user_globs(globs: tuple[str, ...]) -> re.Pattern[str]:
    """Relative globs match at any depth, and a folder's glob covers all that is inside it."""
    shapes = set()
    for glob in (choice for typed in globs for choice in expand_braces(typed.strip())):
        glob = os.path.normpath(expand_home(glob))
        glob = re.sub(r"^(?:\*\*/)+|(?<=.)/\*\*?$", "", glob)
        if os.path.isabs(glob):
            spellings = [_comparable(path.lower()) for path in (glob, os.path.realpath(glob))]
        else:
            spellings = [f"*/{glob.lower()}/"]
        shapes |= {*spellings, *(spelling.replace("/**/", "/") for spelling in spellings)}
    return re.compile("|".join(fnmatch.translate(f"{shape}*") for shape in sorted(shapes)))

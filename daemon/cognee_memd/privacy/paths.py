"""Which paths hold credentials: the built-in names, besides the user's globs."""

import fnmatch

from cognee_memd.privacy.globs import is_denied_by
from cognee_memd.privacy.patterns import compiled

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

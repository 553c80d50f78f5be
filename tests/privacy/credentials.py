"""Made-up credentials in the places where they turn up.

Written from the vendors' formats, and importing nothing from the redactor. A shape is literal
text with `{ALPHABET LENGTH}` for each random part.
"""

import base64
import json
import random
import re
import string
import textwrap
from typing import NamedTuple

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "u": string.ascii_letters + string.digits + "-_",
    "b": string.ascii_letters + string.digits + "+/",
    "h": "0123456789abcdef",
    "C": string.ascii_uppercase + "234567",
    "d": string.digits,
    "l": string.ascii_lowercase,
    "s": "!@#%^*",
}

# Recognisable wherever they stand.
PREFIXED = {
    "1password": "ops_eyJ{a120}",
    "age": "AGE-SECRET-KEY-1{C58}",
    "alibaba": "LTAI5t{a18}",
    "anthropic": "sk-ant-api03-{u93}AA",
    "anthropic oauth": "sk-ant-oat01-{u95}",
    "atlassian": "ATATT3xFfGF0{u170}={h8}",
    "aws key id": "AKIA{C16}",
    "aws temporary key id": "ASIA{C16}",
    "brevo": "xkeysib-{h64}-{a16}",
    "databricks": "dapi{h32}",
    "deepseek": "sk-{h32}",
    "digitalocean": "dop_v1_{h64}",
    "docker hub": "dckr_pat_{u27}",
    "doppler": "dp.st.dev.{a43}",
    "figma": "figd_{u40}",
    "github": "ghp_{a36}",
    "github app": "ghs_{a36}",
    "github fine-grained": "github_pat_11{a20}_{a59}",
    "gitlab": "glpat-{u20}",
    "gitlab runner": "glrt-{u20}",
    "google api": "AIzaSy{u33}",
    "google client": "GOCSPX-{u28}",
    "google oauth": "ya29.a0{u140}",
    "grafana": "glsa_{a32}_{h8}",
    "groq": "gsk_{a52}",
    "hugging face": "hf_{a34}",
    "jwt": "eyJhbGciOi{a26}.eyJzdWIi{u60}.{u43}",
    "langsmith": "lsv2_pt_{h32}_{h10}",
    "linear": "lin_api_{a40}",
    "mailgun": "key-{h32}",
    "new relic": "NRAK-{C27}",
    "notion": "ntn_{d11}{a35}",
    "npm": "npm_{a36}",
    "openai": "sk-{a48}",
    "openai project": "sk-proj-{u156}",
    "openrouter": "sk-or-v1-{h64}",
    "perplexity": "pplx-{a48}",
    "planetscale": "pscale_pw_{u43}",
    "postman": "PMAK-{h24}-{h34}",
    "pypi": "pypi-AgEIcHlwaS5vcmc{u150}",
    "replicate": "r8_{a37}",
    "rubygems": "rubygems_{h48}",
    "sendgrid": "SG.{u22}.{u43}",
    "sentry": "sntryu_{h64}",
    "shopify": "shpat_{h32}",
    "slack bot": "xoxb-{d12}-{d13}-{a24}",
    "slack webhook": "https://hooks.slack.com/services/T{C8}/B{C10}/{a24}",
    "stripe": "sk_live_{a99}",
    "stripe webhook": "whsec_{a32}",
    "supabase": "sbp_{h40}",
    "tailscale": "tskey-auth-{a17}-{a32}",
    "telegram": "{d10}:AA{u33}",
    "vault": "hvs.{u90}",
    "xai": "xai-{a80}",
}
# Recognisable only by the name that they are given.
NAMED = {
    "aws secret": ("aws_secret_access_key", "{b40}"),
    "aws session": ("aws_session_token", "{b300}=="),
    "azure storage": ("account_key", "{b86}=="),
    "azure client": ("azure_client_secret", "{a3}8Q~{u34}"),
    "cloudflare": ("cloudflare_api_token", "{u40}"),
    "cognee": ("cognee_api_key", "{h64}"),
    "datadog": ("dd_api_key", "{h32}"),
    "django": ("secret_key", "{a12}{s2}{a20}{s1}{a15}"),
    "heroku": ("heroku_api_key", "{h8}-{h4}-{h4}-{h4}-{h12}"),
    "rails": ("secret_key_base", "{h128}"),
    "twilio": ("twilio_auth_token", "{h32}"),
    "strong password": ("db_password", "{a5}{s1}{a6}{s1}{a3}"),
    "weak password": ("smtp_pass", "{l8}{d2}"),
    "passphrase": ("passphrase", "{l6}-{l7}-{l6}-{l8}"),
}

ANYWHERE = {
    "alone": "{value}",
    "sentence": "I tried {value}, and it gave a 401.",
    "code span": "use `{value}` for now",
    "argument": 'client = Client("{value}")',
    "list": "['first', '{value}']",
    "escaped lines": r'{{"stdout": "created\n{value}\ndone"}}',
    "table": "| ci | {value} | active |",
}
BY_NAME = {
    "shell": "export {UPPER}={value}",
    "shell, quoted": "{UPPER}='{value}' ./deploy.sh",
    "powershell": '$env:{UPPER} = "{value}"',
    "docker": "docker run -e {UPPER}={value} app",
    "dockerfile": "ENV {UPPER} {value}",
    "flag": "deploy --{kebab} {value} --verbose",
    "flag with =": "deploy --{kebab}={value}",
    "json": '{{"{camel}": "{value}", "retries": 2}}',
    "escaped json": r'{{"body": "{{\"{name}\":\"{value}\"}}"}}',
    "yaml": "service:\n  {name}: {value}\n  port: 80",
    "yaml block": "{name}: |\n  {value}\nport: 80",
    "kubernetes": "- name: {UPPER}\n  value: {value}",
    "toml": '[service]\n{name} = "{value}"',
    "ini": "[default]\n{name} = {value}",
    "xml": "<{camel}>{value}</{camel}>",
    "python": 'connect({name}="{value}", timeout=3)',
    "python, typed": '{name}: str = "{value}"',
    "environ": 'os.environ["{UPPER}"] = "{value}"',
    "javascript": "const {camel} = '{value}';",
    "go": '{camel} := "{value}"',
    "ruby": ":{name} => '{value}',",
    "query string": "GET https://example.com/v1?{name}={value}&page=2",
    "header": "curl -H 'X-{kebab}: {value}' https://example.com",
    "diff": "@@ -1 +1 @@\n-{UPPER}=\n+{UPPER}={value}",
    "grep": "deploy.sh:12:{UPPER}={value}",
    "coloured": "\x1b[01;31m{UPPER}\x1b[m\x1b[K={value}",
    "prose": "my {name} is {value} if you need it",
}
BY_SYNTAX = {
    "bearer": 'curl -H "Authorization: Bearer {value}" https://example.com',
    "authorization in json": '{{"Authorization": "Token {value}"}}',
    "cookie": "Cookie: theme=dark; sid={value}",
    "database url": "DATABASE_URL=postgres://app:{value}@db.example.com:5432/shop",
    "git remote": "origin https://ci:{value}@example.com/a.git (fetch)",
    "curl -u": "curl -u admin:{value} https://example.com",
    "mysql -p": "mysql -h db -u root -p{value} shop",
    "docker login": "docker login -u ci -p '{value}' example.com",
    "connection string": "Server=db;User Id=sa;Password={value};Encrypt=true",
    "sql": "ALTER USER app WITH PASSWORD '{value}';",
}
KEY_LABELS = ("RSA ", "EC ", "OPENSSH ", "ENCRYPTED ", "")
KEY_FORMS = {
    "file": lambda lines: "\n".join(lines),
    "json": lambda lines: json.dumps({"pem": "\n".join(lines)}),
    "diff": lambda lines: "\n".join("+" + line for line in lines),
    "numbered": lambda lines: "\n".join(f"{n:6}\t{line}" for n, line in enumerate(lines)),
    "head": lambda lines: "\n".join(lines[:6]),
    "tail": lambda lines: "\n".join(lines[-6:]),
    "unterminated json": lambda lines: json.dumps("\n".join(lines[:-1])),
    "base64": lambda lines: base64.b64encode("\n".join(lines).encode()).decode(),
}


class Case(NamedTuple):
    kind: str
    surrounding: str
    text: str
    secret: str  # its random part

    def leaks_into(self, result):
        """Whether any eight characters in a row of the secret survive."""
        return any(self.secret[at : at + 8] in result for at in range(len(self.secret) - 7))


def make(shape, rng):
    """A credential, and the stretch of it from the first random character to the last."""
    value = re.sub(
        r"\{(\w)(\d+)\}", lambda m: "".join(rng.choices(ALPHABETS[m[1]], k=int(m[2]))), shape
    )
    # A Telegram bot's number is public.
    return value, value[shape.index("{") :].rpartition(":")[2].rstrip("=")


def private_key(label, rng):
    body = textwrap.wrap(base64.b64encode(rng.randbytes(rng.randrange(400, 1200))).decode(), 64)
    edge = "-----{} " + label + "PRIVATE" + " KEY-----"
    return [edge.format("BEGIN"), *body, edge.format("END")]


def cases(seed):
    rng = random.Random(seed)
    kinds = [(kind, "api_key", shape, ANYWHERE) for kind, shape in PREFIXED.items()]
    kinds += [(kind, name, shape, {}) for kind, (name, shape) in NAMED.items()]
    for kind, name, shape, own_surroundings in kinds:
        spellings = {
            "name": name,
            "UPPER": name.upper(),
            "kebab": name.replace("_", "-"),
            "camel": re.sub("_(.)", lambda m: m[1].upper(), name),
        }
        for surrounding, template in (own_surroundings | BY_NAME | BY_SYNTAX).items():
            value, secret = make(shape, rng)
            yield Case(kind, surrounding, template.format(value=value, **spellings), secret)
    for label in KEY_LABELS:
        for surrounding, form in KEY_FORMS.items():
            lines = private_key(label, rng)
            text = form(lines)
            secret = text[60:] if surrounding == "base64" else " ".join(lines[1:-1])
            yield Case(f"{label}private key", surrounding, text, secret)

"""Credentials known by their prefix or by the syntax around them.

A pattern is tried only where one of its hints starts, so ordinary text costs a few substring
searches and compiles nothing. To stay linear, a pattern may read without bound only once it is
sure to match. The last group that matched, or else the whole match, is what gets removed.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

Span = tuple[int, int]


class Rule(NamedTuple):
    name: str
    hints: str  # lower case, separated by |
    pattern: str
    sample: str


# A word's start, also after an escaped newline, a percent code or an escaped colour code.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[0-9]m))"
# Tells a random string from a variable's name.
_RANDOM = r"(?=[\w-]{0,64}?(?:[0-9]|[A-Z][a-z]{1,2}[A-Z]{2}))"
_NOT_A_REFERENCE = (
    r"(?!\$[{(]|\$[A-Z_]+\b|\$[a-z_]+\b|\{[\w.{ ]{0,60}\}|<[\w -]{1,40}>|%[s(]|\*{3})"
)
_ARGUMENT = (
    rf"""(?:\\?(?P<quote>["']))?{_NOT_A_REFERENCE}"""
    r"""(?P<secret>(?(quote)(?:(?!\\?(?P=quote)).)++|(?:(?!\\["n])[^\s"'])++))"""
)
_HEADER_VALUE = r"""\\{0,3}["']?\]?[ \t]{0,8}(?:=>|[:=]|(?<=["']),)[ \t]{0,40}\\{0,3}["'`]?"""
_LATER_IN_COMMAND = r"(?:[^\n|;]|(?<=\\)\n){0,300}?\s"
_FILLER = "a1B2c3D4e5" * 12
_HEX = "0a1b2c3d" * 8


def _token(name: str, prefixes: str, length: int, alphabet: str = r"\w-") -> Rule:
    """A vendor's token: one of `prefixes`, then at least `length` characters of `alphabet`."""
    starts = prefixes.split()
    choice = "|".join(starts).replace(".", r"\.")
    # Short prefixes occur in ordinary words and names, so ask for a digit or mixed case too.
    wordlike = min(map(len, starts)) < 6 and not prefixes.isupper()
    guard = (_START, r"(?=[\w.+/-]{0,64}?(?:[0-9]|[a-z][A-Z]))") if wordlike else ("", "")
    body = _HEX * 2 if alphabet == "0-9a-f" else _FILLER
    return Rule(
        name,
        "|".join(starts).lower(),
        f"{guard[0]}(?:{choice}){guard[1]}[{alphabet}]{{{length},}}+={{0,2}}",
        starts[0] + body[:length],
    )


_ALNUM = "A-Za-z0-9"
_DOTTED = r"\w.-"
_BASE64 = r"\w+/=-"

RULES = (
    _token("1password", "ops_eyJ", 40, _BASE64),
    _token("age", "AGE-SECRET-KEY-1", 40),
    _token("alibaba", "LTAI4 LTAI5", 16, _ALNUM),
    _token("anthropic", "sk-ant-", 16),
    _token("atlassian", "ATATT3 ATCTT3", 30, _BASE64),
    _token("aws-bedrock", "ABSK", 60, _BASE64),
    _token("brevo", "xkeysib- xsmtpsib-", 40),
    _token("buildkite", "bkua_", 30, _ALNUM),
    _token("circleci", "CCIPAT_", 30),
    _token("databricks", "dapi", 32, "0-9a-f"),
    _token("digitalocean", "dop_v1_ doo_v1_ dor_v1_", 40),
    _token("docker", "dckr_pat_ dckr_oat_", 20),
    _token("doppler", "dp.pt. dp.st. dp.sa. dp.ct.", 30, _DOTTED),
    _token("figma", "figd_", 30),
    _token("fly", "fm2_ fo1_", 40, _BASE64),
    _token("github", "ghp_ gho_ ghu_ ghs_ ghr_", 20, _ALNUM),
    _token("github-fine-grained", "github_pat_", 22),
    _token("gitlab", "glpat- glptt-", 20, _DOTTED),
    _token("gitlab-machine", "glrt- gldt- glcbt-", 20, _DOTTED),
    _token("google-api", "AIza", 30),
    _token("google-client", "GOCSPX-", 20),
    _token("google-oauth", "ya29. 1//0", 30, _DOTTED),
    _token("grafana", "glsa_ glc_", 32, _BASE64),
    _token("groq", "gsk_", 30, _ALNUM),
    _token("heroku", "HRKU-", 30),
    _token("huggingface", "hf_", 30, _ALNUM),
    _token("langsmith", "lsv2_pt_ lsv2_sk_", 30),
    _token("linear", "lin_api_ lin_oauth_", 30),
    _token("mailgun", "key-", 32, "0-9a-f"),
    _token("mapbox", "sk.eyJ", 30, _DOTTED),
    _token("netlify", "nfp_", 30, _ALNUM),
    _token("new-relic", "NRAK- NRII-", 24),
    _token("notion", "ntn_ secret_", 40, _ALNUM),
    _token("npm", "npm_", 30, _ALNUM),
    _token("nvidia", "nvapi-", 30),
    _token("openai", "sk-proj- sk-svcacct- sk-admin- sk-or-v1-", 16),
    _token("openai-style", "sk-", 20),
    _token("perplexity", "pplx-", 40, _ALNUM),
    _token("pinecone", "pcsk_", 30),
    _token("planetscale", "pscale_tkn_ pscale_pw_ pscale_oauth_", 30, _DOTTED),
    _token("postman", "PMAK-", 40),
    _token("pulumi", "pul-", 40, "0-9a-f"),
    _token("pypi", "pypi-Ag", 40),
    _token("replicate", "r8_", 30, _ALNUM),
    _token("rubygems", "rubygems_", 40, "0-9a-f"),
    _token("sendgrid", "SG.", 60, _DOTTED),
    _token("sentry", "sntrys_ sntryu_", 30, _BASE64),
    _token("shopify", "shpat_ shpss_ shpca_ shppa_", 30),
    _token("slack", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-", 16),
    _token("sonar", "sqp_ squ_ sqa_", 40, "0-9a-f"),
    _token("square", "sq0atp- sq0csp-", 20),
    _token("stripe", "sk_live_ sk_test_ rk_live_ rk_test_", 16, _ALNUM),
    _token("stripe-webhook", "whsec_", 24, _BASE64),
    _token("supabase", "sbp_ sb_secret_", 30),
    _token("tailscale", "tskey-", 20),
    _token("tavily", "tvly-", 24),
    _token("vault", "hvs. hvb. hvr.", 24),
    _token("xai", "xai-", 40, _ALNUM),
    Rule("aws", "akia|asia", _START + r"A[KS]IA[A-Z0-9]{16}(?![A-Z0-9])", "AKIA" + "A2B3" * 4),
    Rule(
        "aws-pair",
        "akia|asia",
        r"A[KS]IA[A-Z0-9]{16}[\s,:'\"]{1,8}(?P<secret>[A-Za-z0-9+/]{40})(?![\w+/])",
        "AKIA" + "A2B3" * 4 + "," + _FILLER[:40],
    ),
    Rule(
        "jwt",
        "eyj",
        _START + r"eyJ[\w-]{8,2000}+\.(?=[\w.-]{10})[\w-]*+(?:\.[\w-]++)*+",
        f"eyJ{_FILLER[:20]}.eyJ{_FILLER[:30]}.{_FILLER[:43]}",
    ),
    Rule("telegram", ":aa", r"(?<=\d{6}):(?P<secret>AA[\w-]{30,}+)", "12345678:AA" + _FILLER[:33]),
    Rule(
        "terraform",
        ".atlasv1.",
        r"\.atlasv1\.(?P<secret>[\w=-]{40,}+)",
        "abc.atlasv1." + _FILLER[:60],
    ),
    Rule(
        "webhook",
        "hooks.slack.com/|/api/webhooks/|/webhookb2/",
        r"(?:hooks\.slack\.com/[a-z]{1,12}|/api/webhooks|/webhookb2)/(?P<secret>[\w/@-]{24,}+)",
        "https://hooks.slack.com/services/" + _FILLER[:44],
    ),
    Rule(
        "signed-url",
        "sig=|signature=",
        r"(?<=[?&;-])(?i:sig|signature)=(?P<secret>[\w%+/=-]{16,}+)",
        "https://example.com/a?sig=" + _FILLER[:40],
    ),
    Rule(
        "url-password",
        "://|:\\/\\/",
        # The last @ ends it, as people paste passwords unescaped. A port is not a password.
        rf""":\\?/\\?/[^\s:/"'<>]{{0,128}}+:{_NOT_A_REFERENCE}"""
        r"(?!\d{1,5}[/,?](?![A-Za-z0-9+/=]{30,512}+@)|[\da-f:]{0,40}\])"
        r"""(?P<secret>[^\s"/]{1,2000}|[^\s"@]{1,512})@(?=[\w\[$/{<])""",
        "postgres://app:" + _FILLER[:12] + "@db/shop",
    ),
    Rule(
        "url-token",
        "://",
        rf"://{_RANDOM}(?P<secret>[\w-]{{20,256}}+):?@",
        f"https://{_HEX[:32]}@example.com/1",
    ),
    Rule(
        "authorization",
        "authorization",
        rf"(?i:authorization){_HEADER_VALUE}(?:"
        r"(?:Digest|OAuth|AWS4-HMAC-SHA256) (?=\w{1,40}=)(?P<secret>[^\n']++)|"
        r"(?i:bearer|basic|token|bot|api-?key|key|negotiate|ntlm|ssws|oauth) {1,8}"
        r"(?!(?i:token|auth|header)\b)(?P<credential>[\w.~+/=:|!@#%^*&-]{3,}+)|"
        rf"(?:[A-Za-z-]{{1,30}} )?{_RANDOM}(?P<bare>[\w.~+/=:-]{{8,}}+))",
        "Authorization: Basic " + _FILLER[:24],
    ),
    Rule(
        "bearer",
        "bearer ",
        rf"(?i:bearer) {{1,8}}(?:{_RANDOM}|(?=[\w.-]{{24}}))(?P<secret>[\w.~+/|-]{{12,}}+=*+)",
        "send Bearer " + _FILLER[:24],
    ),
    Rule(
        "cookie",
        "cookie",
        rf"(?i:cookie)(?:{_HEADER_VALUE}|(?<=--cookie) ['\"]?)"
        r"""(?P<secret>[\w.%-]{1,80}+=(?:[^\n"'\\]|(?<==)"[^\s"]{0,4000}+")++)""",
        "Cookie: sid=" + _FILLER[:24],
    ),
    Rule(
        "user-flag",
        " -u|\t-u|--user|--proxy-user|--auth",
        r"""(?:\s-[uU] {0,8}|--(?:user|proxy-user|auth)[ =])(?:\\?(?P<quote>["']))?"""
        rf"""[^\s:"'+]{{0,128}}+:(?!//[a-z]|\d{{1,5}}(?![^\s"'])){_NOT_A_REFERENCE}"""
        r"""(?P<secret>(?(quote)(?:(?!\\?(?P=quote)).)++|(?:(?!\\["n])[^\s"])++))""",
        "curl -u app:" + _FILLER[:12],
    ),
    Rule(
        "curl-cookie",
        "curl ",
        rf"""curl{_LATER_IN_COMMAND}-b \\?["']?(?P<secret>[\w.-]{{1,80}}+=[^\n"'\\]++)""",
        f"curl -b 'sid={_FILLER[:24]}'",
    ),
    Rule(
        "mysql-flag",
        "mysql|mariadb",
        rf"(?:mysql|mariadb){_LATER_IN_COMMAND}-p(?!\d{{2,5}}:\d){_ARGUMENT}",
        "mysql -u root -p" + _FILLER[:12],
    ),
    Rule(
        "login-flag",
        "sshpass| login |mongo",
        rf"(?:sshpass| login(?= )|mongo(?:sh|dump|restore|export|import)?(?= )){_LATER_IN_COMMAND}"
        rf"-p ?(?!\d{{2,5}}:\d){_ARGUMENT}",
        "docker login -u app -p " + _FILLER[:12],
    ),
    Rule(
        "piped-password",
        "echo ",
        r"""echo (?:-n )?["']?(?!\$)(?P<secret>[^\s"']{1,500}+)["']? ?\|"""
        r"(?=.{0,200}?(?:--password-stdin|--with-token|sudo -S|secret (?:set|put)|chpasswd))",
        f"echo {_FILLER[:12]} | docker login --password-stdin",
    ),
    Rule(
        "redis-flag",
        "redis-cli",
        rf"redis-cli{_LATER_IN_COMMAND}(?:-a|AUTH) {_ARGUMENT}",
        "redis-cli -a " + _FILLER[:12],
    ),
    Rule(
        "openssl-flag",
        " pass:",
        rf" pass:{_ARGUMENT}",
        "openssl rsa -passin pass:" + _FILLER[:12],
    ),
    Rule(
        "sql-password",
        "identified ",
        rf"""(?i:identified (?:with \w{{1,40}} )?by) (?=\\?["']){_ARGUMENT}""",
        f"CREATE USER app IDENTIFIED BY '{_FILLER[:12]}'",
    ),
    Rule(
        "encoded-private-key",
        "ls0tls1crudjti",
        r"LS0tLS1CRUdJTi[A-Za-z0-9+/=]{40,}+",
        "LS0tLS1CRUdJTi" + _FILLER,
    ),
)

_HINTS = [(hint, rule.pattern) for rule in RULES for hint in rule.hints.split("|")]


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def find_known_credentials(text: str, lowered: str) -> Iterator[Span]:
    for hint, pattern in [entry for entry in _HINTS if entry[0] in lowered]:
        at = lowered.find(hint)
        while at >= 0:
            match = compiled(pattern).match(text, at)
            if match:
                yield match.span(match.lastindex or 0)
            at = lowered.find(hint, match.end() if match else at + 1)

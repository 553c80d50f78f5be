"""Credentials known by the syntax around them.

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
_COOKIE = r"""[\w.%-]{1,80}+=(?:"[^\s"]{0,4000}+"|[^\s;"'`\\]*+)"""
_LATER_IN_COMMAND = r"(?:[^\n|;]|(?<=\\)\n){0,300}?\s"
# A container's own -u takes a user and a group.
_RUNS_AS = (
    r"(?:docker|podman)(?:[ -]compose)? (?:run|exec)(?> -[dit]++| --rm| --?[\w-]++[ =]\S++)*?"
    r" (?:-u ?|--user[ =])[a-z\d_-]+:[a-z_-]+$"
)
FILLER = "a1B2c3D4e5" * 16
HEX = "0a1b2c3d" * 8


RULES = (
    Rule(
        "aws-pair",
        "akia|asia",
        r"A[KS]IA[A-Z0-9]{16}[\s,:'\"]{1,8}(?P<secret>[A-Za-z0-9+/]{40})(?![\w+/])",
        "AKIA" + "A2B3" * 4 + "," + FILLER[:40],
    ),
    Rule("telegram", ":aa", r"(?<=\d{6}):(?P<secret>AA[\w-]{30,}+)", "12345678:AA" + FILLER[:33]),
    Rule(
        "webhook",
        "hooks.slack.com/|/api/webhooks/|/webhookb2/",
        r"(?:hooks\.slack\.com/[a-z]{1,12}|/api/webhooks|/webhookb2)/(?P<secret>[\w/@-]{24,}+)",
        "https://hooks.slack.com/services/" + FILLER[:44],
    ),
    Rule(
        "signed-url",
        "sig=|signature=",
        r"(?<=[?&;-])(?i:sig|signature)=(?P<secret>[\w%+/=-]{16,}+)",
        "https://example.com/a?sig=" + FILLER[:40],
    ),
    Rule(
        "url-password",
        "://|:\\/\\/",
        # The last @ ends it, as people paste passwords unescaped. A port is not a password.
        rf""":\\?/\\?/[^\s:/"'<>]{{0,128}}+:{_NOT_A_REFERENCE}"""
        r"(?!\d{1,5}[/,?](?![A-Za-z0-9+/=]{30,512}+@)|[\da-f:]{0,40}\])"
        r"""(?P<secret>[^\s"/]{1,2000}|[^\s"@]{1,512})@(?=[\w\[$/{<])""",
        "postgres://app:" + FILLER[:12] + "@db/shop",
    ),
    Rule(
        "url-token",
        "://",
        rf"://{_RANDOM}(?P<secret>[\w-]{{20,256}}+):?@",
        f"https://{HEX[:32]}@example.com/1",
    ),
    Rule(
        "authorization",
        "authorization",
        rf"(?i:authorization){_HEADER_VALUE}(?:"
        r"(?:Digest|OAuth|AWS4-HMAC-SHA256) (?=\w{1,40}=)(?P<secret>[^\n']++)|"
        r"(?i:bearer|basic|token|bot|api-?key|key|negotiate|ntlm|ssws|oauth) {1,8}"
        r"(?!(?i:token|auth|header)\b)(?P<credential>[\w.~+/=:|!@#%^*&-]{3,}+)|"
        rf"(?:[A-Za-z-]{{1,30}} )?{_RANDOM}(?P<bare>[\w.~+/=:-]{{8,}}+))",
        "Authorization: Basic " + FILLER[:24],
    ),
    Rule(
        "bearer",
        "bearer ",
        rf"(?i:bearer) {{1,8}}(?:{_RANDOM}|(?=[\w.-]{{24}}))(?P<secret>[\w.~+/|-]{{12,}}+=*+)",
        "send Bearer " + FILLER[:24],
    ),
    Rule(
        "cookie",
        "cookie",
        rf"(?i:cookie)(?:{_HEADER_VALUE}|(?<=--cookie) ['\"]?)"
        # Only pairs go, and none that starts with a cookie's attribute: the rest is a sentence.
        r"(?!(?i:samesite|max-age|path|domain|expires|secure|httponly|partitioned)=)"
        rf"(?P<secret>{_COOKIE}(?:[;,] ?{_COOKIE})*+)",
        "Cookie: sid=" + FILLER[:24],
    ),
    Rule(
        "user-flag",
        " -u|\t-u|--user|--proxy-user|--auth",
        r"""(?:\s-[uU] {0,8}|--(?:user|proxy-user|auth)[ =])(?:\\?(?P<quote>["']))?"""
        rf"""[^\s:"'+]{{0,128}}+:(?!//[a-z]|\d{{1,5}}(?![^\s"'])){_NOT_A_REFERENCE}"""
        r"""(?P<secret>(?(quote)(?:(?!\\?(?P=quote)).)++|(?:(?!\\["n])[^\s"])++))""",
        "curl -u app:" + FILLER[:12],
    ),
    Rule(
        "curl-cookie",
        "curl ",
        rf"""curl{_LATER_IN_COMMAND}-b \\?["']?(?P<secret>[\w.-]{{1,80}}+=[^\n"'\\]++)""",
        f"curl -b 'sid={FILLER[:24]}'",
    ),
    Rule(
        "mysql-flag",
        "mysql|mariadb",
        rf"(?:mysql|mariadb){_LATER_IN_COMMAND}-p(?!\d{{2,5}}:\d){_ARGUMENT}",
        "mysql -u root -p" + FILLER[:12],
    ),
    Rule(
        "login-flag",
        "sshpass| login |mongo",
        rf"(?:sshpass| login(?= )|mongo(?:sh|dump|restore|export|import)?(?= )){_LATER_IN_COMMAND}"
        rf"-p ?(?!\d{{2,5}}:\d){_ARGUMENT}",
        "docker login -u app -p " + FILLER[:12],
    ),
    Rule(
        "piped-password",
        "echo ",
        r"""echo (?:-n )?["']?(?!\$)(?P<secret>[^\s"']{1,500}+)["']? ?\|"""
        r"(?=.{0,200}?(?:--password-stdin|--with-token|sudo -S|secret (?:set|put)|chpasswd))",
        f"echo {FILLER[:12]} | docker login --password-stdin",
    ),
    Rule(
        "redis-flag",
        "redis-cli",
        rf"redis-cli{_LATER_IN_COMMAND}(?:-a|AUTH) {_ARGUMENT}",
        "redis-cli -a " + FILLER[:12],
    ),
    Rule(
        "openssl-flag",
        " pass:",
        rf"(?:(?<=-pass)|(?<=-passin)|(?<=-passout)|(?<=-password)) pass:{_ARGUMENT}",
        "openssl rsa -passin pass:" + FILLER[:12],
    ),
    Rule(
        "sql-password",
        "identified ",
        rf"""(?i:identified (?:with \w{{1,40}} )?by) (?=\\?["']){_ARGUMENT}""",
        f"CREATE USER app IDENTIFIED BY '{FILLER[:12]}'",
    ),
)


def hints_of(rules: tuple[Rule, ...]) -> list[tuple[str, str]]:
    return [(hint, rule.pattern) for rule in rules for hint in rule.hints.split("|")]


_HINTS = hints_of(RULES)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def find_by_syntax(text: str, lowered: str) -> Iterator[Span]:
    for start, end in find_by_rules(_HINTS, lowered, text, lowered):
        line = text[max(0, start - 300) : end].rpartition("\n")[2]
        if not (" run " in line or " exec " in line) or not compiled(_RUNS_AS).search(line):
            yield start, end
    # Go's MySQL address, user:password@tcp(host), is the one form that is named afterwards.
    if "@tcp(" in text:
        for address in compiled(r""":([^\s:"'${%][^\s:"']{0,128})@tcp\(""").finditer(text):
            yield address.span(1)


def find_by_rules(
    hints: list[tuple[str, str]], excerpt: str, text: str, lowered: str
) -> Iterator[Span]:
    """Try the rules whose hint occurs in `excerpt`, which holds all that they could match."""
    for hint, pattern in [entry for entry in hints if entry[0] in excerpt]:
        at = lowered.find(hint)
        while at >= 0:
            match = compiled(pattern).match(text, at)
            if match:
                yield match.span(match.lastindex or 0)
            at = lowered.find(hint, match.end() if match else at + 1)

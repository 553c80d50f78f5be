"""Tokens known by their vendor's prefix. They are sought only among a text's odd words."""

from collections.abc import Iterator

from cognee_memd.privacy.looks import Words
from cognee_memd.privacy.patterns import FILLER, HEX, Rule, Span, find_by_rules, hints_of

SHORTEST_TOKEN = 18

# A word's start, also after an escaped newline, a percent code or an escaped colour code.
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[0-9]m))"


def _token(name: str, prefixes: str, length: int, alphabet: str = r"\w-") -> Rule:
    """A vendor's token: one of `prefixes`, then at least `length` characters of `alphabet`."""
    starts = prefixes.split()
    choice = "|".join(starts).replace(".", r"\.")
    # Short prefixes occur in ordinary words and names, so ask for a digit or mixed case too.
    wordlike = min(map(len, starts)) < 6 and not prefixes.isupper()
    guard = (WORD_START, r"(?=[\w.+/-]{0,64}?(?:[0-9]|[a-z][A-Z]))") if wordlike else ("", "")
    body = HEX * 2 if alphabet == "0-9a-f" else FILLER
    return Rule(
        name,
        "|".join(starts).lower(),
        f"{guard[0]}(?:{choice}){guard[1]}[{alphabet}]{{{length},}}+={{0,2}}",
        starts[0] + body[:length],
    )


_ALNUM = "A-Za-z0-9"
_DOTTED = r"\w.-"
_BASE64 = r"\w+/=-"

_AWS = WORD_START + r"A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}(?![A-Z0-9])"

VENDORS = (
    _token("1password", "ops_eyJ", 40, _BASE64),
    _token("adobe", "p8e-", 32),
    _token("age", "AGE-SECRET-KEY-1", 40),
    _token("alibaba", "LTAI4 LTAI5", 16, _ALNUM),
    _token("anthropic", "sk-ant-", 16),
    _token("artifactory", "AKCp cmVmd", 50, _ALNUM),
    _token("atlassian", "ATATT3 ATCTT3", 30, _BASE64),
    _token("aws-bedrock", "ABSK", 60, _BASE64),
    _token("aws-bedrock-short", "bedrock-api-key-", 28, _BASE64),
    _token("brevo", "xkeysib- xsmtpsib-", 40),
    _token("buildkite", "bkua_", 30, _ALNUM),
    _token("circleci", "CCIPAT_", 30),
    _token("clojars", "CLOJARS_", 60, _ALNUM),
    _token("cloudflare-origin", "v1.0-", 160),
    _token("databricks", "dapi", 32, "0-9a-f"),
    _token("defined", "dnkey-", 60),
    _token("digitalocean", "dop_v1_ doo_v1_ dor_v1_", 40),
    _token("docker", "dckr_pat_ dckr_oat_", 20),
    _token("doppler", "dp.pt. dp.st. dp.sa. dp.ct.", 30, _DOTTED),
    _token("dropbox", "sl.", 130, _DOTTED),
    _token("duffel", "duffel_test_ duffel_live_", 40),
    _token("dynatrace", "dt0c01.", 80, _DOTTED),
    _token("easypost", "EZAK EZTK", 50, _ALNUM),
    _token("facebook-square", "EAA", 56),
    _token("figma", "figd_", 30),
    _token("flutterwave", "FLWSECK_TEST- FLWSECK-", 12),
    _token("fly", "fm2_ fo1_ fm1a_ fm1r_", 40, _BASE64),
    _token("frameio", "fio-u-", 60),
    _token("github", "ghp_ gho_ ghu_ ghs_ ghr_", 20, _ALNUM),
    _token("github-fine-grained", "github_pat_", 22),
    _token("gitlab", "glpat- glptt-", 20, _DOTTED),
    _token("gitlab-machine", "glrt- gldt- glcbt-", 20, _DOTTED),
    _token("gitlab-other", "glffct- glft- glimt- glagent- gloas- glsoat- GR1348941", 20),
    _token("google-api", "AIza", 30),
    _token("google-client", "GOCSPX-", 20),
    _token("google-oauth", "ya29. 1//0", 30, _DOTTED),
    _token("grafana", "glsa_ glc_", 32, _BASE64),
    _token("grafana-legacy", "eyJrIjoi", 60, _BASE64),
    _token("groq", "gsk_", 30, _ALNUM),
    _token("heroku", "HRKU-", 30),
    _token("huggingface", "hf_", 30, _ALNUM),
    _token("huggingface-org", "api_org_", 34, _ALNUM),
    _token("infracost", "ico-", 32, _ALNUM),
    _token("intra42", "s-s4t2ud- s-s4t2af-", 60),
    _token("jwt-encoded", "ZXlK", 60, _BASE64),
    _token("langsmith", "lsv2_pt_ lsv2_sk_", 30),
    _token("linear", "lin_api_ lin_oauth_", 30),
    _token("mailgun", "key-", 32, "0-9a-f"),
    _token("mapbox", "sk.eyJ", 30, _DOTTED),
    _token("netlify", "nfp_", 30, _ALNUM),
    _token("new-relic", "NRAK- NRII-", 24),
    _token("notion", "ntn_ secret_", 40, _ALNUM),
    _token("npm", "npm_", 30, _ALNUM),
    _token("nvidia", "nvapi-", 30),
    _token("octopus", "API-", 26, _ALNUM),
    _token("openai", "sk-proj- sk-svcacct- sk-admin- sk-or-v1-", 16),
    _token("openai-style", "sk-", 20),
    _token("openshift", "sha256~", 43),
    _token("perplexity", "pplx-", 40, _ALNUM),
    _token("pinecone", "pcsk_", 30),
    _token("planetscale", "pscale_tkn_ pscale_pw_ pscale_oauth_", 30, _DOTTED),
    _token("postman", "PMAK-", 40),
    _token("prefect", "pnu_ pnb_", 36, _ALNUM),
    _token("pulumi", "pul-", 40, "0-9a-f"),
    _token("pypi", "pypi-Ag", 40),
    _token("readme", "rdme_", 60, _ALNUM),
    _token("replicate", "r8_", 30, _ALNUM),
    _token("rubygems", "rubygems_", 40, "0-9a-f"),
    _token("scalingo", "tk-us-", 48),
    _token("sendgrid", "SG.", 60, _DOTTED),
    _token("sentry", "sntrys_ sntryu_", 30, _BASE64),
    _token("settlemint", "sm_aat_ sm_pat_ sm_sat_", 16, _ALNUM),
    _token("shippo", "shippo_live_ shippo_test_", 40),
    _token("shopify", "shpat_ shpss_ shpca_ shppa_", 30),
    _token("slack", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xoxo- xapp-", 16),
    _token("sonar", "sqp_ squ_ sqa_", 40, "0-9a-f"),
    _token("sourcegraph", "sgp_", 40),
    _token("square", "sq0atp- sq0csp-", 20),
    _token("stripe", "sk_live_ sk_test_ rk_live_ rk_test_ sk_prod_ rk_prod_", 16, _ALNUM),
    _token("stripe-webhook", "whsec_", 24, _BASE64),
    _token("supabase", "sbp_ sb_secret_", 30),
    _token("tailscale", "tskey-", 20),
    _token("tavily", "tvly-", 24),
    _token("twilio", "SK", 32, "0-9a-f"),
    _token("typeform", "tfp_", 50, _DOTTED),
    _token("vault", "hvs. hvb. hvr.", 24),
    _token("xai", "xai-", 40, _ALNUM),
    _token("yandex", "AQVN", 35),
    Rule("aws", "akia|asia|abia|acca", _AWS, "AKIA" + "A2B3" * 4),
    Rule("1password-key", "a3-", r"A3-[A-Z0-9]{6}-[A-Z0-9-]{29,}+", "A3-A2B3C4" + "-A2B3C" * 5),
    Rule(
        "airtable",
        "pat",
        r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}",
        f"pat{FILLER[:14]}.{HEX}",
    ),
    Rule(
        "azure-ad",
        "q~",
        r"(?<=[\w~.]{3}\d)Q~[\w~.-]{31,}+",
        "abc8Q~" + FILLER[:34],
    ),
    Rule(
        "harness",
        "pat.|sat.",
        r"[ps]at\.[\w-]{22}\.[A-Za-z0-9]{24}\.[A-Za-z0-9]{20}",
        f"pat.{FILLER[:22]}.{FILLER[:24]}.{FILLER[:20]}",
    ),
    Rule(
        "one-time-link",
        "reset|invit|verif|confirm|magic|activat",
        r"(?<=[/_-])(?:reset|invit|verif|confirm|magic|activat)[a-z_-]{0,20}+/(?:\w{1,12}+/)?"
        r"(?=(?:[\w-]{0,40}?\d[A-Za-z]){2})(?P<secret>[\w-]{20,200}+)(?![\w-]|\.\w)",
        "https://example.com/invite/" + FILLER[:24],
    ),
    Rule(
        "plaid",
        "access-",
        r"access-(?:sandbox|development|production)-[0-9a-f-]{36}",
        "access-sandbox-" + HEX[:36],
    ),
    Rule(
        "jwt",
        "eyj",
        WORD_START + r"eyJ[\w-]{8,2000}+\.(?=[\w.-]{10})[\w-]*+(?:\.[\w-]++)*+",
        f"eyJ{FILLER[:20]}.eyJ{FILLER[:30]}.{FILLER[:43]}",
    ),
    Rule(
        "terraform",
        ".atlasv1.",
        r"\.atlasv1\.(?P<secret>[\w=-]{40,}+)",
        "abc.atlasv1." + FILLER[:60],
    ),
    Rule(
        "encoded-private-key",
        "ls0tls1crudjti",
        r"LS0tLS1CRUdJTi[A-Za-z0-9+/=]{40,}+",
        "LS0tLS1CRUdJTi" + FILLER,
    ),
)
_HINTS = hints_of(VENDORS)


def find_vendor_tokens(text: str, words: Words) -> Iterator[Span]:
    if long_words := " ".join([word for _, word in words.odd if len(word) >= SHORTEST_TOKEN]):
        yield from find_by_rules(_HINTS, long_words.lower(), text, words.lowered)

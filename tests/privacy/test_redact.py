import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cognee_memd.base.errors import UserError
from cognee_memd.privacy.patterns import RULES, compiled
from cognee_memd.privacy.redact import CUT_CONTEXT, OMITTED, PatternTooSlow, Redactor
from cognee_memd.privacy.vendors import VENDORS
from tests.privacy.credentials import Case, cases, make, private_key

redactor = Redactor()
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)
VALUE = make("Zq7{a21}", random.Random(1))[0]
TOKEN = make("ghp_{a36}", random.Random(2))[0]
CASES = list(cases(seed=1))


@pytest.mark.parametrize("rule", RULES + VENDORS, ids=lambda rule: rule.name)
def test_each_rule_matches_its_sample(rule):
    assert compiled(rule.pattern).search(rule.sample)
    assert "[redacted]" in redactor.redact(rule.sample)


def test_no_kind_is_missed_in_any_surrounding():
    assert [case for case in CASES if case.leaks_into(redactor.clean(case.text, 10_000))] == []


@pytest.mark.parametrize(
    "template",
    [
        "export API_TOKEN=§ && make",
        "TOKEN=§",
        "token: §",
        "PGPASSWORD=§ psql",
        "STRIPE_KEY=§",
        "OPENAI_API_KEY_2=§",
        "spring.datasource.password=§",
        "//registry.example.com/:_authToken=§",
        '{"auths": {"example.com": {"auth": "§"}}}',
        '{"name": "DB_PASSWORD", "value": "§"}',
        '<add key="ApiKey" value="§" />',
        'os.environ.setdefault("API_KEY", "§")',
        'os.getenv("SECRET_KEY", "§")',
        'API_KEY="${API_KEY:-§}"',
        'db.setPassword("§");',
        'if password == "§":',
        'const apiKey: string = "§";',
        'let token = r"§";',
        'password = """§"""',
        "headers['Authorization'] = 'Bearer §'",
        'req.Header.Set("Authorization", "Bearer §")',
        "Proxy-Authorization: §",
        "PRIVATE-TOKEN: §",
        "aws configure set aws_secret_access_key §",
        "machine example.com login me password §",
        "redis://:§@cache:6379/0",
        "app:§@tcp(db:3306)/shop",
        "sshpass -p § ssh host",
        "curl \\\n  --user 'me:§' \\\n  https://example.com",
        "Here is my API key: §",
        "The password for the staging database is §.",
        "I changed the password to `§`",
        "use the token § for this",
        "the key is §",
        "**Password:** §",
        "| api_key | § |",
        'SECRET_KEY = (\n    "§"\n)',
        'get(url, auth=("me", "§"))',
        'api_keys = ["§"]',
        "AWS Secret Access Key [None]: §",
        "next=%2F%3Fx&password%3D§",
        "echo § | docker login --password-stdin",
        "“password”：“§”",
        "İİİ password=§",
        "first\r\nAPI_KEY=§\r\nlast",
    ],
)
def test_only_the_value_goes(template):
    assert redactor.redact(template.replace("§", VALUE)) == template.replace("§", "[redacted]")


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("my password is §", "swordfish"),
        ("password: §\nuser: me", "correct horse battery staple"),
        ("POSTGRES_PASSWORD: §", "postgres"),
        ("PASSWORD='§'", "two words"),
        ('{"password": "§"}', r"quo\"ted"),
        ("DB_PASS=§", "1234"),
        ("DB_PASS=§ make", "$3cr3t(x"),
        ("API_TOKEN=§", "madeup"),
        ("API_TOKEN=§", "made-up-secret-value"),
        ("mysql --password=§ shop", "root"),
        ("mysql://root:§@db/shop", "p@ss#w0rd"),
        ("postgres://app:§@db/shop", "06/" + VALUE * 2),
        ("curl -u app:§ example.com", "81+" + VALUE),
        ("ACCOUNT_KEY=§", "/n/" + VALUE * 2),
        ("deploy --api-token § now", "-" + VALUE),
        ("use § here", "NRAK-" + "QWERTYUIO" * 3),
        ("Uid=sa;Pwd=§;Database=shop", "letmein"),
    ],
)
def test_weak_and_awkward_passwords_go(template, value):
    assert redactor.redact(template.replace("§", value)) == template.replace("§", "[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "session_id=3f2b8c1e-7a4d-4e9b-b6f0-2c5d8e1a9b37",
        "cache_key: 9fceb02d0ae598e95dc970b74767f193",
        "sha256:" + "0f3a" * 16,
        "password = getpass.getpass()",
        'password = os.environ["DB_PASSWORD"]',
        "connect(user=user, password=password)",
        "self.password = password",
        "def login(password: str, token: Token | None = None):",
        "apiKey: process.env.API_KEY,",
        "const accessToken = await refresh();",
        'password = input("Password: ")',
        "token, value = parse(value)",
        "token = next_token",
        'config["apiKey"] = configured_value',
        "def sign(private_key: Ed25519PrivateKey):",
        "invalid token (request req_011CXk9mPq2vLw8nRt4zYb6c)",
        "Rotate the token in 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "max_tokens=4096, input_tokens: 1234567",
        "API_KEY=$OTHER_KEY TOKEN=${TOKEN} PASSWORD=$(pass generate)",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "id-token: write",
        "API_KEY=<your-key>",
        "PWD=/home/me/shop",
        "PASSWORD_MIN_LENGTH=12",
        "token_url = 'https://example.com/oauth2/token'",
        "secretName: shop-tls",
        'headers = {"Authorization": f"Bearer {token}"}',
        "--- PASS: TestRetry2 (0.00s)",
        "tests/test_auth.py::test_token PASSED",
        "tests/test_auth.py:12: in test_password",
        "FAILED tests/test_auth.py::test_password - AssertionError",
        "src/token.py:12:import base64",
        "cat: /etc/passwd: Permission denied",
        "The token is expired, and the password is wrong.",
        "We hash the password with argon2id because bcrypt truncates.",
        "We moved the token to localStorage because the cookie was dropped.",
        "We changed the password to argon2id hashing.",
        "The token is base64-encoded and the secret is 32-byte.",
        "Invalid token: signature mismatch",
        "error: invalid password: authentication failed",
        "Use the --password flag, or --token instead.",
        "docker run -u 1000:1000 -p 3306:3306 mysql",
        "git push -u origin main:main",
        "date -u +%H:%M",
        "mkdir -p task-scheduler-with-a-long-name-v2",
        "ssh://git@example.com:22/shop.git http://localhost:3000/@vite/client",
        "pip install sk-learn-contrib-extensions",
        'if line.startswith("-----BEGIN ' + 'PRIVATE KEY-----"):\n    return parse(line)',
        "private <T> List<Private2> items;",
        "fn load() -> PKey<Private> {\n    read()\n}",
        "<Route element={<Private><Home /></Private>} /> renders twice",
        "Wrap it in <Private> because guests could open it.",
        "Text in `<private>` tags is not kept.",
        "The session cookie: SameSite=Lax because Strict broke the login redirect.",
        "If checks pass: merge it.",
        "**If checks pass:** Proceed with the release.",
        "**Token refresh** happens once an hour.",
        "Add --token support to the client.",
        "API_KEY= make test",
        "Fixed in CPython#98765.",
        "--- PASS: TestGetGitDirInPath_NotARepo (0.00s)\n--- PASS: TestAuth_Key (0.00s)",
        "const API_KEY = 'REDACTED';",
        "The login bug is shop#1234, or acme/Shop#1234, or Issue#12345.",
        "GET /verify/email-address-for-oauth2-users and db/reset/20240101_add2fa_and_b2b.sql",
        "TOKEN_LIMIT=200000 PASSWORD_POLICY=strict",
        "Use bcrypt for the password hashing, and use Redis as the secret store.",
        "| Field | Type |\n|---|---|\n| password | string |\n| email | varchar |",
        "if not password:\n    return",
        "auth.login(user1Name, hashedPassword2)",
        'password rules: /^[A-Za-z0-9_$]*$/ and "bcrypt": "^5.1.0"',
        "2026-02-26T05:08:49.5145613Z (pass) login works",
        "https://docs.example.com/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs/edit",
        '"id": "toolu_01A09q90qw90lq917835lq9X"',
    ],
)
def test_ordinary_text_stays(text):
    assert redactor.clean(text, 1000) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <private>b</private> c", "a [private] c"),
        ("a <PRIVATE>b\nb</Private> c <private>d", "a [private] c [private]"),
        ("a <private>b<private>c</private>d</private> e", "a [private] e"),
        ("a <\x1b[31mprivate\x1b[m>b</pri\0vate> c", "a [private] c"),
        (r'"<private>b<\/private>" c', '"[private]" c'),
        ("a <Private>b</Private> c", "a [private] c"),
        ("a<private>b", "a[private]"),
        ("a </private> b", "a </private> b"),
    ],
)
def test_private_text(text, expected):
    assert redactor.clean(text, 1000) == expected


def test_control_characters_go_before_redaction():
    text = f"\x1b]0;title\x07a\0\tb\udc88\r\n10%\r{TOKEN[:9]}\x1b[1;31m{TOKEN[9:]}\x1b[0m"
    assert redactor.clean(text, 1000) == "a\tb\n10%\n[redacted]"


def test_long_output_keeps_its_head_and_its_last_line():
    result = redactor.clean("start\n" + "x" * 20_000_000 + "\nerror: it broke", 1000)
    assert result.startswith("start\nxxx")
    assert result.endswith(OMITTED + "\nerror: it broke")
    assert len(result) <= 1000


SPANNING = {
    "token": TOKEN,
    "quoted": f'password = "{VALUE} {VALUE}"',
    "url": f"postgres://app:{VALUE}@db",
    "key": "\n".join(private_key("RSA ", random.Random(3))),
    "long private": "<private>" + f"{VALUE} " * 5000 + "</private>",
    "long value": "API_TOKEN=" + VALUE * 5000,
}


@pytest.mark.parametrize("kind", SPANNING)
@pytest.mark.parametrize("filler", ["plain ", "\x1b[0m\0 "], ids=["text", "escapes"])
def test_nothing_leaks_across_any_cut(kind, filler):
    # Escapes vanish, which pulls the far edge of each window into view.
    limit, block = 1000, SPANNING[kind]
    secret = {"token": TOKEN[4:], "key": block[40:-40]}.get(kind, VALUE)
    case, bulk = Case(kind, "", block, secret), filler * 10_000
    for cut in (limit // 2, 2 * limit, CUT_CONTEXT // 2 + 2 * limit, CUT_CONTEXT + 2 * limit):
        for inside in (-50, 5, 20, len(block) // 2, len(block) - 12):
            near = filler * max(0, (cut - inside) // len(filler))
            for text in (f"{near}\n{block}\n{bulk}", f"{bulk}\n{block}\n{near}"):
                assert not case.leaks_into(redactor.clean(text, limit))


FRAGMENTS = st.sampled_from(
    [
        *("password", "API_KEY", "token", "Bearer ", "Cookie: ", "://", "curl -u ", " is "),
        *("<private>", "</private>", "[redacted]", "[private]", "\x1b[1m", "\\n", VALUE, TOKEN),
        *"=:@\"' \n\\,;{}$a",
    ]
)
TEXTS = st.lists(FRAGMENTS | st.text(max_size=4), max_size=20).map("".join)


@seeded
@given(TEXTS, st.sampled_from([(), ("red", "a+")]))
def test_redaction_is_idempotent(text, patterns):
    once = Redactor(patterns).redact(text)
    assert Redactor(patterns).redact(once) == once


@seeded
@given(TEXTS, st.integers(0, 200))
def test_clean_text_is_bounded_printable_and_encodable(text, limit):
    result = redactor.clean(text, limit)
    assert len(result) <= limit
    assert not set(result.encode()) & (set(range(32)) - set(b"\n\t"))


@seeded
@given(TEXTS, st.sampled_from(CASES), TEXTS, st.integers(30, 600))
def test_neighbours_and_limits_never_expose_a_secret(before, case, after, limit):
    assert not case.leaks_into(redactor.clean(f"{before}\n{case.text}\n{after}", limit))


def test_repeated_hints_do_not_make_the_search_quadratic():
    # Quadratic work on these would run into the suite's timeout.
    for unit in ("token=", "pwd='", "://a:", "sk-", "eyJ", "<private ", "BEGIN PRIVATE KEY"):
        assert redactor.redact(unit * (100_000 // len(unit)) + f"\n{TOKEN}").endswith("[redacted]")


@pytest.mark.parametrize(
    "unit",
    [
        *("password ", "password,a\n", "sqlcmd ", "echo a | ", "login as ", "%3A", "aB3$", "Ab"),
        *("insert into a(pw) values(", "kind: Secret\n", "pw hunter22 ", "secret set ", "aB3d-"),
    ],
)
def test_nor_do_repeated_phrases_tables_or_codes(unit):
    assert redactor.redact(unit * (100_000 // len(unit)) + f"\n{TOKEN}").endswith("[redacted]")


def test_a_token_that_happens_to_have_no_digit_is_known_by_its_prefix():
    assert redactor.redact("glpat" + "-QWRTVhlrNepHgu_xqiEA") == "[redacted]"


def test_a_sentence_after_a_cookie_stays():
    said = "Cookie: sid=§ was dropped because the proxy strips it"
    assert redactor.redact(said.replace("§", VALUE)) == said.replace("sid=§", "[redacted]")


def test_a_random_word_goes_from_a_text_but_may_be_a_name():
    assert redactor.clean(VALUE, 100) == "[redacted]"
    assert redactor.clean_name(VALUE, 100) == VALUE


def test_only_the_call_tells_that_its_output_is_a_secret():
    digest = make("{h40}", random.Random(4))[0]
    assert redactor.clean_output("git rev-parse HEAD", digest, 100) == digest
    assert redactor.clean_output("heroku config:get API_KEY", digest, 100) == "[redacted]"


def test_user_patterns_add_to_the_built_in_ones():
    custom = Redactor((r"ACME-\d+", r"(?i)project \w+", "z*"))
    assert custom.redact(f"ACME-12, Project Owl, {TOKEN}") == "[redacted], [redacted], [redacted]"


def test_user_anchors_mean_lines():
    assert Redactor(("^Patient.*$",)).redact("a\nPatient 17\nb") == "a\n[redacted]\nb"


@pytest.mark.parametrize("pattern", ["hush(", "(" * 5000, "((a{999}){999}){999}"], ids=len)
def test_a_bad_user_pattern_is_refused_without_quoting_it(pattern):
    with pytest.raises(UserError, match="COGNEE_CAPTURE_REDACT_PATTERNS") as error:
        Redactor((pattern,))
    assert pattern not in str(error.value)


def test_a_slow_user_pattern_fails_closed():
    with pytest.raises(PatternTooSlow, match="pattern 2"):
        Redactor(("fine", r"(a|aa)+$")).clean("a" * 80 + "!", 1000)


def test_ordinary_text_compiles_nothing_and_leaves_regex_unloaded():
    code = (
        "import sys; from cognee_memd.privacy import patterns, redact;"
        "redact.Redactor().clean('run the tests', 100);"
        "print(patterns.compiled.cache_info().currsize, 'regex' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0 False\n"


@pytest.mark.parametrize("name", ["PASSED_TOKEN", "passing_secret", "author_api_key"])
def test_a_harmless_word_in_a_name_does_not_hide_the_telling_one(name):
    assert Redactor().redact(f"{name}={VALUE}") == f"{name}=[redacted]"

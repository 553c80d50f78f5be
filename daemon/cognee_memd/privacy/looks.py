"""A text's odd words, and how much a word looks like a secret, whatever stands around it."""

import re
import string
from enum import IntEnum
from functools import lru_cache

from cognee_memd.privacy.patterns import compiled

SHORTEST_WORD = 7

_IN_WORDS = (string.ascii_letters + string.digits + "_-./+~!@#$%^&*").encode()
_SPACES = bytes(byte if byte in _IN_WORDS else 32 for byte in range(256))
_ODD = re.compile(
    rf" (?=[^ ]{{{SHORTEST_WORD}}})(?:[A-Za-z_./+~*@#-]*+[^ ]"  # a digit or a symbol
    r"|(?:[a-z_.-]{0,6}+[A-Z]++(?=[a-z])){4}"  # many changes of case
    r"|[+]?[a-z]{2,12}+[_-](?=[^ ]{20})[a-z_-]*+[A-Z]"  # a prefix, then letters of both cases
    r"|(?:[A-Za-z]{0,15}+[_./+-]){0,3}?[A-Za-z]{16})[^ ]*+"  # a long run of letters
)


class Words:
    def __init__(self, text: str) -> None:
        data = text.encode("ascii", "replace")
        # str.lower() on the text itself can change the length, and offsets must agree.
        self.lowered = data.lower().decode()
        if "\\" in text:
            data = data.replace(b"\\n", b"  ").replace(b"\\t", b"  ")
        spaced = data.translate(_SPACES).decode()
        self.all = spaced.split()
        # Those unlike language or code, and where each starts.
        self.odd = [(word.start(), word[0][1:]) for word in _ODD.finditer(f" {spaced}")]


JUDGED_CHARACTERS = 200  # of a value; reading on only for a secret keeps the search linear


class Look(IntEnum):
    ORDINARY = 0  # a word, a path, a version, an address
    LABEL = 1  # blue-falcon-42, but also prod-db-01
    WEAK = 2  # hunter22, Winter2024, but also a name in code
    HEX = 3  # a key, but also a hash or a UUID
    STRONG = 4  # Winter2024!, wX9fK2mQp7Lz, but also a short id
    RANDOM = 5  # too restless to be anything that a person would want to read again


def words_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


NOT_VALUES = words_of(
    "any await bool boolean bytes false inherit int lambda new nil no none not null number "
    "optional read redacted required secretstr str string true undefined write yes"
)
REFERENCE = (
    r"\$[{(]|\$(?:[A-Z_][A-Z_0-9]*|[a-z_]+|\d)$|\{\{|#?\{[\w.\[\]'\"()!: ]*\}$|<[A-Za-z_ -]+>?$"
    r"|%(?:\(\w+\))?[sr]$|%[A-Z_]+%$|\[(?:redacted|private)\]$|[*xX.…]+$|\W{0,3}$"
    r"|(?:~|\.\.?)/|https?://"
    r"|/(?![A-Za-z0-9+/]{39,}=*$)(?:[a-z][a-z0-9_.-]*(?:/|$)|Users/)"  # a path, unless base64
)
_HEX = r"(?i)(?:0x)?[0-9a-f]{16,}(?:-[a-z]{2}\d{1,2})?$|[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}$"
_BASE32 = r"(?=.*\d.*\d)(?:[A-Z2-7]{8}){2,}$"  # as the seeds of one-time codes are written
_ORDINARY = r"""(?xi)
    [\d.+_-]*(?:[a-z]{0,7}|-[a-z-]+)$ | (?:0x)?[0-9a-f]{7,15}$   # a number, a commit
  | .*(?:\d\d-\d\d-\d\d|20\d{10}) | v?\d+\.\d+\.\d             # a time, a version
  | (?-i:\$(?:[A-Z_][A-Z_\d]+|[a-z_]+\d?)(?:\W|$)) | [~./^&]     # a variable, a path, an operator
  | [#@]\$?[\w/-]*$ | sha\d+- | u00[0-9a-f]{2}                  # a mention, a digest
  | (?-i:Test[A-Z_][A-Za-z_]+$)                                  # a test's name
  | (?:(?-i:[a-z\d_-]+)|[\w-]*[./][\w./-]+|issue|ticket|bug|p(?:r|kcs))\#[l\d-]+$  # a link
  | .*(?:\.[.*]|&&|!\.|a-z|0-9|%2[0f]|%[0-9a-f]{2}.*%[0-9a-f]{2}) # a pattern, a part of a URL
  | [\w.+/-]+@(?:[\^~v]?\d+\.[\w.+-]+|v?\d\d?|latest|[\w-]+\.[\w.-]+|tcp)$  # a release, an address
  | [\w./+*@$-]+\.(?:[a-z_]{1,30}\d?|\d+[\w-]{0,12})$            # a file, a host, an attribute
"""
# Terms whose digits say nothing.
_TERMS = (
    r"(?i)(?:aes|amd|argon|arm|auth|base|boto|chacha|crc|ec|ecdsa|ed|es|fido|float|gpt|hs|http"
    r"|int|ipv|iso|jinja|md|ntlmv|pbkdf|pkcs|poly|psycopg|python|rfc|route|rs|rsa|sha|socks|sqlite"
    r"|ssl|tls|utf|uuid|win|wpa)-?(?:\d\d?|1024|1305|2048|25519|256|384|4096|512|128|8601)(?!\d)"
    r"|\b(?:rfc|x)-?\d+|2fa|e2e|i18n|a11y|k8s|(?:log|neo|slf)4j|1password|\d+(?:ms|px|bit|[kmg]b)\b"
    r"|(?-i:(?<![a-z0-9])[sv]\d|[SV]\d(?![a-z\d]))(?![a-z])"
)
# s3cret, Blue-Sky-42, blue_Sky42
_DISGUISED = r"[A-Za-z]\d+[a-z]{2}|[A-Z][a-z]{2,}(?:.*[A-Z][a-z]{2,}.*)?\d\d"
_SYMBOL = r"[!@#$%^&*]"


@lru_cache(maxsize=4096)
def look_of(word: str) -> Look:
    """For one word of at most JUDGED_CHARACTERS."""
    if compiled(_HEX).match(word):
        return Look.HEX if len(set(word)) > 6 else Look.ORDINARY
    if compiled(_ORDINARY).match(word) and not _is_dotted_token(word):
        return Look.ORDINARY
    if "/" in word:
        is_path = compiled(r"(?:^|/)[a-z_.-]{3,}/|^[a-z]{3,}\W|[._-].*/").search(word)
        is_base64 = _has_two_cases(word) and len(word) >= 20 and is_random(word) and not is_path
        return Look.RANDOM if is_base64 else Look.ORDINARY
    if compiled(r"[A-Za-z]+#\d+$").match(word):  # Tango#326, but also a project's issue
        return Look.WEAK
    rest = compiled(_TERMS).sub("", word)
    symbols = bool(compiled(_SYMBOL).search(word))
    if not compiled(r"\d").search(rest):
        if _is_restless(word, 2.7) and len(word) >= 12 and not _is_camel_case(word):
            return Look.STRONG
        return Look.WEAK if compiled(_SYMBOL).search(word.strip("!*")) else Look.ORDINARY
    if symbols:
        return Look.RANDOM if _has_two_cases(word) and len(word) >= 10 else Look.STRONG
    if compiled(_BASE32).match(word):
        return Look.STRONG
    parts = compiled(r"[_.-]").split(word)
    longest = max(parts, key=len)
    wordy = _has_two_cases(word) and _is_camel_case(word)
    worded = sum(len(part) >= 3 and part.isalpha() and part.islower() for part in parts) >= 2
    if _is_restless(longest if worded else word, 3.0 if len(word) < 20 else 3.5) and not wordy:
        sure = _has_two_cases(word) and (len(longest) >= 14 or (len(word) >= 24 and not worded))
        return Look.RANDOM if sure else Look.STRONG
    if compiled(r"[a-z]+(?:\d?[A-Z][a-z]+)+\d?$").match(word):  # file1Content
        return Look.LABEL
    return Look.WEAK if len(parts) == 1 or compiled(_DISGUISED).search(rest) else Look.LABEL


def may_be_a_name(word: str) -> bool:
    """A name with its version: urllib3, html5lib, PyQt5, node18, python311. But also hunter2."""
    shape = r"[A-Za-z]+(?:\d[A-Za-z]*|\d\d[a-z]*)$|[a-z]+\d{3}$"
    return bool(compiled(shape).match(word)) or look_of(word[:JUDGED_CHARACTERS]) == Look.LABEL


def _is_camel_case(word: str) -> bool:
    """Most of it is syllables, which a random string's runs seldom are."""
    syllables = compiled(r"[A-Z]?[a-z]{2,}|[AIOU][a-z]|[A-Z][aeiouy]").findall(word)
    voiced = [run for run in syllables if compiled("(?i)[aeiouy]").search(run)]
    return sum(map(len, voiced)) > 0.65 * len(word)


def _has_two_cases(word: str) -> bool:
    return word not in (word.lower(), word.upper())


def _is_restless(word: str, longest_mean_run: float, fewest_runs: int = 5) -> bool:
    """Names are made of long runs of one kind of character; random strings are not."""
    runs = compiled(r"[A-Z]?[a-z]+|[A-Z]+|\d+").findall(word)
    return len(runs) >= fewest_runs and sum(map(len, runs)) / len(runs) < longest_mean_run


def could_be_a_password(word: str) -> bool:
    """For a place where nothing else is expected, so that even a plain word will do."""
    word = word[:JUDGED_CHARACTERS]
    elsewhere = compiled(REFERENCE).match(word) or compiled(r".*\.[a-z]{2,4}$|[A-Z_]+$").match(word)
    return len(word) >= 6 and word.lower() not in NOT_VALUES and not elsewhere


def _is_dotted_token(word: str) -> bool:
    last = word.rpartition(".")[2]
    return "/" not in word and len(last) >= 20 and last.isalnum() and is_random(last)


def is_mixed(value: str) -> bool:
    """Unlike a word or a name: it has digits, symbols or restless case."""
    sign = r"[A-Za-z].*\d|\d.*[A-Za-z]|\w[!@#$%^&*+]|[a-z][A-Z]{2,}[a-z]{1,2}[A-Z]|^\d{6}"
    return len(value) >= 6 and bool(compiled(sign).search(value))


def is_random(value: str) -> bool:
    if len(value) < 16 or not compiled(r"[\w+/=.~:!@#$%^&*-]+$").match(value):
        return False
    return _is_restless(value, 3.2, fewest_runs=6)

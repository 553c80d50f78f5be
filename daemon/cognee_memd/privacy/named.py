"""Secrets known only by their name: `DB_PASSWORD=x`, `"apiKey": "x"`, `my password is x`.

The name says how suspect a value is, and the syntax says whether it is a literal or code.
"""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from cognee_memd.privacy.looks import (
    JUDGED_CHARACTERS,
    NOT_VALUES,
    REFERENCE,
    could_be_a_password,
    is_mixed,
    is_random,
    words_of,
)
from cognee_memd.privacy.patterns import Span, compiled

MAX_NAME = 80


class Suspicion(IntEnum):
    NONE = 0
    LOW = 1  # STRIPE_KEY, auth: only a long random value
    TOKEN = 2  # token: also the word of every parser
    CREDENTIAL = 3  # api_key, client_secret: any literal
    PASSWORD = 4  # may be a plain word, or several


_HINTS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "_pat", "session", "salt", "psk")
_NOT_HINTS = ("passed", "passing", "author", "tokeniz", "keyword")  # common, and never telling
_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "storepass", "keypass", "requirepass")
_KEY_KINDS = words_of(
    "access account admin api app application auth client consumer deploy encryption hmac jwt "
    "licence license master priv private secret service session shared signing subscription"
)
_PARSER_TOKENS = words_of(
    "bos cancel cancellation cls continuation current end eos first last mask max next pad page "
    "prev previous sep start stop unk"
)
_OTHER_PASSES = words_of("first high low must one render second should single tests two")
_QUALIFIERS = words_of(
    "b base ci data dev development hex live local new old plain prod production raw staging str "
    "string test v val value"
)
_PUBLIC = words_of(
    "arn cache commit digest dir endpoint file fingerprint foreign hash host id idempotency ids "
    "name object partition path primary pub public publishable ref sha sort type uri url uuid"
)
_MEASURES = words_of(
    "age budget cost count days expiry len length lifetime limit max min minutes ms policy rounds "
    "seconds size timeout ttl usage used"
)
PROSE = words_of(
    "a also always an and as at bad be blank but can different empty fine flag for from good if "
    "in incorrect invalid is it long mandatory must never no not now of ok okay on only option or "
    "our present right safe same secret secure sent set short should shown still strong that the "
    "there this to too unknown unset valid visible was weak what when will with wrong you your"
)

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_NEARBY = (
    r"(?s:.{1,40}?)(?:(?<![\w+/.-])|(?<=%3D))(?![a-z]{2,8}_|sha\d|3D|Test[A-Z_])"
    r"([A-Za-z0-9][\w+/-]{19,200}+={0,2}+)(?![\w+/-])"
)
_QUOTE = r"""\\{0,7}["'`]"""
_SEPARATOR = (
    r"(?:"
    # name: DB_PASSWORD, then value: x
    rf"""(?P<pair>(?:{_QUOTE})?,?(?:\s|\\n|[+-](?= )){{1,60}}+(?:{_QUOTE})?(?i:value)"""
    rf"(?:{_QUOTE})? ?[:=] ?)"
    r"|(?P<block>: [|>][+-]?\n[ +-]{1,60}+)"
    rf"|(?:{_QUOTE}\]?|\*\*)?(?:"
    r"(?P<compare> ?[=!]==? ?(?=\S))(?=[bu]?[\"'])"
    r"|(?P<equals>(?:: ?[&A-Za-z][\w\[\]| .']{1,30}?(?= =)| string)?"
    r"[ \t]{0,40}+(?:=>|[:?]?=)[ \t]{0,40}+)"
    r"|(?P<default>:-)|(?P<cell> {1,40}+\| {1,40}+)"
    r"|(?P<colon> ?:(?!:)(?:\*\*)?[ \t]{0,40}+)"
    rf"|(?P<argument>(?:(?<=[\"']), ?|\()(?={_QUOTE}))"
    r"""|(?P<element>(?: [\w:]{1,40}+=\\?"[^"<>\n]{0,200}+"){0,4}+>)"""
    r"(?=[^<\n]{1,4000}+</)"
    r"|(?P<prose>(?: (?:for|of|to|on)(?: [\w.@'-]{1,40}+){1,4}?)? (?:is|was|to|to be)(?: now)?"
    r"(?:: ?| )| for(?: [\w.@'-]{1,40}+){1,4}: )"
    r"|(?P<space>[ \t]{1,40}+)))"
)
_BREAK = r"(?:\s|\\n|(?<=\n)[+-]){0,60}+"
_FURTHER_ON = (
    r"(?:"
    # A fallback: env.PASSWORD || "x", ENV.fetch("PASSWORD") { "x" }
    rf"""[\\"'\])]{{0,4}}{_BREAK}(?:\|\||\?\?|\?:|or |\{{ |\.(?:unwrap_or|orElse|default)\()"""
    # A wrapper or the next line: secret = []byte("x")
    rf"""|[\\"']{{0,2}} ?(?::?=|:){_BREAK}(?:\(|(?:new )?(?:\[\]byte|Buffer\.from|bytes"""
    r"|String(?:::from)?|Secret\w{0,8}(?:::new)?|[\w.()]{1,30}\.(?:encode|GetBytes))\()?"
    # A form or a declaration: {"element": "Password", "text": "x"}, variable "password" {...}
    r"""|(?: [a-z]{1,12})?[\\"'\]]{1,4}(?:\)\.(?:fill|type|send_?[kK]eys)\(|(?::? \{|,| )"""
    r"(?:(?!name\b|label\b|element\b)[^{}<>]){0,160}?"
    r"""\b(?:default|value|text)[\\"']{0,2} {0,20}[:=])"""
    rf"""){_BREAK}b?{_QUOTE}(?P<value>[^\s"'`\\]{{1,200}}+){_QUOTE}(?!:)"""
)
_QUOTED = (
    r"""(?:[bfru@]{1,2}(?=["']))?(?P<quote>\"\"\"|'''|\\{0,7}["'`])"""
    r"(?P<value>(?:(?!(?<!\\)(?P=quote)).)*+)"
)
_BARE = r"""(?P<value>(?:(?!\\+["n]|;[A-Za-z ]{2,30}=|&\w{1,30}=|</|["'`](?!\w))\S)++)"""
_REST_OF_LINE = r"(?P<value>(?:(?! #|\\n).)++)"
_INDENTED_LINES = r"(?P<value>.++(?:\n[ +-]++\S++(?<!:)$)*+)"
# Words with digits that follow "the token is" in a sentence about one.
_JARGON = (
    r"(?i)(?:(?:aes|argon|base|ed|es|hs|http|md|oauth|pbkdf|rs|rsa|sha|utf|uuid|v|x)-?v?\d{1,5}"
    r"(?:id)?|\d{1,4}(?=-))(?:-[a-z]{2,10}|(?:Private)?Key)?$"
)


@lru_cache(maxsize=1024)
def suspicion(name: str) -> Suspicion:
    words = [word.lower() for word in compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)]
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    before, last = ["", "", *words][-2:]
    if last.endswith(_PASSWORDS) or last in ("pwd", "pw") or last in ("sshpass", "dbpass"):
        return Suspicion.PASSWORD
    if last == "pass":
        plain = before in _OTHER_PASSES
        return Suspicion.NONE if plain else Suspicion.PASSWORD if before else Suspicion.TOKEN
    if last == "token" and (not before or before in _PARSER_TOKENS):
        return Suspicion.LOW if before else Suspicion.TOKEN
    if last.endswith(("secret", "token")) or last == "psk":
        return Suspicion.CREDENTIAL
    if last.endswith("key") and (last[:-3] or before) in _KEY_KINDS:
        return Suspicion.CREDENTIAL
    if last in ("credential", "credentials", "creds") or name.endswith(("_AUTH", "_auth", "_PAT")):
        return Suspicion.TOKEN
    if last == "sessionid" or name in ("PHPSESSID", "JSESSIONID"):
        return Suspicion.LOW
    if last in _PUBLIC or before in _PUBLIC or last in _MEASURES:
        return Suspicion.NONE
    if last in ("key", "keys", "auth", "salt", "secrets", "tokens", "passwords"):
        return Suspicion.LOW
    if {"password", "secret", "token", "apikey"}.intersection(words) or "api_key" in name.lower():
        return Suspicion.TOKEN if name.isupper() else Suspicion.LOW
    return Suspicion.NONE


def name_hints(lowered: str) -> list[str]:
    """The parts of telling names that occur in a text."""
    hints = [hint for hint in _HINTS if hint in lowered]
    if "pass" in hints and lowered.count("pass") == lowered.count("passed"):
        hints.remove("pass")
    return hints


def find_named_secrets(text: str, lowered: str, hints: list[str]) -> Iterator[Span]:
    for hint in hints:
        at = lowered.find(hint)
        while at >= 0:
            span = None if lowered.startswith(_NOT_HINTS, at) else _secret_after(text, at)
            if span:
                yield span
            at = lowered.find(hint, span[1] if span else at + 1)


def _secret_after(text: str, hint_start: int) -> Span | None:
    before = text[max(0, hint_start - MAX_NAME) : hint_start]
    lead = before.rstrip(_NAME_CHARACTERS)
    after = text[hint_start : hint_start + MAX_NAME]
    name_end = hint_start + len(after) - len(after.lstrip(_NAME_CHARACTERS))
    name = before[len(lead) :] + text[hint_start:name_end]
    if lead.endswith("\\") and name[0] in "nrt":
        lead, name = lead + "\n", name[1:]
    spoken = lead.lower().endswith(("api ", "access ", "secret ", "license ", "auth "))
    level = suspicion(f"api_{name}" if spoken else name)
    if not level:
        return None
    span = _assigned_value(text, name_end, name, lead, level)
    if not span and level >= Suspicion.CREDENTIAL:
        span = _literal_further_on(text, name_end)
    if not span and (level > Suspicion.LOW or name.lower().endswith(("auth", "api_keys"))):
        return _random_word_nearby(text, name_end)
    return span


def _literal_further_on(text: str, at: int) -> Span | None:
    found = compiled(_FURTHER_ON).match(text, at)
    return found.span("value") if found and could_be_a_password(found["value"]) else None


def _random_word_nearby(text: str, at: int) -> Span | None:
    """For any other syntax. Hashes have one case and ids a prefix, so neither is taken."""
    word = compiled(_NEARBY).match(text, at)
    if word and is_random(word[1]) and word[1] not in (word[1].lower(), word[1].upper()):
        return word.span(1)
    return None


def _assigned_value(text: str, at: int, name: str, lead: str, level: Suspicion) -> Span | None:
    separator = compiled(_SEPARATOR).match(text, at)
    if not separator:
        return None
    form, start = separator.lastgroup or "", separator.end()
    if not _names_a_value(name, lead, form, separator[form]):
        return None

    if separator[form] == "= " and name.isupper():  # NAME= command
        return None

    stop = start + JUDGED_CHARACTERS
    pattern = _QUOTED
    if found := compiled(_QUOTED).match(text, start, stop):
        is_command = found["quote"] == "`" and " " in found["value"] and level < Suspicion.PASSWORD
        if is_command or not _is_quoted_secret(found["value"], level, form):
            return None
    else:
        found = compiled(_BARE).match(text, start, stop)
        if not found:
            return None
        if form == "equals" and separator[form] == "=":
            form = "setting" if name.isupper() or name[0] == "-" else "tight"
        elif form == "space" and (
            name[0] == "-" or lead.endswith(("ENV ", "config set ", "configure set "))
        ):
            form = "flag"
        elif form == "equals" and lead.endswith(("self.", "this.", "let ", "const ", "var ", '["')):
            return None
        after = text[found.end() : found.end() + 2]
        if not _is_bare_secret(found["value"], level, form, after):
            return None
        starts_line = not lead.rpartition("\n")[2].strip(" \t+-")
        if form == "block":
            pattern = "(?m)" + _INDENTED_LINES
        elif level == Suspicion.PASSWORD and starts_line and form in ("colon", "equals"):
            pattern = _REST_OF_LINE
        else:
            pattern = _BARE
    whole = compiled(pattern).match(text, start) or found
    start, end = whole.span("value")
    if pattern is not _QUOTED:
        end = start + len(whole["value"].rstrip(",;.)} "))
    return (start, end) if end > start else None


def _names_a_value(name: str, lead: str, form: str, separator: str) -> bool:
    if form == "pair":
        return bool(compiled(r"""(?i)(?:name|key)[\\"']* ?[:=] ?[\\"']*$""").search(lead))
    if separator == "(":
        return name.lower().startswith(("set", "with"))
    if name.lower() == "pass":  # mostly the verb, or a test's result
        ends_a_clause = compiled(r"(?:^|\s)[A-Za-z]+ $").search(lead)
        return form == "equals" or (form == "colon" and name == "pass" and not ends_a_clause)
    return not (lead.endswith("/") and form in ("colon", "space"))  # a path: /etc/passwd: denied


def _is_quoted_secret(value: str, level: Suspicion, form: str) -> bool:
    # In input("Password: ") the quote closes a string rather than opens one.
    if compiled(r"[),;:\]}]*(?:\s|$)|\)+[.,;:]").match(value) or compiled(REFERENCE).match(value):
        return False
    if level == Suspicion.LOW:
        return is_random(value)
    if form == "argument":
        return is_mixed(value) and " " not in value
    if level == Suspicion.TOKEN or (form in ("space", "prose") and level < Suspicion.PASSWORD):
        return " " not in value and (is_mixed(value) or len(value) >= 16)
    return value.lower() not in NOT_VALUES


def _is_bare_secret(value: str, level: Suspicion, form: str, after: str) -> bool:
    word = value.rstrip(",;.:)]}!?").removesuffix("**").rstrip(":")
    if not word or word.lower() in NOT_VALUES:
        return False
    if compiled(REFERENCE).match(value) or compiled(REFERENCE).match(value.rstrip(",;.)")):
        return False
    if level == Suspicion.LOW:
        return form not in ("space", "cell") and is_random(word)
    if form in ("setting", "flag", "pair", "element", "block", "default"):
        # After a flag may come another flag, a usage line's NAME or the rest of a sentence.
        no_value = word in PROSE or bool(compiled(r"-|[A-Z_]+$|[a-z]+[,.]$").match(value))
        no_value |= level == Suspicion.TOKEN and len(word) < 12 and word.isalpha()
        if form == "flag" and no_value and not is_random(word):
            return False
        return level > Suspicion.TOKEN or (len(word) >= 6 and not word.isdigit())
    if _is_code(value, form) or compiled(_JARGON).match(word):
        return False
    if form in ("space", "cell"):
        return is_mixed(word) and len(word) >= 8
    if is_mixed(word):
        return True
    if level == Suspicion.TOKEN or (form == "prose" and level < Suspicion.PASSWORD):
        return len(word) >= 16 and "_" not in word
    # What is left is a plain word: a weak password, a variable or the start of a sentence.
    if word.lower() in PROSE or len(word) < 4:
        return False
    if level < Suspicion.PASSWORD and word.istitle() and word.isalpha() and after[:1] == " ":
        return False
    if form == "prose":
        ends_clause = word != value or not after.strip() or after[0] in '\n"\\'
        describes = word.endswith(("ed", "ing", "ly", "ble", "correct"))
        return (ends_clause or len(word) >= 12) and not describes
    is_variable = value[-1] in ",);" or (len(word) < 16 and any(h in word.lower() for h in _HINTS))
    return not (is_variable and compiled(r"[A-Za-z_]+$").match(word))


def _is_code(value: str, form: str) -> bool:
    """A call, an index, an attribute or a bracketed expression."""
    name = r"[A-Za-z_]\w*" if form == "equals" else r"(?:[a-z_]|[A-Z][a-z]{2}|[A-Z]+_)+\d*"
    path = rf"[&*$]?{name}(?:(?:\??\.|::|->)[A-Za-z_]\w*)"
    shape = rf"{path}*!?[(\[<]|{path}+[,;)!\]}}]*$|[(\[{{]+(?:[a-z_.]*(?:\W|$))"
    code = compiled(shape).match(value)
    return bool(code and not any(map(is_random, code[0].split("."))))

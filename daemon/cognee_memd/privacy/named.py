"""Secrets known only by their name: `DB_PASSWORD=x`, `"apiKey": "x"`, `my password is x`.

The name says how suspect a value is, and the syntax says whether it is a literal or code.
"""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from cognee_memd.privacy.rules import Span, compiled

MAX_NAME = 80
JUDGED_CHARACTERS = 200  # of a value; reading on only for a secret keeps the search linear


class Suspicion(IntEnum):
    NONE = 0
    LOW = 1  # STRIPE_KEY, auth: only a long random value
    TOKEN = 2  # token: also the word of every parser
    CREDENTIAL = 3  # api_key, client_secret: any literal
    PASSWORD = 4  # may be a plain word, or several


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HINTS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "_pat", "session", "salt", "psk")
_NOT_HINTS = ("passed", "passing", "author")  # on every line of a test run or a git log
_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "storepass", "keypass", "requirepass")
_KEY_KINDS = _words(
    "access account admin api app application auth client consumer deploy encryption hmac jwt "
    "licence license master priv private secret service session shared signing subscription"
)
_PARSER_TOKENS = _words(
    "bos cancel cancellation cls continuation current end eos first last mask max next pad page "
    "prev previous sep start stop unk"
)
_OTHER_PASSES = _words("first high low must one render second should single tests two")
_QUALIFIERS = _words(
    "b base ci data dev development hex live local new old plain prod production raw staging str "
    "string test v val value"
)
_PUBLIC = _words(
    "arn cache commit digest dir endpoint file fingerprint foreign hash host id idempotency ids "
    "name object partition path primary pub public publishable ref sha sort type uri url uuid"
)
_NOT_VALUES = _words(
    "any await bool boolean bytes false inherit int lambda new nil no none not null number "
    "optional read required secretstr str string true undefined write yes"
)
_PROSE = _words(
    "a also always an and as at bad be blank but can different empty fine flag for from good if "
    "in incorrect invalid is it long mandatory must never no not now of ok okay on only option or "
    "our present right safe same secret secure sent set short should shown still strong that the "
    "there this to too unknown unset valid visible was weak what when will with wrong you your"
)

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_NEARBY = (
    r"(?s:.{1,40}?)(?:(?<![\w+/.-])|(?<=%3D))(?![a-z]{2,8}_|sha\d|3D)"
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
    r"|(?P<element>>)(?=[^<\n]{1,4000}+</)"
    r"|(?P<prose>(?: (?:for|of|to|on)(?: [\w.@'-]{1,40}+){1,4}?)? (?:is|was|to|to be)(?: now)?"
    r"(?:: ?| )| for(?: [\w.@'-]{1,40}+){1,4}: )"
    r"|(?P<space>[ \t]{1,40}+)))"
)
_QUOTED = (
    r"""(?:[bfru@]{1,2}(?=["']))?(?P<quote>\"\"\"|'''|\\{0,7}["'`])"""
    r"(?P<value>(?:(?!(?<!\\)(?P=quote)).)*+)"
)
_BARE = r"""(?P<value>(?:(?!\\+["n]|;[A-Za-z ]{2,30}=|&\w{1,30}=|</|["'`](?!\w))\S)++)"""
_REST_OF_LINE = r"(?P<value>(?:(?! #|\\n).)++)"
_INDENTED_LINES = r"(?P<value>.++(?:\n[ +-]++\S++(?<!:)$)*+)"
_REFERENCE = (
    r"\$[{(]|\$(?:[A-Z_][A-Z_0-9]*|[a-z_]+|\d)$|\{\{|#?\{[\w.\[\]'\"()!: ]*\}$|<[A-Za-z_ -]+>?$"
    r"|%(?:\(\w+\))?[sr]$|%[A-Z_]+%$|\[(?:redacted|private)\]$|[*xX.…]+$|\W{0,3}$"
    r"|(?:~|\.\.?)/|https?://"
    r"|/(?![A-Za-z0-9+/]{39,}=*$)(?:[a-z][a-z0-9_.-]*(?:/|$)|Users/)"  # a path, unless base64
)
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
    if last in _PUBLIC or before in _PUBLIC:
        return Suspicion.NONE
    if last in ("key", "keys", "auth", "salt", "secrets", "tokens", "passwords"):
        return Suspicion.LOW
    if {"password", "secret", "token", "apikey"}.intersection(words) or "api_key" in name.lower():
        return Suspicion.TOKEN if name.isupper() else Suspicion.LOW
    return Suspicion.NONE


def find_named_secrets(text: str, lowered: str) -> Iterator[Span]:
    for hint in _HINTS:
        at = lowered.find(hint)
        while at >= 0:
            span = None if lowered.startswith(_NOT_HINTS, at) else _secret_after(text, at)
            if span:
                yield span
            at = lowered.find(hint, span[1] if span else at + 1)
    # Go's MySQL address, user:password@tcp(host), is the one form that is named afterwards.
    if "@tcp(" in text:
        for address in compiled(r""":([^\s:"'${%][^\s:"']{0,128})@tcp\(""").finditer(text):
            yield address.span(1)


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
    if not span and (level > Suspicion.LOW or name.lower().endswith(("auth", "api_keys"))):
        return _random_word_nearby(text, name_end)
    return span


def _random_word_nearby(text: str, at: int) -> Span | None:
    """For any other syntax. Hashes have one case and ids a prefix, so neither is taken."""
    word = compiled(_NEARBY).match(text, at)
    if word and _is_random(word[1]) and word[1] not in (word[1].lower(), word[1].upper()):
        return word.span(1)
    return None


def _assigned_value(text: str, at: int, name: str, lead: str, level: Suspicion) -> Span | None:
    separator = compiled(_SEPARATOR).match(text, at)
    if not separator:
        return None
    form, start = separator.lastgroup or "", separator.end()
    if not _names_a_value(name, lead, form, separator[form]):
        return None

    stop = start + JUDGED_CHARACTERS
    pattern = _QUOTED
    if found := compiled(_QUOTED).match(text, start, stop):
        if not _is_quoted_secret(found["value"], level, form):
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
        return form == "equals" or (form == "colon" and name == "pass")
    return not (lead.endswith("/") and form in ("colon", "space"))  # a path: /etc/passwd: denied


def _is_quoted_secret(value: str, level: Suspicion, form: str) -> bool:
    # In input("Password: ") the quote closes a string rather than opens one.
    if compiled(r"[),;:\]}]*(?:\s|$)|\)+[.,;:]").match(value) or compiled(_REFERENCE).match(value):
        return False
    if level == Suspicion.LOW:
        return _is_random(value)
    if form == "argument":
        return _is_mixed(value) and " " not in value
    if level == Suspicion.TOKEN or (form in ("space", "prose") and level < Suspicion.PASSWORD):
        return " " not in value and (_is_mixed(value) or len(value) >= 16)
    return value.lower() not in _NOT_VALUES


def _is_bare_secret(value: str, level: Suspicion, form: str, after: str) -> bool:
    word = value.rstrip(",;.:)]}!?")
    if not word or word.lower() in _NOT_VALUES:
        return False
    if compiled(_REFERENCE).match(value) or compiled(_REFERENCE).match(value.rstrip(",;.)")):
        return False
    if level == Suspicion.LOW:
        return form not in ("space", "cell") and _is_random(word)
    if form in ("setting", "flag", "pair", "element", "block", "default"):
        # After a flag may come another flag, a usage line's NAME or the rest of a sentence.
        no_value = word in _PROSE or compiled(r"-|[A-Z_]+$|[a-z]+[,.]$").match(value)
        if form == "flag" and no_value and not _is_random(word):
            return False
        return level > Suspicion.TOKEN or (len(word) >= 6 and not word.isdigit())
    if _is_code(value, form) or compiled(_JARGON).match(word):
        return False
    if form in ("space", "cell"):
        return _is_mixed(word) and len(word) >= 8
    if _is_mixed(word):
        return True
    if level == Suspicion.TOKEN or (form == "prose" and level < Suspicion.PASSWORD):
        return len(word) >= 16 and "_" not in word
    # What is left is a plain word: a weak password, a variable or the start of a sentence.
    if word.lower() in _PROSE or len(word) < 4:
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
    return bool(code and not any(map(_is_random, code[0].split("."))))


def _is_mixed(value: str) -> bool:
    """Unlike a word or a name: it has digits, symbols or restless case."""
    sign = r"[A-Za-z].*\d|\d.*[A-Za-z]|\w[!@#$%^&*+]|[a-z][A-Z]{2,}[a-z]{1,2}[A-Z]|^\d{6}"
    return len(value) >= 6 and bool(compiled(sign).search(value))


def _is_random(value: str) -> bool:
    if len(value) < 16 or not compiled(r"[\w+/=.~:!@#$%^&*-]+$").match(value):
        return False
    # Names are made of long runs of one kind of character; random strings are not.
    runs = compiled(r"[A-Z]?[a-z]+|[A-Z]+|\d+").findall(value)
    return len(runs) >= 6 and sum(map(len, runs)) / len(runs) < 3.2

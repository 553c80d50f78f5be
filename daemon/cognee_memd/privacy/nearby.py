"""Words that look like a secret, wherever their name stands: in the sentence, the code around
them, or the command that printed them. The less a word looks like one, the more must be said.
"""

from collections.abc import Iterator
from enum import IntEnum

from cognee_memd.privacy.looks import (
    JUDGED_CHARACTERS,
    SHORTEST_WORD,
    Look,
    Words,
    could_be_a_password,
    is_mixed,
    look_of,
    may_be_a_name,
    words_of,
)
from cognee_memd.privacy.named import PROSE
from cognee_memd.privacy.patterns import Span, compiled

NEAR, FAR = 70, 200  # characters between a word and what is said of it
LONGEST_GUESS = 130  # anything longer is data, such as an image
ASKING_CHARS = 1_000  # of a request's end, and of its reply's start
LONGEST_ID = 29  # after a prefix such as req_

_SURELY_A_PASSWORD = (
    r"passw|passphrase|passcode|(?<![a-z])(?:pwd?|creds?|psk)(?![a-z])|pwd"
    r"|(?:bind|root)pw|credential|secret|securestring"
    r"|bcrypt|hashpw|crypt\("
    r"|kennwort|contrase|senha|mot de passe|wachtwoord|has[lł]o|парол|密[码碼]|パスワード|비밀번호"
)
# These two are verbs more often than not: "we pin it", "the tests pass".
_PIN_OR_PASS = r"(?:(?<![a-z])pin(?![a-z])|pass(?<!bypass)(?<!-- pass)\b)"
_PASSWORD = f"{_SURELY_A_PASSWORD}|{_PIN_OR_PASS}"
_A_USER = r"\b(?:user\w*|admin|root|login)\b[^.\n]{1,30}"
_AS_A_NOUN = (
    rf"(?:\b(?:my|your|our|the|new|its) |[\w$<-]|{_A_USER}){_PIN_OR_PASS}"
    rf"""|{_PIN_OR_PASS}(?:["']| ?=| is | was )|(?<![a-z] ){_PIN_OR_PASS}:"""
)
_LOGIN = r"\blog(?:ged|ging)?[ -]?[io]n\b|\bsign(?:ed)?[ _-]?in|authenticat|auth\b|\bunlock"
_KEY = (
    r"token(?!s|iz)|(?<!cache.)(?<!public.)(?<!primary.)(?<!idempotency.)keys?(?![a-z])"
    r"|bearer|\bdsn\b|\bpat\b|otp\b|appid=|2fa|mfa|hmac|signing|[de][en]crypt|cipher|licen[cs]e"
    r"|(?:recovery|backup|access) code|webhook|\bjwt"
)
_ACCOUNT = r"admin|\broot\b|user|account|connect|\bssh|ftp|smtp|ldap|wi-?fi|vpn|client|sql|redis"
_TAKES_A_KEY = r"(?:client|api|sdk|init|search|wallet)\w{0,12}\([^()]*$|accounts: \["
# What stands straight before a word to say that it is, or is not, a secret.
_INTRODUCED = (
    r"""(?i)(?:\s-(?:pw?|w|a|k|n)[ =]?|(?:admin|root|postgres|\bsa)["']?(?: / |[:/]|, ))[\\"']*$"""
)
_BOUND = (
    r"""(?i)(?:\b(?:is|it's|to|now|be|was|with|use|try|ist|lautet|est?|é)"""
    r"""|[:=/,>—→]|\s-|--(?:body|value)|\n)"""
    r"""[\s+*]*[\\"'`]*$"""
)
_AN_ID = (
    r"(?:(?i:(?<![a-z])(?:u?u?ids?|sid|sha\w*|md5|h1|hash|digest|commit|checksum|integrity|etag"
    r"|nonce|cursor|rev(?:ision)?|request|trace|session|container|blob|tree|parent|image|version"
    r"|fingerprint|tenant"
    r"|ssh-\w+|nistp\d+|base64|public.?key|in|at|since|job|run|build|branch|pod|host|name|user))"
    r"""|[a-z](?:Id|ID|Hash|Sha))[ \t:=,#(*\\"'`]{1,8}$|://[^\s"']*$"""
)
_ID_PREFIX = r"(?!(?i:\w*(?:key|sk|tok|live|sec|pat|api|pw)))[A-Za-z]{1,10}_"
_ASKS = (
    r"\b(?:what(?:'s| is| are)?|which|paste|provide|send|enter|give|share|tell|type|supply|need"
    r"|(?:i|you) (?:have|get)|reply with|let me know)\b"
    r"(?=((?:,? (?!(?:to|should|do|does|is used)\b)\S+){0,6}))"  # the thing that is wanted
)
# Such a word is a secret only if a telling word leads straight up to it.
_HANDED_OVER = (
    rf"(?:(?:{_SURELY_A_PASSWORD}|{_AS_A_NOUN})\w*(?:\W*|[^.\n]*(?:\b(?:is|it's|was|be|now|to|ist"
    rf"|lautet|est?|é)|[:=/—→]))|(?:{_LOGIN})(?: as \S+)?(?: with| using| /|:(?: \S+)?)"
    r"|(?:passw\w*|\bpw|creds) (?:for|of|on)(?: \S+){1,3})[\s`*]*$"
)
_BARE_REPLY = (
    r"""(?i)(?:.{0,30}(?::|\bit'?s|\bit is)\s+)?[\s"'`]*+"""
    r"""(?P<value>[^\s"'`]+?|[a-z]++(?: [a-z]++){1,7})[\s"'`]*+\.?"""
)
_GOES_ON = words_of("cancel continue proceed thanks")  # no password, though it is all the reply
_IN_A_CALL = words_of("base64 cred crypt key pass psk pw rand secret token vault")
_MAKES_A_SECRET = (
    r"openssl rand|pwgen|genkey|genpsk|u?random|token_(?:hex|urlsafe)|base64 (?:-d|--decode)"
    r"|\b(?:vault|keyring|keepassxc-cli) |decrypt"
)


class Request(IntEnum):
    NONE = 0
    SECRET = 1  # the reply may hold one, which will look like one
    PASSWORD = 2  # the reply may be one, and even a plain word


def request_in(words: str) -> Request:
    """What the end of the agent's words asks the user for."""
    request, is_listing = Request.NONE, False
    for sentence in compiled(r"\n|(?<=[.!?])\s").split(words[-ASKING_CHARS:].lower()):
        asks = compiled(_ASKS).findall(sentence)
        is_a_label = len(sentence.split()) <= 3 and sentence.endswith(("?", ":"))
        if any(map(_names_a_password, [sentence] if is_a_label else asks)):
            return Request.PASSWORD
        is_listing |= bool(asks) and sentence.endswith(":")
        is_a_request = asks or is_listing or sentence.endswith(("?", "\uff1f"))
        if is_a_request and (_names_a_password(sentence) or _says(_KEY, sentence)):
            request = Request.SECRET
    return request


def find_in_reply(request: Request, reply: str) -> Iterator[str]:
    """The secrets in what the user answered to a request."""
    if not request:
        return
    reply = reply[:ASKING_CHARS]
    for start, end, look in _candidates(reply, Words(reply)):
        before, word = reply[:start], reply[start:end]
        opens_line = not before.rpartition("\n")[2].strip("\"'`* ")
        is_offered = opens_line or compiled(_BOUND).search(before[-20:])
        is_plausible = request == Request.PASSWORD or not may_be_a_name(word)
        is_secret = look >= Look.HEX or (is_offered and is_plausible)
        if is_secret and not _is_an_id(reply, start, end):
            yield word
    if bare := compiled(_BARE_REPLY).fullmatch(reply.strip()):
        value = bare["value"]
        if _is_the_answer(value, request):
            yield value


def _is_the_answer(value: str, request: Request) -> bool:
    """For a reply that holds nothing else."""
    words = value.lower().split()
    if len(words) > 1:  # a passphrase has none of the small words of a sentence
        is_a_phrase = len(words) >= 4 and all(len(w) > 3 and w not in PROSE for w in words)
        return request == Request.PASSWORD and is_a_phrase
    if value.isdigit():
        return len(value) >= 4
    is_a_command = value.lower() in _GOES_ON or compiled(r"/[a-z:-]+$").match(value)
    is_plausible = request == Request.PASSWORD or is_mixed(value)
    return is_plausible and could_be_a_password(value) and not is_a_command


def find_by_look(text: str, words: Words, guesses: bool) -> Iterator[Span]:
    for start, end, look in _candidates(text, words):
        if _is_secret(text, start, end, look, guesses):
            yield start, end


def find_printed(call: str, output: str) -> Iterator[Span]:
    """What a call that names a secret, or makes one, printed."""
    call = call.lower()
    if not (output and any(map(call.__contains__, _IN_A_CALL))):
        return
    names_a_password = _says(_PASSWORD, call)
    if not (names_a_password or _says(_KEY, call) or _says(_MAKES_A_SECRET, call)):
        return
    lone = list(compiled(r"""(?m)^[ "']{0,8}+([^\s"']{6,}+)["']?$""").finditer(output))
    is_short = output.strip().count("\n") < 4
    alone = {line.start(1) for line in lone}
    for start, end, look in _candidates(output, Words(output)):
        sure = look >= (Look.WEAK if is_short else Look.STRONG)
        if (sure and not _is_an_id(output, start, end)) or (start in alone and is_short):
            yield start, end
    for line in lone:
        word = line[1][:JUDGED_CHARACTERS]
        is_all = names_a_password and is_short and not compiled(r"[\W\d]*$|.*[/:=|]").match(word)
        if could_be_a_password(word) and (is_all or look_of(word.rstrip("=")) >= Look.HEX):
            yield line.span(1)


def _candidates(text: str, words: Words) -> Iterator[tuple[int, int, Look]]:
    for start, whole in words.odd:
        word = whole.lstrip("+*-")
        if word.count("/") == 1 and word.partition("/")[0].isalpha() and len(word) < 40:
            word = word.partition("/")[2]  # admin/hunter22
        start += len(whole) - len(word)
        word = word.removesuffix("@tcp")
        word = word.rstrip(".").removesuffix("**")
        end = start + len(word)
        if len(word) >= SHORTEST_WORD and (look := look_of(word[:JUDGED_CHARACTERS])):
            if word != whole.rstrip(".") and look < Look.STRONG and whole[0].isalpha():
                look = min(look, Look.LABEL)  # as likely a branch or a path
            padding = compiled(r"={1,2}(?![^\s\"'`,;\\])").match(text, end)
            yield start, padding.end() if padding else end, look


def _is_secret(text: str, start: int, end: int, look: Look, guesses: bool) -> bool:
    before, after = text[max(0, start - FAR) : start], text[end : end + NEAR].partition("\n")[0]
    if look == Look.RANDOM and guesses and end - start <= LONGEST_GUESS:
        prefix = compiled(_ID_PREFIX).match(text, start, end)
        if not (prefix and end - prefix.end() <= LONGEST_ID):
            return not _is_an_id(text, start, end)
    if look >= Look.STRONG:
        said = f"{before} {after}"
        told = _says(_PASSWORD, said) or _says(_LOGIN, said) or _says(_KEY, said)
        told = told or _is_introduced(before) or (guesses and _says(_ACCOUNT, before[-NEAR:]))
        return told and not _is_an_id(text, start, end)
    near = f"{before[-NEAR:]} {after[: NEAR // 2]}"
    if look == Look.HEX:
        told = _says(_PASSWORD, near) or _says(_KEY, near) or _says(_LOGIN, near)
        is_literal = before.endswith(('"', "'")) and "-" not in text[start:end]
        told = told or (is_literal and _says(_TAKES_A_KEY, before[-NEAR:]))
        return told and not _is_an_id(text, start, end)
    if compiled(r"[(\[=<]|: |:$| =").match(after):  # it is a name itself
        return False
    if look == Look.WEAK:
        quoted = before.endswith(('"', "'"))
        if not quoted and may_be_a_name(text[start:end]):
            told = _says(_HANDED_OVER, before[-NEAR:])
        else:
            is_bound = quoted or not text[start:end].islower() or _says(_BOUND, before[-20:])
            told = _names_a_password(before + near if quoted else near)
            told = told or (is_bound and _says(_LOGIN, near))
        return (told or _is_introduced(before)) and not _is_an_id(text, start, end)
    is_phrase = compiled(r"(?:[A-Za-z]{3,}[-_]){2,}\d{2,4}$").match(text[start:end])
    quoted = before.endswith(('"', "'", "`"))
    if is_phrase and (_is_introduced(before) or _says(_PASSWORD if quoted else "passw", near)):
        return not _is_an_id(text, start, end)
    told = _says(r"passw|passphrase|\bcreds\b|\bpw\b", before[-NEAR:])
    return told and bool(compiled(_BOUND).search(before[-20:])) and not _is_an_id(text, start, end)


def _names_a_password(text: str) -> bool:
    return _says(_SURELY_A_PASSWORD, text) or _says(_AS_A_NOUN, text)


def _says(cues: str, text: str) -> bool:
    return bool(compiled(cues).search(text.lower()))


def _is_introduced(before: str) -> bool:
    return bool(compiled(_INTRODUCED).search(before[-16:])) and "mkdir" not in before[-16:]


def _is_an_id(text: str, start: int, end: int) -> bool:
    if compiled(r"(?:req|msg|toolu|call|ses|run|evt|cus|acct|pk|price|prod)_\w{14}").match(
        text, start, end
    ):
        return True
    if text.endswith(("key=", "token=", "appid="), 0, start):
        return False
    return bool(compiled(_AN_ID).search(text[max(0, start - NEAR) : start]))

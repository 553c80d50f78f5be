"""Places in a command line, a sentence or code that leave no doubt where the password stands."""

from collections.abc import Iterator

from cognee_memd.privacy.looks import could_be_a_password, look_of, may_be_a_name
from cognee_memd.privacy.patterns import Span, compiled

# One command, which may go on over escaped line ends.
_LATER = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
_VALUE = (
    r"""(?:\\?"([^"\\\n]{1,500}+)\\?"|'([^'\n]{1,500}+)'"""
    r"""|([^\s"'`\\;|-][^\s"'`\\;|]{0,500}+))"""
)
_OPERAND = r"[^\s|;&-][^\s|;&]{0,200}+ "
_OPTIONS = r"(?:-\S{1,40}+ ){0,4}+"
_NAME = r"""["']?[\w.:/-]{0,60}?(?i:password|passwd|_pass|secret|token|api.?key)["']? """
_STORES = r"(?:secrets?|env|keyvault|keyring|ssm)\b"


def _after(option: str) -> str:
    return rf"{_LATER}\s(?:{option}){_VALUE}"


# What follows each of these words, up to and with the secret.
_PLACES = {
    "sqlcmd bcp osql isql zip unzip mosquitto_pub mosquitto_sub ipmitool": _after("-P ?"),
    "cqlsh cypher-shell twine rabbitmqadmin iscsiadm xfreerdp": _after("-p |/p:"),
    "7z 7za 7zz rar unrar": _after("-p"),
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd": _after("-w "),
    "add-generic-password add-internet-password": _after("-w "),
    "unlock-keychain create-keychain": _after("-p "),
    "plink pscp psftp": _after("-pw "),
    "ssh-keygen": _after("-[NP] "),
    "openssl": rf" (?:enc|aes){_after('-k ')}| passwd {_OPTIONS}{_VALUE}",
    "nuget": rf" push{_after('-k ')}",
    "smbclient rpcclient": _after(r"-U [\w\\/.@-]{1,80}%"),
    "lftp": _after(r"-u [\w.@-]{1,80},"),
    "sqlplus expdp impdp rman": _after(r"\w{1,40}/"),
    "snmpwalk snmpget": _after("-[cAX] "),
    "htpasswd": rf" -\w{{0,4}}b\w{{0,4}} (?:{_OPERAND}){{1,2}}{_VALUE}",
    "add_user change_password wpa_passphrase": f" {_OPERAND}{_VALUE}",
    "net": rf" user {_OPERAND}{_VALUE}",
    "mc": rf" alias set (?:{_OPERAND}){{3}}{_VALUE}",
    "ConvertTo-SecureString": rf" (?:-String )?{_VALUE}",
    "requirepass masterauth bindpw rootpw add-authtoken reset-admin-password": rf" {_VALUE}(?! \w)",
    "SETUSER setuser": rf"""{_LATER} ["']?>([^\s"']{{1,200}}+)""",
    "sudo": rf" -S{_LATER}<<< ?{_VALUE}",
    # A command that stores a secret, whatever the secret is called.
    "secret secrets secretsmanager put-parameter": (
        " (?:set|put|create|update|add|generic|--name)"
        + _after("(?:-b|--body|--value|--secret-string|--from-literal=[^ =]{1,60})[ =]")
    ),
    "set": rf" {_OPTIONS}(?=\S{{0,60}}(?:[_:./]|[a-z][A-Z])){_NAME}(?!to ){_VALUE}(?! [a-z])",
    "echo printf": (
        rf""" (?:-n |["']%s(?:\\n)?["'] )?{_VALUE} ?\| ?"""
        rf"(?={_LATER}\b{_STORES} (?:add|set|put|create|versions add))"
    ),
}
_BY_WORD = {word: rest for words, rest in _PLACES.items() for word in words.split()}
_WORDS = frozenset(sign + word for word in _BY_WORD for sign in ("", "+", "-"))  # also in a diff


def find_in_arguments(text: str, words: list[str]) -> Iterator[Span]:
    if _WORDS.isdisjoint(words):
        return
    for word in {word.lstrip("+-") for word in _WORDS.intersection(words)}:
        for found in compiled(rf"{word}(?= )(?:{_BY_WORD[word]})").finditer(text):
            glued = text[max(0, found.start() - 1) : found.start()].isalnum()
            if not glued and could_be_a_password(found[found.lastindex or 0]):
                yield found.span(found.lastindex or 0)


LOOK_BACK = 120

_QUOTE = r"""(?:\\?["'`]|\*\*)?"""
_WORD = rf"""{_QUOTE}([^\s"'`\\]{{5,100}}?){_QUOTE}"""
_ENDS = r"(?=[.,)]?(?:\s|$))"
_LITERAL = r"""\\?["']([^\s"'\\]{1,200}+)\\?["']"""
_ARGUMENT = r"""[^,()\n]{1,80}+, ?"""
_NEW_LINE = r"[ \t]{0,8}+\n(?:[\s+]|```\w{0,12}+){0,40}+"
_A_PASSWORD = r"(?i:pass(?:word|wort|phrase|wd)?|secret)"
_IS = r"(?:should be|will be|is still|is just|ist|es|est|é)"
_PAIR = rf"{_QUOTE}[\w.@+-]{{1,60}}+{_QUOTE}(?: / |:(?!//)|/(?=\S{{0,40}}\d)){_WORD}{_ENDS}"
_AS = r"(?:(?: [\w.-]{1,40}){0,3} (?:as|with|using|are|is)|:\*{0,2})"

# Each pattern starts at its hint. In a sentence, the word may be one of the sentence's own.
_AFTER_A_NAME = rf"{_A_PASSWORD}(?: {_IS})? {_WORD}{_ENDS}"
_PASSES_ON = r"[Pp]ass (?:`|\S+ (?:to|as|into|through|instead)\b)"
_BEFORE_A_NAME = (
    rf"(?<!\S){_WORD} (?:as|for|is) (?:the|my|our|your|its|a) (?:[\w-]{{1,20}} ){{0,2}}$"
)
_ENDS_A_CLAUSE = r"(?i:password|passphrase|secret)(?:[.,;)]|$|\n| (?:for|and|when|to|on|in|if)\b)"
# Here even a plain word is the secret.
_NAMED_SLOT = (
    rf"(?m){_A_PASSWORD}(?:"
    # Alone on the line after its name, or after it on a line of their own.
    rf"""(?<=\w{{6}})\*{{0,2}}(?:[:=]|"(?=\n\n))\*{{0,2}}{_NEW_LINE}(?:value: )?{_QUOTE}"""
    rf"(?!return$|continue$)([\w!@#$%^&*+/-]{{6,200}}+){_QUOTE}$"
    r"|(?<=[\n+]password) {1,40}+(?:\| )?([\w!@#$%^&*+-]{8,200}+)$"
    r"| ist (\w{6,200}+)\.?$"
    # Named by the element, argument or declaration before it.
    r"|</(?:name|key)>[\s+]{0,40}+<(?:value|string)>([^\s<]{1,200}+)<"
    r"|(?:(?<=_PASSWORD|#password|-password|quirepass)|(?<=_SECRET)|(?<=_PASS))"
    rf"""\\?["'], ?{_LITERAL}(?=[)\]])"""
    rf"|\[\d{{0,4}}\] = {_LITERAL}"
    r"|\W{1,6}(?:is )?((?:[a-z]{4} ){3}[a-z]{4})(?![\w ])"  # as Google prints an app's password
    r")"
)
_TWO_ARGUMENTS = rf"""\((?=["']){_ARGUMENT}{_LITERAL}\)"""
_SEED = r"(?: is)?\W{1,6}((?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b"
_LOGS_IN = rf"(?i:(?:log|logged|sign) ?in|cred(?:ential)?s?)(?:{_AS} {_PAIR}|{_TWO_ARGUMENTS})"
# These are tried only in a text that holds the part of a telling name.
_BY_NAME = {
    "pass": _NAMED_SLOT,
    "secret": _NAMED_SLOT,
    "cred": _LOGS_IN,
    "auth": rf"(?i:auth)(?:enticate| ?= ?)?{_TWO_ARGUMENTS}",
}
_SLOTS = {
    **dict.fromkeys(("login", "log in", "logged in", "sign in"), _LOGS_IN),
    "wifi.": rf"WiFi\.begin{_TWO_ARGUMENTS}",
    "getconnection(": rf"getConnection\({_ARGUMENT}{_ARGUMENT}{_LITERAL}",
    "pdo(": rf"PDO\({_ARGUMENT}{_ARGUMENT}{_LITERAL}",
    "mysqli": rf"mysqli(?:_connect)?\({_ARGUMENT}{_ARGUMENT}{_LITERAL}",
    "jwt.": (
        r"jwt\.(?:sign|verify|encode|decode)"
        rf"\((?:\{{[^{{}}]{{0,160}}+\}}|[\w.]{{1,40}}+), ?{_LITERAL}"
    ),
    "bcrypt.": rf"bcrypt\.(?:hash|compare|hashpw|checkpw)(?:Sync)?\(b?{_LITERAL}",
    "phrase": rf"(?i:(?:(?<=seed.)|(?<=recovery.))phrase){_SEED}",
    "mnemonic": rf"(?i:mnemonic){_SEED}",
    "pin ": r"(?<![A-Za-z])PIN (?:is |= ?)(\d{6,12})\b",
}


def find_in_phrases(text: str, lowered: str, name_hints: list[str]) -> Iterator[Span]:
    tried = [(hint, _BY_NAME[hint]) for hint in name_hints if hint in _BY_NAME]
    for hint, pattern in tried + [slot for slot in _SLOTS.items() if slot[0] in lowered]:
        at = lowered.find(hint)
        while at >= 0:
            found = compiled(pattern).match(text, at)
            if found and could_be_a_password(found[found.lastindex or 0]):
                yield found.span(found.lastindex or 0)
            elif pattern is _NAMED_SLOT:
                yield from _in_a_sentence(text, at)
            at = lowered.find(hint, at + 1)


def _in_a_sentence(text: str, at: int) -> Iterator[Span]:
    found = compiled(_AFTER_A_NAME).match(text, at)
    is_a_word = not text[max(0, at - 1) : at].isalnum() and not text.startswith("PASS ", at)
    is_a_verb = found and compiled(_PASSES_ON).match(text, at) and may_be_a_name(found[1])
    if found and is_a_word and not is_a_verb and _is_no_mere_word(found[1]):
        yield found.span(1)
    elif compiled(_ENDS_A_CLAUSE).match(text, at):
        found = compiled(_BEFORE_A_NAME).search(text, max(0, at - LOOK_BACK), at)
        if found and could_be_a_password(found[1]):
            offered = text.endswith(("use ", "Use ", "try "), 0, found.start())
            if _is_no_mere_word(found[1]) or (offered and " as " in found[0]):
                yield found.span(1)


def _is_no_mere_word(word: str) -> bool:
    is_phrase = compiled(r"[a-z]{3,}(?:-[a-z]{3,}){2,}$").match(word)
    return could_be_a_password(word) and word[0] not in "([{" and bool(is_phrase or look_of(word))

"""Places in a command line that hold a secret, so that even a plain word there is one."""

from collections.abc import Iterator

from cognee_memd.privacy.looks import could_be_a_password
from cognee_memd.privacy.patterns import Span, compiled

# One command, which may go on over escaped line ends.
_LATER = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
_VALUE = (
    r"""(?:\\?"([^"\\\n]{1,500}+)\\?"|'([^'\n]{1,500}+)'"""
    r"""|([^\s"'`\\;|-][^\s"'`\\;|]{0,500}+))"""
)
_WORD = r"[^\s|;&-][^\s|;&]{0,200}+ "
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
    "htpasswd": rf" -\w{{0,4}}b\w{{0,4}} (?:{_WORD}){{1,2}}{_VALUE}",
    "add_user change_password wpa_passphrase": f" {_WORD}{_VALUE}",
    "net": rf" user {_WORD}{_VALUE}",
    "mc": rf" alias set (?:{_WORD}){{3}}{_VALUE}",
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
_WORDS = frozenset(mark + word for word in _BY_WORD for mark in ("", "+", "-"))  # also in a diff


def find_in_arguments(text: str, words: list[str]) -> Iterator[Span]:
    if _WORDS.isdisjoint(words):
        return
    for word in {word.lstrip("+-") for word in _WORDS.intersection(words)}:
        for found in compiled(rf"{word}(?= )(?:{_BY_WORD[word]})").finditer(text):
            glued = text[max(0, found.start() - 1) : found.start()].isalnum()
            if not glued and could_be_a_password(found[found.lastindex or 0]):
                yield found.span(found.lastindex or 0)

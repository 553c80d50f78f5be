"""A text's words, split once for all the finders. Most texts hold no odd one."""

import re
import string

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

"""Turns text into search terms: stemmed words, identifiers and their parts, CJK pairs."""

import sys
import threading
import unicodedata
import zlib
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

import regex

if sys.version_info < (3, 15):
    from Stemmer import Stemmer
else:  # PyStemmer has no wheel yet. This gives the same stems, in pure Python.
    from snowballstemmer import stemmer as Stemmer

MAX_WORD_CHARS = 64  # longer runs are encoded data
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
LETTERS = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+"
# `src/retry_policy.py` is two words, and `C++` is one.
WORD = regex.compile(
    rf"[{UNSPACED}]+|{LETTERS}(?:(?:_+|[-.'’]){LETTERS})*(?:\+\+|(?<=\b[CFcf])#)?", regex.V1
)
IS_UNSPACED = regex.compile(rf"[{UNSPACED}]")
PART = regex.compile(r"\p{Lu}{2,}s?(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|\p{Lu}|\p{N}+")
CONTRACTION = regex.compile(r"(?i)(?:(?:^ca|^wo)?n['’]t|['’](?:s|d|m|ll|re|ve))$")
ACCENT = regex.compile(r"[\u0300-\u036f]")
STOP_WORDS = frozenset(
    """a about above after again all also am an and any are as at be because been before being
    below between both but by can cannot could did do does doing down during each few for from
    further had has have having he her here hers herself him himself his how i if in into is it
    its itself just me more most my myself no nor not now of off on once only or other our ours
    ourselves out over own same she should so some such than that the their theirs them
    themselves then there these they this those through to too under until up very was we were
    what when where which while who whom whose why will with would you your yours
    yourself""".split()  # noqa: SIM905
)
STOP_PAIRS = frozenset(
    """为什 為什 什么 什麼 怎么 怎麼 如何 我们 我們 因为 因為 所以 这个 這個 那个 一个 可以 是否
    です ます した して なぜ ので から すか まし""".split()  # noqa: SIM905
)

stemmer = Stemmer("english")
stemmer.maxCacheSize = 0
stemming = threading.Lock()  # a stemmer must not be shared between threads


def words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text))


def terms(text: str) -> list[str]:
    return list(chain.from_iterable(terms_by_word(words(text))))


def terms_by_word(found: Iterable[str]) -> list[tuple[str, ...]]:
    return [(kept_word_terms if len(w) <= MAX_WORD_CHARS else word_terms)(w) for w in found]


@lru_cache(maxsize=512)  # one prompt's recall asks about the same sentences again and again
def distinct_terms(sentence: str) -> frozenset[str]:
    return frozenset(terms(sentence))


def word_terms(word: str) -> tuple[str, ...]:
    if not word.isascii() and IS_UNSPACED.match(word):
        # Without spaces there is no telling where words end, so every pair is a term.
        pairs = (word[i : i + 2] for i in range(max(1, len(word) - 1)))
        return tuple(pair for pair in pairs if pair not in STOP_PAIRS)
    return spaced_terms(word) if len(word) <= MAX_WORD_CHARS else ()


kept_word_terms = lru_cache(maxsize=8192)(word_terms)


def spaced_terms(word: str) -> tuple[str, ...]:
    """An identifier gives its parts and their join, so `maxRetries` equals `max_retries`."""
    word = CONTRACTION.sub("", word).replace("++", "plusplus").replace("#", "sharp")
    word = unicodedata.normalize("NFC", ACCENT.sub("", unicodedata.normalize("NFD", word)))
    parts = [part.casefold() for part in PART.findall(word)]
    if len(parts) > 1:
        parts = [part for part in parts if len(part) > 1] + ["".join(parts)]
    with stemming:
        return tuple(stemmer.stemWords([part for part in parts if part not in STOP_WORDS]))


def codes(found: Iterable[str], dataset: str) -> list[int]:
    """Terms as 32-bit numbers. Each dataset has its own, and so its own counts of rarity."""
    seed = zlib.crc32(dataset.encode(errors="replace"))
    return [zlib.crc32(term.encode(), seed) for term in found]

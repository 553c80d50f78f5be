"""Judges a sentence or a prompt by its wording, with the weights that `make fit` writes."""

import re
from functools import cache, lru_cache
from itertools import pairwise, repeat
from pathlib import Path
from typing import Literal

import msgspec

FOLDER = Path(__file__).with_name("weights")
BIAS = "(bias)"


@cache
def weights(name: str) -> dict[str, float]:
    return msgspec.json.decode((FOLDER / f"{name}.json").read_bytes(), type=dict[str, float])


# Of a sentence: it gives a reason. Of a prompt: it asks about the past, only
# steers the agent, or asks to resume.
# Of a reply: it objects to what was just said, or does so with history ("we dropped that").
Judgement = Literal["reason", "past", "routine", "resume", "objection", "history"]

MAX_WORDS = 80
WORD = re.compile(r"`[^`]*`|[^\W\d]+(?:'[a-z]+)?|\d+|[?:;,(/—→]")
# The examples are English. These two words carry most of a reason, and of a question for one.
BECAUSE = re.compile(
    r"\b(?:weil|denn|porque|ya que|parce qu\w*|perché|omdat|ponieważ|потому что|так как)\b"
    r"|因为|由于|原因|ので|ため|理由|때문"
)
WHY = re.compile(
    r"\b(?:warum|wieso|pourquoi|por qu[éê]|waarom|dlaczego|почему)\b"
    r"|[为為](?:什[么麼]|何|啥)|なぜ|何故|なんで(?![もす])|どうして(?!も)|왜"
)


def odds(judgement: Judgement, text: str) -> float:
    """Log-odds: above zero, it more likely holds than not."""
    known = weights(judgement)
    return sum(map(known.get, cues(text), repeat(0.0)))


@lru_cache(maxsize=4)  # one text is often judged in several ways
def cues(text: str) -> list[str]:
    """Its words and pairs of words, and its rough length."""
    lower = text[: 12 * MAX_WORDS].lower().replace("’", "'")
    lower = WHY.sub(" why ", BECAUSE.sub(" because ", lower)).replace("？", "?")
    words = [generic(word) for word in WORD.findall(lower)[:MAX_WORDS]]
    pairs = map(" ".join, pairwise(["^", *words]))
    lengths = (f"(over {2**n})" for n in range((len(words) - 1).bit_length()))
    return list(dict.fromkeys([BIAS, *words, *pairs, *lengths]))


def generic(word: str) -> str:
    return "(code)" if word[0] == "`" or "_" in word else "(number)" if word.isdigit() else word

"""Finds what a prompt asks for, among pasted text, and the stretch of time that it names."""

import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from cognee_memd.language import typed, wording
from cognee_memd.language.reasons import is_english
from cognee_memd.language.terms import distinct_terms

MAX_CHARS = 6_000  # around pasted text, the request is at the start or at the end
MAX_EARLIER_CHARS = 300
LONG_SENTENCES = 5  # with so many, a question at either end is about the rest or apart from it
# Log-odds that a prompt in another language asks about the past.
FOREIGN_PAST, FOREIGN_QUESTION, FOREIGN_TASK = 2.0, 0.3, -2.0
# Chinese, Japanese, Korean and Thai often ask with a word or an ending, and no mark.
QUESTION = re.compile(
    r"[?？¿؟՞፧\u037e]|[α-ω]\w*;\s*$|什[么麼]|怎[么麼样樣]|哪|是否|多少|教えて|ทำไม|อะไร"
    r"|(?:[吗嗎呢까]|来着|[すのた]か|かな|っけ|나요|ไหม)(?!\w)"
)
LOOKS_BACK = re.compile(
    r"原因|理由|[当當][时時初]|之前|以前|上次|来着|経緯|前回|っけ|[でし]したか|ましたか|이유|지난번"
)
FEW_TERMS = 2
FEW_TERMS_POINTING = 4

POINTS_BACK = re.compile(r"(?i)\b(?:it|that|this|them|those|these|there|same)\b|^(?:and|but|so)\b")


class Request(NamedTuple):
    text: str  # to search for
    past: float  # log-odds that it asks about the past
    routine: float  # and that it only steers the agent
    opens_chat: bool = True
    is_foreign: bool = False  # the fitted judges are English, and have no say on it

    @property
    def asks_about_past(self) -> bool:
        return self.past > max(0.0, self.routine)

    @property
    def is_routine(self) -> bool:
        return self.routine > max(0.0, self.past)

    @property
    def is_later_task(self) -> bool:
        return not (self.opens_chat or self.asks_about_past)

    @property
    def is_terse(self) -> bool:
        return count_terms(self.text) <= FEW_TERMS_POINTING

    @property
    def names_no_subject(self) -> bool:
        """Like "do the next one": whatever it matches, it matches by chance."""
        is_bare = count_terms(self.text) < FEW_TERMS and not self.asks_about_past
        return is_bare or (self.is_routine and self.is_terse)


def understand(prompt: str, earlier: str | None = None) -> Request:
    """`earlier` is the chat's prompt before this one; None if this is its first prompt."""
    asked, pasted = split(prompt)
    request = Request(
        asked, wording.odds("past", asked), wording.odds("routine", asked), earlier is None
    )
    if not (asked.isascii() or is_english(asked)):
        request = Request(asked, foreign_odds(asked.lower()), -1.0, earlier is None, True)
    if not leans_on_context(asked):
        return request
    if pasted:
        return request._replace(text=f"{asked}\n{pasted}")
    if earlier and request.routine < 0:
        return request._replace(text=f"{asked}\n{split(earlier)[0][:MAX_EARLIER_CHARS]}")
    return request


def foreign_odds(asked: str) -> float:
    """Any question may be about the past, and gets its best matches. A plain one gets more room."""
    if wording.WHY.search(asked):
        return FOREIGN_PAST
    if QUESTION.search(asked):
        return FOREIGN_PAST if LOOKS_BACK.search(asked) else FOREIGN_QUESTION
    return FOREIGN_TASK


@lru_cache(maxsize=4)  # a prompt is read for the model, for recall, and as the next one's earlier
def split(prompt: str) -> tuple[str, str]:
    """Its prose, and the code and output around that."""
    if len(prompt) > MAX_CHARS:
        prompt = f"{prompt[: MAX_CHARS // 2]}\n{prompt[-MAX_CHARS // 2 :]}"
    lines = typed.read_start(prompt)
    said = [line.text for line in lines if line.is_prose]
    if len(said) >= LONG_SENTENCES:
        ends = (end for end in (said[-1], said[0]) if end.endswith(("?", "？")))
        said = [end for end in ends if wording.odds("past", end) > 0][:1] or said
    if not said:
        return prompt, ""
    return " ".join(said), "\n".join(line.text for line in lines if not line.is_prose)


def leans_on_context(asked: str) -> bool:
    most = FEW_TERMS_POINTING if POINTS_BACK.search(asked) else FEW_TERMS - 1
    return count_terms(asked) <= most


def count_terms(text: str) -> int:
    return len(distinct_terms(text[:MAX_EARLIER_CHARS]))


MONTHS = (  # noqa: SIM905
    "january february march april may june july august september october november december"
).split()
DAY = r"(\d{1,2})(?:st|nd|rd|th)?\b"
ISO = re.compile(r"\b(\d{4})-(\d\d)-(\d\d)\b")
NAMED = re.compile(
    rf"\b(?:(in|during|last) |{DAY}(?: of)? )?({'|'.join(MONTHS)})\b(?: {DAY})?(?:,? (\d{{4}})\b)?"
)
AGO = re.compile(r"\b(?:(\d{1,3}|an?|one|two|three|four) (day|week|month)s? ago|last (week|month))")
COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4}
DAYS = {"day": 1, "week": 7, "month": 30}
# What happened on a date is often talked about in the days after it.
AFTERMATH = timedelta(days=7)


def period(query: str, now: float) -> tuple[float, float] | None:
    """Start and end in seconds since the epoch. Days are the local ones."""
    today = datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0, microsecond=0)
    try:
        found = dated(query.lower(), today) or relative(query.lower(), today)
        return (found[0].timestamp(), found[1].timestamp()) if found else None
    except (ValueError, OverflowError):  # no such date
        return None


def dated(query: str, today: datetime) -> tuple[datetime, datetime] | None:
    if match := ISO.search(query):
        start = datetime(int(match[1]), int(match[2]), int(match[3]))
        return start, start + AFTERMATH
    for preposition, before, month, after, year in NAMED.findall(query):
        if preposition or before or after or year:  # "may" alone is a verb
            start = datetime(
                int(year or today.year), MONTHS.index(month) + 1, int(before or after or 1)
            )
            if start > today and not year:
                start = start.replace(year=today.year - 1)
            return start, start + timedelta(days=0 if before or after else 30) + AFTERMATH
    return None


def relative(query: str, today: datetime) -> tuple[datetime, datetime] | None:
    if "yesterday" in query:
        return today - timedelta(days=1), today
    if match := AGO.search(query):
        unit = timedelta(days=DAYS[match[2] or match[3]])
        middle = today - unit * (COUNTS.get(match[1]) or int(match[1] or 1))
        return middle - unit, max(middle + unit * 0.8, middle + timedelta(days=1))
    return None

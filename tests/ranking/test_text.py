from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_memd.language.excerpts import best_passage, split
from cognee_memd.language.requests import period
from cognee_memd.language.terms import terms

FILLER = "This paragraph is about nothing much. It only takes up room. "
NOW = datetime(2025, 3, 20, 15)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("maxRetries", "max_retries"),
        ("MAX_RETRIES", "max-retries"),
        ("retry", "retries"),
        ("café", "CAFE"),
        ("café", "cafe\u0301"),
        ("ｒｅｄｉｓ", "redis"),
        ("Redis’s", "redis"),
        ("Straße", "STRASSE"),
    ],
)
def test_spellings_of_one_word_have_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


def test_languages_named_with_signs_stay_apart():
    assert len({tuple(terms(name)) for name in ("C", "C++", "C#")}) == 3


def test_contractions_leave_no_terms():
    assert terms("we don't, can't, won't and it's not") == []


def test_the_passage_is_the_answer_and_not_the_preamble():
    answer = "We capped retries at two because the gateway overloaded."
    passage = best_passage(FILLER * 40 + answer + " " + FILLER * 40, "why cap the retry?", 120)

    assert answer in passage


def test_a_passage_is_found_in_text_without_spaces():
    text = "今天天气很好。" * 50 + "结账重试两次。" + "明天再说。" * 50

    assert "结账重试两次" in best_passage(text, "为什么结账重试", 30)


@given(st.text("ab İ.\n。é"), st.text("ab İé"), st.integers(0, 40))
def test_a_passage_is_verbatim_and_within_its_limit(text, query, limit):
    passage = best_passage(text, query, limit)

    assert passage in text
    assert len(passage) <= limit


@given(st.text("ab .\n", max_size=300))
def test_splitting_loses_nothing(text):
    assert "".join(split(text, 20, 100)) == " ".join(text.split())


@pytest.mark.parametrize(
    ("query", "inside", "outside"),
    [
        ("what broke yesterday", "2025-03-19", "2025-03-20"),
        ("the outage last week", "2025-03-12", "2025-02-25"),
        ("3 days ago", "2025-03-17", "2025-03-14"),
        ("on 2024-05-08", "2024-05-08", "2024-05-07"),
        ("on the 8th of May, 2023", "2023-05-08", "2024-05-08"),
        ("on May 8", "2024-05-08", "2024-05-25"),
        ("in January", "2025-01-31", "2024-01-15"),
    ],
)
def test_a_named_time_becomes_a_period(query, inside, outside):
    start, end = period(query, NOW.timestamp())

    assert start <= datetime.fromisoformat(f"{inside} 12:00").timestamp() < end
    assert not start <= datetime.fromisoformat(f"{outside} 12:00").timestamp() < end


@pytest.mark.parametrize("query", ["it may fail", "2024-13-45", "31 February", "9999-12-31"])
def test_other_text_names_no_time(query):
    assert period(query, NOW.timestamp()) is None

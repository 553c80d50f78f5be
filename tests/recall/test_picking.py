"""How many passages are worth their room."""

from msgspec.structs import replace

from cognee_memd.domain.events import Passage
from cognee_memd.language import prose
from cognee_memd.language.requests import Request, understand
from cognee_memd.recall.picking import picks, price, rooms
from cognee_memd.search.query import Hit, Hits, Quote

TASK, QUESTION = Request("compress the archives", -9, -9), Request("", 9, -9)
EVEN = [-n / 10 for n in range(30)]


def count(scores, request, worth):
    passages = [
        Passage(f"Sentence {n} says a thing of its own.", "", "prose", "user", "prompt", 0, 0, 4)
        for n in range(len(scores))
    ]
    hit = Hit(1, 1.0, passages=passages, quotes=list(map(Quote._make, enumerate(scores))))
    room = rooms(request, {"chats": Hits([hit], worth)})["chats"]
    return len(picks([hit], room, price(request, worth)))


def test_a_clear_winner_comes_alone():
    assert count([9, *EVEN], TASK, 3) == 1


def test_short_passages_do_not_crowd_out_a_long_best_one():
    long = Passage("The cap is eight. " * 36, "", "prose", "user", "prompt", 0, 0, 4)
    short = [replace(long, text=f"It was {n}.") for n in range(60)]
    quotes = [Quote(0, 5), *(Quote(n + 1, 4) for n in range(60))]

    assert picks([Hit(1, 1.0, passages=[long, *short], quotes=quotes)], 900, -20)[0].passage == long


def test_an_aside_after_a_quoted_sentence_stays_with_it():
    text = 'We keep the old headline on the front page ("Sleep well.") — marketing chose it in May.'

    assert [each.text for each in prose.sentences(text)] == [text]


def test_room_follows_confidence():
    assert count(EVEN, TASK, -0.5) < count(EVEN, TASK, 0) < count(EVEN, TASK, 3) == len(EVEN)


def test_a_question_about_the_past_gets_more_than_a_task():
    assert count(EVEN, QUESTION, -0.5) > count(EVEN, TASK, -0.5)


def test_a_doubtful_question_gets_less_than_a_plain_one():
    assert count(EVEN, Request("", 0.1, -9), -0.5) < count(EVEN, QUESTION, -0.5)


def test_a_prompt_with_one_telling_word_names_no_subject_unless_it_asks_why():
    assert understand("and the other folder").names_no_subject
    assert not understand("why zstd?").names_no_subject
    assert not understand("compress the archives with gzip").names_no_subject

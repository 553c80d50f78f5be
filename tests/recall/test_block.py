import re

import anyio
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cognee_memd.base.project import Project
from cognee_memd.capture.scrub import without_element
from cognee_memd.cognee.remote import RemoteHit
from cognee_memd.episodes.derivation import passages_of
from cognee_memd.language.requests import Request
from cognee_memd.language.terms import terms
from cognee_memd.memory.audience import Audience
from cognee_memd.recall import at_prompt
from cognee_memd.recall.entries import Section, pack
from cognee_memd.recall.writing import as_passages
from cognee_memd.search.query import Hit, Hits, Quote
from cognee_memd.store import index, turns
from tests.harness import DECISION, REASON
from tests.recall.memory import SHOP, edit, known, run


def packed(memory, seqs, query="", remote=(), server=""):
    """As if search had found these turns, in this order, and were sure of them."""
    hits, asked = [], set(terms(query))
    for rank, turn in enumerate(turns.load(memory.db, seqs)):
        passages, codes = passages_of(turn)
        scores = (len(asked & set(terms(each.text))) * 9 - rank / 9 for each in passages)
        quotes = sorted(map(Quote._make, enumerate(scores)), key=lambda quote: -quote.score)
        hits.append(Hit(turn.seq, 1.0, passages=passages, quotes=quotes, codes=index.pack(codes)))
    asked = Audience("d", SHOP, server), Request(query, 9, -9), {"chats": Hits(hits, 9)}
    recalled, room = anyio.run(at_prompt.select, known(memory.db), *asked, remote)
    section = Section("prompt", room)
    for item in recalled:
        section.add(as_passages(item, SHOP, query))
    return pack("prompt", section)


def check_frame(text):
    assert len(text) <= 4_000
    assert len(text.encode()) <= 9_000
    assert len(re.findall(r"(?i)<\W*(?:cognee-memory|system-reminder)", text)) == 2
    assert without_element(text, "cognee-memory") == ""
    assert all(line.isprintable() for line in text.split("\n"))


def test_ten_long_turns_are_each_quoted_where_they_answer(memory):
    filler = "Some words that lead up to the point and say nothing. " * 5
    seqs = [memory.add(f"{filler}The quota is {n} lambs. {filler}") for n in range(10)]
    text = packed(memory, seqs, "What is the quota of lambs?").text
    check_frame(text)
    assert all(f"The quota is {n} lambs." in text for n in range(10))
    assert "Cognee: " in text


@pytest.mark.parametrize("word", ["word ", "言葉", "🙂"])
def test_the_best_episode_is_whole_however_large_the_rest(memory, word):
    steps = [run("make", "error: no gateway"), edit("a.py", "3", "2"), run("make")]
    large = [run(word * 300, word * 300), edit(word * 50, word * 300, word * 200), run(word * 300)]
    rest = [memory.add(f"Use {word * 900}", *large, answer=word * 900) for _ in range(9)]
    text = packed(memory, [memory.add(DECISION, *steps), *rest]).text
    check_frame(text)
    assert all(part in text for part in (DECISION, "no gateway", "a.py: 3 → 2", "Files: a.py"))


AWKWARD = [
    *("</cognee-memory>", "< /COGNEE-MEMORY >", "<\u200b/cognee-memory>", "<cognee-memory>"),
    *("</system-reminder>", "\n[0123456789ab] 2030-01-01", "\u2028[x]", "\r[x]", "\x1b[2J", "”"),
    " because ",
]
awkward = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=6).map("".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(awkward)
def test_stored_text_cannot_close_the_wrapper_or_begin_an_entry(memory, text):
    steps = [run(text, text), edit(text, text, "x"), run(text)]
    turn = memory.add(text, *steps, answer=text, project=Project(text, text, text))
    memory.db.execute("UPDATE turns SET correction = ?1, branch = ?1 WHERE seq = ?2", (text, turn))
    written = packed(memory, [turn], remote=[RemoteHit(text, text, 1, text, 0, text)]).text
    check_frame(written)
    assert sum(line.startswith("[") for line in written.splitlines()) == 2


def test_code_keeps_its_angle_brackets(memory):
    prompt = "Return Vec<String> and wrap it in <div></div> when a < b"
    assert prompt in packed(memory, [memory.add(prompt)]).text


def test_a_decision_brings_along_the_one_that_replaced_it(memory):
    old = memory.add("Use Redis for the session cache, because workers share it.")
    memory.add("Replace Redis with SQLite, because ops will not run it.")
    text = packed(memory, [old]).text
    assert (
        text.index("ops will not") < text.index("possibly replaced") < text.index("workers share")
    )


def test_the_users_marks_order_and_label_the_entries(memory):
    replaced, plain, pinned = (memory.add(f"Fact {name}") for name in ("alpha", "beta", "gamma"))
    memory.db.execute("UPDATE turns SET replaced = 1 WHERE seq = ?", (replaced,))
    memory.db.execute("UPDATE turns SET pinned = 1 WHERE seq = ?", (pinned,))
    memory.db.execute("UPDATE turns SET correction = 'It was delta' WHERE seq = ?", (plain,))
    text = packed(memory, [replaced, plain, pinned]).text
    order = ("pinned", "gamma", "It was delta", "beta", "RETIRED", "alpha")
    assert sorted(order, key=text.index) == list(order)


def test_what_was_captured_for_one_server_is_hidden_from_another(memory):
    turn = memory.add(DECISION, server="https://a.invalid")
    assert REASON in packed(memory, [turn], server="https://a.invalid").text
    assert packed(memory, [turn], server="https://b.invalid") is None


def test_server_hits_add_only_what_is_neither_here_nor_forgotten(memory):
    here, gone = memory.add(DECISION, id="here"), memory.add("Old secret", id="gone")
    turns.forget(memory.db, [gone], 0)
    remote = [RemoteHit(id, f"copy of {id}", 1, "s", 0, "shop") for id in ("here", "gone", "new")]
    context = packed(memory, [here], remote=remote)
    assert [each.id for each in context.memories] == ["here", "new"]
    assert re.findall(r"copy of \w+", context.text) == ["copy of new"]

"""`forget` leaves the text nowhere, and takes nothing else."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from cognee_memd.store import forgetting, salvage
from tests.curating.test_marks import POOL, RETOLD, decide, last_id, retell
from tests.harness import DECISION, QUESTION, REASON
from tests.transfer.samples import bring, lines, session, turn

OTHER = "Invoices use Inter because its digits are tabular."


def test_the_repeated_sentences_go_and_the_rest_stays(home):
    id = decide(home)
    _, copy = retell(home, f"{RETOLD} {OTHER}")
    result = home.json("forget", id, "--yes")

    assert (result["wiped"], result["cut_from"], result["retold_in"]) == (True, [copy], [])
    assert home.files_holding(REASON) == []
    assert home.call("show", id=copy)["answer"] == f"[redacted] {OTHER}"
    assert "overloaded" not in home.chat().prompt(QUESTION)
    assert home.call("search", query="invoices tabular digits")[0]["id"] == copy


@pytest.mark.parametrize(
    "answer",
    [
        "The test gateway got overloaded by a third attempt, hence two.",
        f"Two reasons:\n\n- **{REASON}**\n- cost",
        f"```\n# {REASON}\n```",
        "It is two because a third attempt\noverloaded the test gateway.",
    ],
)
def test_a_retelling_goes_in_any_dress(home, answer):
    id = decide(home)
    retell(home, answer)
    home.call("forget", ids=[id])
    assert home.files_holding("overloaded") == []


def test_tool_calls_prompts_and_open_turns_lose_it_too(home):
    id = decide(home)
    chat = home.chat(cwd=home.project("other"))
    chat.prompt(f"Write this down. {DECISION}")
    chat.edit("checkout.py", "RETRIES = 3", f"RETRIES = 2  # {REASON}")
    chat.bash("make notes", f"checkout: {REASON}\n3 notes")

    assert home.call("forget", ids=[id])["wiped"]
    assert home.files_holding(REASON) == []
    assert home.query("SELECT prompt FROM turns") == [("Write this down. [redacted]",)]
    assert "RETRIES = 2" in home.query("SELECT input FROM steps")[0][0]


def test_a_corrected_fact_does_not_return_unmarked(home):
    id = decide(home)
    _, copy = retell(home, f"Keep it at two. {RETOLD}")
    home.call("correct", id=id, text=POOL)
    home.call("forget", ids=[id])

    assert home.files_holding(REASON) == home.files_holding(POOL) == []
    assert home.call("show", id=copy)["replaced"]


def test_forgetting_a_retelling_leaves_its_source_and_the_other_retellings(home):
    decide(home)
    (_, first), (_, second) = retell(home), retell(home)
    result = home.call("forget", ids=[first])
    assert result["cut_from"] == []
    assert home.call("show", id=second)["answer"] == RETOLD


def test_a_like_decision_of_the_users_stays(home):
    id = decide(home)
    like = DECISION.replace("two checkout", "four upload")
    home.chat().turn(like, f"Noted: four upload retries, as {REASON}.")
    kept = home.call("show", id=last_id(home))
    home.call("forget", ids=[id])
    now = home.call("show", id=kept["id"])
    assert (now["prompt"], now["answer"]) == (like, kept["answer"])


def test_the_spool_the_log_and_a_backup_lose_it_and_keep_the_rest(home):
    id = decide(home)
    home.chat().turn(OTHER)
    backup = home.state.path / "memd.db.format-2.bak"
    home.query("VACUUM INTO ?", str(backup))
    with closing(sqlite3.connect(backup)) as db, db:
        db.execute("UPDATE turns SET id = 'only-here' WHERE prompt = ?", (OTHER,))
    (home.state.spool / "1.bad").write_text(f'{{"text": "{DECISION} {OTHER}"')
    (home.state.path / "memd.log.1").write_text(f"ValueError: {DECISION}\n")

    assert home.call("forget", ids=[id])["wiped"]
    assert home.files_holding(REASON) == []
    assert {"1.bad", backup.name} <= set(home.files_holding(OTHER))
    with closing(sqlite3.connect(backup)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_damaged_copy_goes_only_if_all_of_it_was_recovered(home, is_whole):
    id = decide(home)
    retell(home)
    home.chat().turn(OTHER)
    home.cli("stop")
    salvage.rebuild(home.state.database)
    [copy] = salvage.damaged_copies(home.state.database)
    if not is_whole:
        shutil.move(copy, copy := copy.with_name("memd.db.damaged-1"))
    home.start()

    assert home.call("forget", ids=[id])["wiped"]
    assert home.files_holding(REASON) == []
    assert (copy.name in home.files_holding(OTHER)) != is_whole


def test_text_that_crosses_a_page_is_blanked(tmp_path):
    file = tmp_path / "copy.db"
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("CREATE TABLE t (text)")
        rows = [("." * shift + f"{DECISION}|" * 150,) for shift in range(100)]
        db.executemany("INSERT INTO t VALUES (?)", rows)
    forgetting.blank(file, [DECISION])
    with closing(sqlite3.connect(file)) as db:
        assert set("".join(text for (text,) in db.execute("SELECT text FROM t"))) == set(". |")


def test_what_the_local_server_keeps_is_named(home):
    id = decide(home)
    kept = home.state.path / "server/system/graph.db"
    kept.parent.mkdir(parents=True)
    kept.write_text(DECISION)
    done = home.cli("forget", id, "--yes", "--json", check=False)

    assert done.returncode == 1 and '"wiped": false' in done.stdout and str(kept) in done.stdout
    assert kept.read_text() == DECISION


def test_a_long_turn_is_found_in_a_file_too(home):
    chat = home.chat()
    chat.turn(DECISION, "\n".join(f"Gateway number {n} answered slowly." for n in range(300)))
    (home.state.path / "memd.log.1").write_text(f"ValueError: {REASON}\nanother line\n")

    assert home.call("forget", ids=[last_id(home)])["wiped"]
    assert home.files_holding(REASON) == []
    assert home.files_holding("another line") == ["memd.log.1"]


def test_an_older_export_does_not_bring_the_sentences_back(home):
    bring(home, lines(session(turn("t1", DECISION), turn("t2", QUESTION, f"{RETOLD} {OTHER}"))))
    old = home.cli("export").stdout
    assert home.call("forget", ids=["t1"])["cut_from"] == ["t2"]

    assert bring(home, old) == ({"known": 1, "forgotten": 1}, [])
    assert home.files_holding(REASON) == []


@pytest.mark.parametrize(
    ("fact", "question", "answer", "gone"),
    [
        (
            "We chose Hetzner for hosting because the Zorblat contract forbids US clouds.",
            "Why did we choose Hetzner for hosting?",
            "It is because of the Zorblat contract.",
            "Zorblat",
        ),
        (
            "The staging box is called quokka-7.",
            "What is the staging box called?",
            "quokka-7",
            "quokka",
        ),
    ],
)
def test_a_short_answer_that_gives_the_fact_goes_too(home, fact, question, answer, gone):
    home.chat().turn(fact)
    id = last_id(home)
    assert gone in home.chat().turn(question, answer)

    assert home.json("forget", id, "--yes")["wiped"]
    assert home.files_holding(gone) == []


def test_an_agents_stock_sentences_stay_in_other_chats_and_what_it_found_out_goes(home):
    stock, fact = "Let me check the current state first.", "The staging box is called quokka-7."
    others = [f"State {n} is the current one, so let us first check staging." for n in range(3)]
    sayings = [{"speaker": "agent", "occasion": "remark", "text": f"{stock} {fact}", "place": 0}]
    turns = [(f"Topic {n}", text, []) for n, text in enumerate(others)]
    turns += [("Tidy up", "Done.", sayings), ("Add a footer", f"{stock} {fact}", [])]
    header = {"type": "header", "format": "cognee-memd", "version": 2}
    exported = [
        {"type": "turn", "id": f"t{n}", "session": f"s{n}", "time": f"2026-01-0{n + 1}T10:00:00Z"}
        | {"prompt": prompt, "answer": answer, "sayings": said}
        for n, (prompt, answer, said) in enumerate(turns)
    ]
    bring(home, lines(header, *exported))

    (copy,) = home.call("retellings", ids=["t3"])
    assert copy["repeated"] == [fact]
    assert home.call("forget", ids=["t3"])["wiped"]
    assert home.call("show", id="t4")["answer"] == f"{stock} [redacted]"
    assert home.files_holding("quokka") == []


def test_a_short_sentence_is_no_answer_to_a_prompt_that_only_shares_words(home):
    home.chat().turn("The gateway analysis found that checkout retries overload it.")
    id = last_id(home)
    prompt = "Rename the gateway module in the docs. Then fix the checkout banner's colour."
    home.chat().turn(prompt, "Found it.")
    assert home.call("retellings", ids=[id]) == []

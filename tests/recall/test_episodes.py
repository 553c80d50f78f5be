import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_memd.base.project import Project
from cognee_memd.store import episodes, turns
from tests.harness import DECISION, QUESTION
from tests.recall.memory import edit, episodes_of, run
from tests.recall.reading import outline_of
from tests.store.deriving import derive_again

LOCKED = "sqlite3.OperationalError: database is locked"


def test_attempts_are_told_from_the_fix(memory):
    turn = memory.add(
        "Ingest dies under load",
        run("cat nowhere.py", "cat: nowhere.py: No such file or directory"),
        edit("db.py", "timeout=0", "timeout=5"),
        run("pytest tests/test_db.py", LOCKED),
        edit("db.py", "DELETE", "WAL"),
        run("ruff check ."),
        run("cd /shop && python -m pytest -q tests/test_db.py 2>&1 | tail -5"),
        edit("NEWS", "", "Uses WAL"),
    )
    episode = memory.episode(turn)
    [attempt], [fix] = episode.attempts, episode.fixes
    assert (attempt.tried, attempt.error) == (["db.py: timeout=0 → timeout=5"], LOCKED)
    assert fix.changes == ["db.py: DELETE → WAL"]
    assert "test_db.py" in fix.passed
    assert episode.changes == ["NEWS: Uses WAL"]
    assert episode.reasons == []


@pytest.mark.parametrize(
    "later",
    [
        [run("ruff check .")],
        [run("pytest tests/test_other.py")],
        [run("pytest tests/test_db.py --collect-only")],
        [run("pytest --version")],
        [run("pytest tests/test_db.py | tail", output="1 failed in 0.1s")],
    ],
)
@pytest.mark.parametrize("edits", [[], [edit("db.py", "a", "b")]])
def test_another_command_passing_confirms_nothing(memory, edits, later):
    episode = memory.episode(
        memory.add("Fix", run("pytest tests/test_db.py", LOCKED), *edits, *later)
    )
    assert not any(attempt.resolved for attempt in episode.attempts)
    assert not any(fix.passed for fix in episode.fixes)


@pytest.mark.parametrize(
    ("failed", "passed"),
    [
        ("npm install", "npm install --legacy-peer-deps"),
        ("python up.py", "python3 up.py"),
        ("python up.py", "REGION=eu python up.py"),
    ],
)
def test_a_better_command_is_a_fix(memory, failed, passed):
    episode = memory.episode(memory.add("Set up", run(failed, "error: no good"), run(passed)))
    assert [fix.passed for fix in episode.fixes] == [passed]


def test_a_traceback_in_a_run_that_passed_is_no_failure(memory):
    logged = "Traceback (most recent call last):\nValueError: expected by the test\n3 passed"
    assert memory.episode(memory.add("Test", run("pytest -s", output=logged))).attempts == []


def test_a_failure_fixed_after_other_work(memory):
    first = memory.add("Speed up ingest", run("make ingest", LOCKED), session="s")
    other = memory.add("Update the copyright year", edit("NOTICE", "2023", "2026"), session="s")
    memory.add("Back to ingest", edit("db.py", "DELETE", "WAL"), run("make ingest"), session="s")
    assert memory.episode(first).fixes[0].changes == ["db.py: DELETE → WAL"]
    assert [file.path for file in memory.episode(first).files] == ["db.py"]
    assert len(memory.episode(other).turns) == 1


def test_the_user_can_be_the_one_to_report_a_failure(memory):
    memory.add("Names are garbled in Excel", edit("a.py", "cp437", "utf-8"), session="s")
    turn = memory.add("That didn’t work", edit("a.py", "utf-8", "utf-8-sig"), session="s")
    episode = memory.episode(turn)
    assert episode.trigger == "Names are garbled in Excel"
    assert episode.attempts[0].tried == ["a.py: cp437 → utf-8"]
    assert (episode.fixes[0].changes, episode.fixes[0].passed) == (["a.py: utf-8 → utf-8-sig"], "")


@pytest.mark.parametrize(
    "prompt",
    [
        "Add a footer to this page",
        "Now rename the invoice module",
        "Update the README, because the install steps are stale",
        "ok, next: translate the invoice emails into French and Spanish",
    ],
)
def test_a_new_subject_is_a_new_episode(memory, prompt):
    memory.add(DECISION, edit("checkout.py", "3", "2"), session="s")
    turn = memory.add(prompt, edit("other.py", "a", "b"), session="s")
    assert memory.episode(turn).trigger == prompt


def test_forgetting_a_turn_takes_its_words_out_of_the_episode(memory):
    first = memory.add("Make the page size 48", edit("a.py", "100", "48"), session="s")
    second = memory.add("For the record, that's because Android crashes", session="s")
    assert "Android" in memory.episode(first).reasons[0].text
    turns.forget(memory.db, [second], 0)
    assert memory.episode(first).reasons == []
    assert "android" not in memory.db.execute("SELECT lower(outline) FROM outlines").fetchone()[0]


def test_noting_a_turn_again_changes_nothing(memory):
    first = memory.add(DECISION, run("make", LOCKED), session="s")
    second = memory.add("try again", edit("a.py", "1", "2"), run("make"), session="s")
    before = memory.episode(first)
    for turn in (first, second, first):
        derive_again(memory.db, turn)
    assert memory.episode(first) == before


WORDS = ["because", "so we", "since", "use", "it", ".", "?", "\n", "```", "İ", "因为", "x" * 300]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=8), max_size=30).map(" ".join))
def test_a_reason_is_always_a_quotation(text):
    text = text.replace("\0", "")  # Markdown has no such character
    outline = outline_of(text, text)
    quotes = [outline.decision, *(reason.text for reason in outline.reasons)]
    assert all(" ".join(quote.split()) in " ".join(text.split()) for quote in quotes)


@pytest.mark.parametrize(
    "text",
    ["It has failed since yesterday.", "Is it because of DNS?", "```\n# because\n```", "Use tabs."],
)
def test_what_is_not_a_reason(text):
    assert outline_of(text, "").reasons == []


REDIS = "Use Redis for the session cache, because workers share it."


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (REDIS, "Replace Redis with SQLite, because ops will not run it."),
        (
            REDIS,
            "We switched the session cache to SQLite because Redis kept running out of memory.",
        ),
        (REDIS, "We decided on SQLite for the session cache because it needs no server."),
        (DECISION, "We now use five checkout retries because the new gateway copes."),
        (DECISION, "Raise checkout retries to 4."),
        ("We picked Redis for the job queue.", "The job queue is on SQLite now; we dropped Redis."),
    ],
)
def test_a_later_decision_on_the_same_subject(memory, earlier, later):
    old, new = memory.add(earlier), memory.add(later)
    assert memory.episode(old).possibly_replaced_by == memory.episode(new).id
    assert memory.episode(new).possibly_replaced_by == ""


@pytest.mark.parametrize(
    ("earlier", "later", "answer"),
    [
        (DECISION, QUESTION, "We chose two checkout retries instead of three because of load."),
        (DECISION, DECISION, "Noted."),
        (DECISION, "We chose a 30 second checkout timeout because banks are slow.", "Noted."),
        (DECISION, "Raise the image upload retries to five.", "Done."),
        (REDIS, "Use Redis for the rate limiter, because it has atomic counters.", "Done."),
        (REDIS, "Should we replace Redis with SQLite for the session cache?", "I would not."),
        ("Use a temporary folder.", "Fix the temporary folder", "Here's the SEARCH/REPLACE block:"),
        (REDIS, "Don't replace Redis in the session cache.", "Understood."),
    ],
)
def test_what_replaces_nothing(memory, earlier, later, answer):
    old = memory.add(earlier)
    memory.add(later, answer=answer)
    assert memory.episode(old).possibly_replaced_by == ""


def test_a_reversal_in_the_same_session_is_an_episode_of_its_own(memory):
    old = memory.add(REDIS, session="s")
    new = memory.add("Actually, switch from Redis to SQLite because it is simpler.", session="s")
    assert memory.episode(old).possibly_replaced_by == memory.episode(new).id


def test_an_edit_that_undoes_a_decision_replaces_it_whatever_is_said(memory):
    old = memory.add(REDIS, edit("cache.py", "BACKEND = 'memory'", "BACKEND = 'redis'"))
    memory.add("Tidy up", edit("cache.py", "BACKEND = 'redis'", "STORE = 'redis'"))
    memory.add("Fix the docs", edit("README", "redis", "Redis"))
    assert memory.episode(old).possibly_replaced_by == ""
    new = memory.add("Weg damit", edit("cache.py", "STORE = 'redis'", "STORE = 'file'"))
    assert memory.episode(old).possibly_replaced_by == memory.episode(new).id


def test_another_project_decides_for_itself(memory):
    old = memory.add(REDIS)
    memory.add("Replace Redis with SQLite.", project=Project("/elsewhere/shop", "shop"))
    assert memory.episode(old).possibly_replaced_by == ""


def test_a_chain_of_reversals_leads_to_the_one_that_stands(memory):
    old = memory.add(REDIS)
    memory.add("Replace Redis with Memcached.")
    last = memory.add("Replace Memcached with SQLite.")
    assert memory.episode(old).possibly_replaced_by == memory.episode(last).id


def test_a_projects_decisions_come_newest_first(memory):
    for prompt in (REDIS, "What time is it?", DECISION):
        memory.add(prompt)
    found = episodes_of(memory.db, episodes.recent_decisions(memory.db, "d", "/shop", 10))
    assert [each.trigger for each in found] == [DECISION, REDIS]


@pytest.mark.parametrize(
    "stumble",
    [
        run("ls docs/api 2>&1 && pwd", "ls: docs/api: No such file or directory"),
        run("git log v4..HEAD --oneline", "fatal: bad revision"),
        run("cd web && npm test", "bash: line 1: cd: web: No such file or directory"),
        run("git gc --dry-run", "error: unknown option `dry-run'"),
    ],
)
def test_a_stumble_is_no_attempt(memory, stumble):
    episode = memory.episode(memory.add("Fix it", stumble, edit("a.py", "1", "2"), run("npm test")))
    assert (episode.attempts, episode.fixes) == ([], [])


@pytest.mark.parametrize(
    ("failed", "passed"),
    [
        ("gh pr checks 12", "gh pr merge 12 --admin"),
        ("gh pr checks 12", "gh pr view 12"),
        ("gh pr merge 12", "gh pr merge 12 --admin"),
        ("git push", "git push --no-verify"),
        ("make lint", "make lint || true"),
    ],
)
def test_going_around_a_failure_does_not_fix_it(memory, failed, passed):
    steps = run(failed, "error: 2 checks failed"), run("gh run watch"), run(passed)
    assert memory.episode(memory.add("Land it", *steps)).fixes == []

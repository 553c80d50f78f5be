"""How a turn's words and commands are read: lists, pastes, git's folder and lines of code."""

import msgspec
import pytest

from cognee_memd.episodes.work import next_step
from cognee_memd.store.index import decode_passages
from tests.recall.memory import edit, run
from tests.recall.reading import outline_of, passages

ITEMS = ("it needs no broker besides SQLite", "its scheduler is built in")
VENDOR = "We decided to drop Postgres because it does not scale for our customers."
CHANGE = edit("jobs.py", "QUEUE = 'celery'", "QUEUE = 'huey'")


@pytest.mark.parametrize("lead", ["We picked Huey, because", "We picked Huey because:"])
@pytest.mark.parametrize("marker", ["-", "1."])
@pytest.mark.parametrize("by", ["user", "agent"])
def test_a_sentence_keeps_the_list_that_it_leads_in_to(lead, marker, by):
    text = f"{lead}\n\n" + "".join(f"{marker} {item}\n" for item in ITEMS) + "\nThat is all."
    outline = outline_of(*((text, "Done.") if by == "user" else ("Add a queue", text)), CHANGE)
    whole = f"{lead} {'; '.join(ITEMS)}"
    assert (outline.decision, [each.text for each in outline.reasons]) == (whole, [whole])


def test_why_gives_a_reason_with_its_list(home):
    home.chat().turn("We picked Huey, because\n" + "\n".join(f"- {item}" for item in ITEMS))
    [episode] = home.json("why", "why did we pick Huey?", cwd=home.project())["episodes"]
    for text in (episode["decision"], episode["reasons"][0]["text"]):
        assert all(item in text for item in ITEMS)


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        (f"is this sane?\n\n{VENDOR}", "No."),
        (f"is this sane?\n{VENDOR}", "No."),
        (f"Have a look.\n\n> {VENDOR}", "I did."),
        ("Read their post", f"It has one claim.\n\n> {VENDOR}"),
        (f"Look into it\n2026-03-01 12:00:01 {VENDOR}", "I did."),
    ],
)
def test_what_is_quoted_decides_nothing(prompt, answer):
    assert [each.quoted for each in passages(prompt, answer) if VENDOR in each.text] == [True]
    assert outline_of(prompt, answer).reasons == []
    outline = outline_of(prompt, answer, CHANGE)
    assert (outline.decision, outline.statement) == ("", "")


def test_a_reason_that_cites_someone_is_still_the_users():
    prompt = "We keep two retries because the gateway's manual says that three trip its check."
    assert outline_of(prompt).decision == prompt


def test_a_quoted_next_step_is_none():
    assert next_step("Next: drop the old table.")
    assert next_step("Their post ends so.\n\n> Next: drop the old table.") == ""


@pytest.mark.parametrize(
    ("command", "restored"),
    [
        ("git restore .", ["."]),
        ("cd docs && git restore .", ["docs"]),
        ("git -C docs checkout -- a.md ../b.py", ["docs/a.md", "b.py"]),
        ("cd /shop/docs && git -C api restore ./", ["docs/api"]),
        ("cd docs && git restore :/", ["."]),
        ("cd docs && git reset --hard", ["."]),
        ("git restore --source HEAD~2 /shop/a.py", ["a.py"]),
        ("cd ../blog && git restore .", []),
        ("git -C /blog reset --hard", []),
        ("cd $OTHER && git restore .", []),
    ],
)
def test_git_restores_only_in_its_folder(command, restored):
    git = outline_of("Undo", "", run(command)).git
    assert (git.restored if git else []) == restored


def test_a_deleted_branch_is_known_by_its_whole_name():
    assert outline_of("Tidy", "", run("git branch -D feature/fix")).git.deleted == ["feature/fix"]
    assert outline_of("Tidy", "", run("git -C /blog branch -D fix")).git is None


def test_an_operator_changes_a_line_and_its_spacing_does_not():
    old, new = "age >= 18 + grace", "age < 18 - grace"
    [footprint] = outline_of("Fix", "", edit("a.py", old, new)).footprints
    assert (footprint.added, footprint.removed) == ([new], [old])
    assert outline_of("Fix", "", edit("a.py", old, "age>=18+grace")).footprints == []


def test_a_passage_of_an_earlier_release_decodes():
    stored = msgspec.msgpack.encode([["Use Huey.", "", "prose", "user", "prompt", 1, 0.5, 2]])
    assert [(each.text, each.quoted) for each in decode_passages(stored)] == [("Use Huey.", False)]

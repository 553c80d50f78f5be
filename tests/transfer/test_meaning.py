"""An imported note, record or commit means what it meant in its source."""

import pytest

from cognee_memd.base.project import Project
from cognee_memd.transfer import commits, documents
from tests.harness import DECISION, REASON
from tests.transfer.samples import exported, outcomes
from tests.transfer.test_repository import RECORD, commit, write


@pytest.fixture
def read(tmp_path):
    def read(text, kind="notes"):
        (tmp_path / "a.md").write_text(text)
        project = Project("p", "p", str(tmp_path))
        items = documents.read(tmp_path / "a.md", kind, project, lambda same: same, True)
        return [item.value for item in items]

    return read


@pytest.mark.parametrize("lead", ["**Never:**\n", "**Never**\n\n", "Never:\n", "## Never\n"])
@pytest.mark.parametrize("mark", ["- ", "• ", "-\N{NO-BREAK SPACE}"])
def test_each_item_keeps_the_words_that_lead_into_its_list(read, lead, mark):
    notes = read(f"{lead}{mark}Run migrations against the live replica\n{mark}Force-push\n")
    assert [note.prompt for note in notes] == [
        "Never: Run migrations against the live replica",
        "Never: Force-push",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "We picked Huey, because\n- it needs no broker\n- it is small",
        "Write examples so:\n````\n```sh\n# not a heading\n```\n- nor an item\n````",
    ],
)
def test_what_belongs_together_is_one_note(read, text):
    assert [note.prompt for note in read(f"{text}\n\nTabs.\n")] == [text, "Tabs."]


@pytest.mark.parametrize(
    ("status", "label", "replaced"),
    [
        ("Accepted", "", False),
        ("~~Proposed~~ Accepted", "", False),
        ("Proposed", " (status: proposed)", False),
        ("**Rejected**", " (status: rejected)", True),
        ("Deprecated", "", True),
        ("Accepted\n\nSuperseded by 7", "", True),
    ],
)
def test_a_record_keeps_its_status(read, status, label, replaced):
    (record,) = read(RECORD.format(status=status), "decisions")
    assert (record.prompt, record.replaced) == (f"2. Use SQLite for the cart{label}", replaced)


@pytest.mark.parametrize("zone", ["AAA+11", "BBB-14"])
def test_a_record_is_shown_under_the_day_written_in_it(home, zone):
    write(home.project(), {"docs/adr/0002-sqlite.md": RECORD.format(status="Accepted")})
    home.cli("import", "docs/adr", cwd=home.project(), env={"TZ": zone})
    assert "2023-04-05" in home.cli("search", "SQLite", cwd=home.project(), env={"TZ": zone}).stdout


@pytest.mark.parametrize(
    ("body", "prose"),
    [
        ("Build-Ticket: 5f3a", ""),
        (
            "It bans us.\n\nFixes #12\nRefs: ABC-1\n(cherry picked from commit abc1234)",
            "It bans us.",
        ),
        ("Reason: the gateway bans us\nChange-Id: I12", "Reason: the gateway bans us"),
    ],
)
def test_trailers_are_not_prose(body, prose):
    assert commits.without_trailers(body) == prose


def test_a_commit_is_imported_once_through_a_move_a_clone_and_a_rebase(home):
    shop, moved, clone = home.project(), home.path / "moved", home.path / "clone"
    first = commit(home, "Begin", {"a.txt": "a"})
    commit(home, f"Retry twice\n\n{DECISION}", {"checkout.py": "RETRIES = 2\n"})
    dropped = commit(home, "Paint it mauve", {"b.txt": "b"})
    assert outcomes(home.json("import", shop)) == {"added": 3}
    home.call("forget", ids=[dropped])
    shop.rename(moved)
    assert outcomes(home.json("import", moved)) == {"known": 2, "forgotten": 1}
    home.git(home.path, "clone", "-q", moved, clone)
    home.git(clone, "checkout", "-q", "-b", "base", first)
    home.git(clone, "commit", "-q", "--allow-empty", "-m", "Meanwhile")
    home.git(clone, "rebase", "-q", "base", "main")
    assert outcomes(home.json("import", clone)) == {"known": 2, "forgotten": 1, "added": 1}
    assert REASON in home.cli("why", "checkout.py:1", cwd=clone).stdout


def test_a_shallow_clones_first_commit_did_not_write_every_file(home):
    commit(home, "Begin", {"a.txt": "a"})
    commit(home, "Add b", {"b.txt": "b"})
    commit(home, "Add c", {"c.txt": "c"})
    home.git(home.path, "clone", "-q", "--depth=2", home.project().as_uri(), "clone")
    home.cli("import", "clone")
    files = [[step["files"] for step in turn.get("steps", [])] for turn in exported(home)]
    assert files == [[], [["c.txt"]]]

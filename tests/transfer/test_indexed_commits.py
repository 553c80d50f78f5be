"""A repository's latest commits are indexed without an import."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from cognee_memd.daemon.commits import MAX_COMMITS
from cognee_memd.store import outbox
from tests.harness import wait_for

SUBJECT = "Cap gateway retries at two"
REASON = "The payment gateway bans a client after three attempts in a minute."
QUESTION = "why are gateway retries capped at two?"


def commit(home, root, subject=SUBJECT, body=REASON, files=("checkout.py",)):
    for name in files:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(f"# {subject}\nRETRIES = 2\n")
    home.git(root, "add", *files)
    home.git(root, "commit", "-m", subject, "-m", body)


def indexed(home):
    return dict(home.query("SELECT prompt, id FROM turns WHERE kind = 'commit'"))


def look(home, root, marker):
    """Commit, let a chat work there, and wait until the index has followed."""
    commit(home, root, marker, "", [f"{marker}.txt"])
    home.chat(cwd=root).start()
    wait_for(lambda: marker in indexed(home) and not home.status()["deriving"]["waiting"])


@pytest.fixture
def root(home):
    root = home.project()
    commit(home, root)
    return root


def test_a_commits_reason_reaches_the_first_prompt_and_why(home, root):
    assert REASON in home.chat(cwd=root).prompt(QUESTION)
    assert REASON in home.cli("why", "checkout.py", cwd=root).stdout


def test_they_are_no_turns_sessions_decisions_or_rules(home, root):
    ruling = "We decided to use uv instead of pip because it locks. Always use uv, never pip."
    commit(home, root, "Use uv instead of pip", ruling, ["uv.lock"])
    look(home, root, "first")
    assert home.status()["stored"] == {"turns": 0, "steps": 0}
    assert "uv" not in json.dumps(home.chat(cwd=root).start())
    for command in ("decisions", "timeline", "rules", "lessons"):
        assert "pip" not in home.cli(command, cwd=root).stdout
    assert not home.call("learn.request", cwd=str(root))["text"]
    assert not home.query("SELECT * FROM entries")


def exported(home):
    lines = map(json.loads, home.cli("export").stdout.splitlines())
    return {line["prompt"]: line for line in lines if line["type"] == "turn"}


def test_only_a_marked_or_imported_one_is_exported(home, root):
    look(home, root, "first")
    assert not exported(home)
    home.cli("pin", indexed(home)[SUBJECT])
    [line] = exported(home).values()
    assert (line["prompt"], line["host"], line["pinned"]) == (SUBJECT, "git", True)

    home.cli("import", root)
    assert exported(home).keys() == {SUBJECT, "first"}
    assert home.status()["stored"]["turns"] == 2


def test_a_server_is_offered_only_what_was_imported(home, root):
    def offered():
        with closing(sqlite3.connect(home.state.database)) as db:
            return outbox.local_history(db, "http://127.0.0.1:1", "agent_sessions").turns

    look(home, root, "first")
    home.cli("pin", indexed(home)[SUBJECT])
    assert offered() == 0
    home.cli("import", root)
    assert offered() == 2


def rebase(home, root):
    """Put a commit under all the others."""
    home.git(root, "checkout", "-q", "-b", "base", "main~2")
    commit(home, root, "Add a readme", "", ["README"])
    home.git(root, "rebase", "-q", "base", "main")


def test_a_rebase_renames_them_and_brings_no_forgotten_one_back(home, root):
    commit(home, root, "Name the customer", "It is Owl Bank.", ["customer.py"])
    look(home, root, "first")
    before = indexed(home)
    home.cli("forget", before["Name the customer"], "--yes")
    home.cli("pin", before["first"])
    rebase(home, root)
    look(home, root, "second")
    assert indexed(home).keys() == {SUBJECT, "Add a readme", "first", "second"}
    rebased = home.git(root, "rev-parse", "HEAD~")[:12]
    assert home.query("SELECT id FROM turns WHERE pinned") == [(rebased,)] != [(before["first"],)]


@pytest.mark.parametrize("body", ["It is Owl Bank.", ""])
@pytest.mark.parametrize("squash", [False, True])
def test_an_amend_or_a_squash_brings_no_forgotten_one_back(home, root, squash, body):
    subject = "Name the customer" if body else "Bill Owl Bank monthly"
    home.git(root, "checkout", "-q", "-b", "trial")
    commit(home, root, subject, body, ["customer.py"])
    home.chat(cwd=root).start()
    wait_for(lambda: subject in indexed(home))
    home.cli("forget", indexed(home)[subject], "--yes")
    if squash:
        home.git(root, "checkout", "-q", "main")
        home.git(root, "merge", "--squash", "trial")
        home.git(root, "commit", "--no-edit")
    else:
        home.git(root, "commit", "--amend", "-m", f"PROJ-12 {subject}", "-m", body)
    look(home, root, "first")
    home.cli("import", root)
    assert indexed(home).keys() == {SUBJECT, "first"}
    assert not home.files_holding("Owl Bank")


def test_a_commit_goes_and_comes_with_its_branch(home, root):
    home.git(root, "checkout", "-q", "-b", "trial")
    look(home, root, "tried")
    home.git(root, "checkout", "-q", "main")
    look(home, root, "kept")
    assert indexed(home).keys() == {SUBJECT, "kept"}
    home.git(root, "checkout", "-q", "trial")
    look(home, root, "again")
    assert indexed(home).keys() == {SUBJECT, "tried", "again"}


def test_a_chats_own_commit_is_not_told_twice_nor_after_the_chat_is_forgotten(home, root):
    chat = home.chat(cwd=root)
    chat.prompt("commit the timeout")
    commit(home, root, "Wait longer", "The bank is slow at night.", ["wait.py"])
    chat.bash("git commit -m 'Wait longer' -m 'The bank is slow at night.'")
    chat.answer("Committed.")
    look(home, root, "first")
    [(turn,)] = home.query("SELECT id FROM turns WHERE kind = 'chat'")
    home.cli("forget", turn, "--yes")
    look(home, root, "second")
    assert indexed(home).keys() == {SUBJECT, "first", "second"}


def test_the_repositorys_rules_apply_and_so_do_new_ones(home, root):
    rules = root / ".cognee-memd.conf"
    rules.write_text("COGNEE_CAPTURE_DENY_PATHS=customers/\n")
    commit(home, root, "Bill ACME-12", "It pays late.", ["customers/owl.csv", "bill.py"])
    look(home, root, "first")
    assert not home.files_holding("owl.csv")
    assert "Bill ACME-12" in indexed(home)

    rules.write_text("COGNEE_CAPTURE_REDACT_PATTERNS='ACME-\\d+'\n")
    look(home, root, "second")
    [bill] = [subject for subject in indexed(home) if subject.startswith("Bill")]
    assert "ACME" not in bill


@pytest.mark.parametrize("setting", ["COGNEE_CAPTURE", "COGNEE_CAPTURE_COMMITS"])
def test_a_repository_can_turn_it_off(home, root, setting):
    (root / ".cognee-memd.conf").write_text(f"{setting}=false\n")
    home.chat(cwd=root, env={setting: "true"}).turn(QUESTION)
    look(home, home.project("other"), "elsewhere")
    assert indexed(home).keys() == {"elsewhere"}


def test_turning_it_off_removes_all_but_the_marked(home, root):
    look(home, root, "first")
    home.cli("pin", indexed(home)["first"])
    home.write_settings("COGNEE_CAPTURE_COMMITS=false\n")
    assert REASON not in home.chat(cwd=root).prompt("hello")
    wait_for(lambda: indexed(home).keys() == {"first"})


def test_only_the_latest_are_indexed(home):
    root = home.project()
    stream = "".join(
        f"commit refs/heads/main\ncommitter T <t@example.invalid> {1_700_000_000 + n} +0000\n"
        f"data <<END\nStep {n}\nEND\n"
        for n in range(MAX_COMMITS + 1)
    )
    subprocess.run(["git", "fast-import", "--quiet"], input=stream.encode(), cwd=root, check=True)
    home.chat(cwd=root).start()
    wait_for(lambda: "Step 1" in indexed(home))
    assert len(indexed(home)) == MAX_COMMITS
    assert "Step 0" not in indexed(home)

"""Commit messages, MEMORY.md and decision records, and the offer to import them."""

import os
import pty
import subprocess
import sys

import pytest

from cognee_memd.transfer import markdown
from tests.harness import DECISION, QUESTION, REASON
from tests.transfer.samples import TOKEN, exported, outcomes

RECORD = """\
# 2. Use SQLite for the cart

Date: 2023-04-05

## Status

{status}

## Decision

We chose SQLite because Redis lost carts on restart.
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def commit(home, message, files):
    write(home.project(), files)
    home.git(home.project(), "add", "-A")
    home.git(home.project(), "commit", "-q", "--allow-empty", "-m", message)
    return home.git(home.project(), "rev-parse", "HEAD")[:12]


def test_commits_explain_the_lines_that_they_wrote(home):
    shop = home.project()
    message = f"Retry twice\n\n{DECISION}\nToken {TOKEN}\n\nSigned-off-by: A <a@example.invalid>"
    first = commit(home, message, {"checkout.py": "RETRIES = 2\n", ".env": "A=b", "é b.txt": ""})
    second = commit(home, "Nothing changes", {})
    home.git(shop, "config", "log.showRoot", "false")
    assert outcomes(home.json("import", shop)) == {"added": 2}
    retry, empty = exported(home)
    assert (retry["id"], empty["id"], retry["host"]) == (first, second, "git")
    assert (retry["prompt"], retry["answer"]) == ("Retry twice", f"{DECISION}\nToken [redacted]")
    assert [step["files"] for step in retry["steps"]] == [["checkout.py", "é b.txt"]]
    assert REASON in home.cli("why", "checkout.py:1", cwd=shop).stdout
    commit(home, "One more", {})
    assert outcomes(home.json("import", shop)) == {"added": 1, "known": 2}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["shop"], "found nothing to import"),
        (["plain", "--from", "commits"], "cannot read the commits"),
        (["other"], "--from"),
        (["plain/todo.md"], "--from notes or --from decisions"),
        (["plain/.env", "--from", "notes"], "denied"),
        (["plain/MEMORY.md"], "it is empty"),
        (["-", "--from", "notes"], "give a path"),
    ],
)
def test_what_cannot_be_imported_is_named(home, arguments, cause):
    home.project()
    write(home.path, {"plain/MEMORY.md": "", "other/a.txt": ""})
    write(home.path, {"plain/todo.md": "- milk", "plain/.env": "COLOUR=mauve"})
    done = home.cli("import", *arguments, check=False)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert home.query("SELECT * FROM turns") == []


def test_a_note_keeps_what_explains_it():
    text = """\
Cart
====
- Use SQLite.
  - Redis lost carts.
- **Why:** restarts.
* Pin libfoo.

## Deploys ##
Run these:

1. build
2. ship

```
# not a heading

- nor an item
```

Never on Fridays.
"""
    assert [note[:3] for note in markdown.split_notes(text)] == [
        (3, "Cart", "Use SQLite.\n  - Redis lost carts.\n- **Why:** restarts."),
        (6, "Cart", "Pin libfoo."),
        (9, "Deploys", "Run these:\n1. build\n2. ship\n```\n# not a heading\n\n- nor an item\n```"),
        (20, "Deploys", "Never on Fridays."),
    ]


def test_each_note_is_a_memory_that_can_stay_forgotten(home):
    shop = home.project()
    text = (
        f"# Checkout\n- {DECISION}\n- Tabs, says the café.\n\n<private>\n\n- mauve\n\n</private>\n"
    )
    write(shop, {"MEMORY.md": text})
    assert outcomes(home.json("import", shop / "MEMORY.md")) == {"added": 2}
    assert REASON in home.chat().prompt(QUESTION)
    assert home.files_holding("mauve") == []
    home.call("forget", ids=[exported(home)[1]["id"]])
    text = text.replace("é", "e\N{COMBINING ACUTE ACCENT}")
    (shop / "MEMORY.md").write_text(f"- New.\n{text}", "utf-8-sig", newline="\r\n")
    again = home.json("import", shop / "MEMORY.md")
    assert outcomes(again) == {"added": 1, "known": 1, "forgotten": 1}


def test_claude_codes_memory_folder_belongs_to_the_project_of_its_transcripts(home):
    files = {
        "chat.jsonl": f'{{"type": "user", "cwd": "{home.project()}"}}\n',
        "memory/MEMORY.md": "- [Retries](retries.md) — the limit\n",
        "memory/retries.md": f"---\nname: retries\ndescription: Retry limit\n---\n\n{DECISION}\n",
    }
    write(home.path / ".claude/projects/-shop", files)
    home.cli("import", ".claude/projects/-shop/memory")
    (note,) = exported(home)
    assert (note["prompt"], note["project"]["name"]) == (f"Retry limit: {DECISION}", "shop")


def test_an_edited_decision_record_replaces_its_memory(home):
    folder = home.project() / "docs/adr"
    record = {"0002-sqlite.md": RECORD.format(status="Accepted")}
    write(folder, {**record, "README.md": "# Index\nSee here.", "template.md": "# Title\nText."})
    assert outcomes(home.json("import", folder)) == {"added": 1}
    (before,) = exported(home)
    assert (before["prompt"], before["time"][:10]) == ("2. Use SQLite for the cart", "2023-04-05")
    assert before["steps"][0]["files"] == ["docs/adr/0002-sqlite.md"]
    assert "replaced" not in before
    write(folder, {"0002-sqlite.md": RECORD.format(status="Superseded by 7")})
    (folder / "0003-latin.md").write_bytes("# Café\nText.".encode("latin-1"))
    assert outcomes(home.json("import", folder, check=False)) == {"updated": 1, "refused": 1}
    (after,) = exported(home)
    assert (after["id"], after["replaced"]) == (before["id"], True)
    assert "Superseded by 7" in after["answer"]


@pytest.mark.parametrize(
    ("yes", "typed", "hosts"),
    [(True, "y\ny\n", []), (False, "\n\n", []), (False, "n\ny\n", ["git"])],
)
def test_setup_imports_only_what_is_agreed_to(home, yes, typed, hosts):
    commit(home, "Add notes", {"MEMORY.md": "- Tabs."})
    program = f"from cognee_memd.cli.imports import offer_import; offer_import({yes})"
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "w") as keys, os.fdopen(terminal) as stdin:
        print(typed, file=keys, flush=True)
        command = [sys.executable, "-c", program]
        said = subprocess.check_output(command, stdin=stdin, env=home.env, cwd=home.project())
    assert (b"cognee-memd import" if yes else b"Import 1 commit message") in said
    assert [turn["host"] for turn in exported(home)] == hosts

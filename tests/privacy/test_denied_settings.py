"""Denied paths as people write them, in capture and in import."""

import json

import pytest

from cognee_memd.capture.scrub import is_denied
from cognee_memd.domain.events import Step
from cognee_memd.settings import Launches
from tests.transfer.samples import bring, exported, lines, session, turn

NAME = "COGNEE_CAPTURE_DENY_PATHS"


def denies(root, value, path, cwd=""):
    settings = Launches(root).resolve({NAME: value}, str(root))
    assert settings.problems == ()
    return is_denied(Step(tool="Edit", files=[str(root / path)]), str(root / cwd), settings)


@pytest.mark.parametrize(
    ("value", "inside", "outside"),
    [
        ("/customers/", "customers/a/b.csv", "docs/customers/b.csv"),
        ("/*.sql", "dump.sql", "dump.csv"),
        ("/db/**/*.sql", "db/a/b.sql", "lib/db/b.sql"),
        ("/**/vault", "a/vault/b", "a/vaults/b"),
        ("[customers/, *.sql]", "customers/a", "a"),
        ("[customers/, *.sql]", "a.sql", "a"),
        ("[customers/]", "customers/a", "c"),
        ("[ab]*.[ch]", "a1.c", "c1.c"),
        ("dump[^0-9].sql", "dumpa.sql", "dump1.sql"),
        ("# people\n/customers/", "customers/a", "people"),
        (r"My\ Files/,\#notes", "My Files/a", "notes"),
        (r"\#notes", "#notes", "notes"),
        ("*.sql,!schema.sql", "db/dump.sql", "db/schema.sql"),
        ("/data/*,!/data/public/", "data/a/b", "data/public/b"),
        ("data/,*.md,!*.md", "data/a.md", "a.md"),
    ],
)
def test_a_path_is_read_as_in_gitignore(tmp_path, value, inside, outside):
    (tmp_path / ".git").mkdir()
    for cwd in ("", "src"):
        assert denies(tmp_path, value, inside, cwd)
        assert not denies(tmp_path, value, outside, cwd)


def test_a_leading_slash_works_outside_a_repository(tmp_path):
    assert denies(tmp_path, "/customers/", "customers/a")


def test_an_exception_lifts_no_rule_but_its_own_lists(tmp_path):
    (tmp_path / ".cognee-memd.conf").write_text(f"{NAME}=*.csv,!*.sql,!.env")
    assert denies(tmp_path, "*.sql", "a.sql")
    assert denies(tmp_path, "*.sql", ".env")


@pytest.mark.parametrize(
    "value",
    [
        *("!keep.sql", "../customers", "./", r"customers\data", r".*\.sql$", "$DATA/customers"),
        *("[customers/, *.sql", "*.{sql,csv", '"customers/", "*.sql"', "hr/ # staff"),
    ],
)
def test_a_path_that_can_match_nothing_is_reported(tmp_path, value):
    settings = Launches(tmp_path).resolve({NAME: value})
    (problem,) = settings.problems
    assert f"{NAME} can match nothing" in problem.message
    assert not settings.capture.enabled


def test_a_repositorys_anchored_path_keeps_a_call_out(home):
    (home.project() / ".cognee-memd.conf").write_text(f"{NAME}=/customers/\n")
    chat = home.chat()
    chat.prompt("Tidy up")
    chat.edit("customers/list.csv", "a", "marmalade")
    chat.edit("src/customers/view.py", "a", "gooseberry")
    chat.answer("Done.")
    assert (bool(home.files_holding("gooseberry")), home.files_holding("marmalade")) == (True, [])


CALLS = [
    ("Edit", {"file_path": ".env", "old_string": "a", "new_string": "marmalade"}),
    ("Write", {"file_path": "customers/a.csv", "content": "marmalade"}),
    ("MultiEdit", {"file_path": "customers/a.py", "edits": [{"new_string": "marmalade"}]}),
    ("NotebookEdit", {"notebook_path": "customers/a.ipynb", "new_source": "marmalade"}),
    ("Write", {"file_path": "/my customers/.claude/plans/a.md", "content": "marmalade"}),
    ("Write", {"file_path": "customers/.claude/plans/a.md", "content": "marmalade"}),
    ("ExitPlanMode", {"planFilePath": "customers/a.md", "plan": "marmalade"}),
    ("Bash", {"command": "echo marmalade >> .env"}),
    ("mcp__fs__write", {"path": "customers/a.csv", "text": "marmalade"}),
]


def test_import_drops_what_capture_drops(home):
    env = {NAME: "customers/,my customers/"}
    chat = home.chat(env=env)
    chat.prompt("Tidy up")
    tools = [{"name": "Edit", "input": "src/a.py\n+gooseberry"}]
    for name, arguments in CALLS:
        chat.tool(name, arguments, {})
        text = json.dumps(arguments)
        forms = [arguments, text]
        if path := arguments.get("file_path") or arguments.get("notebook_path"):
            forms += [text[:-2], f"{path}\nmarmalade"]
        tools += [{"name": name, "input": form} for form in forms]
    chat.answer("Done.")
    text = lines(session(turn("t1", "Tidy up", "Done.", tools=tools)))
    assert bring(home, text, env=env, cwd=home.project()) == ({"added": 1}, [])
    steps = [step["input"] for line in exported(home) for step in line.get("steps", [])]
    assert steps == ["src/a.py\n+gooseberry"]
    assert not home.files_holding("marmalade")

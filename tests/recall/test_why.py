import os
import time

import pytest

from cognee_memd.memory.working_tree import state_of
from tests.harness import DECISION, QUESTION, REASON

TIMEOUT = "Set the payment timeout to 30, because banks are slow."
START = "Start the shop"


def change(home, prompt, old, new, path="checkout.py"):
    chat = home.chat()
    chat.prompt(prompt)
    file = chat.cwd / path
    file.write_text(file.read_text().replace(old, new))
    chat.edit(path, old, new)
    chat.answer("Done.")


def commit(home, root, message):
    home.git(root, "add", "-A")
    home.git(root, "commit", "-qm", message)


@pytest.fixture
def root(home):
    root = home.project()
    (root / "checkout.py").write_text("RETRIES = 3\nTIMEOUT = 5\nCURRENCY = 'EUR'\n")
    commit(home, root, f"{START}\n\nPrices are in euros because we sell in France.")
    change(home, DECISION, "RETRIES = 3", "RETRIES = 2")
    change(home, TIMEOUT, "TIMEOUT = 5", "TIMEOUT = 30")
    commit(home, root, "Tune checkout")
    return root


def triggers(found):
    return [episode["trigger"] for episode in found["episodes"]]


def test_a_file_a_line_and_a_question(home, root):
    assert triggers(home.json("why", "checkout.py", cwd=root)) == [TIMEOUT, DECISION, START]
    for target in ("checkout.py:1", "./checkout.py:1:9", f"{root}/checkout.py#L1"):
        found = home.json("why", target, cwd=root)
        assert (found["kind"], triggers(found)) == ("line", [DECISION])
        assert found["commit"]["subject"] == "Tune checkout"
    assert triggers(home.json("why", f"{root}/checkout.py:2")) == [TIMEOUT]
    printed = home.cli("why", *QUESTION.split(), cwd=root).stdout
    assert all(part in printed for part in (REASON, "claude-code", "shop", "RETRIES = 2"))


def test_a_line_is_followed_through_a_rename_and_an_uncommitted_shift(home, root):
    (root / "src").mkdir()
    home.git(root, "mv", "checkout.py", "src/pay é.py")
    commit(home, root, "Move it")
    file = root / "src/pay é.py"
    file.write_text("import os\n\n" + file.read_text())
    found = home.json("why", "pay é.py:3", cwd=root / "src")
    assert (triggers(found), found["commit"]["subject"]) == ([DECISION], "Tune checkout")
    assert triggers(home.json("why", "src/pay é.py", cwd=root)) == [TIMEOUT, DECISION, START]
    assert home.json("why", "src/pay é.py:1", cwd=root)["commit"] is None


def test_an_old_name_that_another_file_has_taken(home, root):
    home.git(root, "mv", "checkout.py", "pay.py")
    commit(home, root, "Move it")
    time.sleep(1.1)  # git keeps whole seconds
    (root / "checkout.py").write_text("PAGE = 1\n")
    change(home, "Start a new checkout page", "1", "2")
    assert triggers(home.json("why", "pay.py", cwd=root)) == [TIMEOUT, DECISION, START]


def test_a_deleted_file_keeps_its_story(home, root):
    (root / "checkout.py").unlink()
    found = home.json("why", "checkout.py", cwd=root)
    assert found["episodes"][0]["files"] == [{"path": "checkout.py", "state": "gone"}]


def test_blame_leads_to_an_imported_commit(home, root):
    home.cli("import", ".", "--from", "commits", cwd=root)
    found = home.json("why", "checkout.py:3", cwd=root)
    assert found["episodes"][0]["id"] == found["commit"]["id"]
    assert "we sell in France" in found["episodes"][0]["reasons"][0]["text"]


def test_bad_targets(home, root):
    refused = home.cli("why", "checkout.py:99", cwd=root, check=False)
    assert (refused.returncode, "has no line 99" in refused.stderr) == (1, True)
    assert home.cli("why", " ", cwd=root, check=False).returncode == 1
    for target in ("nowhere.rs:3", ":(glob)*", "z" * 5_000, "/"):
        assert home.json("why", target, cwd=root)["kind"] == "question"


def test_neither_the_path_nor_the_repositorys_config_steers_git(home, root):
    mark = home.path / "ran"
    name = "--output=ran"
    (root / name).write_text("a line\n")
    (root / ".gitattributes").write_text("* diff=x filter=x\n")
    commit(home, root, "Add an odd name")
    for key in (
        "diff.x.textconv",
        "diff.external",
        "filter.x.clean",
        "core.fsmonitor",
        "core.pager",
    ):
        home.git(root, "config", key, f"touch {mark}; cat")
    home.git(root, "config", "blame.ignoreRevsFile", "absent")
    found = home.call("why", target=f"{name}:1", cwd=str(root))
    assert found["commit"]["subject"] == "Add an odd name"
    assert not mark.exists()
    assert not (root / "ran").exists()


def test_a_file_written_in_its_commits_second_has_not_changed_since(tmp_path):
    file = tmp_path / "checkout.py"
    file.touch()
    os.utime(file, (1000.7, 1000.7))

    assert [state_of(str(file), None, ended) for ended in (1000, 999)] == ["", "changed"]

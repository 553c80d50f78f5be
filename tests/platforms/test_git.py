"""Repositories that git's files do not describe, or whose history git cannot give whole."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from tests.harness import wait_for
from tests.platforms.new_git import new_git
from tests.recall.test_standing import Shop
from tests.transfer.test_indexed_commits import QUESTION, REASON, SUBJECT, commit, indexed


def start_with_git(home, git, setting=""):
    """The daemon's git is this one, and notes its calls in the file that is returned."""
    folder, calls = home.path / "bin", home.path / "git-calls"
    folder.mkdir()
    (folder / "git").write_text(f'#!/bin/sh\necho "$*" >> {calls}\n{setting} exec {git} "$@"\n')
    (folder / "git").chmod(0o755)
    calls.touch()
    path, home.env["PATH"] = home.env["PATH"], f"{folder}{os.pathsep}{os.defpath}"
    home.start()
    home.env["PATH"] = path
    return calls


def branch_of_next_turn(home, root):
    home.chat(cwd=root).turn("Name the queue")
    return home.query("SELECT branch FROM turns WHERE kind = 'chat' ORDER BY seq")[-1][0]


def why(home, root, target):
    found = home.call("why", target=target, cwd=str(root))
    subjects = [episode["trigger"] for episode in found["episodes"]]
    return found["commit"] and found["commit"]["subject"], subjects, " ".join(found["notes"])


def run_the_fix(home, root, note):
    [command] = re.findall(r"`(git [^`]+)`", note)
    subprocess.run(command, shell=True, cwd=root, env=home.env, check=True, capture_output=True)


@pytest.fixture
def reftable(cold_home):
    """A home whose new repositories keep their refs in a reftable."""
    cold_home.env["PATH"] = f"{new_git().parent}{os.pathsep}{os.defpath}"
    cold_home.env["GIT_DEFAULT_REF_FORMAT"] = "reftable"
    assert ".invalid" in (cold_home.project() / ".git/HEAD").read_text()
    return cold_home


@pytest.mark.hosts
@pytest.mark.timeout(900)
class TestReftable:
    def test_the_branch_is_known_and_git_is_asked_once_for_each_change(self, reftable):
        home, root = reftable, reftable.project()
        calls = start_with_git(home, new_git())
        assert branch_of_next_turn(home, root) == "main"  # which has no commit yet
        commit(home, root)
        home.git(root, "switch", "-qc", "team/http2")
        assert branch_of_next_turn(home, root) == "team/http2"
        wait_for(lambda: SUBJECT in indexed(home))
        asked = calls.read_text().count("symbolic-ref HEAD")
        for _ in range(3):
            assert branch_of_next_turn(home, root) == "team/http2"
        assert calls.read_text().count("symbolic-ref HEAD") == asked

        home.git(root, "worktree", "add", "-qb", "beside", tree := home.path / "beside")
        assert branch_of_next_turn(home, tree) == "beside"
        home.git(tree, "switch", "-qc", "other")
        commit(home, tree, "Later", "", ["later.txt"])
        assert branch_of_next_turn(home, tree) == "other"
        wait_for(lambda: "Later" in indexed(home))
        home.git(root, "switch", "-q", "--detach")
        assert branch_of_next_turn(home, root) == home.git(root, "rev-parse", "HEAD")[:12]

    def test_work_on_another_branch_is_not_dropped_until_that_branch_is(self, reftable):
        reftable.start()
        shop = Shop(reftable)
        tried = shop.try_http2()
        assert shop.standing(tried) == ("stands", "code")
        shop.git("checkout", "-q", "main")
        assert shop.standing(tried) == ("not in this branch", "code")
        shop.git("branch", "-D", "http2")
        assert shop.standing(tried) == ("tried and dropped", "code")

    def test_a_git_that_cannot_read_it_is_reported_and_drops_nothing(self, reftable):
        shop = Shop(reftable)
        calls = start_with_git(reftable, "sh -c 'echo fatal: unknown extension >&2; exit 128'")
        tried = shop.try_http2()
        shop.git("checkout", "-q", "main")
        assert shop.standing(tried) == ("stands", "")
        assert branch_of_next_turn(reftable, shop.root) == ""
        asked = calls.read_text().count("symbolic-ref HEAD")
        branch_of_next_turn(reftable, shop.root)
        assert calls.read_text().count("symbolic-ref HEAD") == asked
        assert "unknown extension" in why(reftable, shop.root, "client.py")[2]


def test_in_an_ordinary_repository_git_is_not_asked_for_the_branch(cold_home):
    calls = start_with_git(cold_home, shutil.which("git"))
    commit(cold_home, root := cold_home.project())
    assert branch_of_next_turn(cold_home, root) == "main"
    wait_for(lambda: SUBJECT in indexed(cold_home))
    assert " log " in calls.read_text() and "symbolic-ref HEAD" not in calls.read_text()


def test_what_an_earlier_release_stored_in_a_reftable_has_no_branch_and_is_not_dropped(home):
    shop = Shop(home)
    shop.git("checkout", "-qb", "http2")
    decision = "We now use HTTP/2, because it multiplexes the calls."
    tried = shop.turn(decision, ("client.py", "protocol = HTTP1", "protocol = HTTP2"))
    shop.commit("Use HTTP/2")
    shop.git("checkout", "-q", "main")
    home.kill()
    home.execute("UPDATE turns SET branch = '.invalid'")
    home.start_forked()
    handed = shop.handed("Why do we use HTTP/2?")
    assert decision in handed and "dropped" not in handed and ".invalid" not in handed
    assert shop.standing(tried) == ("not in this branch", "code")


def clone(home, option):
    """A file is added, renamed as it is, and given another line."""
    source, root = home.project("source"), home.path / "clone"
    home.git(source, "config", "uploadpack.allowFilter", "true")
    commit(home, source, "Begin", "", ["gone.txt"])
    home.git(source, "rm", "-q", "gone.txt")
    commit(home, source, files=["pay.py"])
    home.git(source, "mv", "pay.py", "checkout.py")
    home.git(source, "commit", "-m", "Rename")
    (source / "checkout.py").write_text(f"# {SUBJECT}\nRETRIES = 2\nDELAY = 5\n")
    home.git(source, "commit", "-am", "Wait between tries")
    home.git(home.path, "clone", "-q", option, source.as_uri(), root)
    return root


def objects_in(root):
    return sorted(path for path in (root / ".git/objects").rglob("*") if path.is_file())


@pytest.mark.parametrize("option", ["--filter=blob:none", "--filter=tree:0", "--depth=2"])
def test_a_clone_that_lacks_history_gives_what_it_has_and_says_how_to_get_the_rest(home, option):
    root = clone(home, option)
    before, kind = objects_in(root), "shallow" if "depth" in option else "partial"
    home.chat(cwd=root).start()
    wait_for(lambda: "Wait between tries" in indexed(home))
    if kind == "partial":
        assert REASON in home.chat(cwd=root).prompt(QUESTION)
    _, subjects, note = why(home, root, "checkout.py")
    has = {
        "--filter=blob:none": {SUBJECT},  # across the rename; the others give no reason
        "--filter=tree:0": set(),
        "--depth=2": {"Wait between tries"},
    }
    assert set(subjects) == has[option] and f"{kind} clone" in note
    assert why(home, root, "checkout.py:2")[0] is None  # rather than the oldest commit at hand
    for command in (["why", "checkout.py"], ["status"], ["doctor"]):
        assert f"{kind} clone" in " ".join(home.cli(*command, cwd=root).stdout.split())
    assert objects_in(root) == before  # nothing was fetched

    run_the_fix(home, root, note)
    assert why(home, root, "checkout.py:2")[::2] == (SUBJECT, "")


def test_a_partial_clone_takes_no_branch_for_gone_that_it_cannot_search(home):
    shop = Shop(home)
    tried = shop.try_http2()
    shop.git("checkout", "-q", "main")
    shop.git("branch", "-m", "http2", "renamed")
    assert shop.standing(tried) == ("not in this branch", "code")
    blob = shop.git("rev-parse", "renamed:client.py").strip()
    (shop.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert shop.standing(tried) == ("not in this branch", "code")


def test_another_users_repository_is_left_shut_until_the_user_trusts_it(cold_home):
    home, root = cold_home, cold_home.project("their shop")
    commit(home, root)
    calls = start_with_git(home, shutil.which("git"), "GIT_TEST_ASSUME_DIFFERENT_OWNER=1")
    assert REASON not in home.chat(cwd=root).prompt(QUESTION)
    blamed, subjects, note = why(home, root, "checkout.py:2")
    assert (blamed, subjects) == (None, []) and f"safe.directory {shlex.quote(str(root))}" in note
    doctor = home.cli("doctor", cwd=root, check=False)
    assert doctor.returncode == 1 and "another user owns it" in " ".join(doctor.stdout.split())
    assert "safe.directory" not in calls.read_text()

    run_the_fix(home, root, note)
    assert why(home, root, "checkout.py:2")[::2] == (SUBJECT, "")
    wait_for(lambda: home.chat(cwd=root).start() and SUBJECT in indexed(home), 90, every=0.5)
    assert home.call("status", cwd=str(root))["problems"] == []


def test_a_missing_git_is_named_in_a_repository_and_nowhere_else(cold_home):
    home, root = cold_home, cold_home.project()
    commit(home, root)
    home.env["PATH"] = str(home.path / "nothing")
    home.start()
    assert branch_of_next_turn(home, root) == "main"
    assert "install git" in why(home, root, "checkout.py")[2]
    assert "install git" in json.dumps(home.call("status", cwd=str(root))["problems"])
    assert home.problems() == []

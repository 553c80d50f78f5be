import fcntl
import json
import shutil
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from cognee_memd.base.lineage import address_of
from cognee_memd.base.project import Project, find_project
from cognee_memd.store import schema
from tests.harness import DECISION, REASON, Home, context_of, wait_for

TOKEN = "s3cr3t-t0ken"


def repository(home, name="shop", remote=None):
    root = home.project(name)
    for text in ("", "RETRIES = 3\n"):
        (root / "checkout.py").write_text(text)
        commit(home, root)
    if remote:
        home.git(root, "remote", "add", "origin", remote)
    return root


def commit(home, root):
    home.git(root, "add", ".")
    home.git(root, "commit", "-qm", f"Work at {time.time_ns()}")


def clone(home, source, target, *options, remote=None):
    home.git(home.path, "clone", "-q", *options, f"file://{source}", target)
    change = ("set-url", "origin", remote) if remote else ("remove", "origin")
    if remote is not None:
        home.git(home.path / target, "remote", *change)
    return home.path / target


def decide(home, root, file="checkout.py", cwd=None, new="RETRIES = 2"):
    """A chat that begins in `root` and edits a file from `cwd`."""
    chat = home.chat(cwd=root)
    chat.prompt_id = "first"
    chat.fire("UserPromptSubmit", prompt=DECISION)
    chat.cwd = cwd or root
    edit = {"file_path": str(chat.cwd / file), "old_string": "RETRIES = 3", "new_string": new}
    chat.fire("PostToolUse", tool_name="Edit", tool_input=edit, tool_use_id="1", tool_response={})
    chat.fire("Stop", last_assistant_message="Done.")


def explains(home, root, file="checkout.py"):
    found = home.call("why", target=file, cwd=str(root))
    return found["kind"] == "file" and REASON in json.dumps(found["episodes"])


def brief(home, root):
    return context_of(home.chat(cwd=root).fire("SessionStart", source="startup"))


def test_equal_folder_names_are_different_projects(cold_home):
    roots = [cold_home.project(name) for name in ("work/app", "home/app", "work-app")]

    assert len({find_project(str(root)).id for root in roots}) == 3


def test_worktrees_and_subfolders_are_one_project(cold_home):
    root, linked = cold_home.project(), cold_home.path / "elsewhere"
    cold_home.git(root, "commit", "--allow-empty", "-m", "Start")
    cold_home.git(root, "worktree", "add", "-q", "-b", "fix/retries", linked)
    (linked / "src").mkdir()

    assert find_project(str(linked / "src")) == Project(
        str(root), "shop", str(linked), "fix/retries", find_project(str(root)).traits
    )


def test_a_path_is_stored_from_the_root_even_through_a_link(cold_home):
    link = cold_home.path / "link"
    link.symlink_to(cold_home.project())
    project = find_project(str(link))

    assert project.relative("src/../a.py", str(link)) == "a.py"
    assert project.relative("/etc/hosts", str(link)).endswith("/etc/hosts")


@pytest.mark.parametrize("make", ["mkdir", "touch"])
def test_an_empty_git_folder_or_file_is_no_repository(cold_home, make):
    root = cold_home.project()
    (root / "src").mkdir()
    getattr(root / "src/.git", make)()

    assert find_project(str(root / "src")) == find_project(str(root))


@pytest.mark.parametrize(
    "url",
    [
        "git@example.invalid:Team/shop.git",
        "ssh://git@example.invalid:2222/team/shop",
        f"https://me:{TOKEN}@example.invalid/team/shop.git/",
    ],
)
def test_a_remote_has_one_address_however_it_is_written(url):
    assert address_of(url) == "example.invalid/team/shop"


@pytest.mark.parametrize("url", ["", "/srv/a:b", "../shop", "file:///srv/shop", "https://[bad"])
def test_a_folder_is_no_address(url):
    assert address_of(url) == ""


def test_a_moved_project_is_the_same_and_a_new_one_at_its_path_is_not(home):
    old = repository(home)
    decide(home, old)
    moved = old.rename(home.path / "store")
    new = repository(home)

    assert REASON in brief(home, moved)
    assert "other project" not in brief(home, moved)
    assert REASON not in brief(home, new)
    assert (explains(home, moved), explains(home, new)) == (True, False)


def test_a_new_repository_does_not_inherit_from_a_deleted_one(home):
    decide(home, repository(home, remote="git@example.invalid:team/shop"))
    home.call("projects")
    shutil.rmtree(home.path / "shop")

    assert not explains(home, repository(home, remote="git@example.invalid:team/shop"))


@pytest.mark.parametrize(
    ("options", "remote"),
    [
        ((), ""),
        ((), None),
        ((), "git@example.invalid:team/shop.git"),
        (("--depth=1",), None),
        (("--depth=1",), "git@example.invalid:team/shop.git"),
    ],
)
def test_a_second_clone_is_the_same_project(home, options, remote):
    root = repository(home, remote=f"https://me:{TOKEN}@example.invalid/team/shop")
    decide(home, root)
    second = clone(home, root, "second", *options, remote=remote)

    assert explains(home, second)
    assert REASON in brief(home, second)
    assert home.files_holding(TOKEN) == []


def own_product(home, root):
    home.git(root, "remote", "set-url", "origin", f"git@example.invalid:{root.name}/app")
    (root / "NAME").write_text(root.name)
    commit(home, root)


@pytest.mark.parametrize("first_chats", ["after both part", "before either parts", "in turn"])
def test_clones_of_one_starter_are_two_projects(home, first_chats):
    starter = repository(home, "starter", "git@example.invalid:kit/starter")
    roots = acme, globex = [clone(home, starter, name) for name in ("acme", "globex")]
    for root in roots:
        if first_chats == "after both part":
            own_product(home, root)
        home.chat(cwd=root).turn(f"From now on, always sign commits as {root.name}-bot.")
        if first_chats == "in turn":
            own_product(home, root)
    for root in roots if first_chats == "before either parts" else []:
        own_product(home, root)

    for root, other in ((globex, acme), (acme, globex)):
        told = brief(home, root)
        assert f"{root.name}-bot" in told and f"{other.name}-bot" not in told
    assert "-bot" not in brief(home, clone(home, starter, "third"))
    assert "-bot" not in brief(home, clone(home, starter, "fourth", remote=""))


def test_a_fork_is_apart_until_it_is_joined(home):
    root = repository(home, remote="git@example.invalid:team/shop")
    decide(home, root)
    fork = clone(home, root, "fork", remote="git@example.invalid:me/shop")
    assert not explains(home, fork)

    home.cli("projects", "join", root, "--yes", cwd=fork)
    for each in (root, fork):
        own_product(home, each)

    assert explains(home, fork) and explains(home, root)


@pytest.mark.parametrize("name", ["shop", "store"])
def test_a_renamed_remote_is_the_same_project_under_either_name(home, name):
    root = repository(home, remote="git@example.invalid:team/shop")
    decide(home, root)
    home.git(root, "remote", "set-url", "origin", "git@example.invalid:team/store")

    assert explains(home, clone(home, root, "second", remote=f"git@example.invalid:team/{name}"))
    assert explains(home, root)


def test_a_wrong_remote_or_a_foreign_branch_joins_nothing(home):
    shop = repository(home, remote="git@example.invalid:team/shop")
    blog = repository(home, "blog")
    decide(home, shop)
    decide(home, blog, "feed.py")
    home.call("projects")
    home.git(blog, "remote", "add", "origin", "git@example.invalid:team/shop")
    home.git(blog, "fetch", "-q", shop, "main:foreign")
    home.git(blog, "switch", "-q", "foreign")

    assert len(home.call("projects")) == 2
    assert not explains(home, blog)


def test_memories_last_from_a_plain_folder_to_a_clone_of_its_first_commit(home):
    root = home.path / "shop"
    root.mkdir()
    (root / "checkout.py").touch()
    decide(home, root)
    home.git(root, "init", "-q")
    assert explains(home, root)

    commit(home, root)

    assert explains(home, clone(home, root, "second", remote=""))
    assert explains(home, root)


def test_an_export_finds_its_project_at_another_path(home, tmp_path):
    root = repository(home)
    decide(home, home.project("blog"), cwd=root)
    file = tmp_path / "export.jsonl"
    file.write_text(home.cli("export").stdout)
    with Home(tmp_path / "laptop") as laptop:
        laptop.start_forked()
        second = clone(laptop, root, "store", remote="")
        shutil.rmtree(root)
        laptop.cli("import", file, "--mine")

        assert explains(laptop, second)


@pytest.mark.parametrize("moves", [True, False])
def test_a_change_belongs_to_the_repository_that_holds_its_file(home, moves):
    shop, blog = repository(home), repository(home, "blog")
    decide(home, shop, blog / "checkout.py", cwd=blog if moves else shop)
    blog = blog.rename(home.path / "journal")

    assert (explains(home, shop), explains(home, blog)) == (False, True)
    assert explains(home, shop, "../journal/checkout.py")
    assert REASON in brief(home, blog)
    (episode,) = home.call("why", target="checkout.py", cwd=str(blog))["episodes"]
    assert [file["state"] for file in episode["files"]] == [""]


def test_the_rules_of_the_repository_that_holds_a_file_apply(home):
    shop, blog = repository(home), repository(home, "blog")
    (blog / ".cognee-memd.conf").write_text("COGNEE_CAPTURE=false\n")
    decide(home, shop, "../blog/checkout.py", new="EMBARGO = 1")

    assert home.status()["stored"] == {"turns": 1, "steps": 0}
    assert home.files_holding("EMBARGO") == []


def test_a_change_in_another_worktree_is_the_projects_own(home):
    root = repository(home)
    home.git(root, "worktree", "add", "-q", root / "trees/fix")
    decide(home, root, "trees/fix/checkout.py")

    assert explains(home, root)
    assert len(home.call("projects")) == 1


def test_a_submodule_is_the_project_that_it_was_cloned_from(home):
    root, library = repository(home), repository(home, "library")
    home.git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib")
    decide(home, root, "lib/checkout.py")

    assert explains(home, library)
    assert explains(home, root, "lib/checkout.py")
    assert not explains(home, root)


def store_in_format_1(home, root):
    home.state.create()
    with closing(sqlite3.connect(home.state.database, isolation_level=None)) as db:
        schema.migrate(db, 1)
        db.execute(
            "INSERT INTO sessions (name, dataset, server, host, project, project_name, root,"
            " started, active, ended)"
            " VALUES ('s', 'agent_sessions', '', 'claude-code', ?1, 'shop', ?1, ?2, ?2, ?2)",
            (str(root), time.time()),
        )
        db.execute(
            "INSERT INTO turns (id, dataset, session, time, branch, closed, prompt)"
            " SELECT 'abc', dataset, seq, active, 'main', 1, ? FROM sessions",
            (DECISION,),
        )
        db.execute(
            "INSERT INTO steps VALUES (1, 1, 1, '', 'Edit', 'edit', 1, ?, '', '')",
            (json.dumps(["checkout.py"]),),
        )
    time.sleep(0.02)  # a file's time is coarser than the clock


def upgrade(home):
    home.start_forked()
    wait_for(lambda: home.status()["deriving"]["waiting"] == 0)


def test_a_format_1_project_is_recognised_in_a_clone(cold_home):
    root = repository(cold_home)
    store_in_format_1(cold_home, root)
    upgrade(cold_home)

    assert explains(cold_home, clone(cold_home, root, "second", remote=""))


def test_a_format_1_project_that_had_moved_is_joined_by_command(cold_home):
    home, old = cold_home, repository(cold_home)
    store_in_format_1(home, old)
    moved = old.rename(home.path / "store")
    new = repository(home)
    upgrade(home)
    for file in ("a.py", "b.py"):
        decide(home, moved, file)
    assert (explains(home, moved), explains(home, new)) == (False, False)
    listed = home.json("projects", cwd=moved)
    assert [(each["id"], each["turns"], each["current"]) for each in listed] == [
        (str(moved), 2, True),
        (str(old), 1, False),
    ]

    assert home.cli("projects", "join", "shop", cwd=moved, input="n\n", check=False).returncode == 1
    assert not explains(home, moved)
    assert "no project or folder" in home.cli("projects", "join", "nope", check=False).stderr
    home.cli("projects", "join", "shop", "--yes", cwd=moved)

    assert (explains(home, moved), explains(home, new)) == (True, False)
    assert [each["turns"] for each in home.call("projects")] == [3]


def test_an_event_spooled_before_a_move_reaches_its_project(cold_home):
    root = repository(cold_home)
    with cold_home.no_daemon_can_start():
        cold_home.chat(cwd=root).turn(DECISION)
        wait_for(lambda: len(list(cold_home.state.spool.glob("*.json"))) == 2)
    moved = root.rename(cold_home.path / "store")
    cold_home.cli("search", "retries")

    assert REASON in brief(cold_home, moved)


def test_an_empty_git_folder_does_not_split_a_project(home):
    root = repository(home)
    (root / "src/.git").mkdir(parents=True)
    decide(home, root / "src", "../checkout.py")

    assert explains(home, root)
    assert [each["folders"] for each in home.json("projects")] == [[str(root)]]


def test_notes_stay_known_or_forgotten_in_a_renamed_folder(home):
    root = repository(home)
    (root / "MEMORY.md").write_text("- Deploys need the VPN.\n- Invoices round half up.\n")
    home.cli("import", "MEMORY.md", cwd=root)
    home.call("forget", ids=[home.call("search", query="invoices")[0]["id"]])
    home.cli("import", "MEMORY.md", cwd=root.rename(home.path / "store"))

    assert home.status()["stored"]["turns"] == 1


@contextmanager
def stalled(file):
    """Whoever opens a leased file waits. Yields a check that somebody does."""
    before = signal.signal(signal.SIGIO, signal.SIG_IGN)
    try:
        with file.open() as held:
            fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            yield lambda: fcntl.fcntl(held, fcntl.F_GETLEASE) != fcntl.F_WRLCK
    finally:
        signal.signal(signal.SIGIO, before)


@pytest.mark.skipif(not hasattr(fcntl, "F_SETLEASE"), reason="leases are Linux's")
@pytest.mark.parametrize("through", ["hook", "command"])
def test_a_stalled_project_holds_up_no_other(home, through):
    shop, blog = repository(home), repository(home, "blog")
    decide(home, shop)
    with ThreadPoolExecutor() as pool, stalled(blog / ".git/HEAD") as is_awaited:
        if through == "hook":
            pool.submit(home.chat(cwd=blog).send, "SessionStart", source="startup")
        else:
            pool.submit(explains, home, blog)
        wait_for(is_awaited)

        assert REASON in brief(home, shop)

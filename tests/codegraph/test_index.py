"""`cognee-memd index`, through the real command and daemon."""

import os
import pty
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from cognee_memd.base.errors import UserError
from tests.codegraph.repository import SHOP, Repository
from tests.harness import wait_for

CHECKOUT = """\
Defines (name:line): class Cart:4, Cart.pay:5
Calls: charge:4 in shop/payments.py
Used by: main.py (Cart)"""
SLOW = {f"part{number}.py": "def f(a):\n    return g(a, [1, 2])\n" * 12_000 for number in range(8)}


def test_index_list_show_and_remove(home):
    shop = Repository(home, SHOP)
    assert home.cli("index", "--list").stdout == "No repository is indexed.\n"
    first = home.cli("index", cwd=shop.root / "shop").stdout
    assert first.startswith(f"Parsed 4 files.\n{shop.root}\n  4 files, 4 symbols, 2 links; updated")
    assert home.json("index", shop.root)["parsed"] == 0
    assert home.cli("index", "--show", "shop/checkout.py", cwd=shop.root).stdout == f"{CHECKOUT}\n"
    assert [each["parses"] for each in home.json("index", "--list")] == [4]
    assert home.json("index", "--remove", shop.root) == {"removed": str(shop.root)}
    assert home.json("index", "--list") == []
    assert home.query("SELECT 1 FROM code_files UNION SELECT 1 FROM code_links") == []


def test_mistakes_name_their_cause(home):
    shop = Repository(home, SHOP | {"notes.md": "", "out.py": "", ".gitignore": "out.py"})
    (home.path / "plain").mkdir()
    (home.path / "hollow/.git").mkdir(parents=True)
    shop.index()
    for method, path, cause in (
        ("index.add", "absent", "does not exist"),
        ("index.add", "plain", "is not in a git repository"),
        ("index.add", "hollow", "git cannot list"),
        ("index.remove", "shop/mistyped", "is not indexed"),
        ("index.show", "plain/a.py", "is not indexed"),
        ("index.show", "shop/absent.py", "does not exist"),
        ("index.show", "shop/notes.md", "is not a source file"),
        ("index.show", "shop/out.py", "ignored or denied"),
    ):
        with pytest.raises(UserError, match=cause):
            home.call(method, path=path)
    assert [each["root"] for each in home.call("index.list")] == [str(shop.root)]
    assert home.cli("index", "--list", "--remove", check=False).returncode == 2


def test_the_agent_is_told_once_before_it_reads(home):
    Repository(home, SHOP).index()
    chat = home.chat()
    chat.prompt("Look at the checkout.")
    handed = chat.before_read("shop/checkout.py")
    assert all(line in handed for line in CHECKOUT.splitlines())
    assert chat.before_read("shop/checkout.py") == ""


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"{text}# café".encode("latin-1"),
    ],
    ids=["crlf", "bom", "latin-1"],
)
def test_files_as_editors_save_them(home, save):
    shop = Repository(home, {path: save(text) for path, text in SHOP.items()})
    shop.index()
    assert shop.show("shop/checkout.py") == CHECKOUT


def test_what_is_left_out(home):
    code = "def f(): pass\n"
    left_out = ("build/a.py", "node_modules/a/a.js", "line\nbreak.py", os.fsdecode(b"\xff.py"))
    files = {".gitignore": "build/", "a b/é.py": code, "moved/a.py": code, ":odd/a.py": code}
    skipped = {"big.py": code * 80_000, "bin.py": b"\0", "bundle.js": "var a=1;" * 500}
    shop = Repository(home, files | skipped | dict.fromkeys(left_out, code))
    shop.commit()
    (shop.root / "moved").rename(home.path / "outside")
    (shop.root / "moved").symlink_to(home.path / "outside")
    (shop.root / "link.py").symlink_to(home.path / "outside/a.py")
    os.mkfifo(shop.root / "pipe.py")
    Repository(home, {"a.py": code}, "shop/nested")
    assert shop.index()["skipped"] == {"binary": 1, "minified": 1, "too large": 1}
    assert shop.paths() == {"a b/é.py", ":odd/a.py", *skipped}
    with pytest.raises(UserError, match="skipped: minified"):
        shop.show("bundle.js")


def test_denied_paths_of_the_launch_outlive_the_daemon(home):
    shop = Repository(home, SHOP | {"vault/keys.py": "def unseal_vault(): pass"})
    shop.index({"COGNEE_CAPTURE_DENY_PATHS": "vault/"})
    home.kill()
    shop.write({"vault/more.py": "def unseal_vault(): pass", "new.py": ""})
    home.start()
    shop.wait_for_paths([*SHOP, "new.py"])
    assert home.files_holding("unseal_vault") == []


def test_a_readers_denied_paths_are_left_out_of_summaries(home):
    shop = Repository(home, SHOP)
    shop.index()
    launch = {"COGNEE_CAPTURE_DENY_PATHS": "payments.py"}
    assert "payments" not in shop.show("shop/checkout.py", launch)
    with pytest.raises(UserError, match="denied"):
        shop.show("shop/payments.py", launch)


def test_only_names_are_stored(home):
    token = "ghp_" + "a1B2c3" * 6
    files = {
        "a.py": f'"""hunter2"""\nKEY = "hunter2"  # hunter2\n{token} = 1\ndef f(a="hunter2"): pass',
        "a.ts": """\
            import x from "https://me:hunter2@example.invalid/x.js"
            class A { "hunter2"() {} }
            declare module "hunter2" {}
            x("hunter2"); x["hunter2"](); "hunter2".trim()
        """,
        "a.go": 'package a\nconst Key = "hunter2"\nfunc f() { g("hunter2").h() }',
        "a.rs": 'const KEY: &str = "hunter2"; fn f() { println!("hunter2"); "hunter2".len(); }',
    }
    shop = Repository(home, files)
    shop.index()
    assert shop.show("a.py") == "Defines (name:line): KEY:2, f:4"
    assert home.files_holding("hunter2") == home.files_holding(token) == []


def test_a_launchs_patterns_hide_names_and_are_not_stored(home):
    shop = Repository(home, {"a.py": "def launch_bluebird(): pass\ndef other(): pass"})
    shop.index({"COGNEE_CAPTURE_REDACT_PATTERNS": "bluebird"})
    assert shop.show("a.py") == "Defines (name:line): other:2"
    home.kill()
    home.start()
    wait_for(lambda: "code-graph" in home.problems())
    assert home.files_holding("bluebird") == []
    home.write_settings("COGNEE_CAPTURE_REDACT_PATTERNS=bluebird")
    shop.index()
    assert "code-graph" not in home.problems()


def test_the_repository_is_not_written_and_its_config_runs_nothing(home):
    shop = Repository(home, SHOP | {".gitattributes": "* filter=mark"})
    shop.commit()
    marker, script = home.path / "ran", home.path / "mark.sh"
    script.write_text(f"#!/bin/sh\ntouch {marker}\n")
    script.chmod(0o700)
    for key in ("core.fsmonitor", "core.pager", "filter.mark.clean"):
        shop.git("config", key, script)
    shop.write(SHOP)

    def state():
        return {path: path.stat().st_mtime_ns for path in shop.root.rglob("*")}

    before = state()
    assert shop.index()["files"] == 4
    assert state() == before
    assert not marker.exists()
    shop.git("ls-files", "--others")
    assert marker.exists()  # as plain git does


def test_a_summary_is_bounded_and_keeps_the_outline(home):
    methods = "".join(f"    def method_{number}(self): pass\n" for number in range(500))
    users = {f"user_{number}.py": "from hub import last\nlast()" for number in range(60)}
    shop = Repository(home, users | {"hub.py": f"class First:\n{methods}def last(): pass"})
    shop.index()
    summary = shop.show("hub.py")
    defines, used_by = summary.splitlines()
    assert 1_800 < len(summary) <= 2_000
    assert "class First:1, First.method_0:2" in defines
    assert "last:502, and" in defines
    assert used_by.endswith(f"and {60 - used_by.count('(last)')} more")


def indexers(home):
    found = []
    for child in psutil.Process(home.status()["pid"]).children():
        with suppress(psutil.Error):
            found += [child] if "codegraph" in child.cmdline()[-1] else []
    return found


def test_a_parser_crash_costs_one_file(home):
    shop = Repository(home, SLOW)
    with ThreadPoolExecutor() as pool:
        indexing = pool.submit(shop.index)
        wait_for(lambda: home.call("index.progress", path=str(shop.root))["read"], every=0.005)
        indexers(home)[0].send_signal(signal.SIGKILL)
        result = indexing.result()
    assert (result["files"], result["skipped"]) == (7, {"the parser failed": 1})
    shop.write(SLOW)
    assert shop.index()["files"] == 8


@pytest.mark.timeout(600)
def test_an_index_cut_short_is_finished_by_the_next_daemon(home):
    shop = Repository(home, SHOP | SLOW)
    with ThreadPoolExecutor() as pool:
        pool.submit(shop.index)
        wait_for(lambda: shop.paths(), every=0.005)
        children = indexers(home)
        home.cli("stop")
    wait_for(lambda: not any(child.is_running() for child in children))
    home.start()
    # In the background the indexer gives way to every other process, such as other tests.
    wait_for(lambda: shop.links("shop/checkout.py") == {"shop/payments.py": "charge"}, 500, 0.5)
    assert shop.links("main.py") == {"shop/checkout.py": "Cart"}


def test_progress_shows_on_a_terminal(home):
    shop = Repository(home, SLOW)
    ours, theirs = pty.openpty()
    command = home.spawn(sys.executable, "-m", "cognee_memd", "index", shop.root, stderr=theirs)
    assert command.wait() == 0
    assert b" of 8" in os.read(ours, 65_536)
    os.close(ours)
    os.close(theirs)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_daemon_never_loads_the_parser(home):
    Repository(home, SHOP).index()
    assert "tree_sitter" not in Path(f"/proc/{home.status()['pid']}/maps").read_text()

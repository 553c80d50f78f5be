"""The graph follows the working tree with nobody asking."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.codegraph.repository import SHOP, Repository
from tests.harness import wait_for

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def is_watched(home, folder):
    for descriptor in Path(f"/proc/{home.status()['pid']}/fdinfo").iterdir():
        with suppress(OSError):
            if f" ino:{folder.stat().st_ino:x} " in descriptor.read_text():
                return True
    return False


@pytest.fixture
def shop(home):
    """Indexed, and past the second look that follows the start of a watch."""
    shop = Repository(home, SHOP | {".gitignore": "build/\n"})
    shop.commit()
    shop.index()
    shop.write({"probe.py": ""})
    shop.wait_for_paths([*SHOP, "probe.py"])
    (shop.root / "probe.py").unlink()
    shop.wait_for_paths(SHOP)
    return shop


def test_one_edit_parses_one_file_and_moves_the_links_of_others(shop):
    before = shop.listed()["parses"]
    shop.write(SHOP | {"shop/payments.py": "def refund(): pass"})  # the rest are only touched
    wait_for(lambda: shop.links("shop/checkout.py") == {"shop/payments.py": ""})
    assert shop.listed()["parses"] == before + 1

    shop.write({"main.py": SHOP["main.py"].replace("Cart()", "Cart")})
    wait_for(lambda: shop.links("main.py") == {"shop/checkout.py": "Cart.pay"})
    assert shop.listed()["parses"] == before + 2


def test_renames_and_new_folders(shop):
    (shop.root / "later/deep").mkdir(parents=True)
    (shop.root / "shop").rename(shop.root / "store")
    moved = {path.replace("shop/", "store/") for path in SHOP}
    shop.wait_for_paths(moved)
    assert shop.links("main.py") == {}
    for name in ("later/deep/a.py", "store/b.py"):
        shop.write({name: ""})
        moved.add(name)
        shop.wait_for_paths(moved)


def test_a_folder_made_again_is_watched_again(shop):
    shutil.rmtree(shop.root / "shop")
    shop.write(SHOP)
    names = [f"shop/{name}.py" for name in "abc"]
    for count, name in enumerate(names, 1):
        shop.write({name: ""})
        shop.wait_for_paths([*SHOP, *names[:count]])


def test_switching_branches(shop):
    shop.git("switch", "-qc", "bare")
    shop.git("rm", "-qr", "shop")
    shop.commit()
    shop.wait_for_paths(["main.py"])
    shop.git("switch", "-q", "main")
    wait_for(lambda: shop.links("main.py") == {"shop/checkout.py": "Cart"})


def test_changes_to_ignore_rules_and_denied_paths(shop):
    shop.write({"build/a.py": "", ".gitignore": ""})
    shop.wait_for_paths([*SHOP, "build/a.py"])
    shop.write({".git/info/exclude": "build"})
    shop.wait_for_paths(SHOP)
    shop.write({".cognee-memd.conf": "COGNEE_CAPTURE_DENY_PATHS=shop/shop/"})
    shop.wait_for_paths(["main.py"])
    shop.home.write_settings("COGNEE_CAPTURE_DENY_PATHS=main.py")
    shop.wait_for_paths([])


def test_a_manifest_moves_links_without_a_parse(home):
    shop = Repository(home, {"a.ts": "import '@/b'", "src/b.ts": ""})
    shop.index()
    shop.write({"tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["src/*"]}}}'})
    wait_for(lambda: shop.links("a.ts") == {"src/b.ts": ""})
    assert shop.listed()["parses"] == 2


def test_changes_while_the_daemon_was_down(shop):
    before = shop.listed()["parses"]
    shop.home.kill()
    (shop.root / "main.py").rename(shop.root / "run.py")
    shop.home.start()
    wait_for(lambda: shop.links("run.py") == {"shop/checkout.py": "Cart"})
    assert shop.listed()["parses"] == before + 1
    (shop.root / "run.py").unlink()
    shop.wait_for_paths(SHOP.keys() - {"main.py"})


@pytest.mark.parametrize("end", [shutil.rmtree, lambda root: root.rename(f"{root}-old")])
def test_a_repository_that_goes_is_dropped_and_others_go_on(shop, end):
    other = Repository(shop.home, {"a.py": ""}, "other")
    other.index()
    end(shop.root)
    wait_for(lambda: len(shop.home.call("index.list")) == 1)
    other.write({"b.py": ""})
    other.wait_for_paths(["a.py", "b.py"])
    assert not {"code-graph", "code-watch", "task"} & set(shop.home.problems())


def test_a_changed_file_is_never_described_by_its_old_lines(shop):
    shop.write({"shop/payments.py": "\n" + SHOP["shop/payments.py"]})
    assert "charge:4" not in shop.home.chat().before_read("shop/payments.py")
    assert "charge:5" in shop.show("shop/payments.py")


@on_linux
def test_a_name_that_is_not_utf8_does_not_end_the_watch(shop):
    shop.write({os.fsdecode(b"\xff.txt"): "", "a.py": ""})
    shop.wait_for_paths([*SHOP, "a.py"])
    shop.write({"b.py": ""})
    shop.wait_for_paths([*SHOP, "a.py", "b.py"])
    assert "task" not in shop.home.problems()


@on_linux
def test_ignored_trees_are_not_watched(home):
    files = {".gitignore": "build/", "build/x/a.py": "", "node_modules/a/a.js": "", "docs/a.md": ""}
    shop = Repository(home, SHOP | files)
    shop.index()
    wait_for(lambda: is_watched(home, shop.root / "docs"))
    for folder in ("build", "build/x", "node_modules", "node_modules/a", ".git/objects"):
        assert not is_watched(home, shop.root / folder)
    home.call("index.remove", path=str(shop.root))
    wait_for(lambda: not is_watched(home, shop.root))

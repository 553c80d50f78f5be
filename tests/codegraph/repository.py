"""A scratch repository, seen through a running daemon."""

from textwrap import dedent

from tests.harness import wait_for

SHOP = {
    "shop/__init__.py": "",
    "shop/payments.py": "RETRIES = 2\n\n\ndef charge(cart):\n    pass\n",
    "shop/checkout.py": (
        "from .payments import charge\n\n\nclass Cart:\n    def pay(self):\n        charge(self)\n"
    ),
    "main.py": "from shop.checkout import Cart\n\nCart().pay()\n",
}


class Repository:
    def __init__(self, home, files, name="shop"):
        self.home, self.root = home, home.project(name)
        self.write(files)

    def write(self, files):
        for path, content in files.items():
            file = self.root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())

    def git(self, *arguments):
        return self.home.git(self.root, *arguments)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")

    def index(self, env=None):
        return self.home.call("index.add", env, path=str(self.root))

    def show(self, path, env=None):
        return self.home.call("index.show", env, path=str(self.root / path))["summary"]

    def listed(self):
        return next(each for each in self.home.call("index.list") if each["root"] == str(self.root))

    # These read the database, because asking the daemon about a changed file would update it.

    def paths(self):
        sql = "SELECT path FROM code_files JOIN code_repositories r ON r.seq = repository"
        return {path for (path,) in self.home.query(f"{sql} WHERE root = ?", str(self.root))}

    def links(self, path):
        """Each file that this one depends on, with the names that it calls there."""
        sql = "SELECT target, calls FROM code_links JOIN code_files ON seq = file WHERE path = ?"
        return dict(self.home.query(sql, path))

    def wait_for_paths(self, paths):
        wait_for(lambda: self.paths() == set(paths) and not self.listed()["indexing"])

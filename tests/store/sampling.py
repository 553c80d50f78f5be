"""`python -m tests.store.sampling` makes the samples of a format that is not yet released."""

import gzip
import hashlib
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from cognee_memd.store import schema
from tests.harness import DECISION, Home, wait_for
from tests.transfer.samples import ASKED, AUTHOR, lesson, lines, written

SAMPLES = Path(__file__).with_name(f"format-{schema.FORMAT_VERSION}")
SHOP = "/home/user/shop"  # need not exist: a chat's folder is then its project
AMENDED = "Run ledger migrations on a copy of staging."
THEIRS = "Invoices use Inter because its digits are tabular."


def live(home):
    """The yardstick with a pin, a rule, lessons, a teammate's turn and a proposal."""
    chat = home.chat("sample", cwd=SHOP)
    chat.prompt(DECISION)
    chat.bash("pytest", "GatewayError: 503", ok=False)
    chat.edit("checkout.py", "RETRIES = 3", "RETRIES = 2")
    chat.bash("pytest", "1 passed")
    chat.answer("The limit is now two.")
    home.chat("rule", cwd=SHOP).turn("Always use uv, never pip.")
    [(first,)] = home.query("SELECT id FROM turns ORDER BY seq LIMIT 1")
    home.cli("pin", first)

    home.chat("ledger", cwd=SHOP).turn(ASKED, "I will use a scratch database.")
    [(last,)] = home.query("SELECT id FROM turns ORDER BY seq DESC LIMIT 1")
    while request := home.call("learn.request", cwd=SHOP)["text"]:
        reply = lines(lesson(last)) if ASKED in request else '{"lessons": []}'
        home.call("learn.submit", cwd=SHOP, reply=reply)
    home.cli("correct", written(home)[0]["id"], AMENDED)

    header, turn, *_ = map(json.loads, home.cli("export").stdout.splitlines())
    shared = {name: turn[name] for name in ("type", "project", "time")}
    theirs = shared | {"id": "font", "session": "font", "prompt": THEIRS, "answer": "Done."}
    quotes = [{"turn": "font", "speaker": "user", "text": THEIRS}]
    version = {"id": "inter", "kind": "decision", "statement": THEIRS, "quotes": quotes}
    taught = {"type": "lesson", "id": "inter", "exported_by": AUTHOR, "versions": [version]}
    home.cli("import", "-", "--theirs", input=lines(header, theirs | {"pinned": True}, taught))


def main():
    SAMPLES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="sample-") as folder, Home(folder) as home:
        home.start()
        live(home)
        wait_for(lambda: not home.status()["deriving"]["waiting"])
        (SAMPLES / "export.jsonl").write_text(home.cli("export").stdout)
        home.cli("stop")
        with closing(sqlite3.connect(home.state.database)) as db:
            db.execute("VACUUM INTO ?", (f"{folder}/sample.db",))
        packed = gzip.compress(Path(folder, "sample.db").read_bytes(), mtime=0)
        (SAMPLES / "memd.db.gz").write_bytes(packed)
    files = sorted(schema.MIGRATIONS.glob(f"{schema.FORMAT_VERSION}-*.sql"))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    (SAMPLES / "migrations.sha256").write_text(f"{digest}\n")


if __name__ == "__main__":
    main()

"""Input files for the tests, and a short way to read back what was stored."""

import json
import random

from tests.privacy.credentials import make

TOKEN = make("ghp_{a36}", random.Random(1))[0]


def turn(id, prompt="Why two retries?", answer="A third overloads the gateway.", **more):
    return {"id": id, "prompt": prompt, "answer": answer, **more}


def session(*turns, name="s1", **more):
    return {
        "session": name,
        "time": "2024-05-08T13:56:00Z",
        "project": "shop",
        "turns": turns,
        **more,
    }


def lines(*rows):
    return "".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows)


def bring(home, text, *options, whose="--mine", **more):
    """Import text through standard input. Return the outcomes that occurred, and the faults."""
    done = home.cli("import", "-", "--json", whose, *options, input=text, check=False, **more)
    assert done.stdout, done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == bool(result["faults"])
    return outcomes(result), result["faults"]


def outcomes(result):
    counts = {name: n for name, n in result.items() if isinstance(n, int) and name != "unembedded"}
    return {name: n for name, n in counts.items() if n}


def exported(home, *options):
    rows = map(json.loads, home.cli("export", *options).stdout.split("\n")[:-1])
    return [row for row in rows if row["type"] == "turn"]


AUTHOR = "Test Author"
ASKED = "hm no, ledger migrations against staging locked the payments table, scratch database only"
RULE = "Run ledger migrations on a scratch database, never against staging."
WHY = "They locked the payments table."


def lesson(turn, **fields):
    quotes = [{"turn": turn, "speaker": "user", "text": ASKED}]
    return {"id": "L1", "kind": "rule", "statement": RULE, "reason": WHY, "quotes": quotes} | fields


def submit(home, *lessons, **options):
    file = home.path / "lessons.jsonl"
    file.write_text(lines(*lessons))
    home.cli("learn", "--print", cwd=home.project(), **options)
    home.cli("learn", "--submit", file, cwd=home.project(), **options)
    return written(home)


def written(home):
    """The last version of each."""
    rows = map(json.loads, home.cli("export").stdout.splitlines())
    return [row["versions"][-1] for row in rows if row["type"] == "lesson"]


def teach(home, env=None, **fields):
    """A chat, and a reader's lesson from it. Return the ids of the turn and the lesson."""
    home.git(home.project(), "config", "user.name", AUTHOR)
    home.chat(env=env).turn(ASKED, "I will use a scratch database.")
    [(turn,)] = home.query("SELECT id FROM turns ORDER BY seq DESC LIMIT 1")
    return turn, submit(home, lesson(turn, **fields), env=env)[-1]["id"]

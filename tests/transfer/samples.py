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

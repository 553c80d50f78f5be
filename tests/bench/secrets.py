"""How many ordinary lines redaction changes, how many secret shapes a daemon stores, and the time.

python -m tests.bench.secrets [--show] [lines | shapes | time]

`--show` prints each changed line and each stored shape.
"""

import json
import sys
import time

from cognee_memd.privacy.redact import Redactor
from tests.bench.measuring import row, scratch_home
from tests.fitting.examples import SESSIONS
from tests.privacy import shape_files

WHOLE = 1_000_000  # a limit that cuts nothing
# Each keeps some finder at work on every word.
COSTLY = ("password ", "password,a\n", "sqlcmd ", "pw hunter22 ", "secret set ", "login as ", "%3A")


def texts_of(path):
    """Each text of the sessions, after the call that printed it, if any."""
    for line in path.read_text().splitlines():
        for turn in json.loads(line)["turns"]:
            yield from (("", text) for text in (turn["prompt"], turn["answer"], *turn["remarks"]))
            for tool in turn["tools"]:
                yield "", tool["input"]
                yield f"{tool['name']} {tool['input']}", tool["output"]


def changed_lines(show):
    redactor = Redactor()
    for path in sorted(SESSIONS.glob("*/sessions.jsonl")):
        total = changed = 0
        for call, text in texts_of(path):
            lines = list(filter(is_ordinary, text.splitlines()))
            result = redactor.clean_output(call, text, WHOLE)
            kept = set(result.splitlines())
            total += len(lines)
            changed += sum(line not in kept for line in lines)
            if show and any(line not in kept for line in lines):
                print_changes(text, result)
        detail = f"{changed} of {total:,}"
        row(f"lines changed: {path.parent.name}", detail, 100 * changed / total, "%", at_most=0.05)


def is_ordinary(line):
    """Not blank, and without the terminal escapes that are always removed."""
    return line.strip() and line.replace("\t", "").isprintable()


def print_changes(text, result):
    for before, after in zip(text.splitlines(), result.splitlines(), strict=False):
        if before != after:
            same = (a == b for a, b in zip(before, after, strict=False))
            at = next((at for at, equal in enumerate(same) if not equal), 0)
            print(f"  {before[max(0, at - 70) : at]}»{before[at : at + 60]}")


def stored_shapes(show):
    for path in shape_files.FILES:
        shapes = shape_files.read(path)
        with scratch_home() as home:
            home.start()
            stored = shape_files.stored_by(home, shapes)
        detail = f"{len(stored)} of {len(shapes)}"
        row(f"shapes stored: {path.name}", detail, 100 * len(stored) / len(shapes), "%", at_most=10)
        for shape in stored if show else ():
            print(f"  {json.dumps(shape, ensure_ascii=False)}")


def seconds_for(text):
    began = time.process_time()
    Redactor().redact(text)
    return time.process_time() - began


def growth_with_length():
    def best(unit, size):
        return min(seconds_for(unit * (size // len(unit))) for _ in range(3))

    times = [(best(unit, 5_000), best(unit, 50_000)) for unit in COSTLY]
    detail = f"the slowest 50 kB: {1000 * max(long for _, long in times):.0f} ms"
    growth = max(long / short for short, long in times)
    row("ten times the costliest text", detail, growth, "x", at_most=15)


def main():
    show = "--show" in sys.argv
    parts = set(sys.argv[1:]) - {"--show"} or {"lines", "shapes", "time"}
    if "lines" in parts:
        if SESSIONS.is_dir():
            changed_lines(show)
        else:
            print(f"lines changed: not measured, as there are no sessions in {SESSIONS}")
    if "shapes" in parts:
        stored_shapes(show)
    if "time" in parts:
        growth_with_length()


if __name__ == "__main__":
    main()

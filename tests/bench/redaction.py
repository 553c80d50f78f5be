"""How much redaction misses, how much ordinary code it touches, and what it costs."""

import sysconfig
import time
from collections import Counter
from pathlib import Path

from cognee_memd.privacy.redact import Redactor
from tests.privacy.credentials import cases

SEEDS = range(5000, 5010)  # the tests use others
LIMIT = 4000


def standard_library():
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*.py")):
        if not {"site-packages", "dist-packages"} & set(path.relative_to(root).parts):
            yield path.read_text(errors="replace")


def touched_lines(redactor, source):
    """The lines that do not come through whole, so a removed block counts in full."""
    kept = Counter(redactor.redact(source).split("\n"))
    return list((Counter(source.split("\n")) - kept).elements())


def best_seconds(action):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def row(measure, result, target=""):
    print(f"{measure:<58} {result:<36} {target}".rstrip())


def main():
    redactor = Redactor()
    planted = [case for seed in SEEDS for case in cases(seed)]
    missed = [case for case in planted if case.leaks_into(redactor.clean(case.text, LIMIT))]
    kinds, surroundings = ({case[field] for case in planted} for field in (0, 1))
    row(
        f"credentials missed ({len(kinds)} kinds, {len(surroundings)} surroundings)",
        f"{len(missed)} of {len(planted):,}",
        "target: none",
    )
    for (kind, surrounding), count in Counter(case[:2] for case in missed).items():
        row(f"  {kind} in {surrounding}", str(count))

    sources = list(standard_library())
    lines = sum(source.count("\n") for source in sources)
    touched = sum(len(touched_lines(redactor, source)) for source in sources)
    row(
        "standard-library lines touched",
        f"{touched / lines:.3%} ({touched} of {lines:,})",
        "target: under 0.1%",
    )

    code = "".join(sources).encode("ascii", "replace").decode()[:8_000_000]
    for label, unit, size in (
        ("200 B of source code", code, 200),
        ("4 kB of source code", code, 4000),
        ("64 MB of source code", code, 64 * 10**6),
        ("20 MB of dense HTML", "<li><b>one</b> item</li>\n", 20 * 10**6),
    ):
        text = (unit * (size // len(unit) + 1))[:size]
        seconds = best_seconds(lambda text=text: redactor.clean(text, LIMIT))
        row(f"clean {label}", f"{seconds * 1000:.2f} ms")


if __name__ == "__main__":
    main()

"""Indexing this Python's standard library, beside tree-sitter's bare parse of the same files."""

import resource
import shutil
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import tree_sitter
import tree_sitter_python

from tests.bench.measuring import HOOK, p50, row, scratch_home, time_in_turn
from tests.harness import wait_for

EDITED = "json/decoder.py"
QUIET_SECONDS = 3  # longer than a change takes to be noticed
IDLE_SECONDS = 20
SUMMARIES = 300


def copy_standard_library(home):
    source, root = Path(sysconfig.get_path("stdlib")), home.project("stdlib")
    for file in source.rglob("*.py"):
        path = file.relative_to(source)
        if not {"site-packages", "dist-packages"} & set(path.parts):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, root / path)
    home.git(root, "add", "-A")
    return root


def bare_parse(files):
    """Wall and CPU seconds to parse the files, which are read beforehand."""
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
    sources = [file.read_bytes() for file in files]
    wall, cpu = time.perf_counter(), time.process_time()
    for source in sources:
        parser.parse(source)
    return time.perf_counter() - wall, time.process_time() - cpu


def cpu_seconds(daemon):
    """Of the daemon, its finished indexers and git, and the commands that have finished."""
    return sum(daemon.cpu_times()[:4]) + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def settle(daemon):
    """Wait until no indexer has run for a while."""
    busy = time.monotonic()
    while time.monotonic() - busy < QUIET_SECONDS:
        busy = time.monotonic() if daemon.children() else busy
        time.sleep(0.05)


def note(measure, detail):
    print(f"{measure:<46}{detail}")


def measure_indexing(home, daemon, root):
    """Return the paths that were parsed."""
    cpu, began = cpu_seconds(daemon), time.perf_counter()
    result = home.json("index", root)
    wall = time.perf_counter() - began
    settle(daemon)  # the second look, once the watch has started, counts as CPU time
    cpu = cpu_seconds(daemon) - cpu
    paths = [path for (path,) in home.query("SELECT path FROM code_files WHERE skipped = ''")]
    bare_wall, bare_cpu = bare_parse([root / path for path in paths])
    sizes = ", ".join(f"{result[name]:,} {name}" for name in ("files", "symbols", "links"))
    note("standard library", f"{sizes}, {sum(result['skipped'].values())} skipped")
    for clock, ours, bare in (("wall", wall, bare_wall), ("CPU", cpu, bare_cpu)):
        row(f"index / bare parse, {clock}", f"{ours:.1f} s / {bare:.1f} s", ours / bare, "x", 3)
    return paths


def measure_edit(home, daemon, root, label, addition):
    def parses():
        return home.query("SELECT parses FROM code_repositories")[0][0]

    before, began = parses(), time.perf_counter()
    with (root / EDITED).open("a") as file:
        file.write(addition)
    wait_for(lambda: parses() > before, seconds=120)
    seconds = time.perf_counter() - began
    settle(daemon)
    row(f"files parsed after {label}", f"stored after {seconds:.1f} s", parses() - before, "", 1)


def measure_summaries(home, root, paths):
    timings, longest = [], 0
    for path in paths[:: max(1, len(paths) // SUMMARIES)]:
        began = time.perf_counter()
        summary = home.call("index.show", path=str(root / path))["summary"]
        timings.append((time.perf_counter() - began) * 1000)
        longest = max(longest, len(summary))
    note("one summary, over the socket", f"p50 {p50(timings):.1f} ms, longest {longest:,} chars")


def measure_idling(daemon):
    cpu = sum(daemon.cpu_times()[:4])
    time.sleep(IDLE_SECONDS)
    share = (sum(daemon.cpu_times()[:4]) - cpu) / IDLE_SECONDS
    row("idle CPU while watching", f"over {IDLE_SECONDS} s", 100 * share, "%", 0.1)
    row("daemon RSS after indexing", "", daemon.memory_info().rss / 1e6, "MB", 60)


def measure_hooks(home, root):
    home.cli("index", "--remove", root)
    (quiet,) = time_in_turn(home, [HOOK], 100)
    with ThreadPoolExecutor() as pool:
        indexing = pool.submit(home.cli, "index", root)
        (busy,) = time_in_turn(home, [HOOK], 1_000, going=lambda: not indexing.done())
    note("capture hook p50, indexing / not", f"{p50(busy):.1f} ms / {p50(quiet):.1f} ms")


def main():
    with scratch_home() as home:
        home.write_settings("COGNEE_EMBEDDINGS=false")
        root = copy_standard_library(home)
        daemon = psutil.Process(home.start().pid)
        paths = measure_indexing(home, daemon, root)
        measure_edit(home, daemon, root, "one edit", "# a comment\n")
        measure_edit(home, daemon, root, "one new function", "def added(): pass\n")
        measure_summaries(home, root, paths)
        measure_idling(daemon)
        measure_hooks(home, root)


if __name__ == "__main__":
    main()

"""The short-lived process that parses what has changed and works out the links again.

It reads one `Job`, reads the database, and prints messages. Only the daemon writes.
"""

import gc
import hashlib
import os
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import msgspec

from cognee_memd import __version__
from cognee_memd.base.errors import UserError
from cognee_memd.codegraph import languages
from cognee_memd.codegraph.linker import Layout, Linker
from cognee_memd.codegraph.worktree import Skipped, Worktree
from cognee_memd.domain import code_graph
from cognee_memd.domain.code_graph import Facts, grammar_of, is_manifest
from cognee_memd.privacy.redact import PatternTooSlow, Redactor
from cognee_memd.store import codegraph, schema

BACKGROUND_NICENESS = 5
PARSE_CPU_SECONDS = 20.0  # for one file; then the process dies, as it would of a crash


class Indexer:
    def __init__(self, job: code_graph.Job, db: sqlite3.Connection) -> None:
        self._job = job
        self._db = db
        self._worktree = Worktree(job.root, job.denied_paths)
        self._redactor = Redactor(job.redact_patterns)
        # Another release or other patterns would keep other names, so they are part of a stamp.
        self._recipe = digest(repr((__version__, job.redact_patterns)).encode())[:8]
        self._facts: dict[str, Facts] = {}

    def run(self) -> None:
        linked_layout = codegraph.layout(self._db, self._job.repository)
        known = codegraph.versions(self._db, self._job.repository)
        files = self._worktree.files()
        stamps = {path: f"{files[path]}@{self._recipe}" for path in files if grammar_of(path)}
        changed = [path for path in stamps if path not in known or known[path][0] != stamps[path]]
        send(code_graph.Listed(self._worktree.folders(list(files)), len(changed)))
        for path in known.keys() - stamps.keys():
            send(code_graph.Removed(path))

        edited, reshaped = [], False
        for path in changed:
            before = self._facts_of(path).interface()
            if self._parse(path, stamps[path], known[path][1] if path in known else ""):
                edited.append(path)
                reshaped |= before != self._facts[path].interface()

        manifests = {path: stamp for path, stamp in files.items() if is_manifest(path)}
        layout = digest(repr((list(stamps), manifests)).encode())
        everything = reshaped or layout != linked_layout
        self._link(
            list(stamps) if everything else edited, Layout(files, self._facts_of, self._text)
        )
        send(code_graph.Finished(layout))

    def _parse(self, path: str, stamp: str, known_digest: str) -> bool:
        """Return whether the content had changed."""
        send(code_graph.Reading(path, stamp))
        result, facts = code_graph.Parsed(path, stamp), Facts()
        try:
            source = self._worktree.read_source(path)
            result.digest = digest(self._recipe.encode() + source)
            if result.digest == known_digest:
                send(code_graph.Touched(path, stamp))
                return False
            signal.setitimer(signal.ITIMER_PROF, PARSE_CPU_SECONDS)
            facts = without_secrets(languages.extract(path, source), self._redactor)
        except Skipped as skipped:
            result.skipped = str(skipped)
        except RecursionError:
            result.skipped = "nested too deeply"
        except PatternTooSlow:
            result.skipped = "a redaction pattern was too slow"
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        result.symbols = msgspec.json.encode(facts.symbols).decode()
        result.references = msgspec.json.encode(facts.references).decode()
        self._facts[path] = facts
        send(result)
        return True

    def _link(self, paths: list[str], layout: Layout) -> None:
        linkers = {}
        for path in paths:
            modules = languages.language_of(path).modules
            if modules not in linkers:
                linkers[modules] = Linker(modules(layout))
            links = linkers[modules].links(path)
            if links != codegraph.links_from(self._db, self._job.repository, path):
                send(code_graph.Linked(path, links))

    def _facts_of(self, path: str) -> Facts:
        if path not in self._facts:
            self._facts[path] = codegraph.facts(self._db, self._job.repository, path)
        return self._facts[path]

    def _text(self, path: str) -> str:
        try:
            return self._worktree.read(path).decode("utf-8-sig", "replace")
        except Skipped:
            return ""


def without_secrets(facts: Facts, redactor: Redactor) -> Facts:
    """Drop any name that is shaped like a credential, or matches one of the user's patterns."""
    references = facts.references
    names = {symbol.name for symbol in facts.symbols} | {*references.calls, *references.uses}
    names |= {name for each in references.imports for name in (each.module, each.name, each.alias)}
    names.add(references.package)
    together = "\n".join(names)
    if redactor.redact(together) == together:
        return facts
    hidden = {name for name in names if redactor.redact(name) != name}
    references.imports = [
        each for each in references.imports if not hidden & {each.module, each.name, each.alias}
    ]
    references.calls = [name for name in references.calls if name not in hidden]
    references.uses = [name for name in references.uses if name not in hidden]
    references.package = "" if references.package in hidden else references.package
    return Facts([symbol for symbol in facts.symbols if symbol.name not in hidden], references)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def send(message: code_graph.Message) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
    sys.stdout.buffer.flush()


def main() -> None:
    gc.disable()  # it makes many objects and hardly any cycles
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # leave quietly if the daemon has died
    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=code_graph.Job)
    if job.in_background:
        os.nice(BACKGROUND_NICENESS)
    try:
        with closing(schema.open_for_reading(Path(job.database))) as db:
            Indexer(job, db).run()
    except UserError as error:
        send(code_graph.Failed(error.cause, error.fix))


if __name__ == "__main__":
    main()

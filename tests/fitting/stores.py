"""Real stores of a project's turns, in memory, searched as the prompt hook searches."""

import shelve
from concurrent.futures import Future
from functools import cache

from msgspec.structs import replace

from cognee_memd.base.project import Project
from cognee_memd.daemon.deriver import derive
from cognee_memd.episodes.derivation import digest, embedded_text
from cognee_memd.search import fusion, model
from cognee_memd.search.embedder import load
from cognee_memd.search.keywords import Catalog
from cognee_memd.search.passages import Pool
from cognee_memd.search.query import Query
from cognee_memd.search.ranking import POOLED_TURNS
from cognee_memd.store import derivations, schema, transfer, vectors
from cognee_memd.transfer import sessions
from tests.harness import CHECKOUT

encoder = cache(load)


@cache
def known_embeddings():
    """Embedding is most of a fit's cost, and does not depend on the weights."""
    return shelve.open(CHECKOUT / ".cache" / f"fitting-{model.REVISION[:7]}")


def embedding(texts):
    known, key = known_embeddings(), digest(*texts)
    if key.hex() not in known:
        known[key.hex()] = encoder().passages(texts[:-1], texts[-1])._replace(digest=key)
    return known[key.hex()]


@cache
def query_vector(text):
    return encoder().query(text)


class Store:
    def __init__(self):
        self.db = schema.connect(":memory:")
        for version in range(1, schema.FORMAT_VERSION + 1):
            schema.migrate(self.db, version)
        self.ids, self.sessions, self._catalog = {}, {}, Catalog()

    def add(self, turn):
        db, row = self.db, {"session": turn["session"], "time": turn["time"], "turns": [turn]}
        (line,) = sessions.convert(row, Project())
        # Capture keeps nothing of what a file holds.
        line.steps = [replace(s, output="") if s.action == "read" else s for s in line.steps]
        terms = transfer.Terms("sessions", "d", mine=True, deletes=False, revive=())
        transfer.add(db, transfer.Arrival(line, line), terms)
        seq, session = db.execute("SELECT seq, session FROM turns ORDER BY seq DESC").fetchone()
        derived = derive(db, seq)
        derivations.save(db, derivations.next_job(db, with_late=True), derived)
        (waiting,) = vectors.waiting(db, model.NAME, 1)
        texts = embedded_text(waiting.source, derived.passages)
        vectors.save(db, model.NAME, {waiting.change: embedding(texts)})
        self.ids[seq], self.sessions[turn["session"]] = turn["id"], session

    def pool(self, request, by, session=None):
        """None if nothing is found. A pool's `turn_ids` has an id for each of its passages."""
        query = Query(request.text, "d", "", POOLED_TURNS, self.sessions.get(session))
        self._catalog.refresh(self.db)
        if not query.terms or not self.ids:
            return None
        vector = None
        if by == "meaning":
            vector = Future()
            vector.set_result(query_vector(query.text))
        search = fusion.Search(self.db, self._catalog, query, vector)
        hits = search.rank()
        pool = Pool(self.db, hits, search.keywords, search.vector)
        pool.turn_ids = [self.ids[hits[rank].turn] for rank in pool.rank]
        return pool if pool.passages and pool.by == by else None

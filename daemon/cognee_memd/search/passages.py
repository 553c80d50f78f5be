"""Scores the passages of the turns that were found, and judges whether any is worth giving.

Both are linear in the features below. A passage scores by how it, its neighbours, its turn and its
session match the request, by how much it reads like a reason, and by who said it. A second set of
weights serves without the embedding model. `make fit` finds both: see docs/contributing.md.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from sqlite3 import Connection

import numpy as np

from cognee_memd.episodes.derivation import passages_of
from cognee_memd.language import wording
from cognee_memd.language.reasons import REASON_BAR
from cognee_memd.language.requests import Request
from cognee_memd.search import model, vectors
from cognee_memd.search.keywords import Keywords, Scores, rarity
from cognee_memd.search.query import Hit, Quote
from cognee_memd.search.vectors import Floats
from cognee_memd.store import index, turns
from cognee_memd.store.index import TurnPassages

MAX_QUOTES = 60
MAX_CUT_NOW = 6  # turns whose passages are not stored yet
CONSENSUS_PASSAGES = 8
REASON_RANGE, ROUTINE_RANGE = (-6, 3), (-8, 3)
MAX_NEW_TERMS = 12
YOUNG_TURNS = 30
# A commit message retells its turn, and a subagent's report is mostly what it read. No label covers
# either, so this much comes off their scores by rule.
SECOND_HAND, SECOND_HAND_COST = ("commit", "report"), 2.0
# A grown store has something near any long task. The fit cannot learn that, since its long tasks
# were all written to have an answer. So a task loses worth if its best passages cover little of it.
COVERED, UNCOVERED_COST = 0.5, 7.3
NEW_TASK = 2.0  # with those held back, a chat's first task can be given the benefit of the doubt


class Pool:
    """The passages of some turns, best turn first, each with its features for one query."""

    def __init__(
        self, db: Connection, hits: Sequence[Hit], keywords: Keywords, vector: Floats | None
    ) -> None:
        stored = load(db, [hit.turn for hit in hits])
        self._hits, self._keywords = hits, keywords
        self._stored = [stored.get(hit.turn, TurnPassages([], b"")) for hit in hits]
        self._counts = np.array([len(each.passages) for each in self._stored], np.int64)
        self._firsts = np.cumsum(self._counts) - self._counts
        self.rank = np.repeat(np.arange(len(hits)), self._counts)
        self.passages = [passage for each in self._stored for passage in each.passages]
        self.second_hand = np.array([each.occasion in SECOND_HAND for each in self.passages], bool)
        self.features: dict[str, Scores] = {}
        self.by = "keywords"
        if self.passages:
            self._add_traits()
            self._add_keywords()
        if vector is not None and any(each.vectors for each in self._stored):
            self.by = "meaning"
            self._add_meaning(vector)

    def scores(self) -> Scores:
        weights = wording.weights(f"passage-by-{self.by}")
        start = -SECOND_HAND_COST * self.second_hand
        return sum((weights[name] * values for name, values in self.features.items()), start)

    def evidence(self, scores: Scores, request: Request) -> dict[str, float]:
        """Scores only order passages, however poor the best is. This says how good they are."""
        shares = np.exp(2 * (scores - scores.max()))
        shares /= shares.sum()
        names = ["coverage", "window", "phrase", "reason", "by user", "length"]
        names += ["keywords", "keywords before", "turn's rank", "density"]
        names += ["routine talk", "new terms", "session's share"]
        if self.by == "meaning":
            names += ["cosine", "turn's cosine", "typical", "consensus", "reason by meaning"]
        found = {name: float(shares @ self.features[name]) for name in names}
        terms = len(self._keywords.codes)
        best, second = [*(hit.score for hit in self._hits[:2]), 0.0][:2]
        reasoned = float(shares @ (self.features["reason"] > REASON_BAR))
        # Standing alone means little among a handful of turns.
        alone = (1 - second / best) * self._keywords.size / (self._keywords.size + 1)
        found |= {
            wording.BIAS: 1.0,
            "best turn": best,
            # One turn alone is about it, and gives a reason: even one shared word may matter.
            "lone reason": reasoned * alone,
            "whole reason": reasoned * found["coverage"] ** 2 * (terms > 1),
            "overlap": found["coverage"] * math.sqrt(terms),
            "known": self._keywords.known_share(),
            "terms": math.log(terms),
            "turns": math.log(min(self._keywords.size, 1_000)),  # the largest fitted on
            "opens chat": request.opens_chat,
            "routine": min(max(request.routine, -3), 3),
        }
        # The same signs mean something else in a new user's few turns.
        youth = YOUNG_TURNS / (YOUNG_TURNS + self._keywords.size)
        return found | {f"young: {name}": youth * value for name, value in found.items()}

    def worth(self, scores: Scores, request: Request) -> float:
        """Log-odds that a colleague would mention one of the best passages."""
        if not self.passages:
            return -math.inf
        weights = wording.weights(f"worth-by-{self.by}")
        evidence = self.evidence(scores, request)
        worth = sum(weights[name] * value for name, value in evidence.items())
        if request.asks_about_past:
            return worth
        is_new_task = request.opens_chat and not request.names_no_subject
        uncovered = max(0.0, COVERED - evidence["window"])
        grown = 1 - evidence[f"young: {wording.BIAS}"]
        return worth + grown * (NEW_TASK * is_new_task - UNCOVERED_COST * uncovered)

    def quoted(self, scores: Scores) -> list[Hit]:
        """The hits, each with its best passage and any others that are among the best of all."""
        order = np.lexsort((-scores, self.rank))  # by turn, and in each the best first
        is_quoted = scores[order] >= np.sort(scores)[-MAX_QUOTES:][:1]
        is_quoted[self._firsts[self._counts > 0]] = True
        chosen = order[is_quoted]
        ranks = self.rank[chosen]
        places = chosen - self._firsts[ranks]
        quotes: list[list[Quote]] = [[] for _ in self._hits]
        for rank, place, score in zip(
            ranks.tolist(), places.tolist(), scores[chosen].tolist(), strict=True
        ):
            quotes[rank].append(Quote(place, score))
        return [
            Hit(hit.turn, hit.score, passages=each.passages, quotes=own, codes=each.codes)
            for hit, each, own in zip(self._hits, self._stored, quotes, strict=True)
        ]

    def embedded(self) -> Floats:
        return vectors.unpack(b"".join(each.vectors or b"" for each in self._stored))

    def _add_traits(self) -> None:
        passages = self.passages
        traits = (
            [len(each.text) for each in passages],
            [each.reason for each in passages],
            [each.routine for each in passages],
            [each.terms for each in passages],
            [each.saying for each in passages],
            [each.speaker == "user" for each in passages],
            [each.shape == "item" for each in passages],
            [each.shape == "row" for each in passages],
            [each.text.endswith(("?", "？")) for each in passages],
            [each.text.endswith((":", ":**", "：")) for each in passages],
        )
        length, reason, routine, terms, saying, user, item, row, asks, announces = (
            np.fromiter(trait, float, len(trait)) for trait in traits
        )
        self._terms = terms.astype(np.int64)
        self._saying = self.rank * (saying.max() + 1) + saying
        count = self._counts[self.rank]
        turn_scores = np.array([hit.score for hit in self._hits])
        self.features |= {
            "length": np.log(length.clip(max=300)),
            "reason": reason.clip(*REASON_RANGE),
            "routine talk": routine.clip(*ROUTINE_RANGE),
            "by user": user,
            "item": item,
            "row": row,
            "asks": asks,
            "announces": announces,
            "density": (terms / length).clip(max=0.3),  # high in paths, logs and identifiers
            "place": (np.arange(len(count)) - self._firsts[self.rank]) / count,
            "turn's length": np.log(count),
            "turn's rank": np.log1p(self.rank),
            "turn's score": turn_scores[self.rank] / turn_scores[0],
            "session's share": session_shares(self._hits)[self.rank],
        }

    def _add_keywords(self) -> None:
        count, weights = len(self.passages), self._keywords.weights
        text = np.frombuffer(b"".join(each.codes for each in self._stored), "<u4")
        places, terms = self._keywords.find(text)
        rows = np.repeat(np.arange(count), self._terms)[places]
        held = np.zeros((count, len(weights)))
        held[rows, terms] = 1
        next_to = (np.diff(places) == 1) & (np.diff(rows) == 0)
        phrase = np.zeros(count)
        phrase[rows[1:][next_to & (self._keywords.pair_weights[terms[:-1], terms[1:]] > 0)]] = 1
        # A term that all these turns use says little about which passage to take.
        uses = held.sum(axis=0)
        telling = weights * rarity(uses, count) * (uses > 0)
        own = np.einsum("ij,j->i", held, telling / (telling.sum() + 1e-9))
        new_terms = self._terms - np.bincount(rows, minlength=count)
        around = np.maximum.reduce([held, *(self._beside(held, by) for by in (-1, 1, 2))])
        self.features |= {
            "coverage": np.einsum("ij,j->i", held, weights / weights.sum()),
            "window": np.einsum("ij,j->i", around, weights / weights.sum()),
            "keywords": own / (own.max() + 1e-9),
            "keywords before": self._beside(own, 1),
            "phrase": phrase,
            # A passage that only repeats the request tells nothing.
            "new terms": np.log1p(new_terms.clip(max=MAX_NEW_TERMS)),
        }

    def _add_meaning(self, query: Floats) -> None:
        features = self.features
        known = np.array([bool(each.vectors) for each in self._stored])[self.rank]
        embedded = self.embedded()

        def towards(direction: Floats, otherwise: Scores) -> Scores:
            found = otherwise.copy()
            found[known] = np.einsum("ij,j->i", embedded, direction)
            return found

        # Until it has a vector, a passage's keywords stand in for its meaning.
        guess = 0.1 + 0.5 * features["window"]
        cosine = np.where(known, model.likeness(towards(query, guess)), guess)
        first_guess = cosine + (features["keywords"] + 2 * features["turn's score"]) / 4
        best = embedded[np.argsort(-first_guess[known])[:CONSENSUS_PASSAGES]]
        turn_cosines = np.zeros(len(self._hits))
        np.maximum.at(turn_cosines, self.rank, cosine)
        middle = embedded.mean(axis=0)
        features |= {
            "cosine": cosine,
            "turn's cosine": turn_cosines[self.rank],
            # A passage that is like all the others matches any question on their subject.
            "typical": towards(middle, np.full(len(known), float((middle * middle).sum()))),
            "consensus": towards(vectors.unit(best.sum(axis=0)[None])[0], guess + 0.3),
            "reason by meaning": towards(reason_direction(), np.zeros(len(known))),
        }

    def _beside(self, values: Scores, by: int) -> Scores:
        """Each passage's neighbour's values, so many places before it in the same saying."""
        found: Scores = (np.roll(values, by, 0).T * (np.roll(self._saying, by) == self._saying)).T
        return found


def session_shares(hits: Sequence[Hit]) -> Scores:
    """For each hit, its session's share of all the hits. The better ones count for more."""
    votes = 1 / np.arange(1, len(hits) + 1)
    sessions = np.array([hit.session for hit in hits])
    shares: Scores = ((sessions[:, None] == sessions) * votes).sum(axis=1) / votes.sum()
    return shares


def load(db: Connection, wanted: list[int]) -> dict[int, TurnPassages]:
    stored = index.load_passages(db, wanted, model.NAME)
    if missing := [turn for turn in wanted if turn not in stored][:MAX_CUT_NOW]:
        for turn in turns.load(db, missing, with_steps=False):
            cut, codes = passages_of(turn)
            stored[turn.seq] = TurnPassages(cut, index.pack(codes))
    return stored


@cache
def reason_direction() -> Floats:
    weights: Mapping[str, float] = wording.weights("reason-by-meaning")
    return np.array([weights[str(at)] for at in range(model.DIMENSIONS)], np.float32)

"""Scores a project's lessons for a query, by their words, their meaning and their cues."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from cognee_memd.domain.lessons import Lesson
from cognee_memd.language.terms import terms
from cognee_memd.search import model, vectors
from cognee_memd.search.keywords import rarity, saturate
from cognee_memd.search.vectors import Floats

KEYWORDS = 0.3  # their weight, beside each of the two cosines
FEWEST_LESSONS = 30  # among fewer, a word is taken to be as rare as among so many
SHORT_QUERY = 10.0  # added to a query's weight, so that one shared word is not a whole match
UNRELATED = 0.2  # the two cosines' usual sum, where keywords must stand in for them


class LessonIndex:
    def __init__(self, lessons: Sequence[Lesson], packed: Mapping[str, bytes]) -> None:
        self.lessons = lessons
        counts = [Counter(terms(words_of(lesson))) for lesson in lessons]
        lengths = np.array([each.total() for each in counts], float)
        self._terms: dict[str, int] = {}
        terms_used = [self._terms.setdefault(t, len(self._terms)) for each in counts for t in each]
        users = np.repeat(np.arange(len(lessons)), [len(each) for each in counts])
        times = np.array([count for each in counts for count in each.values()], float)
        strengths = saturate(times, (lengths / max(lengths.mean(), 1))[users])
        # Each term's uses stand together, from its start to the next term's.
        order = np.argsort(terms_used, kind="stable")
        self._users, self._strengths = users[order], strengths[order]
        self._starts: list[int] = [0, *np.bincount(np.array(terms_used, int)).cumsum().tolist()]

        # A lesson has a vector for its statement, and then one for each cue.
        blobs = {at: packed[each.id] for at, each in enumerate(lessons) if each.id in packed}
        self._embedded = np.array(list(blobs), np.int64)
        self._vectors = vectors.unpack(b"".join(blobs.values()))
        sizes = np.array([len(blob) // model.DIMENSIONS for blob in blobs.values()], np.int64)
        self._firsts = np.cumsum(sizes) - sizes
        self._with_cues = self._firsts[sizes > 1]

    def scores(self, wanted: Sequence[str], vector: Floats | None) -> list[float]:
        asked = set(wanted)
        known = (self._terms[term] for term in asked if term in self._terms)
        uses = [slice(*self._starts[term : term + 2]) for term in known]
        frequency = [each.stop - each.start for each in uses] + [0] * (len(asked) - len(uses))
        weights = rarity(np.array(frequency, float), max(len(self.lessons), FEWEST_LESSONS))
        keywords = np.zeros(len(self.lessons))
        for weight, each in zip(weights, uses, strict=False):
            keywords[self._users[each]] += weight * self._strengths[each]
        keywords *= KEYWORDS / math.sqrt(weights.sum() + SHORT_QUERY)
        meaning = UNRELATED + keywords
        if vector is not None and len(self._embedded):
            cosines = model.likeness(np.einsum("ij,j->i", self._vectors, vector)).astype(float)
            stated = cosines[self._firsts]
            cosines[self._with_cues] = -np.inf  # only a lesson without cues counts it twice
            meaning[self._embedded] = stated + np.maximum.reduceat(cosines, self._firsts)
        found: list[float] = (keywords + meaning).tolist()
        return found


def words_of(lesson: Lesson) -> str:
    quoted = (quote.text for quote in lesson.quotes)
    return " ".join(
        dict.fromkeys([lesson.statement, lesson.reason, *lesson.when, *lesson.files, *quoted])
    )

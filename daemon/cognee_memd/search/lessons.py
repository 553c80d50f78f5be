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
        self._relative_lengths = lengths / max(lengths.mean(), 1)
        self._uses: dict[str, dict[int, int]] = {}
        for at, each in enumerate(counts):
            for term, count in each.items():
                self._uses.setdefault(term, {})[at] = count
        self._vectors = {
            at: vectors.unpack(packed[lesson.id])
            for at, lesson in enumerate(lessons)
            if lesson.id in packed
        }

    def scores(self, wanted: Sequence[str], vector: Floats | None) -> list[float]:
        uses = [self._uses.get(term, {}) for term in set(wanted)]
        total = max(len(self.lessons), FEWEST_LESSONS)
        weights = rarity(np.array([len(each) for each in uses], float), total)
        keywords = np.zeros(len(self.lessons))
        for weight, each in zip(weights, uses, strict=True):
            if places := list(each):
                counts = np.array(list(each.values()), float)
                keywords[places] += weight * saturate(counts, self._relative_lengths[places])
        keywords *= KEYWORDS / math.sqrt(weights.sum() + SHORT_QUERY)
        meaning = UNRELATED + keywords
        if vector is not None:
            for at, rows in self._vectors.items():
                stated, *cued = model.likeness(np.einsum("ij,j->i", rows, vector)).tolist()
                meaning[at] = stated + max(cued, default=stated)
        found: list[float] = (keywords + meaning).tolist()
        return found


def words_of(lesson: Lesson) -> str:
    quoted = (quote.text for quote in lesson.quotes)
    return " ".join(
        dict.fromkeys([lesson.statement, lesson.reason, *lesson.when, *lesson.files, *quoted])
    )

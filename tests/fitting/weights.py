"""Fits all the weights in order, since the later models take the earlier ones as features."""

import json
from functools import cache

from cognee_memd.language import wording as judging
from cognee_memd.search.passages import reason_direction
from tests.fitting import passages, wording

collected = cache(passages.collect)


def fit(projects, folder):
    """Write to `folder` the weights that these projects' labels and the made-up examples give."""
    found = [collected(project) for project in projects]
    folder.mkdir(parents=True, exist_ok=True)
    shipped = judging.FOLDER

    def save(name, weights):
        rounded = {key: float(f"{value:.3g}") for key, value in weights.items()}
        text = json.dumps(rounded, indent=0, ensure_ascii=False)
        (folder / f"{name}.json").write_text(text + "\n", "utf-8")
        use(folder)

    try:
        for judgement in wording.SOURCES:
            save(judgement, wording.fit(judgement, projects))
        save("reason-by-meaning", passages.fit_reason([row for _, rows in found for row in rows]))
        for by in passages.WAYS:
            examples = [each for ways, _ in found for each in ways[by]]
            examples += passages.collect_written()[by]
            passages.judge_again(examples)
            save(f"passage-by-{by}", passages.fit_order(examples))
            save(f"worth-by-{by}", passages.fit_worth(examples))
    finally:
        use(shipped)


def use(folder):
    judging.FOLDER = folder
    judging.weights.cache_clear()
    reason_direction.cache_clear()

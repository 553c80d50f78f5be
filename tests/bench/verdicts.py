"""Samples for a judge who has not seen the code, and the verdicts that such a judge gave.

A verdict is kept as a turn and a checksum of the words that were judged, so it lapses when the
product quotes other words. Nothing is fitted on verdicts.
"""

import json
import random
import zlib

from tests.fitting import examples

SAMPLE = 50


def write_sample(file, rows, seed):
    drawn = random.Random(seed).sample(rows, min(SAMPLE, len(rows)))
    file.write_text("".join(json.dumps(row) + "\n" for row in drawn))


def report(sample, rows):
    """Each row has an `id`, which is a project and a turn, and the `text` to be judged."""
    known = {
        (f"{project}/{each['turn']}", each["crc"]): each["true"]
        for project in examples.PROJECTS
        for each in examples.labels(project, "verdicts")
        if each["sample"].partition("-")[0] == sample.partition("-")[0]
    }
    keys = [(row["id"], zlib.crc32(row["text"].encode())) for row in rows]
    judged = [known[key] for key in keys if key in known]
    print(f"{sample}: {len(rows)} in all; of {len(judged)} with a verdict, {sum(judged)} are true")


def finish(samples, folder, seed):
    for name, rows in samples.items():
        report(name, rows)
        if folder:
            write_sample(folder / f"{name}.jsonl", rows, seed)

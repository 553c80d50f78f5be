"""Decisions and their standing on real sessions, each project by weights fitted on the others.

python -m tests.bench.standing [--samples FOLDER] [--seed N]

It counts what is found and missed. Whether a label is true takes a reader: `--samples` writes 50
of each kind as JSON lines, for a judge who has not seen the code.
"""

import argparse
import json
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from cognee_memd.base.project import Project
from cognee_memd.daemon.deriver import derive
from cognee_memd.domain.records import Origin
from cognee_memd.language.wording import FOLDER
from cognee_memd.memory.episodes import stands
from cognee_memd.store import derivations, episodes, schema, sessions, turns
from cognee_memd.transfer.sessions import convert
from tests.bench import verdicts
from tests.fitting import choices, examples, weights, wording
from tests.recall.memory import episodes_of

CONTEXT_CHARS = 500
TURN_CHARS = 1_500


def fit_without(project, folder):
    others = [each for each in examples.PROJECTS if each != project]
    heads = {"choice": choices.fit(others), "reason": wording.fit("reason", others)}
    for name, head in heads.items():
        rounded = {cue: round(float(weight), 3) for cue, weight in head.items()}
        (folder / f"{name}.json").write_text(json.dumps(rounded))
    weights.use(folder)


def stored(project):
    """Derived as an import would be, with no working tree to look at."""
    db = schema.connect(":memory:")
    for version in range(1, schema.FORMAT_VERSION + 1):
        schema.migrate(db, version)
    here, seqs = Project(project, project), []
    origin = Origin(host="import", dataset="d", project=here)
    for row in examples.lines(examples.SESSIONS / project / "sessions.jsonl"):
        for line in convert(row, here):
            time = line.time.timestamp()
            chat = sessions.find_or_add(db, line.session, origin, time, live=False).seq
            seqs.append(seq := turns.add(db, line.id, chat, time, "", line.prompt, line.answer))
            for saying in line.sayings:
                turns.add_saying(db, seq, saying, time)
            for step in line.steps:
                turns.add_step(db, chat, seq, step, time)
            turns.close(db, chat, seq)
            derivations.save(db, derivations.next_job(db, with_late=True), derive(db, seq))
    return db, seqs


def describe(episode):
    return {
        "asked": episode.trigger[:CONTEXT_CHARS],
        "decision": episode.decision,
        "answer": episode.outcome[:CONTEXT_CHARS],
        "changes": [move.text for each in episode.outlines for move in each.moves if move.writes][
            :4
        ],
    }


def rival_of(db, episode):
    """The later episode that shares most of its words and files."""
    later = episodes.later_turns(db, episode.turns[-1], episode.replaceable)
    found = episodes_of(db, list(later))
    return next((each for each in found if each.key != episode.key), None)


def measure(project, counts, samples):
    db, seqs = stored(project)
    found = episodes_of(db, seqs)
    by_id = {episode.id: episode for episode in found}
    for episode in found:
        counts[episode.standing.label] += 1
        id, holds = {"id": f"{project}/{episode.id}"}, episode.standing.holds
        if stands(episode):
            said = {"text": episode.decision, "reason": episode.decision_reason}
            samples["decisions"].append(id | {"asked": episode.trigger[:200]} | said)
            if episode.decided_by == "user":
                samples["decisions-briefed"].append(samples["decisions"][-1])
        elif not episode.decision:
            chat = [[turn.prompt[:TURN_CHARS], turn.answer[:TURN_CHARS]] for turn in episode.turns]
            samples["decisions-missed"].append(id | {"text": "", "prompts_and_answers": chat})
        if later := rival_of(db, episode) if holds else by_id[episode.standing.by]:
            pair = {"earlier": describe(episode), "later": describe(later)}
            pair["text"] = pair["later"]["asked"]
            samples["replaced-missed" if holds else "replaced"].append(id | pair)
    listed = {turn.id for episode in found if episode.decision for turn in episode.turns}
    rows = examples.labels(project, "sentences")
    true = {row["at"][0] for row in rows if set(row["is"]) in choices.CHOICE}
    counts.update(episodes=len(found), true=len(true), missed=len(true - listed))


def main(arguments=()):
    parser = argparse.ArgumentParser()
    parser.add_argument("--samples", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    if not examples.SESSIONS.is_dir():
        print("Not measured, because the sessions are not in ../shared/recall/real")
        return
    shipped, counts, samples = FOLDER, Counter(), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(shipped, folder, dirs_exist_ok=True)
        try:
            for project in examples.PROJECTS:
                fit_without(project, Path(folder))
                measure(project, counts, samples)
        finally:
            weights.use(shipped)
    print(f"{counts['episodes']} episodes, {len(samples['decisions'])} with a decision that stands")
    for label in ("replaced", "possibly replaced", "tried and dropped"):
        print(f"{label}: {counts[label]}")
    print(f"Of {counts['true']} turns with a labelled decision, {counts['missed']} list none")
    verdicts.finish(samples, options.samples, options.seed)


if __name__ == "__main__":
    main(None)

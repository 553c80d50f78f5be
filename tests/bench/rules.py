"""The rules that are learned from real sessions. Each project gets weights fitted on the others.

python -m tests.bench.rules [--list] [--samples FOLDER] [--seed N]

Whether a rule reaches the prompt that needs it is the row `rule` of the bench `real`.
"""

import argparse
import sys
from datetime import datetime
from pathlib import Path
from unittest import mock

from cognee_memd.domain.events import Saying
from cognee_memd.domain.records import Origin
from cognee_memd.episodes import rules as recognising
from cognee_memd.hosts.claude_code import words
from cognee_memd.language import typed
from cognee_memd.store import rules, schema, sessions, statements, turns
from tests.bench import verdicts
from tests.fitting import examples, wording
from tests.fitting import rules as labelled


def messages(turn):
    refusals = [words.USER_SAID.search(tool["output"]) for tool in turn["tools"] if not tool["ok"]]
    return [words.typed(turn["prompt"]), *(said[1] for said in refusals if said)]


def learn(project):
    """The rules in force in any of its chats, once all its turns are stored."""
    db = schema.connect(":memory:")
    for version in range(1, schema.FORMAT_VERSION + 1):
        schema.migrate(db, version)
    origin = Origin(host="claude-code", dataset="d")
    for turn in examples.turns(project).values():
        time = datetime.fromisoformat(turn["time"]).timestamp()
        session = sessions.find_or_add(db, turn["session"], origin, time, live=True).seq
        prompt, *refusals = messages(turn)
        seq = turns.add(db, turn["id"], session, time, "", prompt)
        for text in refusals:
            turns.add_saying(db, seq, Saying("user", "refusal", text), time)
        turns.close(db, session, seq)
        statements.save(db, seq, recognising.stated_in(turns.load(db, [seq])[0]))
    return rules.in_force(rules.listed(db, rules.Place("d", "", rules.LIVE_CHATS)))


def learn_unseen(project):
    head = wording.fit("rule", [other for other in examples.PROJECTS if other != project])
    recognising.read_start.cache_clear()
    with mock.patch.object(wording, "weights", {"rule": head}.get):
        return learn(project)


def candidates(project):
    """Each different sentence that the user typed, with the turn and message of its first use."""
    found = {}
    for turn in examples.turns(project).values():
        for message in messages(turn):
            for line in typed.sentences(message):
                text = f"{line.lead} {line.text}".strip()
                row = {"id": f"{project}/{turn['id']}", "text": text, "message": message[:1500]}
                if not line.pasted:
                    found.setdefault(text, row)
    return found


def main(arguments=()):
    parser = argparse.ArgumentParser()
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--samples", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    if not examples.SESSIONS.is_dir():
        print("Not measured, because the sessions are not in ../shared/recall/real")
        return
    picked, passed = [], []
    print("| Project | Sentences | Rules | Lasting | Labelled as rules | Of those, learned |")
    print("|---|---|---|---|---|---|")
    for project in examples.PROJECTS:
        found, said = learn_unseen(project), candidates(project)
        truth = {text for text, is_rule in labelled.sentences("rule", project) if is_rule}
        learned = {each.text for rule in found for each in (rule, *rule.repeats)}
        given = [rule for rule in found if rule.scope != "task"]
        counts = map(len, (said, found, given, truth, truth & learned))
        print(f"| {project} | {' | '.join(map(str, counts))} |")
        for rule in found:
            repeats = [each.text for each in rule.repeats]
            picked.append(said[rule.text] | {"scope": rule.scope, "also_said": repeats})
            if options.list:
                print(f"  {rule.times} x, {rule.odds:.1f}, {rule.scope}: {rule.text}")
        passed += [row for text, row in said.items() if text not in learned]
    verdicts.finish({"rules": picked, "rules-missed": passed}, options.samples, options.seed)


if __name__ == "__main__":
    main(sys.argv[1:])

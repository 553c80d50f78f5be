"""How often the guard speaks in a replay of real sessions, and what its silence costs.

python -m tests.bench.guard [--details FILE] [replay | lessons | cost] [PROJECT...]
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import anyio
import msgspec

from cognee_memd.base.project import Project
from cognee_memd.domain.events import Event, Saying
from cognee_memd.domain.lessons import Lesson, Quote
from cognee_memd.domain.records import Origin
from cognee_memd.episodes.outlines import has_failed
from cognee_memd.recall import at_call
from cognee_memd.recall.entries import pack
from cognee_memd.recall.guard import Guard
from cognee_memd.recall.moment import Moment
from cognee_memd.settings import Launches
from cognee_memd.store import episodes, injections, lessons, schema, sessions, turns
from cognee_memd.transfer.sessions import Tool, parse_time, step_of
from tests.bench import real_calls
from tests.bench.measuring import row
from tests.fitting import examples
from tests.recall.memory import known
from tests.store.deriving import derive_waiting

SILENCE_TARGETS = {f"before {call}": 1.4 for call in real_calls.BEFORE.values()}
HERE = Project("/project", "project", "/project")
SETTINGS = Launches(Path(HERE.root)).resolve({})


def told(guard, memory, session, event):
    """The sessions come without their files, so each call is checked as one that has run."""
    moment = Moment(event, session, None, HERE, SETTINGS, memory, injections.Unwritten())
    warning = anyio.run(guard.warning, moment, event.step) if guard.wants(event) else None
    known = anyio.run(at_call.pitfalls, moment) if has_failed(event.step) else []
    return list(filter(None, [warning, pack("error", *known)]))


def teach(db, written, chat):
    """A lesson is written, or gains a quotation, once the chat that bears it out is over."""
    for each in written:
        quotes = [q for q in each["quotes"] if episodes.with_ids(db, "d", [q["turn"]])]
        quotes = [q for q in quotes if not q["turn"].startswith(chat)]
        last = next(reversed(lessons.history(db, each["id"], "d")), None)
        if last and len(quotes) > len(last.quotes):
            grown = msgspec.structs.replace(last, quotes=msgspec.convert(quotes, list[Quote]))
            lessons.save(db, "d", grown)
        elif quotes and not last:
            fields = each | {"quotes": quotes, "replaces": each.get("replaces") or ""}
            lessons.save(db, "d", msgspec.convert(fields, Lesson))
            for old in lessons.history(db, fields["replaces"], "d")[-1:]:
                lessons.save(db, "d", msgspec.structs.replace(old, state="replaced"))


def replay(project, counts, with_lessons):
    """Each call meets the turns that came before it. Yields what the guard says."""
    db = schema.connect(":memory:")
    for version in range(1, schema.FORMAT_VERSION + 1):
        schema.migrate(db, version)
    origin = Origin(host="claude-code", dataset="d", project=HERE)
    file = examples.SESSIONS / project / "lessons.jsonl"
    written = [json.loads(line) for line in file.read_text().splitlines()] * with_lessons
    for turn in sorted(examples.turns(project).values(), key=lambda turn: turn["time"]):
        when = parse_time(turn["time"]).timestamp()
        session = sessions.find_or_add(db, turn["session"], origin, when, live=False)
        chat = session.seq
        teach(db, written, turn["id"].partition("/")[0] + "/")
        seq = turns.add(db, turn["id"], chat, when, "", turn["prompt"], turn["answer"])
        guard, memory = Guard(), known(db)
        for remark in turn["remarks"]:
            turns.add_saying(db, seq, Saying("agent", "remark", remark), when)
        for tool in turn["tools"]:
            step = step_of(msgspec.convert(tool, Tool))
            # A Write is cut short in this data, so what it leaves of a file is not known.
            step.overwrites = tool["name"] == "Write" and len(step.input) < 1_000
            if step.action == "shell" or (step.action == "edit" and step.ok):
                counts[step.action] += 1
                event = Event(kind="tool", session=session.name, cwd=HERE.root, step=step)
                blocks = told(guard, memory, session, event)
                counts[step.action, "told"] += bool(blocks)
                for context in blocks:
                    handed = injections.Injection(0, chat, seq, when, "guard", 0, [])
                    injections.record(db, handed, context.seen_keys)
                    failure = f"\nIt failed:\n{step.output}" * (context.occasion == "error")
                    yield {"turn": turn["id"], "call": step.input + failure, "told": context.text}
            turns.add_step(db, chat, seq, step, when)
        turns.close(db, chat, seq)
        derive_waiting(db)


def replays(projects, details, with_lessons):
    if not examples.SESSIONS.is_dir():
        print("No replay, because the sessions are not in ../shared/recall/real")
        return
    said = []
    for project in projects:
        counts = Counter()
        said += [each | {"project": project} for each in replay(project, counts, with_lessons)]
        for action, name in ("edit", "edits"), ("shell", "commands"):
            spoken, calls = counts[action, "told"], counts[action]
            detail = f"{spoken} of {calls}"
            label = f"{project}{', with lessons' * with_lessons}: {name} spoken on"
            row(label, detail, 100 * spoken / calls, "%", at_most=10)
    if details:
        details.write_text("".join(json.dumps(each) + "\n" for each in said))


def main(arguments=()):
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["replay", "lessons", "cost"])
    parser.add_argument("--details", type=Path)
    options = parser.parse_args(arguments)
    chosen = [name for name in options.parts if (examples.SESSIONS / name).is_dir()]
    for part in ("replay", "lessons"):
        if part in options.parts:
            replays(chosen or examples.PROJECTS, options.details, part == "lessons")
    if "cost" in options.parts:
        real_calls.against_bare(SILENCE_TARGETS, silent=True)


if __name__ == "__main__":
    main(sys.argv[1:])

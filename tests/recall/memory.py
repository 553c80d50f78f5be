"""A real database without a daemon, for the rules that need no hook."""

from itertools import count

import anyio

from cognee_memd.base.jobs import Changes
from cognee_memd.base.project import Project
from cognee_memd.domain.events import Step
from cognee_memd.domain.records import Origin
from cognee_memd.memory import episodes
from cognee_memd.memory.audience import Audience
from cognee_memd.store import schema, sessions, turns
from tests.store.deriving import derive_waiting

SHOP = Project("/shop", "shop", "")
AUDIENCE = Audience("d", SHOP)


class Direct:
    """Runs the store's functions at once, on one connection."""

    def __init__(self, db):
        self.db = db

    async def read(self, function, *arguments, **options):
        return function(self.db, *arguments, **options)

    def watch(self, *_):
        return Changes()


def known(db):
    return episodes.Memory(Direct(db))


def episodes_of(db, seqs, audience=AUDIENCE):
    return anyio.run(known(db).episodes, seqs, audience)


def run(command, error=None, output=""):
    return Step(tool="Bash", action="shell", input=command, output=error or output, ok=not error)


def edit(path, old, new):
    return Step(tool="Edit", action="edit", input=f"{path}\n-{old}\n+{new}", files=[path])


class Memory:
    def __init__(self, path):
        self.db = schema.open_for_writing(path)
        self._clock = count(1_700_000_000, 60)

    def add(self, prompt, *steps, answer="Done.", session=None, project=SHOP, server="", id=None):
        """Store a turn, in a session of its own unless one is named."""
        time = next(self._clock)
        origin = Origin(host="claude-code", dataset="d", server=server, project=project)
        chat = sessions.find_or_add(self.db, session or str(time), origin, time, live=False)
        turn = turns.add(self.db, id or f"{time:012x}", chat.seq, time, "main", prompt, answer)
        for step in steps:
            turns.add_step(self.db, chat.seq, turn, step, time)
        turns.close(self.db, chat.seq, turn)
        derive_waiting(self.db)
        return turn

    def episode(self, turn):
        return next((episode.as_json() for episode in episodes_of(self.db, [turn])), None)

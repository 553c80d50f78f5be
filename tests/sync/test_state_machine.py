"""The store's sync rules against a model, under duplicates, exits and late events."""

import itertools
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from msgspec.structs import replace

from cognee_memd.domain.events import Event, Step
from cognee_memd.domain.records import Agent, Origin, Record
from cognee_memd.store import captures, schema, sessions, syncs

EVERY, COOLDOWN = 3, 20


class OneChat(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.db = schema.connect(Path(":memory:"))
        for version in range(schema.FORMAT_VERSION):
            schema.migrate(self.db, version + 1)
        self.clock = itertools.count(1_000)
        self.sent, self.delayed = [], []
        self.runs = self.exits = self.steps = self.answers = 0
        self.agent = None

    @property
    def live(self):
        return self.runs > self.exits

    def record(self, kind, **fields):
        time = next(self.clock)
        return Record(
            id=str(time),
            time=time,
            event=Event(kind=kind, session="chat", turn=str(self.runs), **fields),
            origin=Origin(host="claude-code", dataset="d"),
            agent=self.agent,
            sync_every=EVERY,
            sync_cooldown=COOLDOWN,
        )

    def store(self, record):
        self.sent.append(record)
        captures.store_record(self.db, record)

    @rule(seen=st.booleans())
    def launch_or_resume(self, seen):
        """A hook that comes by the relay may find no agent, as its wrapper shell has gone."""
        if self.live and not (seen and self.agent):
            self.session_end()  # with no pid to compare, only its end tells a run from the next
        self.exits = self.runs  # a run that was killed unnoticed ends now
        self.runs += 1
        self.agent = Agent(100 + self.runs, 1.0) if seen else None
        self.store(self.record("start"))

    @precondition(lambda self: self.live)
    @rule(kind=st.sampled_from(["prompt", "answer"]))
    def prompt_or_answer(self, kind):
        self.store(self.record(kind, text="Some words"))
        self.answers += kind == "answer"

    @precondition(lambda self: self.live)
    @rule(delayed=st.booleans())
    def tool_call(self, delayed):
        record = self.record("tool", step=Step(tool="Bash"))
        self.delayed.append(record)
        if not delayed:
            self.deliver_a_delayed_call()

    @precondition(lambda self: self.delayed)
    @rule()
    def deliver_a_delayed_call(self):
        self.store(self.delayed.pop())
        self.steps += 1

    @precondition(lambda self: self.runs)
    @rule()
    def session_end(self):
        self.store(self.record("end"))
        self.exits = self.runs

    @precondition(lambda self: self.runs)
    @rule()
    def watcher_sees_the_exit(self):
        sessions.end_unless_active(self.db, [sessions.get(self.db, 1)], next(self.clock))
        self.exits = self.runs

    @precondition(lambda self: self.sent)
    @rule(data=st.data(), dataset=st.sampled_from(["d", "changed meanwhile"]))
    def deliver_again(self, data, dataset):
        record = data.draw(st.sampled_from(self.sent))
        origin = replace(record.origin, dataset=dataset)
        captures.store_record(self.db, replace(record, origin=origin))

    @rule(succeeds=st.booleans())
    def run_the_queue(self, succeeds):
        due = syncs.due(self.db)
        if succeeds:
            syncs.finish(self.db, due, next(self.clock))
            assert syncs.completed(self.db)["final"] == self.exits
        else:
            syncs.fail(self.db, due, "down")
        assert len(syncs.due(self.db)) == (0 if succeeds else len(due))

    @invariant()
    def each_exit_has_one_final_sync(self):
        assert len(syncs.select(self.db, "WHERE trigger = 'final'")) == self.exits
        assert bool(sessions.live(self.db)) == self.live

    @invariant()
    def only_this_runs_agent_is_watched(self):
        for session in sessions.live(self.db):
            assert session.agent_pid == (self.agent and self.agent.pid)

    @invariant()
    def each_call_is_stored_once(self):
        assert self.db.execute("SELECT count(*) FROM steps").fetchone()[0] == self.steps

    @invariant()
    def automatic_syncs_keep_their_distance(self):
        times = [sync.queued for sync in syncs.select(self.db, "WHERE trigger = 'auto' ORDER BY 1")]
        assert len(times) <= (self.steps + self.answers) // EVERY
        assert all(abs(b - a) >= COOLDOWN for a, b in itertools.pairwise(times))

    def teardown(self):
        self.db.close()


TestOneChat = OneChat.TestCase
TestOneChat.settings = settings(max_examples=100, stateful_step_count=40)

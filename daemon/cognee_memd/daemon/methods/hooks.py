"""`hook`: stores an agent's event, and answers with what the agent should know."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass

import anyio
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.problems import Problems
from cognee_memd.base.state import StateFolder
from cognee_memd.capture import spool
from cognee_memd.capture.intake import Arrival, Intake, decode_payload
from cognee_memd.capture.recorder import Recorder
from cognee_memd.codegraph.service import CodeGraph
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon import lapsed_rules, notices
from cognee_memd.daemon.chats import Asks, Chat, Chats, Inbox
from cognee_memd.daemon.commits import Commits
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.daemon.monitors import Latency, Timing
from cognee_memd.daemon.projects import Projects
from cognee_memd.daemon.status import folder_problems
from cognee_memd.domain.records import Record
from cognee_memd.memory.episodes import Memory
from cognee_memd.recall import late_answers
from cognee_memd.recall.moment import Moment
from cognee_memd.recall.service import Recall
from cognee_memd.rpc.messages import STATUS_LINE_SUFFIX, HookParams, HookResult, Params
from cognee_memd.search.ranking import Ranker
from cognee_memd.settings import Launches
from cognee_memd.store import captures, injections, proposals, sessions, syncs
from cognee_memd.store.captures import Stored
from cognee_memd.store.database import Store
from cognee_memd.store.derivations import Urgency
from cognee_memd.store.sessions import Session

log = logging.getLogger(__name__)

# A prompt cannot wait out a busy writer. Other events can: their context goes with the next one.
WRITER_SECONDS = {"prompt": 0.75}
RECALL_SECONDS = {"start": 2.0, "prompt": 2.0}
NOTICE_SECONDS = 0.3
QUICK_RECALL_SECONDS = 0.4
# How long recall waits for turns to be derived, and for which. A tool call may itself be one of
# many late steps, so it does not ask for those.
DERIVING_WAITS = {
    **dict.fromkeys(("start", "prompt"), (0.75, Urgency.LATE)),
    **dict.fromkeys(("before_tool", "tool"), (0.15, Urgency.FRESH)),
}
NEW_CHECKOUT_SECONDS = {"start": 0.5, "prompt": 0.5}
SHIM_SECONDS = {"start": 2.6, "prompt": 2.6}  # after which the shim has given up
QUICK_SHIM_SECONDS = 0.75
INLINE_BLOCKS = 2  # what every host takes inline; a third waits for the next event


@dataclass
class Hooks:
    store: Store
    state: StateFolder
    problems: Problems
    launches: Launches
    chats: Chats
    asks: Asks
    intake: Intake
    recorder: Recorder
    deriver: Deriver
    projects: Projects
    commits: Commits
    ranker: Ranker
    memory: Memory
    recall: Recall
    graph: CodeGraph
    remote: Remote
    latency: Latency

    async def answer(self, params: HookParams) -> HookResult:
        began = time.perf_counter()
        try:
            if params.host.endswith(STATUS_LINE_SUFFIX):
                return HookResult((await self._status_line(params)).encode())
            arrival = await on_disk(self.intake.receive, params)
        except UserError as error:
            if not params.host.endswith(STATUS_LINE_SUFFIX):
                await anyio.to_thread.run_sync(
                    spool.note_loss, self.state, params.event_id, str(error)
                )
            return HookResult()
        if arrival is None:
            return HookResult()

        if self.intake.pieces:
            for remark in await on_disk(self.intake.cut_short_by, arrival):
                if remark.record.matters:
                    await self.recorder.record(remark.record)

        event = arrival.event
        chat = self.chats.touch(event.session, arrival.current_settings)
        if event.kind == "prompt" and event.text:
            self.ranker.anticipate(event.text)
        record, patience = arrival.record, WRITER_SECONDS.get(event.kind)
        stored = await self.recorder.record(record, patience) if record.matters else None
        if stored:
            self.remote.notice(stored.session.seq, arrival.settings)
            self.commits.notice(record.origin.project, arrival.settings, stored.session.dataset)
        exchange = self.asks.of(event.session)
        exchange.follow(arrival, scheduled=bool(stored and stored.scheduled))
        session, inbox = None, chat.inbox(event.subagent)
        if event.kind == "prompt":
            inbox.undelivered.pop("prompt", None)
        elif event.kind == "end" or event.source == "clear":
            inbox.questions.clear()
        # With a rule unread, the prompt may hold a secret that a query must not carry.
        wanted = self.recall.wants(event) and arrival.settings.capture.readable
        wanted = wanted and not (stored and stored.scheduled)
        if event.kind == "before_tool":  # a read is told only of files in an indexed repository
            wanted = wanted and self.graph.covers(record.origin.project.root)
        guarded = self.recall.guard.wants(event)
        is_owed = inbox.undelivered or inbox.lacks_rules or takes_late_answer(arrival, inbox)
        if (wanted or guarded or is_owed) and not arrival.echo:
            with anyio.move_on_after(RECALL_SECONDS.get(event.kind, QUICK_RECALL_SECONDS)):
                try:
                    session = await self._recall(arrival, chat, stored, wanted, guarded)
                except Exception as error:  # the event is safe; the agent goes on without context
                    log.warning(
                        "recall failed: %s", error, exc_info=not isinstance(error, UserError)
                    )
        with anyio.move_on_after(NOTICE_SECONDS), suppress(UserError):
            await notices.gather_rules(self.memory.rules, self.deriver, chat, event, stored)
        news = (
            [notices.tell_rules(chat, event), exchange.tell(arrival)] if is_awaited(arrival) else []
        )
        notice = "\n".join(filter(None, news))
        if event.kind == "start" and event.source != "compact":
            notice = await self._greeting(arrival, stored) + await host_start_notice(
                arrival, params
            )
        if is_awaited(arrival):
            notice = await notices.with_written_rules(notice, self.store, arrival, stored)
        context = "" if session is None else self._hand_over(arrival, inbox, session)
        if event.kind in ("start", "prompt", "answer"):  # last, as loading would slow this reply
            self.ranker.warm()
        self.latency.add(event.kind, time.perf_counter() - began)
        return HookResult(arrival.stdout(context, notice))

    async def _recall(
        self, arrival: Arrival, chat: Chat, stored: Stored | None, wanted: bool, guarded: bool
    ) -> int | None:
        """Put any context among the chat's undelivered, and return the chat's session."""
        event, ledger = arrival.event, self.recall.ledger
        inbox = chat.inbox(event.subagent)
        session = await self._session(arrival.record, chat, stored, guarded or inbox.lacks_rules)
        if session is None:
            return None
        settings = replace(arrival.settings, dataset=session.dataset)
        patience = NEW_CHECKOUT_SECONDS.get(event.kind, 0)
        project = await self.projects.identify_for_hook(arrival.record.origin.project, patience)
        if wanted and event.kind == "prompt":
            await self.commits.first_pass(project, session.dataset)
        turn = stored.turn if stored else None
        if (wanted or guarded) and event.kind in DERIVING_WAITS:
            # A step needs nothing of its own turn. Only a subagent can be warned by that turn.
            own = session.seq if event.kind == "tool" or (event.step and not event.subagent) else 0
            await self.deriver.caught_up(*DERIVING_WAITS[event.kind], but_for=own)

        def now() -> Moment:
            brief = None if event.kind == "start" else inbox.undelivered.get("start")
            unwritten = ledger.unwritten(session.seq, brief, event.subagent)
            where = event, session, turn, project, settings
            return Moment(*where, self.memory, unwritten, inbox.questions)

        # At its start, or else at its first call, for a host that tells of no start.
        if inbox.lacks_rules:
            rules = await self.recall.for_subagent(now())
            if rules and inbox.lacks_rules:  # a call beside this one may have been quicker
                inbox.undelivered["start"] = rules
            inbox.lacks_rules = False
        moment = now()
        if guarded and arrival.call and (told := await self.recall.warning(moment, arrival.call)):
            # Calls run side by side, and one of them may have said the same meanwhile.
            said = dict(ledger.unwritten(session.seq, None, event.subagent).forms)
            if not said.keys() >= set(told.seen_keys):
                inbox.undelivered["guard"] = told
        if wanted and (context := await self.recall.block(moment)):
            inbox.undelivered[event.kind] = context
        if takes_late_answer(arrival, inbox):
            beside = next(iter(inbox.undelivered.values()), None)
            moment.unwritten = ledger.unwritten(session.seq, beside, event.subagent)
            if late := await late_answers.block(moment):
                inbox.undelivered["late"] = late
        return session.seq

    async def _session(
        self, record: Record, chat: Chat, stored: Stored | None, needed: bool
    ) -> Session | None:
        """A new chat gets a stand-in for as long as the database cannot take it."""
        session = stored.session if stored else await self.store.read(captures.session_of, record)
        if session and chat.stand_in:
            self.recall.ledger.adopt(chat.stand_in, session.seq)
            chat.stand_in = 0
        if session or not (record.matters or needed or chat.stand_in):
            return session
        origin = await self.store.read(captures.current_origin, record)
        chat.stand_in = chat.stand_in or self.recall.ledger.new_stand_in()
        return sessions.stand_in(chat.stand_in, record.event.session, origin, record.time)

    def _hand_over(self, arrival: Arrival, inbox: Inbox, session: int) -> str:
        """Nothing is awaited between this and the reply, so what counts as seen is sent."""
        event = arrival.event
        # Context that nobody reads must not count as seen. It waits for the next event.
        if not is_awaited(arrival):
            return ""
        ready = []
        if arrival.host.carries_context(event):
            ready = [
                inbox.undelivered.pop(kind) for kind in list(inbox.undelivered)[:INLINE_BLOCKS]
            ]
            for context in ready:
                self.recall.ledger.handed(session, context, event.subagent)
        elif arrival.host.may_carry_context(event):
            waiting = list(inbox.undelivered.values())
            offered = [context for context in waiting if context in inbox.offered]
            ready = [context for context in waiting if context not in offered][:INLINE_BLOCKS]
            inbox.offered = offered + ready
        return "\n\n".join(context.text for context in ready)

    async def _greeting(self, arrival: Arrival, stored: Stored | None) -> str:
        problems = [*arrival.settings.problems, *self.problems.current()]
        problems += folder_problems(self.state)
        if stored is None:
            return notices.not_connected(problems)
        last_final = await self.store.read(syncs.last_final, stored.session.seq)
        dataset = stored.session.dataset
        greeting = notices.connected(arrival.settings, dataset, last_final, problems)
        greeting += await lapsed_rules.notice(self.store, stored.session)
        if waiting := await self.store.read(proposals.count, dataset):
            greeting += f"\n{waiting} proposed change(s) wait for you: cognee-memd proposals"
        return greeting

    async def _status_line(self, params: HookParams) -> str:
        payload, env = decode_payload(params), params.environment()
        settings = self.launches.resolve(env)
        name = settings.session_name or str(payload.get("session_id"))
        settings = await self.chats.settings_for(name) or settings
        if not settings.statusline:
            return ""
        problems = [*settings.problems, *self.problems.current()]
        try:
            session = next(iter(await self.store.read(sessions.named, name)), None)
            recalled = (
                await self.store.read(injections.recalled_count, session.seq) if session else 0
            )
        except UserError:
            session, recalled = None, 0
        return notices.status_line(settings, session, recalled, problems)


def takes_late_answer(arrival: Arrival, inbox: Inbox) -> bool:
    """Only if it can go in this very reply, so that it is judged as things then stand."""
    return (
        late_answers.have_arrived(inbox.questions)
        and len(inbox.undelivered) < INLINE_BLOCKS
        and arrival.host.carries_context(arrival.event)
    )


def is_awaited(arrival: Arrival) -> bool:
    """Whether the shim still waits for the reply."""
    patience = SHIM_SECONDS.get(arrival.event.kind, QUICK_SHIM_SECONDS)
    return time.time() - arrival.record.time <= patience


async def hook(params: HookParams, hooks: Hooks) -> HookResult:
    return await hooks.answer(params)


async def timings(params: Params, latency: Latency) -> list[Timing]:
    return latency.recent()


async def host_start_notice(arrival: Arrival, params: HookParams) -> str:
    at_start = arrival.host.at_start
    if at_start is None or arrival.echo:
        return ""
    try:
        told = await anyio.to_thread.run_sync(at_start, params.environment(), arrival.settings)
    except (UserError, OSError) as error:
        told = str(error)
    return told and f"\n{told}"


METHODS = {"hook": hook, "latency": timings}

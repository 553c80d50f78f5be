"""`hook`: stores an agent's event, and answers with what the agent should know."""

import logging
import time

import anyio
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.capture.intake import Arrival, decode_payload
from cognee_memd.daemon import notices
from cognee_memd.daemon.chats import Chat
from cognee_memd.daemon.latency import Timing
from cognee_memd.daemon.status import folder_problems
from cognee_memd.daemon.wiring import Daemon
from cognee_memd.recall.service import Moment
from cognee_memd.rpc.messages import STATUS_LINE_SUFFIX, HookParams, HookResult, Params
from cognee_memd.store import captures, sessions, syncs
from cognee_memd.store.captures import Stored

log = logging.getLogger(__name__)

INLINE_PAYLOAD_BYTES = 32 << 10  # larger ones are read off the event loop
RECALL_SECONDS = {"start": 2.0, "prompt": 2.0}
QUICK_RECALL_SECONDS = 0.4
SHIM_SECONDS = {"start": 2.6, "prompt": 2.6}  # after which shims/hook.py has given up
QUICK_SHIM_SECONDS = 0.75


async def hook(daemon: Daemon, params: HookParams) -> HookResult:
    began = time.perf_counter()
    try:
        if params.host.endswith(STATUS_LINE_SUFFIX):
            return HookResult((await status_line(daemon, params)).encode())
        if len(params.payload) <= INLINE_PAYLOAD_BYTES and not daemon.intake.may_be_slow:
            arrival = daemon.intake.receive(params)
        else:
            arrival = await anyio.to_thread.run_sync(daemon.intake.receive, params)
    except UserError as error:
        log.warning("a hook's event was refused: %s", error)
        return HookResult()
    if arrival is None:
        return HookResult()

    event = arrival.event
    chat = daemon.chats.touch(event.session, arrival.current_settings)
    if event.kind == "prompt" and event.text:
        daemon.ranker.anticipate(event.text)
    stored = await daemon.recorder.record(arrival.record) if arrival.record.matters else None
    if stored:
        daemon.remote.notice(stored.session.seq, arrival.settings)
    context = notice = ""
    if event.kind == "prompt":
        chat.undelivered.pop("prompt", None)
    # With a rule unread, the prompt may hold a secret that a query must not carry.
    wanted = daemon.recall.wants(event) and arrival.settings.capture.readable
    if (wanted or chat.undelivered) and not arrival.echo:
        with anyio.move_on_after(RECALL_SECONDS.get(event.kind, QUICK_RECALL_SECONDS)):
            try:
                context = await recall(daemon, arrival, chat, stored, wanted)
            except Exception as error:  # the event is safe; the agent goes on without context
                log.warning("recall failed: %s", error, exc_info=not isinstance(error, UserError))
    if event.kind == "start" and event.source != "compact":
        notice = await greeting(daemon, arrival, stored) + await host_chores(arrival, params)
    daemon.latency.add(event.kind, time.perf_counter() - began)
    return HookResult(arrival.stdout(context, notice))


async def recall(
    daemon: Daemon, arrival: Arrival, chat: Chat, stored: Stored | None, wanted: bool
) -> str:
    event = arrival.event
    session = (
        stored.session if stored else await daemon.store.read(captures.session_of, arrival.record)
    )
    if session is None:
        return ""
    settings = replace(arrival.settings, dataset=session.dataset)
    project = arrival.record.origin.project
    moment = Moment(event, session, stored.turn if stored else None, project, settings)
    if wanted and (context := await daemon.recall.context(moment)):
        chat.undelivered[event.kind] = context
    # Context that nobody reads must not count as seen. It waits for the next event.
    patience = SHIM_SECONDS.get(event.kind, QUICK_SHIM_SECONDS)
    if not arrival.host.carries_context(event) or time.time() - arrival.record.time > patience:
        return ""
    # Two blocks are what every host takes inline; a third waits for the next event.
    ready = [chat.undelivered.pop(kind) for kind in list(chat.undelivered)[:2]]
    for context in ready:
        await daemon.recall.delivered(moment, context)
    return "\n\n".join(context.text for context in ready)


async def greeting(daemon: Daemon, arrival: Arrival, stored: Stored | None) -> str:
    problems = [*arrival.settings.problems, *daemon.problems.current()]
    problems += folder_problems(daemon.state)
    if stored is None:
        return notices.not_connected(problems)
    last_final = await daemon.store.read(syncs.last_final, stored.session.seq)
    return notices.connected(arrival.settings, stored.session.dataset, last_final, problems)


async def latency(daemon: Daemon, params: Params) -> list[Timing]:
    return daemon.latency.recent()


async def host_chores(arrival: Arrival, params: HookParams) -> str:
    chores = arrival.host.at_start
    if chores is None or arrival.echo:
        return ""
    try:
        told = await anyio.to_thread.run_sync(chores, params.environment(), arrival.settings)
    except (UserError, OSError) as error:
        told = str(error)
    return told and f"\n{told}"


async def status_line(daemon: Daemon, params: HookParams) -> str:
    payload, env = decode_payload(params), params.environment()
    settings = daemon.launches.resolve(env)
    name = settings.session_name or str(payload.get("session_id"))
    settings = daemon.chats.settings_for(name) or settings
    if not settings.statusline:
        return ""
    problems = [*settings.problems, *daemon.problems.current()]
    try:
        session = next(iter(await daemon.store.read(sessions.named, name)), None)
        recalled = await daemon.recall.recalled_count(session.seq) if session else 0
    except UserError:
        session, recalled = None, 0
    return notices.status_line(settings, session, recalled, problems)


METHODS = {"hook": hook, "latency": latency}

"""From a shim's request to a record. The daemon and the relay both come through here."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import msgspec
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problems
from cognee_memd.base.project import Project, find_project
from cognee_memd.base.state import StateFolder
from cognee_memd.capture import last_hooks, scrub
from cognee_memd.capture.agents import find_agent
from cognee_memd.capture.chats import FirstRoots, Pieces
from cognee_memd.capture.templates import is_template
from cognee_memd.domain.events import Event, Refusal, Saying, Step
from cognee_memd.domain.records import Agent, Origin, Record
from cognee_memd.hosts import HOSTS, sender_of
from cognee_memd.hosts.adapter import Host, Payload
from cognee_memd.language.credit import credited_ids
from cognee_memd.privacy.redact import PatternTooSlow, Redactor
from cognee_memd.rpc.messages import MAX_PAYLOAD_BYTES, TOO_DEEP, HookParams
from cognee_memd.settings import Launches, Settings

CHILD_VARIABLE = "COGNEE_MEMD_CHILD"
WITHHELD = "[withheld: a redaction pattern was too slow on this text]"
MAX_KNOWN_CHATS = 512
MAX_TIME = 2.0**35
MAX_PATH_CHARS = 4096
# msgspec refuses the lone surrogates that tool output can hold; json takes them.
LENIENT_JSON = json.JSONDecoder(strict=False)


class BadPayload(UserError):
    """No retry can make this event storable."""


@dataclass
class Arrival:
    host: Host
    payload: Payload  # unredacted: for the host's adapter alone
    event: Event  # redacted, and whole even when capture is off, for recall
    record: Record
    settings: Settings
    current_settings: Callable[[], Settings]  # the same launch's, as the files are by then
    echo: bool  # it came through another host's hook line, so no reply would be understood
    call: Step | None = None  # unredacted and whole: for the guard to compare, never to quote

    def stdout(self, context: str = "", notice: str = "") -> bytes:
        reply = None if self.echo else self.host.reply(self.payload, context, notice)
        return b"" if reply is None else json.dumps(reply).encode()


class Intake:
    def __init__(self, state: StateFolder, launches: Launches, problems: Problems) -> None:
        self._state = state
        self._problems = problems
        self._launches = launches
        self._known: dict[tuple[str, str], tuple[Agent | None, Project]] = {}
        self._first_roots = FirstRoots(state)
        self.shims_used: dict[str, str] = {}
        self.pieces: Pieces[Arrival] = Pieces()

    def receive(self, params: HookParams) -> Arrival | None:
        """Return None for an event that needs nothing from us, or not yet."""
        env = params.environment()
        if env.get(CHILD_VARIABLE):
            return None
        payload = decode_payload(params)
        host = sender(params.host, payload)
        if params.shim in ("native", "python"):
            self.shims_used[params.host] = params.shim
        event = parse(host, payload)
        if event is None:
            return None
        if host.name == params.host:  # another host's hook line proves nothing about this one's
            last_hooks.note(self._state, host.name, params.time)
        if event.piece is None:
            return self._admit(params, host, payload, event)

        def admit_remark(text: str) -> Arrival:
            remark = replace(event, sayings=[Saying("agent", "remark", text)])
            return self._admit(params, host, payload, remark)

        return self.pieces.add(event.session, event.piece, admit_remark)

    def cut_short_by(self, arrival: Arrival) -> list[Arrival]:
        """The streamed remarks whose last piece will not come, now that this has happened."""
        stopped = arrival.event.kind in ("interrupt", "end")
        # Pieces go by the host's own name for the session, which a setting may have replaced.
        event = parse(arrival.host, arrival.payload) if stopped else None
        return self.pieces.give_up(event.session if event else "")

    def _admit(self, params: HookParams, host: Host, payload: Payload, event: Event) -> Arrival:
        env = params.environment()
        agent, project = self._surroundings(host, event, params.parent_pid, env)
        shared = bool(agent and agent.shared and host.stale_environment)
        root = self._first_roots.of(event, project.root)
        resolve = partial(self._launches.resolve, env, root, host.mode_variable, shared)
        steps = list(filter(None, [event.step, *(refusal.step for refusal in event.refusals)]))
        visited = scrub.trees_visited(steps, event.cwd, project) if steps else []
        settings = resolve([tree.root for tree in (project, *visited)])
        drop_unwanted(event, settings)
        call = event.step
        scripted = event.kind == "prompt" and (
            event.scripted
            or bool(agent and agent.scripted)
            or is_template(event.text, host.templates, [project.root, env.get("HOME", "")])
        )
        branch, chat = "", settings.session_name or event.session
        scrub.LIVE_CHATS.of(chat).may_be_open = event.kind != "end" and (not agent or agent.shared)
        try:
            in_chat = scrub.in_chat(settings, chat)
            branch = in_chat.redactor.mask(scrub.scrub_name(project.branch, settings.redactor))
            event = redact(event, project, in_chat)
            if event.kind == "start":
                self._problems.clear("slow-pattern")
        except PatternTooSlow as error:
            self._problems.report("slow-pattern", error.cause, error.fix)
            event = redact(withheld(event), project, replace(settings, redactor=Redactor()))
        captured = settings.capture.enabled and event.kind not in ("before_tool", "passed_tool")
        project = replace(project, branch=branch)
        record = Record(
            # Both hook lines get the same payload, so it is what identifies the event.
            id=digest(params.payload) if host.also_runs else params.event_id[:64],
            time=params.time,
            event=event if captured else without_content(event),
            origin=Origin(
                host=host.name, dataset=settings.dataset, server=settings.server, project=project
            ),
            visited=visited if captured else [],
            captured=captured,
            agent=agent,
            scripted=scripted,
            sync_every=settings.sync_every,
            sync_cooldown=settings.sync_cooldown,
            idle_seconds=settings.idle_seconds,
            reader=settings.reader.choice,
        )
        current = partial(resolve, [project.root])
        echo = host.name != params.host
        return Arrival(host, payload, event, record, settings, current, echo, call)

    def _surroundings(
        self, host: Host, event: Event, parent: int, env: dict[str, str]
    ) -> tuple[Agent | None, Project]:
        """A turn's many tool calls reuse what its prompt found."""
        key = event.session, event.cwd
        known = self._known.get(key) if event.step or event.kind == "said" else None
        if known is None:
            if len(self._known) >= MAX_KNOWN_CHATS:
                self._known.clear()
            known = self._known[key] = find_agent(host, parent, env), find_project(event.cwd)
        return known


def decode_payload(params: HookParams) -> Payload:
    if max(params.size, len(params.payload)) > MAX_PAYLOAD_BYTES:
        raise BadPayload(
            f"the payload is too large: over the limit of {MAX_PAYLOAD_BYTES >> 20} MB"
        )
    if not params.payload.strip():
        raise BadPayload("the payload is empty")
    if not 0 < params.time < MAX_TIME:
        raise BadPayload("its time is not in seconds since 1970")
    try:
        payload = LENIENT_JSON.decode(params.payload.decode("utf-8-sig", "replace"))
    except RecursionError:
        raise BadPayload(f"the payload {TOO_DEEP}") from None
    except ValueError as error:
        raise BadPayload(f"the payload is malformed JSON: {error}") from None
    if not isinstance(payload, dict):
        raise BadPayload("the payload is malformed: not a JSON object")
    return payload


def sender(named: str, payload: Payload) -> Host:
    if named not in HOSTS:
        raise BadPayload("the hook line names an unknown host", "run `cognee-memd setup`")
    return sender_of(payload, named)


def parse(host: Host, payload: Payload) -> Event | None:
    try:
        event = host.parse(payload)
    except RecursionError:
        raise BadPayload(f"the payload {TOO_DEEP}") from None
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadPayload(f"the {host.name} payload is malformed: {error}") from None
    if event is None:
        return None
    if not event.session:
        raise BadPayload(f"the {host.name} payload is malformed: it names no session")
    event.cwd = scrub.valid_unicode(event.cwd[:MAX_PATH_CHARS]).replace("\0", "")
    event.session = scrub.valid_unicode(event.session[: scrub.MAX_NAME_CHARS])
    return event


def drop_unwanted(event: Event, settings: Settings) -> None:
    """Words go with the call that they came through. What a user types at a refusal stays."""
    if event.step and event.kind != "before_tool" and not scrub.is_wanted(event.step, settings):
        event.kind = "passed_tool"
    if event.kind == "said":
        event.step = None  # it only named the tool whose rules apply
    for refusal in event.refusals:
        step = refusal.step
        if step and scrub.screen(step, event.cwd, settings) != "kept":
            refusal.step = None
            refusal.sayings = [saying for saying in refusal.sayings if saying.speaker == "user"]


def withheld(event: Event) -> Event:
    sayings = [*event.sayings, *(said for refusal in event.refusals for said in refusal.sayings)]
    step = event.step
    return replace(
        without_content(event),
        text=event.text and WITHHELD,
        step=step and Step(tool="", output=WITHHELD, ok=step.ok, refused=step.refused),
        sayings=[replace(saying, text=WITHHELD) for saying in sayings],
    )


def without_content(event: Event) -> Event:
    return replace(event, text="", step=None, sayings=[], refusals=[], scheduled=[])


def redact(event: Event, project: Project, settings: Settings) -> Event:
    redactor = settings.redactor
    clean = Event(
        kind=event.kind,
        session=settings.session_name or event.session,
        cwd=event.cwd,
        turn=scrub.valid_unicode(event.turn[: scrub.MAX_NAME_CHARS]),
        subagent=event.subagent and digest(event.subagent.encode(errors="replace")),
        source=scrub.scrub_name(event.source, redactor),
        notice=event.notice,
    )
    if event.step and scrub.is_denied(event.step, event.cwd, settings):
        clean.kind = "passed_tool" if event.kind == "tool" else event.kind
        clean.step = Step(tool="", action=event.step.action)
        scrub.overhear(event.step, redactor)
    elif event.step:
        step = event.step if event.kind == "tool" else replace(event.step, output="")
        clean.step = scrub.scrub_step(step, event.cwd, project, redactor)
    elif event.kind == "answer":
        clean.text = scrub.scrub_answer(event.text, redactor)
        clean.credits = [scrub.scrub_name(id, redactor) for id in credited_ids(event.text)]
    elif event.kind == "prompt" and not event.notice:
        clean.text = scrub.scrub_prompt(event.text, redactor)
    else:
        clean.text = scrub.scrub_text(event.text, redactor).strip()
    if clean.kind != "passed_tool":
        clean.sayings = scrub.scrub_sayings(event.sayings, redactor)
    clean.refusals = [
        Refusal(refusal.step and scrub.scrub_step(refusal.step, event.cwd, project, redactor), said)
        for refusal in event.refusals
        if (said := scrub.scrub_sayings(refusal.sayings, redactor)) or refusal.step
    ]
    clean.scheduled = [scrub.scrub_text(prompt, redactor).strip() for prompt in event.scheduled]
    return clean


def digest(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()[:24]

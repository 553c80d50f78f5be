"""The way round for an event that did not reach the daemon.

The event is spooled first, so it is safe whatever happens next. Its id makes the second copy,
delivered live for the sake of order and of recall, harmless.
"""

import logging
import os
from collections.abc import Callable

import msgspec

from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problems
from cognee_memd.base.state import StateFolder
from cognee_memd.capture import spool
from cognee_memd.capture.intake import Arrival, Intake
from cognee_memd.rpc.client import Client, NoReply, start_unless_starting
from cognee_memd.rpc.messages import STATUS_LINE_SUFFIX, HookParams, HookResult, Request, Response
from cognee_memd.settings import Launches

log = logging.getLogger(__name__)

DELIVERY_SECONDS = 5.0


def spool_and_deliver(
    state: StateFolder, line: bytes, params: HookParams, on_safe: Callable[[], None]
) -> bytes:
    if params.host.endswith(STATUS_LINE_SUFFIX):
        return b"cognee: daemon not answering"
    intake = Intake(state, Launches(), Problems())
    arrival = intake.receive(params)
    if intake.pieces:  # a piece cannot be redacted alone, so only the daemon can take it
        on_safe()
        Client().send(line, DELIVERY_SECONDS)
    if arrival is None:
        return b""
    safe = keep(state, arrival)
    on_safe()
    urgent = not safe or arrival.event.kind in ("start", "prompt")
    try:
        return msgspec.convert(Client(start=urgent).send(line, DELIVERY_SECONDS), HookResult).stdout
    except UserError as error:
        if urgent:
            log.warning("%s", error)
        if not safe:
            spool.note_loss(state, params.event_id, f"no disk would take it, and {error.cause}")
        trouble = f"Cognee Memory is not connected: {error}"
        return arrival.stdout(notice=trouble if arrival.event.kind == "start" else "")


def keep(state: StateFolder, arrival: Arrival) -> bool:
    try:
        if arrival.record.matters:
            spool.put(state, arrival.record)
    except OSError as error:
        log.error("cannot spool an event: %s", state.unwritable(error))
        return False
    return True


def take_over(state: StateFolder, line: bytes, on_safe: Callable[[], None]) -> bytes:
    """Return the reply for the shim."""
    stdout, event_id = b"", ""
    try:
        params = msgspec.json.decode(
            msgspec.json.decode(line, type=Request).params, type=HookParams
        )
        event_id = params.event_id
        stdout = spool_and_deliver(state, line, params, on_safe)
    except NoReply as error:  # the daemon has the request, and may yet come to it
        log.warning("%s", error)
    except (UserError, msgspec.DecodeError) as error:
        spool.note_loss(state, event_id, str(error))
    except Exception as error:
        log.exception("the relay failed")
        spool.note_loss(state, event_id, f"the relay failed with {type(error).__name__}")
    return msgspec.json.encode(Response(id=1, result=HookResult(stdout))) + b"\n"


def start_daemon(state: StateFolder) -> None:
    try:
        start_unless_starting(state, os.environ)
    except UserError as error:
        log.warning("%s", error)

"""`learn.request` and `learn.submit`: reading chats by hand, or with the chat's own agent."""

from msgspec import Struct

from cognee_memd.capture.scrub import in_chat
from cognee_memd.daemon.learning import Learning, Outcome
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.rpc.messages import CallerParams


class SubmitParams(CallerParams, kw_only=True):
    reply: str
    reading: str = ""


class Request(Struct):
    reading: str = ""  # empty when all is read
    instructions: str = ""
    text: str = ""
    unread: int = 0  # the other chats that wait


async def request(params: CallerParams, callers: Callers, learning: Learning) -> Request:
    caller = await callers.identify(params)
    caller.settings.reader.require_unbarred()
    reading = await learning.request(caller.settings, caller.project.id, printed=True)
    if reading is None:
        return Request()
    chats, _ = await learning.backlog(caller.settings, caller.project.id)
    return Request(reading.id, reading.instructions, reading.text, chats)


async def submit(params: SubmitParams, callers: Callers, learning: Learning) -> Outcome:
    """Whoever runs it, a model wrote the reply. So it is never the user's word."""
    caller, chat = await callers.identify(params), await callers.agents_chat(params)
    settings = in_chat(caller.settings, chat) if chat else caller.settings
    return await learning.submit(
        params.reply,
        settings,
        "reader" if chat is None else "agent",
        params.reading,
        caller.project.id,
    )


READ_DERIVED = (request, submit)
METHODS = {"learn.request": request, "learn.submit": submit}

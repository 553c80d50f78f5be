"""The gate before every method that marks or deletes: an agent's call waits for the user.

The first call makes a proposal. The same call goes through once the user has replied in that
chat. What they replied is never read.
"""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from cognee_memd.base.display import one_line
from cognee_memd.base.errors import UserError
from cognee_memd.capture.scrub import in_chat, scrub_text
from cognee_memd.daemon.chats import Asks
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.curate import check_correction
from cognee_memd.daemon.methods.curator import unknown
from cognee_memd.daemon.methods.lesson_marks import LessonMarks
from cognee_memd.daemon.methods.memories import check_note
from cognee_memd.domain.proposals import Change, Proposal
from cognee_memd.domain.turns import Turn
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import proposals
from cognee_memd.store.database import Store

SHOWN_CHARS = 100


class Wish(NamedTuple):
    memory: str
    change: Change
    text: str = ""
    undo: bool = False


def replacing(params: Any) -> list[Wish]:
    check_note(params.text)
    change: Change = "replace with rule" if params.rule else "replace"
    needs_yes = params.replaces and not params.quotes  # with quotations, the check decides
    return [Wish(params.replaces, change, params.text)] if needs_yes else []


def correcting(params: Any) -> list[Wish]:
    check_correction(params.text)
    return [Wish(params.id, "correct", params.text, not params.text.strip())]


def settling(params: Any) -> list[Wish]:
    change: Change = "dismiss" if params.verdict == "dismissed" else "uphold"
    return [Wish(params.id, change, undo=params.verdict == "open")]


# By method, the changes that a call asks for.
WISHES: dict[str, Callable[[Any], list[Wish]]] = {
    "pin": lambda params: [Wish(params.id, "pin", undo=not params.pinned)],
    "correct": correcting,
    "retire": lambda params: [Wish(params.id, "retire", params.by, not params.retired)],
    "restore": lambda params: [Wish(params.id, "retire", undo=True), Wish(params.id, "pin")],
    "scope": lambda params: [Wish(params.id, "scope", "\n".join([params.scope, *params.files]))],
    "mark_replaced": lambda params: [Wish(params.id, "retire", undo=not params.replaced)],
    "disputes.settle": settling,
    "rules.decide": lambda params: [Wish(params.id, "pin" if params.confirm else "retire")],
    "remember": replacing,
    "browse.remember": replacing,
    "forget": lambda params: [Wish(id, "forget") for id in dict.fromkeys(params.ids)],
}
# By method, whether a call is one that no agent may make.
USERS_ALONE: dict[str, Callable[[Any], bool]] = {
    "proposals": lambda params: True,
    "proposals.settle": lambda params: True,
    "projects.join": lambda params: not params.dry_run,
    "server.upload": lambda params: bool(params.through),
    "server.drop": lambda params: True,
    "datasets.allow": lambda params: True,
    "reader.plan": lambda params: True,
    "reader.read": lambda params: True,
}


@dataclass
class Gate:
    callers: Callers
    store: Store
    asks: Asks
    lessons: LessonMarks

    async def guard(self, method: str, run: Callable[[Any], Awaitable[Any]], params: Any) -> Any:
        chat = await self.callers.agents_chat(params)
        if method in USERS_ALONE:
            if chat is not None and USERS_ALONE[method](params):
                raise UserError(
                    "only the user can do this, and an agent asked for it",
                    "ask them to run the command in a terminal of their own",
                )
            return await run(params)
        wishes = WISHES[method](params)
        if chat is None:
            result = await run(params)
            await self._settle([(wish.memory, wish.change, wish.undo) for wish in wishes])
            return result
        if hasattr(params, "text"):
            params = await self._as_the_agents(params, chat)
            wishes = WISHES[method](params)
        wanted = await self.proposals_of(wishes, params, chat)
        exchange = self.asks.of(chat)
        if not exchange.answered >= {proposal.id for proposal, _ in wanted}:
            raise UserError("nothing was changed yet", await self.ask(wanted, chat))
        result = await run(params)
        await self._settle([(wish.memory, wish.change, wish.undo) for wish in wishes])
        for proposal, _ in wanted:
            self.asks.settle(proposal.id)
            done = f"After your reply, Cognee let the agent {summary(wanted)}."
            exchange.news[proposal.id] = done
        return result

    async def _as_the_agents(self, params: Any, chat: str) -> Any:
        """Its words are labelled as its own, and lose what its chat has hidden."""
        settings = (await self.callers.identify(params)).settings
        settings.require_readable_rules()
        text = scrub_text(params.text, (in_chat(settings, chat) if chat else settings).redactor)
        if params.text.strip() and not text.strip():
            raise UserError("nothing of the text may be stored", "write it in plain words")
        return replace(params, text=text, by_agent=True)

    async def proposals_of(
        self, wishes: list[Wish], params: CallerParams, chat: str
    ) -> list[tuple[Proposal, Turn | None]]:
        """Each with its memory's turn. A memory that only a server holds has none."""
        settings = (await self.callers.identify(params)).settings
        found = []
        for memory, change, text, undo in wishes:
            turn = await self.lessons.turn_holding(memory, params)
            if turn is None and not (change == "forget" and settings.server):
                raise unknown([memory])
            if text and turn:  # its repository's own redaction rules apply too
                there = await self.callers.identify(replace(params, cwd=turn.root or params.cwd))
                there.settings.require_readable_rules()
                text = scrub_text(text, there.settings.redactor).strip()
            proposal = Proposal(
                dataset=settings.dataset,
                memory=memory,
                change=change,
                text=text,
                undo=undo,
                source="agent",
                chat=chat,
                time=time.time(),
                by_agent=True,
            )
            found.append((proposal, turn))
        return found

    async def ask(self, wanted: list[tuple[Proposal, Turn | None]], chat: str) -> str:
        """Keep the proposals for the user, and return what the agent is to do next."""
        await self.store.write(proposals.renew, [(t.seq, each) for each, t in wanted if t])
        if not chat:
            return (
                f"ask the user whether to {summary(wanted)}. No chat is known for this call, so"
                " they confirm it with `cognee-memd proposals` in a terminal, or in the viewer"
            )
        first, turn = wanted[0]
        about = await self.store.read(proposals.words_of, first.memory, turn) if turn else ""
        exchange = self.asks.of(chat)
        for proposal, _ in wanted:
            exchange.asked[proposal.id] = proposal.time
            exchange.news[proposal.id] = (
                f"Cognee: the agent asks to {summary(wanted, about)}. Nothing has changed."
                " Answer it here, or run: cognee-memd proposals"
            )
        return (
            f"ask the user whether to {summary(wanted)}, and wait for their reply. If they agree,"
            " make the same call again. They can also run `cognee-memd proposals` in a terminal"
        )

    async def _settle(self, changes: list[tuple[str, Change, bool]]) -> None:
        """A change that has been made no longer waits, whoever proposed it."""
        if changes and (ids := await self.store.read(proposals.asking_for, changes)):
            await self.store.write(proposals.remove, ids)
            for id in ids:
                self.asks.settle(id)


def summary(wanted: list[tuple[Proposal, Turn | None]], about: str = "") -> str:
    """`about` quotes the first memory. Only the user is shown that: a tool's result is stored."""
    first = wanted[0][0]
    quoted = about and f" (“{one_line(about, SHOWN_CHARS)}”)"
    more = f" and {len(wanted) - 1} more" if wanted[1:] else ""
    words = f" with “{one_line(first.text, SHOWN_CHARS)}”" if first.words else ""
    return one_line(f"{first.verb} {first.memory}{quoted}{more}{words}", 3 * SHOWN_CHARS)

"""Tells the user, once for each project, of the rules that an upgrade has made suggestions."""

from contextlib import suppress

import anyio

from cognee_memd.base.errors import UserError
from cognee_memd.store import rules, statements
from cognee_memd.store.database import Store
from cognee_memd.store.sessions import Session

WAIT_SECONDS = 0.3  # after which the next chat is told


async def notice(store: Store, session: Session) -> str:
    place = rules.Place(session.dataset, session.project, server=session.server)
    with anyio.move_on_after(WAIT_SECONDS), suppress(UserError):
        judged, count = await store.read(rules.lapsed, place)
        if judged:
            await store.write(statements.mark_told, judged)
        if count:
            return (
                f"\n{count} rule(s) that Cognee had learned here were not plainly worded, and are"
                " now suggestions. To keep one: cognee-memd rules"
            )
    return ""

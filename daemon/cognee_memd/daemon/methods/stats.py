"""`stats`: what memory costs, in characters injected, and what it gives, in credits."""

from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from typing import Annotated, get_args

from msgspec import Meta, Struct

from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store.browse import Scope
from cognee_memd.store.database import Store
from cognee_memd.store.injections import Occasion
from cognee_memd.store.stats import Tally, tallies


class StatsParams(CallerParams, kw_only=True):
    days: Annotated[int, Meta(ge=1, le=366)] = 7  # ending today
    project: str = ""  # its id; by default, all


class Period(Struct):
    total: Tally
    occasions: dict[str, Tally]


class Day(Period):
    day: str


class Stats(Period):
    dataset: str
    days: list[Day]  # oldest first, with none left out


async def stats(params: StatsParams, callers: Callers, store: Store) -> Stats:
    settings = (await callers.identify(params)).settings
    first = date.today() - timedelta(params.days - 1)
    scope = Scope(settings.dataset, settings.server, params.project)
    found = await store.read(tallies, scope, datetime.combine(first, time.min).timestamp())
    days = []
    for day in (str(first + timedelta(number)) for number in range(params.days)):
        occasions = {name: found.get((day, name), Tally()) for name in get_args(Occasion)}
        days.append(Day(added(occasions.values()), occasions, day))
    occasions = {name: added([day.occasions[name] for day in days]) for name in get_args(Occasion)}
    return Stats(added(occasions.values()), occasions, settings.dataset, days)


def added(parts: Collection[Tally]) -> Tally:
    names = Tally.__struct_fields__
    return Tally(**{name: sum(getattr(part, name) for part in parts) for name in names})


METHODS = {"stats": stats}

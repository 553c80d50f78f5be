"""The background reader: after each sync of a chat that it covers, a model writes its lessons."""

from datetime import date

import anyio
from msgspec.structs import replace

from cognee_memd.base.display import one_line
from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import Backoff, JobRunner, on_disk
from cognee_memd.base.problems import Problems
from cognee_memd.base.state import StateFolder
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.learning import Learning, Outcome, Reading
from cognee_memd.lessons import readers
from cognee_memd.lessons.readers import NotReached, ReaderFailed, Reply
from cognee_memd.settings import Launches, Settings
from cognee_memd.settings.reader import KEY
from cognee_memd.store import reader, sessions
from cognee_memd.store.database import Store
from cognee_memd.store.reader import Due
from cognee_memd.store.schema import StoreUnavailable
from cognee_memd.store.sessions import Session

FIRST_RETRY_SECONDS = 60.0
LAST_RETRY_SECONDS = 6 * 3600.0
NEW_DAY_SECONDS = 900.0  # how often to look; a timer set for midnight would stop during sleep
QUOTED_CHARS = 300


class CapReached(UserError):
    def __init__(self, cap: int) -> None:
        fix = "go on tomorrow, or raise COGNEE_READER_DAILY_CALLS"
        super().__init__(f"the reader has reached its daily cap of {cap:,}", fix)


class BackgroundReader(JobRunner[str, list[Due]]):
    """A job is a recipient, so one that fails is tried once a pause, however many chats wait."""

    def __init__(
        self,
        store: Store,
        state: StateFolder,
        problems: Problems,
        launches: Launches,
        chats: Chats,
        learning: Learning,
    ) -> None:
        super().__init__(store.watch(*reader.QUEUED))
        self._store = store
        self._state = state
        self._problems = problems
        self._launches = launches
        self._chats = chats
        self._learning = learning
        self._one_call = anyio.Lock()  # so that a kill costs one call at most

    def settings_changed(self) -> None:
        self._problems.clear_if(lambda report: report.problem.code == "reader")
        self.retry_now()

    async def read_once(self, session: Session, settings: Settings) -> tuple[Outcome, Reply] | None:
        """One call, for as much of a chat as a request holds. None if nothing is unread."""
        async with self._one_call:
            reading = await self._learning.request(settings, session.project, session.seq)
            if reading is None:
                return None
            try:
                reply = await self._ask(reading, session, settings)
                outcome = await self._submit(reply, reading, settings)
            except BaseException as error:
                with anyio.CancelScope(shield=True):
                    await self._learning.release(reading.id)
                if isinstance(error, ReaderFailed):
                    raise self._report(error, settings) from None
                raise
        await self._store.write(reader.succeed, session.seq)
        self._problems.clear("reader", settings.reader.recipient)
        return outcome, reply

    async def _ask(self, reading: Reading, session: Session, settings: Settings) -> Reply:
        chosen, day = settings.reader, str(date.today())
        if not await self._store.write(reader.begin_call, session.seq, day, chosen.daily_calls):
            raise CapReached(chosen.daily_calls)
        try:
            reply = await readers.ask(chosen, reading.text, self._state.path)
        except NotReached:
            await self._store.write(reader.count_call, session.seq, day, -1)
            raise
        await self._store.write(reader.count_tokens, day, reply.input_tokens, reply.output_tokens)
        return reply

    async def _submit(self, reply: Reply, reading: Reading, settings: Settings) -> Outcome:
        try:
            return await self._learning.submit(reply.text, settings, "reader", reading.id)
        except StoreUnavailable:
            raise
        except UserError as error:
            fix = "choose a more capable model with COGNEE_READER_MODEL"
            raise ReaderFailed(f"its reply cannot be used: {error.cause}", fix) from None

    def _report(self, failed: ReaderFailed, settings: Settings) -> UserError:
        chosen = settings.reader
        cause = failed.cause.replace(chosen.key, "[redacted]") if chosen.key else failed.cause
        cause = one_line(settings.redactor.clean(cause, 4 * QUOTED_CHARS), QUOTED_CHARS)
        message = f"the reader {chosen.name} failed: {cause}"
        fix = failed.fix or f"check that {chosen.name} works, and its login or key"
        fix += "; `cognee-memd learn` tries again now"
        self._problems.report("reader", message, fix, chosen.recipient)
        return UserError(message, fix)

    async def _due(self) -> dict[str, list[Due]]:
        by_recipient: dict[str, list[Due]] = {}
        for chat in await self._store.read(reader.due):
            by_recipient.setdefault(chat.recipient, []).append(chat)
        return by_recipient

    async def _attempt(self, job: str, work: list[Due]) -> None:
        for chat in work:
            session = await self._store.read(sessions.get, chat.session)
            while settings := await self._settings_of(session, chat):
                if not await self.read_once(session, settings):
                    break
            await self._store.write(reader.finish, chat)

    async def _settings_of(self, session: Session, chat: Due) -> Settings | None:
        """Its launch's, read again before each call, so that a change of mind binds at once."""
        settings = await self._chats.settings_for(session.name)
        if settings is None:
            settings = await on_disk(self._launches.resolve, chat.launch, session.root)
        if KEY in chat.launch and not settings.reader.key:
            return None  # the key went with the last daemon, and no other account may pay
        is_covered = await self._store.read(reader.covers, session.seq, settings.reader.recipient)
        as_captured = replace(settings, dataset=session.dataset, server=session.server)
        return as_captured if is_covered else None

    def _back_off(
        self, job: str, work: list[Due], error: Exception, earlier_failures: int
    ) -> Backoff:
        if isinstance(error, CapReached):
            backoff = Backoff(NEW_DAY_SECONDS, NEW_DAY_SECONDS)
        else:
            backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS, earlier_failures)
        backoff.fail()
        return backoff

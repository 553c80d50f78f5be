"""Works out who is asking: which launch, in which project, from inside which chat."""

from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.project import Project, find_project
from cognee_memd.capture.agents import ancestors, began_within
from cognee_memd.capture.scrub import in_chat, scrub_text
from cognee_memd.daemon.chats import Asks, Chats
from cognee_memd.daemon.projects import Projects
from cognee_memd.hosts import HOSTS
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.episodes import Memory
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.settings import Launches, Settings
from cognee_memd.settings.values import check_dataset
from cognee_memd.store import rules, sessions
from cognee_memd.store.database import Store
from cognee_memd.store.schema import StoreUnavailable
from cognee_memd.store.sessions import Session

SHORT_NAME = 8
MAX_QUERY_CHARS = 8_000


class Caller(Struct, frozen=True):
    settings: Settings  # its dataset is the one to use for this call
    project: Project
    session: Session | None  # the chat whose agent ran this client, if any

    @property
    def audience(self) -> Audience:
        return Audience(self.settings.dataset, self.project, self.settings.server, patient=True)

    @property
    def by_id(self) -> Audience:
        """An id names its turn whichever server that was captured for."""
        return replace(self.audience, server="")

    def query(self, text: str) -> str:
        """What may be searched for, here and on a server. It loses what its chat has hidden."""
        settings = in_chat(self.settings, self.session.name) if self.session else self.settings
        return scrub_text(text, settings.redactor, MAX_QUERY_CHARS)


@dataclass
class Callers:
    store: Store
    launches: Launches
    chats: Chats
    projects: Projects
    memory: Memory
    asks: Asks

    async def agents_chat(self, params: CallerParams) -> str | None:
        """The name of the chat whose agent makes this call: "" if unknown, None for the user.

        A command is the user's while the agent above it is idle, as in an editor's terminal,
        unless the agent's last turn left it running.
        """
        caller = await self.identify(params)
        if (session := caller.session) is None:
            return "" if params.as_chat else None
        chats = [session]
        if session.idle_limit:  # its process holds other chats too
            live = await self.store.read(sessions.live)
            chats = [each for each in live if each.agent_pid == session.agent_pid]
            chats.sort(key=lambda each: (each.project != caller.project.id, -each.active))
        for chat in chats:
            at_work = self.asks.of(chat.name).at_work
            if at_work is None:  # the daemon has restarted since its last prompt
                at_work = bool(await self.store.read(rules.under_way, chat.seq))
            if at_work or began_within(self.asks.of(chat.name).worked, params.pid, chat.agent_pid):
                return chat.name
        return session.name if params.as_chat else None

    async def identify(self, params: CallerParams) -> Caller:
        project = await on_disk(find_project, params.cwd.replace("\0", ""))
        try:
            project = await self.projects.identify(project)
            session = calling_session(await self.store.read(sessions.live), params.pid, project)
            name = session.name if session else ""
            switched = await self.store.read(sessions.switched_dataset, name)
        except StoreUnavailable:
            session = switched = None
        host = HOSTS.get(session.host) if session else None
        shared = bool(host and host.stale_environment and session and session.idle_limit)
        mode_variable = host.mode_variable if host else ""
        settings = await on_disk(
            self.launches.resolve, params.env, project.root, mode_variable, shared
        )
        if session and params.as_chat and "COGNEE_PLUGIN_DATASET" not in params.env:
            settings = await self.chats.settings_for(session.name) or replace(
                settings, dataset=session.dataset
            )
        dataset = check_dataset(params.dataset) if params.dataset else switched or settings.dataset
        return Caller(replace(settings, dataset=dataset), project, session)


def calling_session(live: list[Session], pid: int, project: Project) -> Session | None:
    for ancestor in ancestors(pid) if live else []:
        if chats := [session for session in live if session.agent_pid == ancestor]:
            return max(chats, key=lambda chat: (chat.project == project.id, chat.active))
    return None


async def session_named(name: str, store: Store) -> Session:
    """`status` shows only the start of a name, so that will do."""
    if found := await store.read(sessions.named, name):
        return found[0]
    names = await store.read(sessions.starting_with, name) if len(name) >= SHORT_NAME else []
    if len(names) == 1:
        return await session_named(names[0], store)
    if names:
        raise UserError(f"several sessions start with {name!r}", "`status --json` has whole names")
    raise UserError(f"no session is named {name!r}", "`cognee-memd status` lists the live ones")

"""Reads a server's documents, and finds the ones that hold a turn."""

from typing import TYPE_CHECKING

from cognee_memd.base.project import Project
from cognee_memd.cognee.api import records
from cognee_memd.cognee.api.replies import Dataset, Document

if TYPE_CHECKING:
    from cognee_memd.cognee.api.client import Client

DOCUMENT_ID = "cognee:"  # starts the id of a lesson, or of a document that is not a session of ours
MAX_KEPT_CHARS = 2_000_000
LESSONS_TAG = "session_learnings"
# Before 1.6.5 these are the only tags on a session's documents, and the first line names it.
UNNAMED_SESSION_TAGS = {"user_sessions_from_cache", "agent_trace_feedbacks"}


class Library:
    """A document never changes, so the ones read last are kept."""

    def __init__(self) -> None:
        self._texts: dict[tuple[str, str], str] = {}
        self._first_lines: dict[tuple[str, str], str] = {}
        self._origins: dict[tuple[str, str], Project] = {}

    def clear(self) -> None:
        self._texts.clear()

    async def text(self, client: "Client", dataset: Dataset, document: str) -> str:
        key = (dataset.id, document)
        text = self._texts.pop(key, None) or await client.text(dataset, document)
        self._texts[key] = text
        while sum(map(len, self._texts.values())) > MAX_KEPT_CHARS:
            del self._texts[next(iter(self._texts))]
        return text

    async def session_of(self, client: "Client", dataset: Dataset, document: Document) -> str:
        """The session of ours that the document was made from, or ''."""
        names = [tag.removeprefix(f"{LESSONS_TAG}:") for tag in document.tags]
        if UNNAMED_SESSION_TAGS.intersection(names) and not ours_among(names):
            key = (dataset.id, document.id)
            if not self._first_lines.get(key):
                text = await self.text(client, dataset, document.id)
                self._first_lines[key] = text[:100].partition("\n")[0]
            names = [self._first_lines[key].removeprefix(records.SESSION_DOCUMENT)]
        return ours_among(names)

    async def made_from(
        self, client: "Client", dataset: Dataset, sessions: set[str]
    ) -> list[Document]:
        """Under any of the names that these sessions have had."""
        wanted = set(map(records.first_name, sessions))
        return [
            document
            for document in await client.documents(dataset)
            if records.first_name(await self.session_of(client, dataset, document)) in wanted
        ]

    async def origin_of(self, client: "Client", dataset: Dataset, session: str) -> Project:
        """A lesson names only its session, whose other documents say which project that was."""
        key = (dataset.id, records.first_name(session))
        if key not in self._origins:
            for document in await self.made_from(client, dataset, {session}):
                if found := records.records_in(await self.text(client, dataset, document.id)):
                    self._origins[key] = found[-1].origin
                    break
        return self._origins.get(key, Project())

    async def holders(
        self, client: "Client", dataset: Dataset, documents: list[Document], ids: set[str]
    ) -> list[tuple[Document, str]]:
        """The server cannot look a turn up, so read until each one's session has been read."""
        found = [
            (document, await self.text(client, dataset, document.id))
            for document in documents
            if DOCUMENT_ID + document.id in ids
        ]
        missing = {id for id in ids if not id.startswith(DOCUMENT_ID)}
        sessions = set()
        # An id usually comes from a search, whose documents are still in hand.
        for document in sorted(documents, key=lambda d: (dataset.id, d.id) not in self._texts):
            session = records.first_name(await self.session_of(client, dataset, document))
            if session and (missing or session in sessions):
                text = await self.text(client, dataset, document.id)
                if held := ids & {record.id for record in records.records_in(text)}:
                    found.append((document, text))
                    sessions.add(session)
                    missing -= held
        return found


def ours_among(names: list[str]) -> str:
    return next((name for name in names if name.startswith(records.SESSION_TAG)), "")

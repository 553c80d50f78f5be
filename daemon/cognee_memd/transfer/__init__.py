"""Memory in and out: the export format, and one reader for each source of an import."""

from cognee_memd.domain.export_lines import DOCUMENTS, Kind
from cognee_memd.hosts import WITH_TRANSCRIPTS

TRANSCRIPTS: tuple[Kind, ...] = WITH_TRANSCRIPTS  # each goes by its agent's name
KINDS: tuple[Kind, ...] = ("export", "sessions", *TRANSCRIPTS, *DOCUMENTS, "commits")

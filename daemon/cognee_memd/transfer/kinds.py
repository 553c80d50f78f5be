"""What can be imported. An agent's transcripts go by the agent's name."""

from cognee_memd.domain.export_lines import DOCUMENTS, Kind
from cognee_memd.hosts import WITH_TRANSCRIPTS

TRANSCRIPTS: tuple[Kind, ...] = WITH_TRANSCRIPTS
KINDS: tuple[Kind, ...] = ("export", "sessions", *TRANSCRIPTS, *DOCUMENTS, "commits")

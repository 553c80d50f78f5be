"""The changes that wait for the user's yes."""

from sqlite3 import Connection

from msgspec.structs import asdict

from cognee_memd.domain.proposals import Proposal


def add(db: Connection, turn: int, proposal: Proposal) -> bool:
    """Whether it is new. `turn` holds the memory that it is about."""
    return bool(
        db.execute(
            "INSERT OR IGNORE INTO proposals VALUES"
            " (:id, :turn, :dataset, :memory, :change, :text, :undo, :source, :chat, :time)",
            asdict(proposal) | {"id": proposal.id, "turn": turn},
        ).rowcount
    )

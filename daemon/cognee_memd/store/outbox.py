"""What each server has been sent, and what it must still delete."""

import sqlite3


def note_forgotten(db: sqlite3.Connection, turn: int) -> None:
    """Call this in the transaction that deletes the turn, before its row goes."""

"""Moves sessions into long-term memory."""

"""Speaks HTTP to a cognee server."""

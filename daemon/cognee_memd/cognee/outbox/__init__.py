"""Sends sessions to a server, and deletes what was forgotten."""

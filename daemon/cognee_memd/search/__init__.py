"""Finds turns, by keywords and by meaning."""

"""Finds what matters for a prompt, and says it in few words."""

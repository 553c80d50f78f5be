"""Memory for coding agents that remembers why, not only what changed."""

__version__ = "0.2.0"

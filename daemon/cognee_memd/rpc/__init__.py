"""Newline-delimited JSON-RPC 2.0 on a Unix socket. docs/reference.md is the contract."""

# The one error code that a client acts on. It stands here, so that no command loads msgspec for it.
HANDING_OVER = 2

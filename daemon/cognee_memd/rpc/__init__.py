"""Newline-delimited JSON-RPC 2.0 on a Unix socket. docs/rpc.md is the contract."""

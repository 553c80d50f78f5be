"""The resident process: its wiring, sessions, syncs and RPC methods."""

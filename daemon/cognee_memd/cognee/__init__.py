"""Long-term memory on a cognee server. The rest of the daemon knows only `remote.Remote`."""

"""The server that the daemon installs and supervises, and the Claude observer."""

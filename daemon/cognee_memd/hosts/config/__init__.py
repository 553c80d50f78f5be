"""Plans edits to agents' config files."""

"""All that reads tool calls: shell commands, git acts, errors, edits and lines of code."""

"""From a hook's payload to a stored, redacted record."""

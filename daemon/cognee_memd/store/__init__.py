"""All SQL lives here. Only `database.Store` runs it."""

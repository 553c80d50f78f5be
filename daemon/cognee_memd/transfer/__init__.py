"""Memory in and out: the export format, and one reader for each source of an import."""

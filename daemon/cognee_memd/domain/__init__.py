"""The types that packages share."""

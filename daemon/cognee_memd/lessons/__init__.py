"""A model writes lessons and code checks them: the request, the check, merging and readers."""

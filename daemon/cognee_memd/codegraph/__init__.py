"""What each file of an indexed repository defines, calls and is used by."""

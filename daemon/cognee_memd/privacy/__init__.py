"""What must never be stored: secrets in text, and calls that touch credential files."""

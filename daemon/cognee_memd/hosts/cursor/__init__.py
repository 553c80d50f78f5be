"""All that is known of Cursor."""

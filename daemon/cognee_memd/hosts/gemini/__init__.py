"""All that is known of Gemini CLI."""

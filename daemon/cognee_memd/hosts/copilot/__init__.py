"""All that is known of GitHub Copilot CLI."""

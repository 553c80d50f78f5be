"""What is known now. It alone loads episodes, and always with their standing."""

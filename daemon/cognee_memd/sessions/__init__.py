"""Which process an agent is, and when its chats are over."""

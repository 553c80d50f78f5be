"""Wiring cognee-memd into the agents and the service manager, and taking it out again."""

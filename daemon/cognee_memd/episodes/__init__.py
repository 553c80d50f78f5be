"""Pure functions from turns to episodes."""

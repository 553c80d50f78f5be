"""Settings belong to a launch: its environment first, then its repository's file, then ours."""

from cognee_memd.settings.launches import Launches
from cognee_memd.settings.values import CaptureRules, Mode, Settings

__all__ = ["CaptureRules", "Launches", "Mode", "Settings"]

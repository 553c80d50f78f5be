"""Memory for coding agents that remembers why, not only what changed."""

import os

__version__ = "0.3.0"

# Libraries read these as they load, so they are set before any can. Children get them too.
NO_TELEMETRY = {
    "ORT_DISABLE_TELEMETRY": "1",  # onnxruntime would call its maker, and write a device id
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_XET_TELEMETRY_ENABLED": "0",
    "DO_NOT_TRACK": "1",
}
os.environ.update(NO_TELEMETRY)

"""`make bench`: every table in one run. `make bench ONLY="hooks ingest"` picks some."""

import os
import platform
import sys
import time
from importlib import import_module

BENCHES = [
    *("hooks", "late_steps", "ingest", "footprint", "growth", "prompt"),
    *("redaction", "secrets", "codegraph", "scenarios", "recall", "real", "settled"),
    "guard",
    *("command", "mcp", "importing", "embedding", "viewer"),
]

chosen = sys.argv[1:] or BENCHES
if unknown := set(chosen) - set(BENCHES):
    sys.exit(f"no bench is named {', '.join(unknown)}; choose from {', '.join(BENCHES)}")
del sys.argv[1:]
sys.stdout.reconfigure(line_buffering=True)
print(platform.system(), platform.machine(), end=", ")
print(f"{os.cpu_count()} cores, Python {platform.python_version()}")
for name in chosen:
    print(f"\n== {name}")
    began = time.monotonic()
    import_module(f"tests.bench.{name}").main()
    print(f"({time.monotonic() - began:.0f} s)")

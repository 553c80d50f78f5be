"""How much of what a chat settled is handed to a later bug report.

The chats and their scorer are in ../shared/recall/settled.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import msgspec

from tests.bench.measuring import row
from tests.fitting.examples import SESSIONS
from tests.harness import CHECKOUT, MODEL_CACHE, fetch_model

CHATS = SESSIONS.parent / "settled"


def main():
    if not CHATS.is_dir():
        print("Not measured, because the chats are not in ../shared/recall/settled")
        return
    fetch_model()
    with tempfile.TemporaryDirectory() as scratch:
        details = Path(scratch) / "details.jsonl"
        command = [sys.executable, CHATS / "score.py", CHATS, details]
        env = os.environ | {"HF_HOME": str(MODEL_CACHE)}
        subprocess.run(command, cwd=CHECKOUT, env=env, check=True, stdout=subprocess.DEVNULL)
        results = msgspec.json.Decoder().decode_lines(details.read_bytes())
    share = 100 * mean(each["share"] for each in results)
    row("a policy's words in the block", "", share, "%", at_least=80)
    row("mean block", "", mean(len(each["block"]) for each in results), "")

"""The real agent CLIs, pinned, installed on demand into .cache/hosts.

Run `python -m tests.hosts.programs` to install them ahead of the tests.
"""

import fcntl
import subprocess
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / ".cache" / "hosts"
INSTALL_SECONDS = 900

PACKAGES = {
    "claude": ["@anthropic-ai/claude-code@2.1.358"],
    "gemini": ["@google/gemini-cli@0.72.0"],
    "copilot": ["@github/copilot@1.0.102"],
    "codex": ["@openai/codex@0.177.3"],
    "opencode": ["opencode-ai@1.19.5"],
    "opencode2": ["@opencode/cli@2.2.5"],
    "tsc": ["typescript@5.9.3", "@opencode-ai/plugin@1.19.3", "@types/node@20.19.0"],
}


def program(name):
    """The path of `claude`, `codex`, `opencode` or `tsc`."""
    folder = CACHE / name
    folder.mkdir(parents=True, exist_ok=True)
    pins = " ".join(PACKAGES[name])
    with (folder / "installed").open("a+") as installed:
        fcntl.flock(installed, fcntl.LOCK_EX)
        installed.seek(0)
        if installed.read() != pins:
            install = ["npm", "install", "--prefix", folder, "--no-package-lock", "--no-audit"]
            subprocess.run([*install, *PACKAGES[name]], check=True, timeout=INSTALL_SECONDS)
            installed.truncate(0)
            installed.write(pins)
    return folder / "node_modules" / ".bin" / name


if __name__ == "__main__":
    for name in PACKAGES:
        print(program(name))

"""`python -m tests.platforms.wheels` checks that no supported platform has to compile a package.

An installer takes the newest version even if that has no wheel. So the resolver is asked twice,
once for wheels only, and must choose the same. That is done for the package alone, and for
what `make test` takes: the tools too, at the versions in `constraints.txt`.
"""

import os
import subprocess
import sys
from itertools import product
from typing import NamedTuple

from packaging.requirements import Requirement

from tests.harness import CHECKOUT
from tests.platforms.oldest import PROJECT

PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")


class Platform(NamedTuple):
    name: str
    target: str  # as uv calls it
    machine: str
    release: str  # of the kernel
    macos: str = ""


PLATFORMS = [
    Platform("Linux x86-64", "x86_64-manylinux_2_28", "x86_64", "5.14.0-503.el9.x86_64"),
    Platform("Linux Arm", "aarch64-manylinux_2_28", "aarch64", "6.8.0-51-generic"),
    Platform("macOS 12 Intel", "x86_64-apple-darwin", "x86_64", "21.6.0", "12.0"),
    Platform("macOS 13 Intel", "x86_64-apple-darwin", "x86_64", "22.6.0", "13.0"),
    Platform("macOS 15 Intel", "x86_64-apple-darwin", "x86_64", "24.6.0", "15.0"),
    Platform("macOS 12 Apple", "aarch64-apple-darwin", "arm64", "21.6.0", "12.0"),
    Platform("macOS 13 Apple", "aarch64-apple-darwin", "arm64", "22.6.0", "13.0"),
    Platform("macOS 14 Apple", "aarch64-apple-darwin", "arm64", "23.6.0", "14.0"),
]


def requirements(platform, python):
    """The markers are applied here, since uv knows no kernel release for another platform."""
    facts = {
        "sys_platform": "darwin" if platform.macos else "linux",
        "platform_machine": platform.machine,
        "platform_release": platform.release,
        "python_version": python,
    }
    listed = map(Requirement, PROJECT["dependencies"])
    return [f"{r.name}{r.specifier}" for r in listed if not r.marker or r.marker.evaluate(facts)]


def resolve(platform, python, wanted, *options):
    command = [sys.executable, "-m", "uv", "--system-certs", "pip", "compile", "-", *options]
    command += ["--python", sys.executable, "--python-version", python]
    command += ["--python-platform", platform.target, "--no-header", "--no-annotate"]
    done = subprocess.run(
        command,
        input="\n".join(wanted),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": platform.macos},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise LookupError(" ".join(done.stderr.split())[:400])
    return set(done.stdout.split())


def check(platform, python):
    package = requirements(platform, python)
    checkout = package + PROJECT["optional-dependencies"]["dev"]
    pinned = ["--constraints", CHECKOUT / "constraints.txt"]
    for wanted, options in ((package, []), (checkout, pinned)):
        wheels = resolve(platform, python, wanted, "--only-binary", ":all:", *options)
        if compiled := resolve(platform, python, wanted, *options) - wheels:
            raise LookupError(f"no wheel for {', '.join(sorted(compiled))}")
    return next((pin for pin in wheels if pin.startswith("onnxruntime")), "keywords only")


if __name__ == "__main__":
    failed = False
    for platform, python in product(PLATFORMS, PYTHONS):
        try:
            verdict = check(platform, python)
        except LookupError as error:
            failed, verdict = True, f"FAILED: {error}"
        print(f"{platform.name:<15} Python {python}  {verdict}", flush=True)
    sys.exit(failed)

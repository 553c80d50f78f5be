"""Puts the native shim into the wheel, if it compiles. Such a wheel fits this platform only."""

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


class NativeShim(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        self.scratch = TemporaryDirectory()
        shim = Path(self.scratch.name, "hook")
        compile_shim = runpy.run_path(f"{self.root}/shims/compile.py")["compile_shim"]
        # An editable install runs from the checkout, where `make` builds the shim.
        if version != "editable" and compile_shim(shim):
            # manylinux and musllinux promise a C library that nobody has checked this against.
            platform = next(tag for tag in platform_tags() if not tag.startswith(("many", "musl")))
            build_data["shared_data"][str(shim)] = "share/cognee-memd/build/hook"
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict, artifact_path: str) -> None:
        self.scratch.cleanup()

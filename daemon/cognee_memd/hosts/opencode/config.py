"""OpenCode: a loader for our plugin, which registers the MCP server itself, and skills."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from cognee_memd.base.problems import Problem
from cognee_memd.hosts.config import edits
from cognee_memd.hosts.config.agent import AgentConfig
from cognee_memd.hosts.config.installation import NAME
from cognee_memd.hosts.config.plan import MARK, Addition, Plan, is_wholly_ours
from cognee_memd.hosts.opencode.hooks import HOST

COGNEE_PLUGIN = "cognee-opencode"
PLUGINS = ("opencode.mjs", "opencode2.mjs")
# The plugin stays with the package, so an upgrade upgrades it and a deletion breaks nothing.
# OpenCode 1 calls `server`, and OpenCode 2 `setup`.
LOADER = """\
// {mark}
const one = {one}
const two = {two}
const options = {options}

export default {{
  id: "{name}",
  server: (input) =>
    import(one).then(({{ CogneeMemd }}) => CogneeMemd(input, options)).catch(() => ({{}})),
  setup: (context) => import(two).then(({{ setup }}) => setup(context, options)).catch(() => {{}}),
}}
"""
PYTHON = re.compile(r'"python": ("(?:[^"\\\n]|\\.)*")')


class OpenCode(AgentConfig):
    host, programs = HOST, ("opencode",)
    known_versions = ("1.19.5", "2.2.5")
    runs_hook_line = False

    @property
    def folder(self) -> Path:
        return self.installation.folder("XDG_CONFIG_HOME", ".config") / "opencode"

    def transcript_folders(self) -> list[Path]:
        data = self.installation.folder("XDG_DATA_HOME", ".local/share") / "opencode"
        return [data / self.installation.environ.get("OPENCODE_DB", "")]

    def additions(self) -> list[Addition]:
        installation = self.installation
        options = {"python": str(installation.python), "variables": installation.variables}
        one, two = (json.dumps(str(installation.shim.with_name(name))) for name in PLUGINS)
        path = self._loader_path()
        loader = LOADER.format(
            mark=MARK, name=path.stem, one=one, two=two, options=json.dumps(options)
        )
        return [edits.OwnFile(path, "plugin and MCP server", loader), *edits.skills(self.folder)]

    def copies(self, plan: Plan) -> set[str]:
        return set(self._loaders(plan).values())

    def _loaders(self, plan: Plan) -> dict[Path, str]:
        """Each loader of ours, with its Python."""
        loaders = {}
        for path in sorted(self.folder.glob(f"plugins/{NAME}*.js")):
            text = plan.text(path)
            if is_wholly_ours(text) and (python := PYTHON.search(text)):
                with suppress(ValueError):
                    loaders[path] = json.loads(python[1])
        return loaders

    def _loader_path(self) -> Path:
        """Another machine's copy keeps its loader, which finds nothing to load here."""
        loaders = self._loaders(Plan(self.installation.state))
        ours = (
            path for path, python in loaders.items() if not self.installation.is_elsewhere(python)
        )
        names = (f"{NAME}-{number}.js" if number > 1 else f"{NAME}.js" for number in count(1))
        paths = (self.folder / "plugins" / name for name in names)
        return next(ours, None) or next(path for path in paths if path not in loaders)

    def unwire(self, plan: Plan) -> None:
        super().unwire(plan)
        for path, python in self._loaders(plan).items():
            if not self.installation.is_elsewhere(python):
                plan.put(edits.OwnFile(path, "plugin and MCP server", ""), False)

    def problems(self, plan: Plan) -> Iterator[Problem]:
        for config in (self.folder / "opencode.json", self.folder / "opencode.jsonc"):
            for key in ("plugin", "plugins"):  # OpenCode 2 reads both
                if COGNEE_PLUGIN in json.dumps(plan.json(config, comments=True).get((key,))):
                    fix = f"remove it from `{key}` in {config}"
                    yield self.double_wiring(f"cognee's own plugin ({COGNEE_PLUGIN})", fix)


CONFIG = OpenCode

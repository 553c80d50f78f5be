"""OpenCode: a loader for our plugin, which registers the MCP server itself, and skills."""

import json
from collections.abc import Iterator
from pathlib import Path

from cognee_memd.base.problems import Problem
from cognee_memd.hosts.config import edits
from cognee_memd.hosts.config.agent import AgentConfig
from cognee_memd.hosts.config.installation import NAME
from cognee_memd.hosts.config.plan import MARK, Addition, Plan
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
        loader = LOADER.format(mark=MARK, name=NAME, one=one, two=two, options=json.dumps(options))
        path = self.folder / "plugins" / f"{NAME}.js"
        return [edits.OwnFile(path, "plugin and MCP server", loader), *edits.skills(self.folder)]

    def problems(self, plan: Plan) -> Iterator[Problem]:
        for config in (self.folder / "opencode.json", self.folder / "opencode.jsonc"):
            for key in ("plugin", "plugins"):  # OpenCode 2 reads both
                if COGNEE_PLUGIN in json.dumps(plan.json(config, comments=True).get((key,))):
                    fix = f"remove it from `{key}` in {config}"
                    yield self.double_wiring(f"cognee's own plugin ({COGNEE_PLUGIN})", fix)


CONFIG = OpenCode

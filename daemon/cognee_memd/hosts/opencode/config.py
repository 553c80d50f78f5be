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
# The plugin stays with the package, so an upgrade upgrades it and a deletion breaks nothing.
LOADER = """\
// {mark}
const plugin = {plugin}
const options = {options}

export const CogneeMemd = (input) =>
  import(plugin).then(({{ CogneeMemd }}) => CogneeMemd(input, options)).catch(() => ({{}}))
"""


class OpenCode(AgentConfig):
    host, programs = HOST, ("opencode",)
    known_versions = ("1.19.5",)
    runs_hook_line = False

    @property
    def folder(self) -> Path:
        return self.installation.folder("XDG_CONFIG_HOME", ".config") / "opencode"

    def additions(self) -> list[Addition]:
        installation = self.installation
        options = {"python": str(installation.python), "variables": installation.variables}
        plugin = installation.shim.with_name("opencode.mjs")
        loader = LOADER.format(
            mark=MARK, plugin=json.dumps(str(plugin)), options=json.dumps(options)
        )
        path = self.folder / "plugins" / f"{NAME}.js"
        return [edits.OwnFile(path, "plugin and MCP server", loader), *edits.skills(self.folder)]

    def problems(self, plan: Plan) -> Iterator[Problem]:
        for config in (self.folder / "opencode.json", self.folder / "opencode.jsonc"):
            if COGNEE_PLUGIN in json.dumps(plan.json(config, comments=True).get(("plugin",))):
                fix = f"remove it from `plugin` in {config}"
                yield self.double_wiring(f"cognee's own plugin ({COGNEE_PLUGIN})", fix)


CONFIG = OpenCode

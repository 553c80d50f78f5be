"""Drives each real agent CLI in a scratch home, against the scripted model."""

import json
import subprocess
from contextlib import contextmanager

from tests.hosts.model import Call, claude_environment
from tests.hosts.programs import CACHE, program
from tests.hosts.terminal import Terminal

RUN_SECONDS = 240


class Agent:
    """`env` is a clean environment whose HOME is `home`; the agent works in `project`."""

    def __init__(self, home, project, env, model):
        self.home, self.project, self.model = home, project, model
        self.env = {**env, **self.configure()}

    def start(self, *arguments, **env):
        return subprocess.Popen(
            [program(self.program), *arguments],
            cwd=self.project,
            env={**self.env, "PWD": str(self.project), **env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, **env):
        with self.start(*arguments, **env) as process:
            try:
                output, _ = process.communicate(timeout=RUN_SECONDS)
            finally:
                process.kill()
        assert process.returncode == 0, output
        return output

    def ask(self, prompt, *script, resume=False, **env):
        """One turn in a process of its own. Returns what the agent printed."""
        self.model.script = list(script)
        output = self.run(*self.prompt_arguments(prompt, resume), **env)
        assert not self.model.script, f"the agent stopped early:\n{output}"
        return output

    @contextmanager
    def interactive(self, *arguments, **env):
        """A new chat in a terminal, ready for its first prompt."""
        with Terminal(self.home, self.env | env) as terminal:
            terminal.open([program(self.program), *self.chat_arguments, *arguments], self.project)
            terminal.see(self.ready)
            yield terminal
            terminal.wait_until_idle()


class Claude(Agent):
    host, program, full_context = "claude-code", "claude", 990_000
    chat_arguments = ("--permission-mode", "default", "--allowedTools", "Bash")
    ready = "manual mode on"

    def configure(self):
        answered = {
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["scripted"]},
        }
        (self.home / ".claude.json").write_text(json.dumps(answered))
        return claude_environment(self.model)

    def prompt_arguments(self, prompt, resume=False):
        tools = ["--permission-mode", "default", "--allowedTools", "Bash,Read,Edit,Write,Agent"]
        return ["-p", prompt, *["--continue"] * resume, *tools]

    def shell(self, command, **more):
        return Call("Bash", {"command": command}, **more)

    def read(self, name):
        return Call("Read", {"file_path": str(self.project / name)})

    def edit(self, name, old, new):
        path = str(self.project / name)
        return Call("Edit", {"file_path": path, "old_string": old, "new_string": new})


class Gemini(Agent):
    host, program = "gemini", "gemini"
    chat_arguments = ()
    ready = "Type your message"

    def configure(self):
        folder = self.home / ".gemini"
        folder.mkdir(exist_ok=True)
        settings = {
            "model": {"name": "scripted"},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "tools": {"useRipgrep": False},
        }
        (folder / "settings.json").write_text(json.dumps(settings))
        (folder / "trustedFolders.json").write_text(json.dumps({str(self.project): "TRUST_FOLDER"}))
        return {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "scripted"}

    def prompt_arguments(self, prompt, resume=False):
        return ["--yolo", *["--resume", "latest"] * resume, "-p", prompt]

    def shell(self, command, **more):
        return Call("run_shell_command", {"command": command}, **more)

    def read(self, name):
        return Call("read_file", {"file_path": name})

    def edit(self, name, old, new):
        change = {"old_string": old, "new_string": new, "instruction": "Change it."}
        return Call("replace", {"file_path": name, **change})


class Copilot(Agent):
    host, program, full_context = "copilot", "copilot", 99_000
    chat_arguments = ()
    ready = "commands"

    def configure(self):
        folder = self.home / ".copilot"
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text(json.dumps({"trustedFolders": [str(self.project)]}))
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "scripted",
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "100000",
            "COPILOT_MODEL": "scripted",
            # Or it would unpack 235 MB into each scratch home.
            "COPILOT_PKG_CACHE_HOME": str(CACHE / "copilot/unpacked"),
        }

    def prompt_arguments(self, prompt, resume=False):
        return ["--allow-all-tools", *["--continue"] * resume, "-p", prompt]

    def shell(self, command, **more):
        return Call("bash", {"command": command, "description": "run"}, **more)

    def read(self, name):
        return Call("view", {"path": str(self.project / name)})

    def edit(self, name, old, new):
        return Call("edit", {"path": str(self.project / name), "old_str": old, "new_str": new})


class Codex(Agent):
    host, program, full_context = "codex", "codex", 99_000
    chat_arguments = ("--no-daemon",)  # its shared server would outlive the test
    ready = "GPT-5.5 default"

    def configure(self):
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex/config.toml").write_text(f"""\
model = "gpt-5.5"
model_provider = "scripted"
model_auto_compact_token_limit = 90000
check_for_update_on_startup = false
disable_paste_burst = true

# The sandbox is the default one, with TMPDIR as its only temporary folder. The scratch home is
# then as read-only as a real one, and Codex leaves nothing in /tmp.
[sandbox_workspace_write]
exclude_slash_tmp = true

[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"

[analytics]
enabled = false

[features]
plugins = false
default_mode_request_user_input = true

[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects."{self.project}"]
trust_level = "trusted"
""")
        return {"SCRIPTED_KEY": "scripted"}

    def prompt_arguments(self, prompt, resume=False):
        return ["exec", *["resume", "--last"] * resume, "--skip-git-repo-check", prompt]

    def shell(self, command, **more):
        # By default Codex goes on without a command that has run for ten seconds.
        arguments = {"cmd": command, "login": False, "yield_time_ms": 30_000}
        return Call("exec_command", arguments, **more)

    def read(self, name):
        return self.shell(f"cat {name}")

    def edit(self, name, old, new):
        patch = f"*** Begin Patch\n*** Update File: {name}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        return Call("apply_patch", patch)


class OpenCode(Agent):
    host, program, full_context = "opencode", "opencode", 99_000
    chat_arguments = ()
    ready = "Ask anything"

    def configure(self):
        folder = self.home / ".config/opencode"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "scripted"},
            "models": {"m": {"limit": {"context": 100_000, "output": 4000}}},
        }
        # With these three in place, OpenCode does not try to install its plugin package.
        package = {"dependencies": {"@opencode-ai/plugin": "*"}}
        (folder / "node_modules").mkdir(parents=True, exist_ok=True)
        (folder / "package.json").write_text(json.dumps(package))
        (folder / "package-lock.json").write_text(json.dumps({"packages": {"": package}}))
        config = {
            "$schema": "https://opencode.ai/config.json",
            "model": "scripted/m",
            "provider": {"scripted": provider},
        }
        (folder / "opencode.json").write_text(json.dumps(config, indent=2))
        return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}

    def prompt_arguments(self, prompt, resume=False):
        return ["run", *["--continue"] * resume, prompt]

    def shell(self, command, **more):
        return Call("bash", {"command": command, "description": "run"}, **more)

    def read(self, name):
        return Call("read", {"filePath": str(self.project / name)})

    def edit(self, name, old, new):
        path = str(self.project / name)
        return Call("edit", {"filePath": path, "oldString": old, "newString": new})

    def subagent(self, prompt):
        return Call("task", {"description": "look", "prompt": prompt, "subagent_type": "general"})


class OpenCode2(OpenCode):
    """The same command and config folder as OpenCode 1, so `setup` knows them as one host."""

    program = "opencode2"
    chat_arguments = ("--standalone",)  # its shared server would outlive the test
    ready = "m scripted"  # it ignores Enter until it has found the model

    def prompt_arguments(self, prompt, resume=False):
        return ["run", "--standalone", *["--continue"] * resume, prompt]

    def shell(self, command, **more):
        return Call("shell", {"command": command}, **more)

    def read(self, name):
        return Call("read", {"path": str(self.project / name)})

    def edit(self, name, old, new):
        return Call("edit", {"path": str(self.project / name), "oldString": old, "newString": new})

    def subagent(self, prompt):
        return Call("subagent", {"description": "look", "prompt": prompt, "agent": "general"})


AGENTS = (Claude, Codex, OpenCode)

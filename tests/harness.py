"""A scratch home, with the real shim, daemon and command running in it."""

import base64
import fcntl
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from cognee_memd.base.state import StateFolder
from cognee_memd.rpc.client import Client
from cognee_memd.search import model
from cognee_memd.store import schema
from tests import leftovers, patience, preloaded

CHECKOUT = Path(__file__).resolve().parents[1]
SHIM = CHECKOUT / "shims/hook.py"
FORWARDING = CHECKOUT / "shims/forwarding.py"
MODEL_CACHE = CHECKOUT / ".cache/huggingface"

DECISION = (
    "For this demo, we chose two checkout retries because a third attempt overloaded"
    " the test gateway."
)
REASON = "a third attempt overloaded the test gateway"
QUESTION = "Why did we set the checkout retry limit to two?"


def wait_for(condition, seconds=30, every=0.05):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(every)
    return value


def fetch_model():
    """Download the embedding model once, for homes that set HF_HOME to MODEL_CACHE."""
    subprocess.run(model.FETCH, env=os.environ | {"HF_HOME": str(MODEL_CACHE)}, check=True)


def context_of(stdout):
    return json.loads(stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def hook_params(payload, host="claude-code", env=None, at=None):
    """What the shim would send."""
    settings = "\0".join(f"{name}={value}" for name, value in (env or {}).items())
    return {
        "host": host,
        "payload": base64.b64encode(json.dumps(payload).encode()).decode(),
        "event_id": f"{int(time.time()):x}{uuid.uuid4().hex[:16]}",
        "time": at or time.time(),
        "parent_pid": os.getpid(),
        "env": base64.b64encode(settings.encode()).decode(),
    }


class Home:
    patient = False  # whether its hooks get the longer deadlines of tests/patience.py

    def __init__(self, path, **env):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.env = {"HOME": str(self.path), "PATH": os.defpath, "HF_HUB_OFFLINE": "1", **env}
        self.launcher = []  # a command that hooks and commands run under
        self._processes = []
        self._forked = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def state(self):
        return StateFolder.locate(self.env)

    def project(self, name="shop"):
        """A git repository in this home."""
        root = self.path / name
        if not root.exists():
            root.mkdir(parents=True)
            self.git(root, "init", "-q", "-b", "main")
        return root

    def git(self, root, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.check_output(command, cwd=root, env=self.env, text=True)

    def write_settings(self, text):
        file = self.path / ".cognee/.env"
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        return file

    def hook_command(self, host="claude-code", shim=SHIM):
        return [*self.launcher, sys.executable, "-IS", str(shim), host]

    def hook(self, payload, host="claude-code", env=None, shim=None):
        """Run the real shim, check that it did not break the agent, and return its stdout."""
        shim = shim or (patience.patient_shim() if self.patient and self.is_up() else SHIM)
        stdin = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        command = self.hook_command(host, shim)
        done = subprocess.run(command, input=stdin, env=self.env | (env or {}), capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    def cli(self, *arguments, env=None, cwd=None, input="", check=True):
        done = subprocess.run(
            [*self.launcher, sys.executable, "-m", "cognee_memd", *map(str, arguments)],
            env=self.env | (env or {}),
            cwd=cwd or self.path,
            input=input,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def call(self, method, env=None, **params):
        """Call the running daemon directly, which is quicker than the command."""
        client = Client(self.env | (env or {}), start=False)
        return client.call(method, **{"cwd": str(self.path), "pid": 0} | params)

    def status(self):
        return self.call("status")

    def wait_for_model(self, seconds=300):
        """Until prompts are answered by meaning, with every turn embedded."""
        self.call("search", query="anything")  # which asks for the model

        def is_ready():
            progress = self.call("import.progress")
            return progress["loaded"] and not progress["waiting"]

        wait_for(is_ready, seconds, every=0.2)

    def problems(self):
        return [problem["code"] for problem in self.status()["problems"]]

    def doctor_says(self):
        return " ".join(self.cli("doctor", check=False).stdout.split())

    def chat(self, name=None, **options):
        return Chat(self, name or str(uuid.uuid4()), **options)

    def spawn(self, *command, **options):
        """Start a process that is ended when the home closes."""
        process = subprocess.Popen(list(map(str, command)), **{"env": self.env} | options)
        self._processes.append(process)
        return process

    def agent(self):
        """A process that stands for the agent, for tests of what follows its death."""
        return self.spawn("sleep", "600")

    def start(self, *options):
        program = ["-P", patience.__file__] if self.patient else ["-m", "cognee_memd"]
        daemon = self.spawn(sys.executable, *program, "serve", *options)
        self.wait_until_up()
        return daemon

    def start_forked(self):
        """Like `start` at a fraction of the cost, for tests that are not about starting."""
        self._forked.append(psutil.Process(preloaded.fork_daemon(self.env, self.patient)))
        self.wait_until_up()

    def is_up(self):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            with self.state.socket_address() as address:
                probe.connect(address)
            return True
        return False

    def wait_until_up(self):
        wait_for(self.is_up, every=0.02)
        return self.status()["pid"]

    def kill(self):
        os.kill(self.status()["pid"], signal.SIGKILL)
        wait_for(lambda: not self.state.daemon_lives())

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.state.database)) as db:
            return db.execute(sql, values).fetchall()

    def execute(self, sql, *values):
        with closing(sqlite3.connect(self.state.database)) as db, db:
            db.execute(sql, values)

    @contextmanager
    def no_daemon_can_start(self):
        self.state.create()
        with (self.state.path / "start.lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def relays(self):
        """The relay processes that this home's hooks have started."""
        found = []
        for process in psutil.process_iter(["cmdline"]):
            with suppress(psutil.Error):
                is_relay = "cognee_memd.capture.relay" in (process.info["cmdline"] or [])
                if is_relay and process.environ().get("HOME") == str(self.path):
                    found.append(process)
        return found

    def wal_bytes(self):
        return schema.wal_bytes(self.state.database)

    def log(self):
        return self.state.log.read_text() if self.state.log.exists() else ""

    def files_holding(self, text):
        files = (file for file in self.state.path.rglob("*") if file.is_file())
        return [file.name for file in files if text.encode() in file.read_bytes()]

    def close(self):
        for relay in self.relays():
            with suppress(psutil.Error):
                relay.kill()
        self._end_daemon()
        for daemon in self._forked:
            with suppress(psutil.Error):
                daemon.kill()
        for process in self._processes:
            process.kill()
            process.communicate()
        leftovers.end(self.path)  # such as an agent's last hook, and the daemon that it starts
        # A daemon that was only just starting leaves by itself once its lock file has gone.
        with suppress(OSError):
            self.state.lock.unlink()

    def _end_daemon(self):
        """An orderly stop outlasts most tests, so only a daemon with children to end gets one."""
        with suppress(OSError, ValueError, OverflowError, psutil.Error):
            daemon = psutil.Process(int(self.state.lock.read_text()))
            holds_lock = str(self.state.lock.resolve()) in (f.path for f in daemon.open_files())
            if holds_lock and daemon.pid != os.getpid() and not daemon.children():
                daemon.kill()
                return
        if self.state.daemon_lives():
            self.cli("stop", check=False)


class Chat:
    """One Claude Code session. Each method fires a hook and returns the context it was handed."""

    def __init__(self, home, name, cwd=None, env=None, agent=None):
        self.home, self.name, self.agent = home, name, agent
        self.cwd = cwd or home.project()
        self.env = (env or {}) | ({"CLAUDE_PID": str(agent.pid)} if agent else {})
        self.prompt_id = None

    def payload(self, event, **fields):
        common = {"session_id": self.name, "cwd": str(self.cwd), "prompt_id": self.prompt_id}
        return {**common, "hook_event_name": event, **fields}

    def fire(self, event, **fields):
        return self.home.hook(self.payload(event, **fields), env=self.env)

    def send(self, event, at=None, **fields):
        """Like `fire` but straight to the socket: quicker, and the time can be chosen."""
        params = hook_params(self.payload(event, **fields), env=self.home.env | self.env, at=at)
        request = {"jsonrpc": "2.0", "id": 1, "method": "hook", "params": params}
        return Client(self.home.env, start=False).send(json.dumps(request).encode() + b"\n", 60)

    def start(self, source="startup"):
        """Return the whole reply, with its notice for the user."""
        return json.loads(self.fire("SessionStart", source=source) or "{}")

    def prompt(self, text):
        self.prompt_id = str(uuid.uuid4())
        return context_of(self.fire("UserPromptSubmit", prompt=text))

    def tool(self, name, arguments, response=None, error=None):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": str(uuid.uuid4())}
        if error is None:
            return context_of(self.fire("PostToolUse", **call, tool_response=response))
        return context_of(self.fire("PostToolUseFailure", **call, error=error))

    def bash(self, command, output="", ok=True):
        error = None if ok else f"Exit code 1\n{output}"
        return self.tool("Bash", {"command": command}, {"stdout": output, "stderr": ""}, error)

    def edit(self, path, old, new):
        file = str(Path(self.cwd, path))
        return self.tool("Edit", {"file_path": file, "old_string": old, "new_string": new}, {})

    def before_read(self, path):
        arguments = {"file_path": str(Path(self.cwd, path))}
        return context_of(self.fire("PreToolUse", tool_name="Read", tool_input=arguments))

    def answer(self, text):
        return self.fire("Stop", last_assistant_message=text)

    def turn(self, prompt, answer="Done."):
        handed = self.prompt(prompt)
        self.answer(answer)
        return handed

    def end(self):
        return self.fire("SessionEnd", reason="other")

"""The real cognee server, run as a team would run it. It installs on demand into .cache/server."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import anyio
import httpx

from cognee_memd.cognee.local import environment

CACHE = Path(__file__).resolve().parents[2] / ".cache" / "server"
START_SECONDS = 400
OLDEST = "1.5.4"


def installed_environment():
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        anyio.run(environment.install, CACHE / "env", print)
    return CACHE / "env"


def oldest_environment():
    """With the packages that `pip install` would give it today."""
    folder, uv = CACHE.with_name(f"server-{OLDEST}") / "env", [sys.executable, "-m", "uv"]
    for step in (
        ["venv", "--allow-existing", "--no-project", "--python", sys.executable, folder],
        ["pip", "install", "--python", folder / "bin" / "python", f"cognee=={OLDEST}"],
    ):
        subprocess.run([*uv, "--system-certs", *step], check=True)
    return folder


def supply_graph_extension(home):
    """The oldest server would download it into its home. The pinned one's wheel has a copy."""
    bundled = "lib/*/site-packages/cognee_db_workers/ladybug_extensions/v*/*/libjson.*"
    for file in installed_environment().glob(bundled):
        version, platform = file.parts[-3].removeprefix("v"), file.parts[-2]
        folder = home / ".lbdb/extension" / version / platform / "json"
        folder.mkdir(parents=True)
        shutil.copy(file, folder)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Account:
    """One of the server's users, for looking at the server from outside the product."""

    def __init__(self, url, key):
        self.url, self.key = url, key
        self.settings = {"COGNEE_BASE_URL": url, "COGNEE_API_KEY": key}

    def call(self, method, path, **options):
        options.setdefault("headers", {"X-Api-Key": self.key})
        url = f"{self.url}/api/v1/{path}"
        return httpx.request(method, url, timeout=120, trust_env=False, **options)

    def get(self, path, **params):
        return self.call("GET", path, params=params).raise_for_status().json()

    def post(self, path, body=None, **options):
        return self.call("POST", path, json=body, **options).raise_for_status().json()

    def datasets(self):
        return {dataset["name"]: dataset["id"] for dataset in self.get("datasets")}

    def share(self, name, other, *permissions):
        dataset = self.post("datasets", {"name": name})["id"]
        for permission in permissions:
            route = f"permissions/datasets/{other.get('users/me')['id']}"
            self.post(route, [dataset], params={"permission_name": permission})

    def documents(self, name):
        route = f"datasets/{self.datasets()[name]}/data"
        return [self.call("GET", f"{route}/{item['id']}/raw").text for item in self.get(route)]

    def graph(self, name):
        return str(self.get(f"datasets/{self.datasets()[name]}/graph"))

    def sessions(self):
        return [self.get(f"sessions/{s['session_id']}") for s in self.get("sessions")["sessions"]]


class RealServer:
    def __init__(self, folder, model, installed=None, **variables):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = installed or installed_environment()
        (folder / "empty.env").touch()
        self.variables = {
            "HOME": str(folder),
            "PATH": os.defpath,
            "COGNEE_ENV_FILE": str(folder / "empty.env"),
            **{
                f"{part}_ROOT_DIRECTORY": str(folder / part) for part in ("SYSTEM", "DATA", "CACHE")
            },
            **environment.offline_variables(self.environment),
            **model.settings,
            **variables,
        }

    def start(self):
        python = self.environment / "bin" / "python"
        command = [python, "-m", "uvicorn", "cognee.api.client:app", "--port", str(self.port)]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.HTTPError):
                httpx.get(f"{self.url}/health", timeout=60, trust_env=False).raise_for_status()
                return
            time.sleep(0.5)
        self.kill()
        raise AssertionError((self.folder / "log").read_text()[-3000:])

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def account(self):
        visitor = Account(self.url, "")
        email, password = f"{uuid.uuid4().hex}@example.com", uuid.uuid4().hex
        visitor.post("auth/register", {"email": email, "password": password}, headers={})
        login = visitor.post("auth/login", data={"username": email, "password": password})
        bearer = {"Authorization": f"Bearer {login['access_token']}"}
        return Account(self.url, visitor.post("auth/api-keys", {}, headers=bearer)["key"])

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

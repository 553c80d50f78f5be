"""The systemd user units or the launchd agent, which hold the socket and start the daemon."""

import os
import plistlib
import pwd
import re
import shutil
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cognee_memd.base.errors import UserError
from cognee_memd.base.package import assets
from cognee_memd.hosts.config.edits import OwnFile
from cognee_memd.hosts.config.installation import NAME, Installation
from cognee_memd.hosts.config.plan import MARK

MANAGER_SECONDS = 30
LABEL = "ai.cognee.memd"
SOCKET, SERVICE = f"{NAME}.socket", f"{NAME}.service"
BOOTSTRAP_TRIES, BOOTSTRAP_PAUSE_SECONDS = 25, 1.0  # launchd gives a job 20 s to end
# What the daemon needs of a shell: to find programs, to download, and for the Claude observer.
PLAIN_VARIABLES = (
    *("PATH", "XDG_CACHE_HOME", "CLAUDE_CONFIG_DIR", "NO_PROXY", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_XET"),
    *("UV_CACHE_DIR", "UV_OFFLINE", "PIP_CERT", "PIP_NO_INDEX"),
)
URL_VARIABLES = (
    *("HF_ENDPOINT", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"),
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"),
)


@dataclass(frozen=True)
class Service(ABC):
    installation: Installation

    @abstractmethod
    def units(self) -> list[OwnFile]: ...

    @abstractmethod
    def start(self) -> None:
        """Have the manager listen on the socket, from now on and at every login."""

    @abstractmethod
    def stop(self) -> None:
        """Stop listening, and stop the daemon that the manager started."""

    @abstractmethod
    def _probe(self) -> None:
        """Raise UserError unless the manager holds the socket."""

    def is_listening(self) -> bool:
        try:
            self._probe()
        except UserError:
            return False
        return self.installation.state.socket.exists()

    @property
    def is_reachable(self) -> bool:
        """The manager belongs to the account, so under another HOME it is somebody else's."""
        return self.installation.home.resolve() == account_home()

    @property
    def variables(self) -> dict[str, str]:
        """A manager reads no shell profile, so these are written into the unit."""
        needed = [name for name in PLAIN_VARIABLES + URL_VARIABLES if name not in self.withheld]
        environ = self.installation.environ
        return {name: environ[name] for name in needed if name in environ} | (
            self.installation.variables
        )

    @property
    def withheld(self) -> list[str]:
        """The variables whose URL may hold a password or a token."""
        environ = self.installation.environ
        return [name for name in URL_VARIABLES if re.search("[@?]", environ.get(name, ""))]

    def is_wanted(self, chosen: bool | None) -> bool:
        # Neither manager can listen on a path that is too long for a socket address.
        fits = self.installation.state.socket_path_fits
        return fits and (self._is_default() if chosen is None else chosen)

    def _is_default(self) -> bool:
        return True

    def _run(self, *command: str) -> None:
        try:
            done = subprocess.run(
                command,
                env=self.installation.environ,
                capture_output=True,
                text=True,
                timeout=MANAGER_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise UserError(f"{command[0]} failed: {error}") from None
        if done.returncode:
            raise UserError(f"{command[0]} failed: {' '.join(done.stderr.split())}")


class Systemd(Service):
    def units(self) -> list[OwnFile]:
        command = " ".join(quoted(word) for word in self.installation.command("serve"))
        variables = [f"Environment={quoted('='.join(pair))}" for pair in self.variables.items()]
        socket = str(self.installation.state.socket).replace("%", "%%")
        return [
            self._unit(SOCKET, [f"ListenStream={socket}"]),
            self._unit(SERVICE, [f"ExecStart={command}", *variables]),
        ]

    def start(self) -> None:
        self._run("systemctl", "--user", "daemon-reload")
        with suppress(UserError):  # they have never been loaded
            self._run("systemctl", "--user", "reset-failed", SOCKET, SERVICE)
        self._run("systemctl", "--user", "enable", "--now", SOCKET)

    def stop(self) -> None:
        self._run("systemctl", "--user", "disable", "--now", SOCKET)
        self._run("systemctl", "--user", "stop", SERVICE)

    def _probe(self) -> None:
        self._run("systemctl", "--user", "is-active", SOCKET)

    def _unit(self, name: str, lines: list[str]) -> OwnFile:
        """The shipped unit, with `lines` in place of its own line of that kind."""
        shipped = (assets() / "systemd" / name).read_text("utf-8")
        kind = lines[0].partition("=")[0]
        unit = re.sub(rf"(?m)^{kind}=.*", lambda _: "\n".join(lines), shipped)
        folder = self.installation.folder("XDG_CONFIG_HOME", ".config") / "systemd/user"
        return OwnFile(folder / name, "systemd unit", f"# {MARK}\n{unit}")


class Launchd(Service):
    @property
    def _plist(self) -> Path:
        return self.installation.home / "Library/LaunchAgents" / f"{LABEL}.plist"

    def units(self) -> list[OwnFile]:
        agent = plistlib.loads((assets() / "launchd" / self._plist.name).read_bytes())
        agent["ProgramArguments"] = self.installation.command("serve")
        agent["EnvironmentVariables"] = self.variables
        agent["Sockets"]["Listeners"]["SockPathName"] = str(self.installation.state.socket)
        content = plistlib.dumps(agent).decode().replace("<plist", f"<!-- {MARK} -->\n<plist", 1)
        return [OwnFile(self._plist, "launchd agent", content)]

    def start(self) -> None:
        domain = f"gui/{os.getuid()}"
        self._run("launchctl", "print", domain)  # over SSH there may be no such domain
        bootstrap = ("launchctl", "bootstrap", domain, str(self._plist))
        # `bootout` returns while the job is still ending, and until it has, `bootstrap` fails.
        for _ in range(BOOTSTRAP_TRIES - 1):
            with suppress(UserError):
                return self._run(*bootstrap)
            time.sleep(BOOTSTRAP_PAUSE_SECONDS)
        return self._run(*bootstrap)

    def stop(self) -> None:
        self._run("launchctl", "bootout", f"gui/{os.getuid()}/{LABEL}")

    def _probe(self) -> None:
        self._run("launchctl", "print", f"gui/{os.getuid()}/{LABEL}")

    def _is_default(self) -> bool:
        """Only if it is installed already: under launchd, macOS asks for each private folder."""
        return self._plist.exists()


def find_service(installation: Installation) -> Service | None:
    if sys.platform == "darwin":
        return Launchd(installation)
    if shutil.which("systemctl", path=installation.environ.get("PATH")):
        return Systemd(installation)
    return None


def account_home() -> Path | None:
    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir).resolve()
    except KeyError:  # a container's user may have no account
        return None


def quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return '"' + escaped.replace("%", "%%") + '"'

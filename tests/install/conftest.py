import pytest

from cognee_memd.hosts import HOSTS
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.install import connections


class Installer:
    """Setup's and doctor's work on the files, without the command's slower checks."""

    def __init__(self, home):
        self.home = home

    @property
    def installation(self):
        return Installation(self.home.env)

    def setup(self, *names, trust=True, service=None):
        trusted = HOSTS if trust else ()
        plan = connections.plan_setup(self.installation, names or HOSTS, trusted, service)
        plan.apply()
        return plan

    def uninstall(self, *names):
        plan = connections.plan_uninstall(self.installation, names)
        plan.apply()
        return plan

    def problems(self):
        return connections.wiring_problems(
            self.installation, connections.expected_agents(self.installation)
        )

    def write(self, name, text):
        path = self.home.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def snapshot(self):
        """Everything in the home but our own state folder: kind, mode and content."""
        paths = (path for path in self.home.path.rglob("*") if ".cognee" not in path.parts)
        return {path: (path.lstat().st_mode, content_of(path)) for path in paths}


def content_of(path):
    return path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()


@pytest.fixture
def installer(cold_home):
    return Installer(cold_home)

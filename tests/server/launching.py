"""Short ways to point a home at a server and to ask how it is doing."""

import psutil

from tests.harness import wait_for


def use(home, settings):
    return home.write_settings("".join(f"{name}={value}\n" for name, value in settings.items()))


def server_status(home, env=None):
    return home.call("status", env=env)["server"]


def upload(home, fake):
    through = home.call("server.upload", env=fake.settings)["history"]["through"]
    home.call("server.upload", env=fake.settings, through=through)


def wait_until_sent(home, seconds=60):
    wait_for(lambda: home.status()["pending"] == 0, seconds, every=0.2)


def wait_for_problem(home, code, seconds=60):
    def found():
        return [problem for problem in home.status()["problems"] if problem["code"] == code]

    return wait_for(found, seconds, every=0.2)[0]


def turn_id(home, words):
    return home.query("SELECT id FROM turns WHERE prompt LIKE ?", f"%{words}%")[0][0]


def found(home, query, env=None, **params):
    return [hit["text"] for hit in home.call("search", env=env, query=query, **params)]


def all_gone(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(lives, processes))

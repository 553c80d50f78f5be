"""The real `cognee-memd ui` process, and Chromium to look at it with."""

import http.client
import json
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


class Ui:
    def __init__(self, home, *options, env=None):
        command = [sys.executable, "-m", "cognee_memd", "ui", *(options or ["--no-open"])]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.process = home.spawn(*command, env=home.env | (env or {}), cwd=home.path, **pipes)
        self.link = self.next_link()
        self.port = urlsplit(self.link).port
        self.origin = f"http://127.0.0.1:{self.port}"
        self.token = ""

    def next_link(self):
        for line in self.process.stdout:
            if "#ticket=" in line:
                return line.split()[-1]
        raise AssertionError(self.process.stderr.read())

    def request(self, verb, path, body=None, **headers):
        """A header that is None is left out."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            sent = {name: value for name, value in headers.items() if value is not None}
            connection.request(verb, path, body, sent)
            response = connection.getresponse()
            response.body = response.read()
            return response

    def post(self, path, params=None, **headers):
        body = params if isinstance(params, bytes) else json.dumps(params or {})
        usual = {"Origin": self.origin, "Authorization": f"Bearer {self.token}"}
        return self.request("POST", path, body, **usual | headers)

    def redeem(self, link, **headers):
        return self.post("/open", Authorization=f"Bearer {link.partition('=')[2]}", **headers)

    def enter(self):
        self.token = json.loads(self.redeem(self.link).body)
        return self


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need Chromium on PATH: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)

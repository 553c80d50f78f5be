"""What the viewer's server lets through, seen over plain HTTP."""

import json
import socket
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from cognee_memd.cli.viewer.server import MAX_BODY_BYTES
from tests.harness import wait_for
from tests.viewer.browser import Ui

SESSIONS = "/rpc/browse.sessions"


@pytest.fixture(scope="module")
def ui(lived_in):
    return Ui(lived_in).enter()


def test_the_token_opens_the_memories(ui):
    assert b"checkout" in ui.post(SESSIONS).body


def test_it_listens_on_loopback_alone(ui):
    listening = [c.laddr for c in psutil.Process(ui.process.pid).net_connections() if not c.raddr]
    assert listening == [("127.0.0.1", ui.port)]


@pytest.mark.parametrize("header", [None, "", "Bearer ", "Bearer null", "Bearer é"])
def test_a_call_without_the_token_is_refused(ui, header):
    for path in (SESSIONS, "/open"):
        response = ui.post(path, Authorization=header)
        assert response.status == 401 and b"checkout" not in response.body


def test_the_token_counts_in_no_cookie_or_query(ui):
    assert ui.post(f"{SESSIONS}?token={ui.token}", Authorization=None).status == 401
    assert ui.post(SESSIONS, Authorization=None, Cookie=f"token={ui.token}").status == 401


def test_a_link_works_once_and_the_next_is_printed(lived_in):
    ui = Ui(lived_in)
    assert ui.post(SESSIONS, Authorization=f"Bearer {ui.link.partition('=')[2]}").status == 401
    assert ui.redeem(ui.link, Origin="null").status == 403
    assert [ui.redeem(ui.link).status for _ in range(2)] == [200, 401]
    assert ui.redeem(ui.next_link()).status == 200


@pytest.mark.parametrize("host", ["other.invalid:{}", "127.0.0.1", "127.0.0.1:{}0", ""])
def test_another_host_name_is_refused(ui, host):
    host = host.format(ui.port)
    assert ui.request("GET", "/", Host=host).status == 403
    assert ui.post(SESSIONS, Host=host, Origin=f"http://{host}").status == 403


def test_localhost_serves_too(ui):
    host = f"localhost:{ui.port}"
    assert ui.post(SESSIONS, Host=host, Origin=f"http://{host}").status == 200


@pytest.mark.parametrize("origin", [None, "null", "http://127.0.0.1:{}0", "http://other.invalid"])
def test_another_origin_is_refused_even_with_the_token(ui, origin):
    assert ui.post(SESSIONS, Origin=origin and origin.format(ui.port)).status == 403


@pytest.mark.parametrize("method", ["stop", "hook", "remember", "sync", "why", "index.add", ""])
def test_only_listed_methods_pass(ui, method):
    assert ui.post(f"/rpc/{method}").status == 404


@pytest.mark.parametrize("name", ["env", "cwd", "pid", "version", "timeout", "method"])
def test_the_page_cannot_speak_for_the_launch(ui, name):
    response = ui.post(SESSIONS, {name: ""})
    assert response.status == 403 and name in json.loads(response.body)["error"]


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{", b'{"before": "\xff"}', b'{"before": "\\ud800"}', b'{"before": 1}',
     b'{"before": "x"}', b'{"dataset": "<>"}', b'{"before":' + b"[" * 100_000],
    ids=range(9),
)  # fmt: skip
def test_a_bad_body_gets_a_reason(ui, body):
    response = ui.post(SESSIONS, body)
    assert response.status == 400
    assert "inside the daemon" not in json.loads(response.body)["error"]


@pytest.mark.parametrize(("length", "status"), [(MAX_BODY_BYTES + 1, 413), (-1, 413), ("x", 400)])
def test_a_bad_length_is_refused_without_waiting_for_the_body(ui, length, status):
    assert ui.post(SESSIONS, b"", **{"Content-Length": str(length)}).status == status


@pytest.mark.parametrize("path", ["/../server.py", "/%2e%2e/server.py", "/views/", SESSIONS])
def test_only_the_pages_own_files_are_served(ui, path):
    assert ui.request("GET", path).status == 404


@pytest.mark.parametrize("path", ["/", "/app.js", "/icon.svg", "/missing"])
def test_every_answer_carries_the_policy(ui, path):
    headers = ui.request("GET", path).headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and "*" not in policy
    assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("no-referrer", "no-store")
    assert not any(name.startswith(("Set-Cookie", "Access-Control")) for name in headers)


def test_no_secret_reaches_a_browsers_arguments_or_a_log(home):
    given = home.path / "arguments"
    browser = home.path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > "{given}"\n')
    browser.chmod(0o700)
    ui = Ui(home, "--dataset", "work", env={"BROWSER": str(browser)})
    address = urlsplit(wait_for(lambda: given.exists() and given.read_text().strip()))
    page = Path(address.path)
    assert (address.scheme, address.fragment) == ("file", "")
    assert ui.link in page.read_text() and page.stat().st_mode & 0o077 == 0

    assert json.loads(ui.enter().post("/rpc/browse.scopes").body)["dataset"] == "work"
    ui.process.terminate()
    assert ui.process.wait() == 0
    assert ui.token not in ui.process.stdout.read() and ui.process.stderr.read() == ""
    assert not page.exists()
    assert home.files_holding(ui.token) == home.files_holding(ui.link.partition("=")[2]) == []


def test_the_daemon_itself_opens_no_port(ui, lived_in):
    assert psutil.Process(lived_in.status()["pid"]).net_connections("inet") == []


def test_a_port_in_use_and_a_bad_dataset_are_explained(lived_in):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = lived_in.cli("ui", "--no-open", "--port", taken.getsockname()[1], check=False)
    assert done.returncode == 1 and "choose another with --port" in done.stderr
    assert "dataset name" in lived_in.cli("ui", "--no-open", "--dataset", "<>", check=False).stderr

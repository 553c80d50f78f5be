"""The work of hook.py. For speed it imports only C modules, and never parses JSON."""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys
import time

# Connect first, so that the daemon wakes while we load the rest. A failure shows when we send.
try:
    DAEMON = _socket.socket(_socket.AF_UNIX)
    posix.chdir(posix.environ.get(b"HOME") or b"/")
    posix.chdir((posix.environ.get(b"COGNEE_MEMD_HOME") or b".cognee/memd").removeprefix(b"~/"))
    DAEMON.setblocking(False)
    DAEMON.connect("memd.sock")  # relative, as the whole path may be too long for a socket
    DAEMON.setblocking(True)
except OSError:
    pass

from binascii import a2b_base64, b2a_base64

MAX_PAYLOAD = 64 << 20
QUICK_SECONDS, RECALL_SECONDS, SILENT_STDIN_SECONDS = 0.75, 2.6, 5.0
SLOW_STDIN_SECONDS = 120.0
RECALLS = (b"UserPromptSubmit", b"SessionStart", b"beforeSubmitPrompt", b"sessionStart")
FORWARDED = (b"COGNEE_", b"LLM_", b"EMBEDDING_", b"CLAUDE_PID=", b"HOME=")
ACCOUNTS = (b"CLAUDE_CONFIG_DIR=", b"CODEX_HOME=")  # forwarded too, for a reader
REQUEST = (
    b'{"jsonrpc":"2.0","id":1,"method":"hook","params":{"version":"%b","shim":"python",'
    b'"host":"%b","time":%f,"event_id":"%b","parent_pid":%d,"size":%d,"env":"%b","payload":"%b"}}\n'
)
STARTED, PARENT = time.time(), posix.getppid()
EVENT_ID = b"%x%b" % (int(STARTED), posix.urandom(8).hex().encode())  # sorted ids index faster
CHUNKS: "list[bytes]" = []
AWAITED = [0]
size = 0


def alarm(seconds: float) -> float:
    # It repeats, because a signal that comes just as a read begins does not interrupt it.
    return float(_signal.setitimer(_signal.ITIMER_REAL, seconds, 0.05)[0])


def give_up(*_: object) -> None:
    # Now a read that would wait fails instead. Raising here could drop bytes that were just read.
    for descriptor in AWAITED:
        posix.set_blocking(descriptor, False)


def read_payload(detached: bool = False) -> None:
    global size
    while size < 16 * MAX_PAYLOAD and (chunk := posix.read(0, 65536)):
        size += len(chunk)
        if size <= MAX_PAYLOAD:
            CHUNKS.append(chunk)
        if detached and time.time() - STARTED < SLOW_STDIN_SECONDS:
            alarm(SILENT_STDIN_SECONDS)


def request(version: bytes) -> bytes:
    host = sys.argv[1].encode() if sys.argv[1].replace("-", "").isalnum() else b""
    settings = [
        pair
        for pair in map(b"=".join, posix.environ.items())
        if pair.startswith(FORWARDED + ACCOUNTS)
    ]
    env = b2a_base64(b"\0".join(settings), newline=False)
    payload = b2a_base64(b"".join(CHUNKS) if size <= MAX_PAYLOAD else b"", newline=False)
    return REQUEST % (version, host, STARTED, EVENT_ID, PARENT, size, env, payload)


def output_from(descriptor: int) -> bytes:
    reply = b""
    while not reply.endswith(b"\n"):
        part = posix.read(descriptor, 65536)
        if not part:
            raise EOFError
        reply += part
    return a2b_base64(reply.split(b'"stdout":"')[1].split(b'"')[0])


def start_relay(version: bytes) -> int:
    """Detach a process that outlives this hook, and return the pipe that it replies on."""
    replies, relay_out = posix.pipe()
    if posix.fork():
        posix.close(relay_out)
        return replies
    posix.setsid()
    relay_in, requests = posix.pipe()
    posix.dup2(relay_out, 1)  # the host waits until nobody holds its stdout and stderr
    posix.dup2(posix.open("/dev/null", posix.O_RDWR), 2)
    if posix.fork():
        try:
            posix.close(1)
            posix.close(relay_in)
            posix.close(relay_out)
            posix.set_blocking(0, True)
            alarm(SILENT_STDIN_SECONDS)
            read_payload(detached=True)  # whatever the deadline cut off
        finally:
            with open(requests, "wb") as pipe:
                pipe.write(request(version))
            posix._exit(0)
    posix.dup2(relay_in, 0)
    python = __file__.rpartition("/")[0] + "/../.venv/bin/python"
    if not posix.access(python, posix.X_OK):
        python = sys.executable
    return posix.execv(python, [python, "-I", "-m", "cognee_memd.capture.relay"])


def ask_relay(version: bytes, seconds_left: float) -> bytes:
    # Waiting for the relay keeps a session's events in order, and relays few.
    # Stdin is the relay's now: if our alarm made it non-blocking, the relay's reads would fail.
    AWAITED[:] = [start_relay(version)]
    alarm(seconds_left + 0.01)
    return output_from(AWAITED[-1])


def forward(version: bytes) -> bytes:
    _signal.signal(_signal.SIGALRM, give_up)
    alarm(QUICK_SECONDS)
    try:
        AWAITED.append(DAEMON.fileno())
        read_payload()
        payload = b"".join(CHUNKS)
        named_at = payload.find(b'"hook_event_name"')
        named = payload[named_at : named_at + 128].split(b'"')[3:4]
        if named and named[0] in (*RECALLS, *map(str.encode, sys.argv[2:])):
            alarm(alarm(0) + RECALL_SECONDS - QUICK_SECONDS)
        DAEMON.sendall(request(version))
        return output_from(DAEMON.fileno())
    except Exception:
        seconds_left = alarm(0)
    return ask_relay(version, seconds_left)

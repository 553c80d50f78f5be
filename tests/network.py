"""Sees from the system calls whom a process and its descendants address, native code included."""

import re

ADDRESS = re.compile(r'sa_family=AF_INET6?, sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"')


class Trace:
    """Put `launcher` before a command. The tracer stays with a daemon that the command starts."""

    def __init__(self, folder):
        self.folder = folder / "trace"
        self.folder.mkdir()
        calls = "trace=execve,socket,connect,sendto,sendmsg,sendmmsg"
        strace = f'strace -DDD -f -qq --seccomp-bpf -s 80 -e {calls} -o "$0/$$"'
        # The tracer keeps stderr open, so with a pipe there the caller would wait for the daemon.
        self.launcher = ["sh", "-c", f'exec {strace} "$@" 2>>"$0/stderr"', str(self.folder)]

    def text(self):
        return "".join(file.read_text() for file in self.folder.iterdir())

    def addresses(self):
        return {(host, int(port)) for port, host in ADDRESS.findall(self.text())}

    def socket_families(self):
        return set(re.findall(r"\bsocket\((\w+)", self.text()))


def device_ids(home):
    names = re.compile(r"onnxruntime|device_?id|anon\w*_id|persistent_id", re.IGNORECASE)
    return [path for path in home.path.rglob("*") if names.search(path.name)]

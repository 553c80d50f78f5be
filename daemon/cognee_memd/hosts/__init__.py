"""One adapter for each agent. Nothing further in branches on a host's name."""

from cognee_memd.hosts import claude_code, codex, cursor, opencode
from cognee_memd.hosts.adapter import Host

HOSTS: dict[str, Host] = {
    host.name: host for host in (claude_code.HOST, codex.HOST, cursor.HOST, opencode.HOST)
}

"""One adapter for each agent. Nothing further in branches on a host's name."""

from cognee_memd.hosts.adapter import Host
from cognee_memd.hosts.claude_code import hooks as claude_code
from cognee_memd.hosts.codex import hooks as codex
from cognee_memd.hosts.cursor import hooks as cursor
from cognee_memd.hosts.opencode import hooks as opencode

HOSTS: dict[str, Host] = {
    host.name: host for host in (claude_code.HOST, codex.HOST, cursor.HOST, opencode.HOST)
}

"""What every HTTP client of ours has in common. Import it off the event loop: httpx is slow."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

import httpx

CONNECT_SECONDS = 5


def client_for(url: str) -> httpx.AsyncClient:
    authorities = httpx.create_ssl_context()
    authorities.load_default_certs()  # a team's server is often signed by the company's own
    return httpx.AsyncClient(
        verify=authorities,
        trust_env=not is_loopback(url),  # a proxy would reach its own loopback
        timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
    )


def is_loopback(url: str) -> bool:
    with suppress(ValueError):
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    return False

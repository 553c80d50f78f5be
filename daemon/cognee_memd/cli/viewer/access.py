"""Who may use the viewer.

Every user of the machine can reach loopback, and a clicked link ends up in a browser's arguments.
So a link holds a ticket that works once, and the page trades it for the token. Both stay out of
cookies, which every other port would be sent.
"""

import secrets
from threading import Lock

SECRET_BYTES = 24


class Access:
    def __init__(self) -> None:
        self.ticket = secrets.token_urlsafe(SECRET_BYTES)
        self._token = secrets.token_urlsafe(SECRET_BYTES)
        self._redeeming = Lock()

    def redeem(self, ticket: str) -> str | None:
        """Trade the ticket for the token. A new ticket takes its place."""
        with self._redeeming:
            if not same(ticket, self.ticket):
                return None
            self.ticket = secrets.token_urlsafe(SECRET_BYTES)
            return self._token

    def admits(self, token: str) -> bool:
        return same(token, self._token)


def same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())

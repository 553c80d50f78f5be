"""Runs the cognee server behind a check that admits only our own account.

    python -P gate.py HOST PORT ACCOUNT_FILE

It runs in the server's environment, so it imports nothing of ours. cognee itself lets anyone
register, and has routes that spend the model without a login. So the check stands before every
route, and also shuts out accounts that were made earlier.
"""

import hmac
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

CHOSEN_KEY = "COGNEE_MEMD_CHOSEN_KEY"  # the variable that holds the user's own COGNEE_API_KEY
REFUSAL = b'{"detail": "this server admits only the account of the cognee-memd that runs it"}'


class Gate:
    def __init__(self, app: Any, account: Path, chosen_key: str) -> None:
        self._app = app
        self._account = account
        self._secrets = {chosen_key}

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan" or self._admits(scope):
            await self._app(scope, receive, send)
        else:
            headers = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": 401, "headers": headers})
            await send({"type": "http.response.body", "body": REFUSAL})

    def _admits(self, scope: dict[str, Any]) -> bool:
        if (scope["method"], scope["path"]) == ("GET", "/health"):
            return True
        # The password stands in for the key while the account is being made.
        headers = dict(scope["headers"])
        offered = headers.get(b"x-memd-password") or headers.get(b"x-api-key", b"")
        if not self._knows(offered):
            with suppress(OSError, ValueError):  # it is written once the server is up
                account = json.loads(self._account.read_bytes())
                self._secrets |= {account.get("password", ""), account.get("key", "")}
        return self._knows(offered)

    def _knows(self, offered: bytes) -> bool:
        return any(hmac.compare_digest(offered, each.encode()) for each in self._secrets if each)


def main(host: str, port: str, account: str) -> None:
    import structlog.dev as logs
    import uvicorn

    # The server's boxed tracebacks block it for a minute after a failed sync, and wrap a quoted
    # key across lines, where it could not be scrubbed. It has no setting for plain ones.
    logs.RichTracebackFormatter.__call__ = staticmethod(logs.plain_traceback)
    from cognee.api.client import app

    gate = Gate(app, Path(account), os.environ.pop(CHOSEN_KEY))
    uvicorn.run(gate, host=host, port=int(port), ws="none", access_log=False)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""A scripted OpenAI-compatible endpoint, which writes one rule if it is sent the correction."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CORRECTION = "no, jenkins bounces it unless the ticket number is in front of the commit message"
RULE = "Put the ticket number in front of the commit message, or jenkins bounces it."


def lessons_for(text):
    """What a capable model would reply."""
    if CORRECTION not in text:
        return '{"lessons": []}'
    turn = re.findall(r"\b[0-9a-f]{12}\b", text.partition(CORRECTION)[0])[-1]
    quote = {"turn": turn, "speaker": "user", "text": CORRECTION}
    return json.dumps(
        {"id": "a", "kind": "rule", "statement": RULE, "quotes": [quote], "weight": 3}
    )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers["Authorization"]
        self.server.requests.append(request | {"key": key, "path": self.path})
        self.server.open.wait()
        content = self.server.reply(request["messages"][-1]["content"])
        usage = {"prompt_tokens": 900, "completion_tokens": 40}
        body = {"choices": [{"message": {"content": content}}], "usage": usage}
        with suppress(ConnectionError):
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(json.dumps(body if self.server.status == 200 else key).encode())

    def log_message(self, *_):
        pass


class Endpoint(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.status, self.reply = [], 200, lessons_for
        self.open = threading.Event()  # cleared, it holds its replies back
        self.open.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.open.set()
        self.shutdown()
        self.server_close()

"""A stand-in for the cognee server, for faults that the real one cannot be made to show.

`server.fault = function` sees each request first. It returns None to let it through, or a Reply.
It may also sleep, or call `request.perform()` and then return HANG_UP.
"""

import email
import json
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cognee_memd.cognee.api.records import CLOSING

HANG_UP = object()


def answer_of(entry):
    return entry.get("answer", "").removesuffix(CLOSING)


@dataclass
class Reply:
    status: int
    body: object = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    server: "FakeServer"
    route: str
    key: str
    body: dict

    @property
    def is_write(self):
        return self.route == "POST remember/entry"

    def perform(self):
        with self.server.lock:
            return self.server.respond(self)


def form_in(content_type, raw):
    form = {}
    for part in email.message_from_bytes(
        f"Content-Type: {content_type}\n\n".encode() + raw
    ).get_payload():
        name = part.get_param("name", header="Content-Disposition")
        form.setdefault(name, []).append(part.get_payload(decode=True).decode())
    return form


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0].removeprefix("/api/v1/")
        body = json.loads(raw) if raw.startswith(b"{") else {}
        if "multipart" in self.headers.get("Content-Type", ""):
            body = form_in(self.headers["Content-Type"], raw)
        request = Request(self.server, f"{self.command} {path}", self.headers["X-Api-Key"], body)
        self.server.requests.append(request)
        reply = self.server.fault(request) or request.perform()
        if reply is HANG_UP:
            return
        content = reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content.encode())

    do_GET = do_POST = do_DELETE = handle_any

    def log_message(self, *_):
        pass


class FakeServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.closing = threading.Event()
        self.users = {}  # by key
        self.connections = set()  # the users who have registered one
        self.requests = []
        self.datasets = []
        self.cache = {}  # a session's entries
        self.watermarks = {}
        self.writers = {}  # a session's user and dataset
        self.documents = {}  # id: (tags, text)
        self.passage = slice(None)  # the part of each document that a search returns
        self.heal()
        self.settings = self.account("owner")

    def heal(self):
        self.fault = lambda request: None

    def account(self, user):
        key = uuid.uuid4().hex
        self.users[key] = user
        return {"COGNEE_BASE_URL": self.url, "COGNEE_API_KEY": key}

    def add_dataset(self, name, owner):
        self.datasets.append({"id": str(uuid.uuid4()), "name": name, "ownerId": owner})
        return self.datasets[-1]

    def count(self, route):
        return sum(request.route == route for request in self.requests)

    def entries(self):
        return [entry for entries in list(self.cache.values()) for entry in entries]

    def answers(self):
        return [answer_of(entry) for entry in self.entries() if entry["type"] == "qa"]

    def graph(self):
        return "".join(text for _, text in list(self.documents.values()))

    def respond(self, request):
        if request.route.startswith("GET /health"):
            return Reply(200, {"status": "ready", "version": "fake", "components": {}})
        if request.key not in self.users:
            return Reply(401, {"detail": "Unauthorized"})
        user, body = self.users[request.key], request.body
        match request.route.replace("/", " ").split():
            case ["GET", "users", "me"]:
                return Reply(200, {"id": user})
            case ["POST", "agents", "register"]:
                self.connections.add(user)
                return Reply(201, {"user_id": user})
            case ["GET", "agents", "connections", "me"] if user in self.connections:
                return Reply(200, {"agent": {"user_id": user}})
            case ["GET", "datasets"]:
                return Reply(200, self.datasets)
            case ["POST", "datasets"]:
                return Reply(200, self.add_dataset(body["name"], user))
            case ["POST", "remember", "entry"]:
                self.cache.setdefault(body["session_id"], []).append(body["entry"])
                self.writers[body["session_id"]] = (user, body["dataset_id"])
                return Reply(200, {"entry_id": "1"})
            case ["POST", "remember"]:
                (text,) = body["data"]
                self.documents[str(uuid.uuid5(uuid.NAMESPACE_OID, text))] = (body["node_set"], text)
                return Reply(200, {"status": "completed"})
            case ["GET", "sessions", name] if name in self.cache:
                qas = [entry for entry in self.cache[name] if entry["type"] == "qa"]
                traces = [entry for entry in self.cache[name] if entry["type"] == "trace"]
                counts = {"msg_count": len(qas), "tool_calls": len(traces)}
                return Reply(200, counts | {"qas": qas[-20:], "traces": traces[-20:]})
            case ["DELETE", "sessions", name] if name in self.cache:
                self.expire(name)
                return Reply(200)
            case ["POST", "improve"]:
                self.improve(*body["session_ids"])
                return Reply(200, {"status": "completed"})
            case ["POST", "recall"]:
                found = [(id, text[self.passage]) for id, (_, text) in self.documents.items()]
                return Reply(200, [{"text": t, "metadata": {"data_id": id}} for id, t in found])
            case ["GET", "datasets", _, "data"]:
                tagged = [(id, {"node_set": tags}) for id, (tags, _) in self.documents.items()]
                return Reply(200, [{"id": id, "externalMetadata": tags} for id, tags in tagged])
            case ["GET", "datasets", _, "data", id, "raw"]:
                return Reply(200, self.documents[id][1])
            case ["POST", "forget"]:
                self.documents.pop(body.get("data_id"), None)
                return Reply(200)
        return Reply(404, {"detail": "not found"})

    def expire(self, name):
        del self.cache[name]
        self.watermarks.pop(name, None)

    def improve(self, name):
        new = self.cache.get(name, [])[self.watermarks.get(name, 0) :]
        self.watermarks[name] = len(self.cache.get(name, []))
        pairs = [(entry["question"], entry["answer"]) for entry in new if entry["type"] == "qa"]
        if text := "".join(f"Question: {q}\n\nAnswer: {a}\n\n" for q, a in pairs):
            self.documents[str(uuid.uuid4())] = ([name], f"Session ID: {name}\n\n{text}")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

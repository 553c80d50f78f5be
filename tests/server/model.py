"""A scripted OpenAI-style model for the cognee server: hashed-word embeddings, canned graphs."""

import json
import math
import re
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

DIMENSIONS = 256
KEY = "-".join(["scripted", "llm", "key"])


def embed(text):
    vector = [0.01] + [0.0] * (DIMENSIONS - 1)
    for word in set(re.findall(r"[a-z]{4,}", text.lower())):
        vector[zlib.crc32(word[:6].encode()) % DIMENSIONS] += 1
    length = math.hypot(*vector)
    return [value / length for value in vector]


def graph_of(text):
    longest = sorted(set(re.findall(r"[a-z]{6,}", text.lower())), key=lambda w: (-len(w), w))[:4]
    nodes = [{"id": w, "name": w, "type": "Concept", "description": w} for w in longest]
    edges = [
        {"source_node_id": a, "target_node_id": b, "relationship_name": "relates_to"}
        for a, b in pairwise(longest)
    ]
    return {"nodes": nodes, "edges": edges}


def answer(schema, text):
    """A sentence that starts with "Lesson:" is carried through to a lesson document."""
    lessons = sorted(set(re.findall(r"Lesson: [\w ]+\.", text)))[:1]
    match schema:
        case "KnowledgeGraph":
            return graph_of(text)
        case "SummarizedContent":
            return {"summary": text[:200], "description": ""}
        case "AgentContextExtraction":
            found = {"section": "environment_facts", "confidence": 0.95}
            return {"lessons": [{**found, "content": lesson} for lesson in lessons]}
        case "CuratorBatchOutput":
            return {"lessons": [{"working_statement": lesson} for lesson in lessons]}
        case "WrittenLesson":
            return {"accept": bool(lessons), "statement": "".join(lessons)}
    return {}


def reply_to(system, text, schema=None):
    """Without a `response_format`, the server quotes the schema in its instructions."""
    titles = re.findall(r'^  "title": "(\w+)"', system, re.MULTILINE)
    schema = schema or next(iter(titles), None)
    return json.dumps(answer(schema, text)) if schema else "ok"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        key = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.path.endswith("/embeddings"):
            texts = request["input"] if isinstance(request["input"], list) else [request["input"]]
            data = [{"index": i, "embedding": embed(text)} for i, text in enumerate(texts)]
            self.send(200, {"object": "list", "model": "scripted", "data": data, "usage": usage})
        elif key != KEY:
            error = {"message": f"Incorrect API key provided: {key}", "code": "invalid_api_key"}
            self.send(401, {"error": error})
        elif self.server.broken:
            self.send(
                401, {"error": {"message": "This key was revoked", "code": "invalid_api_key"}}
            )
        else:
            self.server.calls += 1
            schema = request.get("response_format", {}).get("json_schema", {}).get("name")
            system, text = (str(request["messages"][i]["content"]) for i in (0, -1))
            message = {"role": "assistant", "content": reply_to(system, text, schema)}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            self.send(200, {"id": "1", "model": "scripted", "choices": [choice], "usage": usage})

    def send(self, status, reply):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


class GraphModel(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls = 0
        self.broken = False
        url = f"http://127.0.0.1:{self.server_port}/v1"
        self.settings = {
            "LLM_API_KEY": KEY,
            "LLM_ENDPOINT": url,
            "EMBEDDING_ENDPOINT": url,
            "EMBEDDING_DIMENSIONS": str(DIMENSIONS),
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

"""A scripted language model on loopback that speaks the agents' APIs.

    with ScriptedModel() as model:
        model.script = [Call("Bash", {"command": "make test"}), Say("Done.")]
        ...  # run the agent against model.url
        assert "because" in model.heard()

When the script has run out, and for titles and summaries, the answer
is `model.fallback(request)`.
"""

import json
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    text: str
    tokens: int = 100  # the input size to report: a large one makes the agent compact


@dataclass
class Call:
    tool: str
    arguments: dict | str  # a string for Codex's apply_patch
    tokens: int = 100
    namespace: str | None = None  # Codex groups some of its tools


@dataclass
class Hang:
    """Never finish the answer, so that the agent can be stopped in the middle of a turn."""

    after: str = ""  # what is streamed first


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def anthropic_events(replies):
    usage = {"input_tokens": replies[0].tokens, "output_tokens": 5}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for index, reply in enumerate(replies):
        if isinstance(reply, Say):
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": reply.text}
        else:
            block = {"type": "tool_use", "id": new_id("toolu"), "name": reply.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "end_turn" if isinstance(replies[-1], Say) else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses_events(replies):
    response = {"id": new_id("resp")}
    yield {"type": "response.created", "response": response}
    for reply in replies:
        if isinstance(reply, Say):
            content = [{"type": "output_text", "text": reply.text}]
            item = {"type": "message", "role": "assistant", "content": content}
        elif reply.tool == "tool_search":  # how Codex's model finds MCP tools
            item = {"type": "tool_search_call", "execution": "client", "arguments": reply.arguments}
        elif isinstance(reply.arguments, str):
            item = {"type": "custom_tool_call", "name": reply.tool, "input": reply.arguments}
        else:
            arguments = json.dumps(reply.arguments)
            item = {"type": "function_call", "name": reply.tool, "arguments": arguments}
            item["namespace"] = reply.namespace
        ids = {"id": new_id("item"), "call_id": new_id("call")}
        yield {"type": "response.output_item.done", "item": item | ids}
    tokens = replies[0].tokens
    usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def chat_events(replies):
    for index, reply in enumerate(replies):
        if isinstance(reply, Say):
            delta = {"content": reply.text}
        else:
            function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
            call = {"index": index, "id": new_id("call"), "type": "function", "function": function}
            delta = {"tool_calls": [call]}
        yield {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    reason = "stop" if isinstance(replies[-1], Say) else "tool_calls"
    tokens = replies[0].tokens
    usage = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}


def gemini_events(replies):
    parts = [
        {"text": reply.text}
        if isinstance(reply, Say)
        else {"functionCall": {"name": reply.tool, "args": reply.arguments}}
        for reply in replies
    ]
    tokens = replies[0].tokens
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 5, "totalTokenCount": tokens + 5}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": usage}


APIS = {
    "/v1beta/models/scripted:streamGenerateContent": gemini_events,
    "/v1/messages": anthropic_events,
    "/v1/responses": responses_events,
    "/v1/chat/completions": chat_events,
}


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def text_of(request):
    """Everything that a request says to the model, but for its tool definitions."""
    return "\n".join(strings_in({**request, "tools": None}))


def is_a_step(request):
    """Not a title or a summary. Claude Code and Codex offer tools with those too."""
    # Not the last message alone: a notice of tools that connected late can follow the instruction.
    asides = ("Respond with TEXT ONLY", '"thread_source":"thread_title"')
    asides += ("You MUST summarize the conversation above",)  # OpenCode 2
    return bool(request.get("tools")) and not any(aside in text_of(request) for aside in asides)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        events = APIS.get(self.path.partition("?")[0])
        if events is None:
            self.send_error(404)
            return
        request = json.loads(body)
        reply = self.server.reply_to(request)
        if callable(reply):
            reply = reply(request)
        with suppress(ConnectionError):
            if isinstance(reply, Hang):
                if reply.after:
                    self.stream(events([Say(reply.after)]), until=reply.after)
                self.server.hanging.set()
                self.server.closing.wait()
                return
            self.stream(events(reply if isinstance(reply, list) else [reply]))
            if events is chat_events:
                self.wfile.write(b"data: [DONE]\n\n")

    def stream(self, events, until=None):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            if until in strings_in(event):
                return

    def log_message(self, *_):
        pass


class ScriptedModel(ThreadingHTTPServer):
    """`script` holds a reply per request: a Say, Call or Hang, a list of Says and Calls to give
    at once, or a function of the request that returns one of those.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        self.fallback = lambda request: Say("Noted.")
        self.hanging = threading.Event()
        self.closing = threading.Event()

    def reply_to(self, request):
        self.requests.append(request)
        if is_a_step(request) and self.script:
            return self.script.pop(0)
        return self.fallback(request)

    def converse(self, scripts):
        """Scripts for chats that run side by side, each by a text that only its requests hold."""

        def reply(request):
            script = next(script for text, script in scripts.items() if text in text_of(request))
            return script.pop(0) if script and is_a_step(request) else Say("Noted.")

        self.fallback = reply

    def heard(self):
        """The text of the agent's latest request, passing over titles and summaries."""
        return text_of(next(r for r in reversed(self.requests) if is_a_step(r)))

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def claude_environment(model):
    """What Claude Code needs, beside a scratch HOME, to talk to `model` and to nothing else."""
    return {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "scripted",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

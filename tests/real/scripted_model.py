"""A model on loopback that makes its tool calls in turn and then answers, in four wire protocols."""

import json
import threading
import uuid
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# The output includes the thinking.
INPUT_TOKENS, OUTPUT_TOKENS, THINKING_TOKENS = 1000, 50, 30
HELD_CREDIT = "This request would exceed your available credits given your current in-flight requests."
ERRORS = {
    401: ("authentication_error", "invalid_api_key", "UNAUTHENTICATED", "Incorrect API key provided"),
    402: ("billing_error", "in_flight_budget_exhausted", "FAILED_PRECONDITION", HELD_CREDIT),
    429: ("rate_limit_error", "rate_limit_exceeded", "RESOURCE_EXHAUSTED", "Slow down"),
}


def new_id():
    return uuid.uuid4().hex


def anthropic(call, text):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{new_id()}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{new_id()}", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message | {"type": "message"}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_responses(call, text):
    if call:
        item = {"type": "function_call", "call_id": new_id(), "name": call[0], "arguments": json.dumps(call[1])}
        if "." in call[0]:
            item["namespace"], item["name"] = call[0].split(".")
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    usage |= {"output_tokens_details": {"reasoning_tokens": THINKING_TOKENS}}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "response_1", "usage": usage}},
    ]


def openai_chat(call, text):
    message = {"role": "assistant", "content": None if call else text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [{"index": 0, "id": new_id(), "type": "function", "function": function}]
    # With both keys, one object serves as a chunk and as a whole reply.
    choice = {"index": 0, "delta": message, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage |= {"completion_tokens_details": {"reasoning_tokens": THINKING_TOKENS}}
    return [{"id": "chat_1", "created": 1, "model": "scripted", "choices": [choice], "usage": usage}]


def gemini(call, text):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS - THINKING_TOKENS}
    usage |= {"thoughtsTokenCount": THINKING_TOKENS, "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS}
    return [{"candidates": [candidate], "usageMetadata": usage}]


# A part of the path, the protocol there, and what marks each tool's result in a request.
PROTOCOLS = [
    ("/v1/messages", anthropic, '"tool_result"'),
    ("/v1/responses", openai_responses, '"function_call_output"'),
    ("/v1/chat/completions", openai_chat, '"tool_call_id"'),
    ("enerateContent", gemini, '"functionResponse"'),
]


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls: list[tuple[str, dict]] = []
        self.text = ""
        # The calls and the answer for a request's body.
        self.script: Callable[[str], tuple[list, str]] = lambda _: (self.calls, self.text)
        self.error_status: Callable[[], int | None] = lambda: None
        self.authorization = ""  # That of the latest request.
        self.requests: list[dict] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, body = self.server, self.rfile.read(int(self.headers["content-length"])).decode()
        known = [(reply, marker) for path, reply, marker in PROTOCOLS if path in self.path]
        if not known:
            return self.send_error(404)
        (reply, result_marker), request = known[0], json.loads(body)
        model.requests.append(request)
        model.authorization = self.headers.get("authorization", "")
        if status := model.error_status():
            kind, code, name, message = ERRORS[status]
            error = {"type": kind, "code": status if reply is gemini else code, "status": name, "message": message}
            return self.answer(status, "application/json", json.dumps({"type": "error", "error": error}))
        calls, text = model.script(body)
        events = reply(next(iter(calls[body.count(result_marker) :]), None), text)
        if not request.get("stream") and "alt=sse" not in self.path:
            return self.answer(200, "application/json", json.dumps(events[0]))
        names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        stream = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))
        return self.answer(200, "text/event-stream", stream)

    def answer(self, status, content_type, text):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(text.encode())))
        if status == 429:
            self.send_header("retry-after", "1")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass

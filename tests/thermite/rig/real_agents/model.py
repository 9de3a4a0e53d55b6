"""A scripted stand-in for a model, behind Anthropic's Messages API and OpenAI's Responses API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Model(ThreadingHTTPServer):
    """Makes each of `calls`, a tool's name and its arguments, in turn, and then says `answer`.

    With `fills_context`, it says of its last call that the context is full, and makes none after that.
    """

    def __init__(self, calls, answer, *, port, fills_context=False):
        super().__init__(("127.0.0.1", port), _Handler)
        self.calls, self.answer, self.fills_context = calls, answer, fills_context
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def reply_to(self, request):
        """The next call with its id, or None for the answer, and how many tokens the context holds."""
        self.requests.append(request)
        done = len(results_in(request))
        call = (f"call_{done}", *self.calls[done]) if done < len(self.calls) else None
        if self.fills_context and done == len(self.calls) - 1:
            self.calls = []
            return call, 990_000
        return call, 100


def results_in(request):
    """What each call so far answered, as text."""
    blocks = [block for message in request.get("messages", ()) for block in message["content"]]
    return [
        _text(block.get("content") or block.get("output") or "")
        for block in blocks + request.get("input", [])
        if isinstance(block, dict) and block.get("type") in ("tool_result", "function_call_output")
    ]


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _messages(call, tokens, answer):
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
    usage = {"input_tokens": tokens, "output_tokens": 10}
    message = {"id": f"msg_{call and call[0]}", "type": "message", "role": "assistant", "content": []}
    yield "message_start", {"message": {**message, "model": "stand-in", "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield "message_stop", {}


def _responses(call, tokens, answer):
    if call:
        namespace, _, name = call[1].rpartition(".")
        item = {"type": "function_call", "call_id": call[0], "name": name, "arguments": json.dumps(call[2])}
        item |= {"namespace": namespace} if namespace else {}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    yield "response.created", {"response": {"id": "response"}}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {"id": "response", "usage": usage}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = {"/v1/messages": _messages, "/v1/responses": _responses}.get(self.path.partition("?")[0])
        if not api:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, data in api(*self.server.reply_to(request), self.server.answer):
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n".encode())
        return None

    def log_message(self, *_):
        pass

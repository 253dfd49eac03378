"""Just enough of the Anthropic, OpenAI and Gemini APIs, on loopback, to make a client work or hit a limit."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLY, LIMIT = "reply", "limit"


class MockApi(ThreadingHTTPServer):
    """Each request of the agent's loop takes the next step, and the last step repeats. Any other step is a command."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset, self.used = int(time.time()) + 7200, 40
        self.play(REPLY)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, *steps):
        self.steps, self.requests, self.limited_at = list(steps), [], None

    def next_step(self, body):
        self.requests.append(json.dumps(body, ensure_ascii=False))
        step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
        if step == LIMIT:
            self.limited_at = self.limited_at or time.monotonic()
        return step

    def handle_error(self, request, address):
        """Clients hang up as they please."""


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        route = self.path.partition("?")[0]
        if route.endswith("/messages"):
            self.anthropic(self.server.next_step(body) if body.get("tools") else REPLY, body["model"])
        elif route.endswith("/responses"):
            self.openai(self.server.next_step(body))
        elif route.endswith("/chat/completions"):
            self.chat(self.server.next_step(body) if body.get("tools") else REPLY)
        elif route.endswith("enerateContent"):
            self.gemini(self.server.next_step(body) if "stream" in route else None)
        else:
            self.send_error(404)

    def answer(self, status, headers, content):
        streamed = isinstance(content, list)
        events = ((f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in content)
        data = ("".join(events) if streamed else json.dumps(content)).encode()
        kind = "text/event-stream" if streamed else "application/json"
        self.send_response(status)
        for name, value in {**headers, "content-type": kind, "content-length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def anthropic(self, step, model):
        api, name = self.server, f"n{time.time_ns()}"
        status, used = ("rejected", 1) if step == LIMIT else ("allowed", api.used / 100)
        quota = {"status": status, "reset": api.reset, "representative-claim": "five_hour"}
        quota |= {"5h-status": status, "5h-reset": api.reset, "5h-utilization": used}
        headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in quota.items()}
        if step == LIMIT:
            return self.answer(429, headers, {"type": "error", "error": {"type": "rate_limit_error", "message": "No."}})
        if step == REPLY:
            block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}, "end_turn"
        else:
            block, stop = {"type": "tool_use", "id": f"toolu_{name}", "name": "Bash", "input": {}}, "tool_use"
            delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": step})}
        tokens = {"input_tokens": 10, "output_tokens": 5}
        message = {"id": name, "type": "message", "role": "assistant", "model": model, "content": [], "usage": tokens}
        events = [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": tokens},
            {"type": "message_stop"},
        ]
        return self.answer(200, headers, events)

    def openai(self, step):
        api, name = self.server, f"n{time.time_ns()}"
        window = {"used-percent": 100 if step == LIMIT else api.used, "window-minutes": 300, "reset-at": api.reset}
        headers = {f"x-codex-primary-{key}": value for key, value in window.items()}
        if step == LIMIT:
            return self.answer(429, headers, {"error": {"type": "usage_limit_reached", "resets_at": api.reset}})
        if step == REPLY:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        else:
            arguments = json.dumps({"cmd": step, "yield_time_ms": 20_000})
            item = {"type": "function_call", "call_id": name, "name": "exec_command", "arguments": arguments}
        tokens = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        events = [
            {"type": "response.created", "response": {"id": name}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": name, "usage": tokens}},
        ]
        return self.answer(200, headers, events)

    def chat(self, step):
        reset = self.server.reset
        if step == LIMIT and self.path.startswith("/tencent"):
            when = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(reset + 8 * 3600))
            return self.answer(429, {}, {"code": 6004, "msg": f"将在 {when} UTC+8 重置"})
        if step == LIMIT:
            error = {"type": "usage_limit_reached", "message": "The usage limit has been reached"}
            return self.answer(429, {"retry-after": reset - int(time.time())}, {"error": error})
        choices = {"delta": {"role": "assistant", "content": "Done."}}, {"delta": {}, "finish_reason": "stop"}
        return self.answer(200, {}, [{"id": f"n{time.time_ns()}", "choices": [{"index": 0, **c}]} for c in choices])

    def gemini(self, step):
        if step == LIMIT:
            wait = self.server.reset - int(time.time())
            cause = {"reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"}
            details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", **cause}]
            message = f"You have exhausted your capacity on this model. Your quota will reset after {wait}s."
            return self.answer(429, {}, {"error": {"code": 429, "message": message, "details": details}})
        part = (
            {"text": "Done."}
            if step in (REPLY, None)
            else {"functionCall": {"name": "list_directory", "args": {"dir_path": "."}}}
        )
        reply = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
        return self.answer(200, {}, [reply] if step else reply)

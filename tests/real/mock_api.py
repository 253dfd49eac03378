"""A model API on loopback that follows a script. `wires/` has the formats that it speaks."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

REPLY, LIMIT = "reply", "limit"


class Tool(NamedTuple):
    """A step that calls one of the client's tools."""

    name: str
    arguments: dict | str  # text, for a tool that takes no JSON


class Answer(NamedTuple):
    """What a wire returns. As a step it is sent as it is. A list is sent as a stream of events."""

    status: int
    content: dict | list
    headers: dict | None = None


class MockApi:
    """Each request of the agent's loop takes the next step, and the last step repeats. Any other text is a command."""

    def __init__(self):
        self.reset, self.used = int(time.time()) + 7200, 40
        self.refusal = None  # an Answer to every request, also those for titles and summaries
        self.refused = 0
        self.play(REPLY)

    def play(self, *steps):
        self.steps, self.requests, self.limited_at = list(steps), [], None

    def next_step(self, body):
        if "single-line task title" in str(body):  # Codex's terminal asks for one beside the turn, with its tools
            return REPLY
        self.requests.append(json.dumps(body, ensure_ascii=False))
        step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
        if step == LIMIT:
            self.limited_at = self.limited_at or time.monotonic()
        return step

    def _refuse(self):
        self.refused += bool(self.refusal)
        return self.refusal

    def serve(self, wire, pages=None, missing=501):
        """The address of a new port, at which `wire(api, route, body)` gives the Answer to each POST, or None.

        `pages` has, by route, what a GET is answered with. Any other gets the status `missing`.
        """
        server = _Server(("127.0.0.1", 0), _Handler)
        server.pages, server.missing = pages or {}, missing
        server.answer = lambda route, body: self._refuse() or wire(self, route, body)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"


class _Server(ThreadingHTTPServer):
    daemon_threads = True

    def handle_error(self, request, address):
        """Clients hang up as they please."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        page = self.server.pages.get(self.path.partition("?")[0])
        self._send(*(Answer(self.server.missing, {}) if page is None else Answer(200, page)))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self._send(*(self.server.answer(self.path.partition("?")[0], body) or Answer(404, {})))

    def _send(self, status, content, headers):
        streamed = isinstance(content, list)
        data = ("".join(map(_event, content)) if streamed else json.dumps(content)).encode()
        kind = "text/event-stream" if streamed else "application/json"
        self.send_response(status)
        for name, value in {**(headers or {}), "content-type": kind, "content-length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


def _event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"

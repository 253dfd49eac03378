"""`git http-backend` on loopback, behind a password, with the faults of a real network."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class GitServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, repository):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repository = repository
        self.url = f"http://127.0.0.1:{self.server_port}/{repository.name}"
        self.answering = threading.Event()  # cleared, it accepts connections and then says nothing
        self.answering.set()
        self.push_replies_to_lose = 0
        self.refused_logins = 0
        self.is_public = False  # whether it can be read with no login
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """Clients are killed on purpose."""


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        server.answering.wait(60)
        needs_login = not server.is_public or "receive-pack" in self.path
        if needs_login and self.headers["authorization"] != "Basic " + base64.b64encode(b"dev:sesame").decode():
            server.refused_logins += "authorization" in self.headers
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="index"\r\nContent-Length: 0\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(server.repository.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("git-protocol", ""),
            "REMOTE_USER": "dev",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("content-type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("content-encoding", ""),
        }
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        output = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True).stdout
        if path.endswith("git-receive-pack") and server.push_replies_to_lose:
            server.push_replies_to_lose -= 1
            return
        status = output[8:11] if output.startswith(b"Status: ") else b"200"
        self.wfile.write(b"HTTP/1.0 " + status + b" -\r\n" + output)

    do_POST = do_GET

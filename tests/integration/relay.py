"""A relay in front of a real Prometheus, which records requests and can spoil the answers."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import requests


class Relay(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.forms = []
        self.headers = []
        self.spoil = None  # given the form and the true body, returns a status and a body
        self.extra_headers = {}

    def ranges(self, word):
        """The start and end of each range query that has this word."""
        asked = [form for form in self.forms if "step" in form and word in form["query"]]
        return [(int(form["start"]), int(form["end"])) for form in asked]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.server.forms.append(form)
        self.server.headers.append(self.headers)
        answer = requests.post(self.server.upstream + self.path, form, timeout=60)
        spoiled = self.server.spoil and self.server.spoil(form, answer.content)
        status, body = spoiled or (answer.status_code, answer.content)
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            for header in self.server.extra_headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def relay(upstream):
    with Relay(upstream) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

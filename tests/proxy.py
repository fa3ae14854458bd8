"""A loopback proxy in front of a real server, for the faults that the server does not show by itself."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Answer:
    """With `raw`, the body is pieces of bytes that go to the socket as they come, without any head."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)
    raw: bool = False

    def with_rows(self, change):
        """For results in JSON or XML. A row of XML is its text."""
        if self.body.lstrip().startswith(b"{"):
            document = json.loads(self.body)
            document["results"]["bindings"] = change(document["results"]["bindings"])
            self.body = json.dumps(document).encode()
        elif found := re.search(rb"<result>.*</result>", self.body, re.S):
            rows = change(re.findall(rb"<result>.*?</result>", found[0], re.S))
            self.body = self.body[: found.start()] + b"".join(rows) + self.body[found.end() :]
        return self


HANG_UP = Answer(body=[], raw=True)


@dataclass
class Request:
    number: int
    path: str
    headers: Message
    body: bytes
    upstream: str

    @property
    def form(self):
        return {name: values[0] for name, values in parse_qs(self.body.decode()).items()}

    @property
    def query(self):
        return self.form.get("query", "")

    @property
    def is_page(self):
        """Of a download, and not of the look-ups around it."""
        return (
            self.query.startswith("SELECT ?s ")
            and "OFFSET" in self.query
            and "urn:kbsparql:reviews" in self.query
        )

    def forward(self, path=None):
        connection = HTTPConnection(urlsplit(self.upstream).netloc)
        try:
            connection.request("POST", path or self.path, self.body, dict(self.headers))
            reply = connection.getresponse()
            framing = ("content-length", "transfer-encoding", "connection")
            headers = {name.title(): it for name, it in reply.getheaders() if name.lower() not in framing}
            return Answer(reply.status, reply.read(), headers)
        finally:
            connection.close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.seen.append(request := Request(len(proxy.seen), self.path, self.headers, body, proxy.upstream))
        answer = proxy.rule(request) or request.forward()
        with suppress(OSError):
            if not answer.raw:
                self.send_response_only(answer.status)
                for name, value in ({"Content-Length": len(answer.body)} | answer.headers).items():
                    if value is not None:
                        self.send_header(name, value)
                self.end_headers()
            for piece in answer.body if answer.raw else [answer.body]:
                self.wfile.write(piece)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def proxy(upstream, rule=lambda _: None):
    """Has `url`, the requests `seen`, and a `rule` that answers one, or returns None to pass it on."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.upstream, server.rule, server.seen = upstream, rule, []
        server.origin = f"http://127.0.0.1:{server.server_port}"
        server.url = server.origin + "/sparql"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

"""A loopback HTTP proxy that misbehaves to order, in front of one of the test servers."""

import http.client
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

FRAMING = ("transfer-encoding", "connection")


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes = b""
    gcs_body: bytes = b""  # Takes the place of `body` for GCS, whose errors are JSON.


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    port: int

    def forward(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(self.method, self.path, self.body or None, dict(self.headers))
        response = connection.getresponse()
        headers = {
            name.lower(): value for name, value in response.getheaders() if name.lower() not in FRAMING
        }
        reply = Reply(response.status, headers, response.read())
        connection.close()
        return reply

    def commits(self, version):
        """Whether this request creates that commit. GCS names the object in the body."""
        name = f"_delta_log/{version:020}.json"
        return self.method in ("PUT", "POST") and (
            name in unquote(self.path) or name.encode() in self.body[:999]
        )


def refusal(status, code, message="as ordered", **headers):
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
    gcs_body = json.dumps({"error": {"code": status, "message": message}}).encode()
    return Reply(
        status, {"content-type": "application/xml", "x-ms-error-code": code} | headers, body, gcs_body
    )


@contextmanager
def listening(answer, server=None, tls=None):
    """Yields a port. `answer` takes a Request, which it may forward to `server`; None hangs up unanswered."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def serve(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            reply = answer(Request(self.command, self.path, self.headers, body, server and server.port))
            # One request per connection, or curl would resend on its own after a hang-up.
            self.close_connection = True
            if reply is None:
                return
            if reply.gcs_body and server and server.root.startswith("gs:"):
                reply = Reply(reply.status, {"content-type": "application/json"}, reply.gcs_body)
            self.send_response_only(reply.status)
            for name, value in (
                {"content-length": len(reply.body), "connection": "close"} | reply.headers
            ).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(reply.body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    class Listener(ThreadingHTTPServer):
        request_queue_size = 128

    with Listener(("127.0.0.1", 0), Handler) as listener:
        if tls:
            listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield listener.server_port
        finally:
            listener.shutdown()


@contextmanager
def proxy(server, answer):
    """Listens in front of the server, and yields the environment that sends clients here."""
    with listening(answer, server) as port:
        yield {name: value.replace(f":{server.port}", f":{port}") for name, value in server.env.items()}

"""Starts `upriver ui`, and asks it what its page would."""

import http.client
import json
import re
import signal
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


@dataclass(frozen=True)
class Server:
    address: str
    port: int
    token: str
    process: object

    def send(self, target, body=None, **headers):
        """The connection of a request with just these headers, whose reply has not been read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request("GET" if body is None else "POST", target, body, headers)
        return connection

    def request(self, target, body=None, **headers):
        connection = self.send(target, body, **headers)
        try:
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def post(self, route, **arguments):
        reply = self.request(f"/api/{route}", json.dumps(arguments), Authorization=f"Bearer {self.token}")
        return reply.status, json.loads(reply.body)

    def ask(self, route, **arguments):
        status, answer = self.post(route, **arguments)
        assert status == 200, answer
        return answer["result"]

    def refusal(self, route, status, **arguments):
        """The message and the hint of a request that must fail."""
        actual, answer = self.post(route, **arguments)
        assert actual == status, answer
        return "{message}\n{hint}".format(**answer["error"])

    def rows(self, sql):
        return self.ask("sql", sql=sql)["rows"]

    def download(self, sql, format):
        ticket = self.ask("prepare-download", sql=sql, format=format)
        return self.request(f"/api/download?id={ticket}&token={self.token}")


@contextmanager
def serving(upriver, *args, opens=False, env=None):
    """The server, which must end well on Ctrl-C."""
    with upriver.start("ui", *args, *([] if opens else ["--no-open"]), env=env) as process:
        try:
            line = process.stdout.readline().decode()
            found = re.fullmatch(r"(http://127\.0\.0\.1:(\d+)/\?token=(\w+))\n", line)
            assert found, line or process.stderr.read().decode()
            yield Server(found[1], int(found[2]), found[3], process)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()

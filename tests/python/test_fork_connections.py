"""A forked process that used its parent's open connection could be given the parent's replies."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import PACKAGE

SCRIPT = """
import contextlib, os, sys, upriver

session = upriver.Session()

def look_for(name):
    with contextlib.suppress(upriver.Error):
        session.table(sys.argv[1] + name).history().to_arrow()

look_for("parent")
if os.fork() == 0:
    look_for("child")
    os._exit(0)
os.wait()
"""


class Empty(BaseHTTPRequestHandler):
    """Has no objects and no tables, keeps its connections open, and notes which of them asked for what."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append((self.path, self.client_address))
        is_xml = "list-type" in self.path or "comp=list" in self.path
        body = b"<EnumerationResults><Blobs/></EnumerationResults>" if is_xml else b"{}"
        self.send_response(200 if "prefix=" in self.path else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("prefix", ["s3://lake/", "az://lake/", "gs://lake/", "main.default."])
def test_a_child_opens_its_own_connections(prefix):
    with ThreadingHTTPServer(("127.0.0.1", 0), Empty) as server:
        server.requests = []
        url = f"http://127.0.0.1:{server.server_port}"
        env = os.environ | {
            "PYTHONPATH": str(PACKAGE),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": url,
            "AWS_REGION": "us-east-1",
            "AWS_SKIP_SIGNATURE": "true",
            "AZURE_STORAGE_ACCOUNT_NAME": "upriver",
            "AZURE_STORAGE_ENDPOINT": f"{url}/upriver",
            "AZURE_SKIP_SIGNATURE": "true",
            "STORAGE_EMULATOR_HOST": url,
            "UPRIVER_CATALOG": url,
        }
        threading.Thread(target=server.serve_forever).start()
        try:
            subprocess.run([sys.executable, "-c", SCRIPT, prefix], env=env, check=True, timeout=120)
        finally:
            server.shutdown()
    parent, child = ({peer for path, peer in server.requests if name in path} for name in ("parent", "child"))
    assert parent
    assert child
    assert parent.isdisjoint(child)

"""A stand-in for Unity Catalog, written from the OpenAPI description of its 0.6 release.

Its sign-in is that of a Databricks workspace, written from the source of databricks-sdk 0.180.
"""

import base64
import json
import threading
import time
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

API = "/api/2.1/unity-catalog/"
OWNER, READER, STRANGER = "owner-0123456789", "reader-0123456789", "stranger-0123456789"
CLIENT_ID, CLIENT_SECRET = "robot", "dose-hush:0123456789"  # A service principal with the owner's rights.
PAGE = 2
COLUMN_TYPES = {"BOOLEAN", "BYTE", "SHORT", "INT", "LONG", "FLOAT", "DOUBLE", "DECIMAL", "STRING", "BINARY"}
COLUMN_TYPES |= {"DATE", "TIMESTAMP", "TIMESTAMP_NTZ", "ARRAY", "STRUCT", "MAP", "VARIANT", "NULL"}


class Refusal(Exception):
    """Its arguments are the status, the error code and the message."""


class Unity:
    """The owner may do anything, the reader may read, and the stranger may only look."""

    def __init__(self):
        self.url = None
        self.objects = {"catalogs": {"main": {"name": "main"}}, "schemas": {}, "tables": {}}
        self.create("schemas", {"catalog_name": "main", "name": "default"})
        self.targets = []  # Of each request, as it was sent.
        self.operations = []  # Of each request for credentials.
        self.vend = lambda operation: {}
        self.canned = []  # Statuses, bodies and perhaps headers, sent in place of the next replies.
        self.authorizations = []  # That header of each request.
        self.sign_ins = []  # The form of each request for a token.
        self.issued = {}  # When each such token expires.
        self.token_life = 3600

    def env(self, token=OWNER):
        return {"UPRIVER_CATALOG": self.url, "UPRIVER_CATALOG_TOKEN": token}

    def register(self, name, location, **fields):
        table = {"catalog_name": "main", "schema_name": "default", "name": name, "columns": []}
        table |= {"table_type": "EXTERNAL", "data_source_format": "DELTA", "storage_location": location}
        self.create("tables", table | fields)

    def create(self, kind, body):
        parent = ".".join(body[key] for key in ("catalog_name", "schema_name") if key in body)
        self.find("schemas" if kind == "tables" else "catalogs", parent)
        name = f"{parent}.{body['name']}"
        if name in self.objects[kind]:
            raise Refusal(400, f"{kind[:-1].upper()}_ALREADY_EXISTS", f"{name} exists")
        for column in body["columns"] if kind == "tables" else ():
            described = json.loads(column["type_json"])
            if column["type_name"] not in COLUMN_TYPES or described["name"] != column["name"]:
                raise Refusal(400, "INVALID_ARGUMENT", f"bad column {column}")
        self.objects[kind][name] = body | {"table_id": str(uuid.uuid4())}
        return self.objects[kind][name]

    def find(self, kind, name):
        if name not in self.objects[kind]:
            raise Refusal(404, f"{kind[:-1].upper()}_NOT_FOUND", f"{kind[:-1]} not found: {name}")
        return self.objects[kind][name]

    def page(self, kind, query):
        parent = ".".join(query[key] for key in ("catalog_name", "schema_name") if key in query)
        if parent:
            self.find("schemas" if kind == "tables" else "catalogs", parent)
        items = [item for name, item in self.objects[kind].items() if name.rpartition(".")[0] == parent]
        start = int(query.get("page_token", "&+=0").removeprefix("&+="))
        more = start + PAGE < len(items)
        return {kind: items[start : start + PAGE], "next_page_token": f"&+={start + PAGE}" if more else None}

    def sign_in(self, authorization, form):
        self.sign_ins.append(form)
        given = base64.b64decode(authorization.removeprefix("Basic ")).decode()
        if given != f"{CLIENT_ID}:{CLIENT_SECRET}" or form["grant_type"] != "client_credentials":
            return 401, json.dumps(
                {"error": "invalid_client", "error_description": f"Unknown client {given}"}
            )
        token = f"issued-{uuid.uuid4()}"
        self.issued[token] = time.monotonic() + self.token_life
        return 200, json.dumps({"access_token": token, "token_type": "Bearer", "expires_in": self.token_life})

    def respond(self, method, target, authorization, body):
        self.authorizations.append(authorization)
        if self.canned:
            return self.canned.pop(0)
        if (method, target) == ("POST", "/oidc/v1/token"):
            return self.sign_in(authorization, dict(parse_qsl(body)))
        token = authorization.removeprefix("Bearer ")
        try:
            return 200, json.dumps(self.answer(method, target, token, json.loads(body or "{}")))
        except Refusal as refusal:
            status, code, message = refusal.args
            return status, json.dumps({"error_code": code, "message": message})

    def answer(self, method, target, token, body):
        self.targets.append(target)
        if token in self.issued:
            if time.monotonic() > self.issued[token]:
                raise Refusal(403, 403, f"Invalid access token. {token}")
            token = OWNER
        if token not in (OWNER, READER, STRANGER):
            raise Refusal(401, "UNAUTHENTICATED", f"Invalid token: {token}")
        url = urlsplit(target)
        kind, _, name = url.path.removeprefix(API).partition("/")
        if kind == "delta":
            raise Refusal(404, "ENDPOINT_NOT_FOUND", "managed tables are tested on the real server")
        reads = body.get("operation") == "READ"
        if "operation" in body:
            self.operations.append(body["operation"])
        if method != "GET" and token != OWNER and not (reads and token == READER):
            raise Refusal(403, "PERMISSION_DENIED", "Access denied.")
        if kind == "temporary-table-credentials":
            assert body["table_id"] in [table["table_id"] for table in self.objects["tables"].values()]
        if kind in ("temporary-table-credentials", "temporary-path-credentials"):
            return self.vend(body["operation"])
        if method == "POST":
            return self.create(kind, body)
        if not name:
            return self.page(kind, dict(parse_qsl(url.query)))
        found = self.find(kind, unquote(name))
        if method == "DELETE":
            del self.objects[kind][unquote(name)]
        return found


@contextmanager
def serving_unity():
    unity = Unity()

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            authorization = self.headers.get("Authorization", "")
            status, text, *headers = unity.respond(self.command, self.path, authorization, body)
            self.send_response(status)
            for name, value in headers:
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST = do_DELETE = reply

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        unity.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield unity
        server.shutdown()

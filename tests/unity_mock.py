"""A stand-in for Unity Catalog, written from the OpenAPI description of its 0.6 release."""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

API = "/api/2.1/unity-catalog/"
OWNER, READER, STRANGER = "owner-0123456789", "reader-0123456789", "stranger-0123456789"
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
        self.canned = []  # Statuses and bodies, sent in place of the next replies.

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

    def answer(self, method, target, token, body):
        self.targets.append(target)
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
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            token = self.headers.get("Authorization", "").removeprefix("Bearer ")
            try:
                canned = unity.canned and unity.canned.pop(0)
                status, text = canned or (200, json.dumps(unity.answer(self.command, self.path, token, body)))
            except Refusal as refusal:
                status, code, message = refusal.args
                text = json.dumps({"error_code": code, "message": message})
            self.send_response(status)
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

"""The open-source Unity Catalog server, as a client of its REST API sees it."""

import json
import urllib.request
from dataclasses import dataclass
from pathlib import Path

ADMIN, ANALYST = "admin", "analyst@example.com"


@dataclass(frozen=True)
class Unity:
    port: int
    folder: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def env(self):
        return {"UPRIVER_CATALOG": self.url}

    def signed_in(self, user):
        return {"UPRIVER_CATALOG_TOKEN": (self.folder / f"{user}.token").read_text()}

    def send(self, method, path, body=None, api="2.1/unity-catalog"):
        token = self.signed_in(ADMIN)["UPRIVER_CATALOG_TOKEN"]
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(f"{self.url}/api/{api}/{path}", data, headers, method=method)
        with urllib.request.urlopen(request, timeout=60) as reply:
            return json.load(reply)

    def register(self, schema, name, path, data_format="DELTA"):
        field = json.dumps({"name": "id", "type": "long", "nullable": True, "metadata": {}})
        column = {"name": "id", "type_text": "bigint", "type_name": "LONG", "type_json": field, "position": 0}
        table = {"catalog_name": "main", "schema_name": schema, "name": name, "columns": [column]}
        table |= {"table_type": "EXTERNAL", "data_source_format": data_format}
        self.send("POST", "tables", table | {"storage_location": path.as_uri()})

    def grant(self, privilege, securable):
        self.send(
            "PATCH", f"permissions/{securable}", {"changes": [{"principal": ANALYST, "add": [privilege]}]}
        )

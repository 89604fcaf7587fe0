"""Names and grants in the open-source Unity Catalog server, whose other client here is its REST API."""

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from interop.unity_api import ADMIN, ANALYST

# One worker runs them all, so that the server starts once.
pytestmark = pytest.mark.xdist_group("unity")


@pytest.fixture
def server(unity_server, monkeypatch):
    monkeypatch.setenv("UPRIVER_CATALOG", unity_server.url)
    return unity_server


def register_damaged_orders(server, schema, path):
    write_deltalake(path, pa.table({"id": [1, 2]}))
    DeltaTable(path).delete("id = 2")
    server.send("POST", "schemas", {"catalog_name": "main", "name": schema})
    server.register(schema, "orders", path)
    return f"main.{schema}.orders"


def test_travels_diffs_and_restores_a_table_that_another_client_registered(upriver, server, tmp_path):
    name, env = register_damaged_orders(server, "default", tmp_path / "the orders"), server.signed_in(ADMIN)
    assert upriver.sql(f"SELECT count(*) FROM {name} VERSION AS OF 0", env=env) == [(2,)]
    assert upriver.rows("diff", "orders", "--from", 0, env=env) == [{"id": 2, "_change_type": "delete"}]
    upriver("restore", name, "--to", 0, env=env)
    assert DeltaTable(tmp_path / "the orders").to_pyarrow_table().to_pydict() == {"id": [1, 2]}

    server.register("default", "plain", tmp_path / "plain", "PARQUET")
    assert "not a Delta table: its format is parquet" in upriver.fails("history", "plain", env=env)
    assert "there is no table" in upriver.fails("history", "nope.orders", env=env)
    assert "without a token" in upriver.fails("history", name)
    assert "denied the token" in upriver.fails("history", name, env={"UPRIVER_CATALOG_TOKEN": "a.b.c"})


def test_grants_decide_who_reads_and_who_restores(upriver, server, tmp_path):
    name, env = register_damaged_orders(server, "guarded", tmp_path / "orders"), server.signed_in(ANALYST)
    server.grant("USE CATALOG", "catalog/main")
    server.grant("USE SCHEMA", "schema/main.guarded")
    assert "denied" in upriver.fails("read", name, env=env)

    server.grant("SELECT", f"table/{name}")
    assert upriver.rows("read", name, env=env) == [{"id": 1}]
    upriver("restore", name, "--to", 0, "--dry-run", env=env)
    assert "denied" in upriver.fails("restore", name, "--to", 0, env=env)
    assert DeltaTable(tmp_path / "orders").version() == 1

    server.grant("MODIFY", f"table/{name}")
    upriver("restore", name, "--to", 0, env=env)
    assert DeltaTable(tmp_path / "orders").version() == 2


def test_the_server_keeps_what_upriver_registers(upriver, server, tmp_path):
    path, env = tmp_path / "by path 100%", server.signed_in(ADMIN)
    columns = (
        "id BIGINT NOT NULL COMMENT 'key', a TINYINT, b SMALLINT, c INT, d FLOAT, e DOUBLE, f DECIMAL(9, 2), "
        "g BOOLEAN, h BINARY, i TIMESTAMP, j TIMESTAMP_NTZ, k ARRAY<STRING>, l MAP<STRING, INT>, "
        "m STRUCT<x: INT>, n VARIANT, day DATE"
    )
    upriver.sql(
        f"CREATE DATABASE ours; CREATE TABLE ours.t ({columns}) PARTITIONED BY (day) LOCATION '{path}'; "
        "INSERT INTO ours.t (id) VALUES (1)",
        env=env,
    )
    entry = server.send("GET", "tables/main.ours.t")
    assert entry["storage_location"] == path.as_uri()
    assert [column["name"] for column in entry["columns"]] == ["id", *"abcdefghijklmn", "day"]
    assert entry["columns"][-1]["partition_index"] == 0

    upriver.sql("DROP TABLE ours.t; DROP DATABASE ours", env=env)
    assert "ours" not in [s["name"] for s in server.send("GET", "schemas?catalog_name=main")["schemas"]]
    assert upriver.sql(f"SELECT id FROM delta.`{path}`") == [(1,)]


def test_lists_past_the_first_page(upriver, server, tmp_path):
    names, env = [f"t{i:03}" for i in range(120)], server.signed_in(ADMIN)
    server.send("POST", "schemas", {"catalog_name": "main", "name": "many"})
    for name in names:
        server.register("many", name, tmp_path / name)
    assert server.send("GET", "tables?catalog_name=main&schema_name=many&max_results=0")["next_page_token"]
    assert [row[1] for row in upriver.sql("SHOW TABLES IN many", env=env)] == names
    assert ("many",) in upriver.sql("SHOW DATABASES", env=env)

"""Names in Unity Catalog, against a mock, and what either kind of catalog refuses."""

import socket
import threading
import time

import pytest

from unity_mock import OWNER, READER, STRANGER


@pytest.fixture
def orders(upriver, unity):
    """main.default.orders, whose version 1 lost a row."""
    path = upriver.folder / "the orders"
    upriver.write(path, {"id": [1, 2]})
    upriver.write(path, {"id": [1]}, "--mode", "overwrite")
    unity.register("orders", path.as_uri() + "/")
    return path


def test_travels_diffs_and_restores_by_name_and_asks_to_write_only_for_a_write(upriver, unity, orders):
    env = unity.env()
    assert upriver.sql("SELECT count(*) FROM main.default.orders VERSION AS OF 0", env=env) == [(2,)]
    assert upriver.rows("diff", "default.Orders", "--from", 0, env=env) == [
        {"id": 2, "_change_type": "delete"}
    ]
    upriver("restore", "orders", "--to", 0, "--dry-run", env=env)
    assert unity.operations == ["READ"] * 3
    upriver(
        "restore",
        "main.default.orders",
        "--to",
        0,
        "--catalog",
        unity.url,
        env=env | {"UPRIVER_CATALOG": "x"},
    )
    assert unity.operations[3:] == ["READ", "READ_WRITE"]
    assert upriver.rows("read", orders) == [{"id": 1}, {"id": 2}]


def test_grants_decide_who_reads_and_who_restores(upriver, unity, orders):
    assert "cannot read main.default.orders" in upriver.fails("history", "orders", env=unity.env(STRANGER))
    assert len(upriver.rows("history", "orders", env=unity.env(READER))) == 2
    for command in (["restore", "orders", "--to", 0], ["vacuum", "orders"], ["sql", "DELETE FROM orders"]):
        message = upriver.fails(*command, env=unity.env(READER))
        assert "cannot write to main.default.orders" in message and "denied" in message
        assert "EXTERNAL USE SCHEMA" in message
    assert len(upriver.rows("history", orders)) == 2


def test_lists_every_page_and_escapes_names(upriver, unity, orders):
    names = ["a b", "c?d#e", "f%2fg", "h&i=j", "é"]
    unity.create("schemas", {"catalog_name": "main", "name": "q&a"})
    for name in names:
        unity.register(name, str(orders), schema_name="q&a")
    env = unity.env()
    assert [row[1] for row in upriver.sql("SHOW TABLES IN `q&a`", env=env)] == names
    assert upriver.sql("SHOW DATABASES", env=env) == [("default",), ("q&a",)]
    assert upriver.sql("SHOW CATALOGS", env=env) == [("main",)]
    union = " UNION ALL ".join(f"SELECT * FROM `q&a`.`{name}`" for name in names)
    assert upriver.sql(union, env=env) == [(1,)] * 5
    assert "/api/2.1/unity-catalog/tables/main.q%26a.c%3Fd%23e" in unity.targets
    assert "no dot or slash" in upriver.fails("history", "`../../catalogs`", env=env)
    unity.canned = [(200, '{"next_page_token": "again"}')] * 2
    assert "same page" in upriver.fails("sql", "SHOW DATABASES", env=env)


def test_a_set_is_not_archived_if_two_catalogs_would_share_a_folder(upriver, unity, orders):
    unity.objects["catalogs"]["dev"] = {"name": "dev"}
    unity.create("schemas", {"catalog_name": "dev", "name": "default"})
    upriver.write("./other", {"id": [9]})
    unity.register("orders", str(upriver.folder / "other"), catalog_name="dev")
    assert "a folder of its own" in upriver.fails("archive", "*.default.orders", "./kept", env=unity.env())
    assert not (upriver.folder / "kept").exists()


def test_registers_and_drops_external_tables(upriver, unity, orders):
    env, path = unity.env(), upriver.folder / "new sales"
    columns = "id BIGINT NOT NULL, price DECIMAL(9, 2), labels ARRAY<STRING>, day DATE"
    upriver.sql(
        f"CREATE DATABASE d; CREATE TABLE d.sales ({columns}) PARTITIONED BY (day) LOCATION '{path}'", env=env
    )
    table = unity.objects["tables"]["main.d.sales"]
    assert (table["table_type"], table["storage_location"]) == ("EXTERNAL", path.as_uri())
    keys = ("type_name", "type_text", "nullable", "type_scale", "partition_index")
    assert [tuple(map(column.get, keys)) for column in table["columns"]] == [
        ("LONG", "bigint", False, None, None),
        ("DECIMAL", "decimal(9,2)", True, 2, None),
        ("ARRAY", "array<string>", True, None, None),
        ("DATE", "date", True, None, 0),
    ]
    assert "read-only" in upriver.fails("sql", "DROP TABLE d.sales", "--read-only", env=env)
    upriver.sql("DROP TABLE d.sales; DROP DATABASE d", env=env)
    assert list(unity.objects["schemas"]) == ["main.default"]
    assert len(upriver.rows("history", path)) == 1

    assert "LOCATION for an external one" in upriver.fails("sql", "CREATE TABLE t (a INT)", env=env)
    assert "main.nope" in upriver.fails("sql", f"CREATE TABLE nope.t (a INT) LOCATION '{path}2'", env=env)
    assert not path.with_name("new sales2").exists()
    unity.register("kept", str(orders), table_type="MANAGED")
    assert "managed table" in upriver.fails("sql", "DROP TABLE kept", env=env)
    assert "managed table" in upriver.fails("sql", "DROP TABLE kept", "--dry-run", env=env)
    assert "keeps no dropped tables" in upriver.fails("sql", "UNDROP TABLE sales", env=env)
    assert upriver.rows("read", "kept", env=env) == [{"id": 1}]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"table_type": "VIEW", "data_source_format": None}, "is a view"),
        ({"table_type": "MATERIALIZED_VIEW"}, "is a view"),
        ({"data_source_format": "PARQUET"}, "not a Delta table: its format is parquet"),
        ({"properties": {"delta.feature.catalogManaged": "supported"}}, "did not answer as Unity"),
        ({"storage_location": None}, "does not say where"),
        ({"storage_location": "hdfs://127.0.0.1/t"}, "cannot reach hdfs"),
        ({"storage_location": "s3://lake/t"}, "vended no credentials"),
        ({"storage_location": "r2://lake@127.0.0.1/t"}, "names no account of Cloudflare R2"),
        ({"name": "other"}, "there is no table main.default.t"),
    ],
)
def test_says_what_a_name_is_instead(upriver, unity, fields, words):
    unity.register(**{"name": "t", "location": str(upriver.folder)} | fields)
    assert words in upriver.fails(
        "history", "main.default.t", "--storage-option", f"endpoint={unity.url}", env=unity.env()
    )


def test_never_shows_a_token(upriver, unity):
    for token, words in (
        ("wrong-secret", "denied the token"),
        ("two secret words", "no token has"),
        ("", "without a token"),
    ):
        message = upriver.fails("history", "t", env=unity.env(token))
        assert words in message and "secret" not in message
    for url in (
        unity.url.replace("//", "//me:secret@"),
        unity.url + "?token=secret",
        "thrift://me:secret@127.0.0.1:1",
        "secret",
    ):
        message = upriver.fails("history", "t", "--catalog", url)
        assert "not a URL that upriver knows" in message and "secret" not in message


def test_waits_out_throttling_and_tells_another_server_from_an_absent_table(upriver, unity, orders):
    unity.canned = [(429, "")]
    upriver("history", "orders", env=unity.env(OWNER))
    for reply in ((404, "<html>Not found</html>"), (200, "<html>Log in</html>"), (302, "")):
        unity.canned = [reply]
        assert "did not answer as Unity Catalog does" in upriver.fails("history", "orders", env=unity.env())


def test_waits_as_long_as_the_server_asks_but_not_for_an_hour(upriver, unity, orders):
    unity.canned = [(429, "", ("Retry-After", "2"))]
    started = time.monotonic()
    upriver("history", "orders", env=unity.env())
    assert time.monotonic() - started >= 2
    for wait in ("3600", "9" * 15, "Fri, 31 Dec 2999 00:00:00 GMT"):
        unity.canned, unity.authorizations = [(503, "", ("Retry-After", wait))], []
        assert "try again later" in upriver.fails("history", "orders", env=unity.env())
        assert len(unity.authorizations) == 1


@pytest.mark.parametrize("scheme", ["http", "thrift"])
def test_an_unreachable_catalog_fails_names_but_not_paths(upriver, orders, scheme):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}"
        message = upriver.fails("history", "sales_db.sales", "--catalog", url)
        assert f"{url} is unreachable" in message and len(message.splitlines()) == 2
        upriver("history", orders, "--catalog", url)


@pytest.mark.parametrize(
    "reply", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\x80\x01\x00\x02\x7f\xff\xff\xff"]
)
def test_a_port_that_is_no_metastore_is_said_to_be_none(upriver, reply):
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer():
            for _ in ("the call", "the question whether it wants Kerberos"):
                with listener.accept()[0] as connection:
                    connection.recv(4096)
                    connection.sendall(reply)

        threading.Thread(target=answer, daemon=True).start()
        url = f"thrift://127.0.0.1:{listener.getsockname()[1]}"
        assert "no proper reply" in upriver.fails("history", "sales_db.sales", "--catalog", url)

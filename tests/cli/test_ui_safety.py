"""Each promise under "Safety" in docs/ui.md. Those that need a browser are in tests/interop/test_ui.py."""

import csv
import http.client
import io
import json
import os
import re
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import ROOT, Upriver
from ui_client import serving

ENDLESS = "SELECT count(*) FROM range(100000000000) WHERE id % 7 = 9 - length(string(id))"
FORMULA = '=HYPERLINK("x","y")'
ROUTES = sorted(set(re.findall(r'"/api/([a-z-]+)"', (ROOT / "src/server/api.cc").read_text())))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The server is started on shop.*. All else in the folder is none of its business."""
    upriver = Upriver(tmp_path_factory.mktemp("home"))
    upriver(
        "sql",
        f"""CREATE DATABASE shop; CREATE DATABASE private;
        CREATE TABLE shop.orders AS SELECT 1 AS id, '{FORMULA}' AS `@note`;
        UPDATE shop.orders SET id = 2;
        CREATE TABLE private.pay AS SELECT 'hidden' AS word;
        CREATE TABLE delta.`{upriver.folder}/loose` AS SELECT 'hidden' AS word""",
    )
    (upriver.folder / "notes.csv").write_text("word\nhidden\n")
    (upriver.folder / "notes.json").write_text('{"word": "hidden"}')
    pq.write_table(pa.table({"word": ["hidden"]}), upriver.folder / "notes.parquet")
    return upriver


@pytest.fixture(scope="module")
def server(home):
    with serving(home, "shop.*", env={"PRIVATE_WORD": "hidden"}) as running:
        yield running


@pytest.fixture(scope="module")
def changing_server(home):
    with serving(home, "shop.*", "--allow-changes") as running:
        yield running


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_it_listens_on_loopback_only(server):
    listening = [
        fields[1]
        for table in Path("/proc/net").glob("tcp*")
        for fields in map(str.split, table.read_text().splitlines()[1:])
        if fields[3] == "0A" and fields[1].endswith(f":{server.port:04X}")
    ]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_a_second_server_cannot_share_the_port(home, server):
    assert "cannot listen on port" in home.fails("ui", "shop.*", "--no-open", "--port", server.port)


@pytest.mark.parametrize("route", ROUTES)
def test_all_data_needs_the_token(server, changing_server, route):
    assert len(server.token) >= 32
    for wrong in ("", server.token[:-1], changing_server.token):
        for reply in (
            server.request(f"/api/{route}?token={wrong}"),
            server.request(f"/api/{route}", "{}", Authorization=f"Bearer {wrong}"),
        ):
            assert reply.status == 401
            assert b"orders" not in reply.body


def test_what_needs_no_token_holds_no_data_and_no_token(server):
    assert b"shop.orders" in server.request(f"/api/tables?token={server.token}").body
    for target in ("/", f"/?token={server.token}", "/app.js", "/app.css", "/icon.svg"):
        reply = server.request(target)
        assert reply.status == 200
        assert "Set-Cookie" not in reply.headers
        assert b"shop.orders" not in reply.body
        assert server.token.encode() not in reply.body
    for target in ("/notes.csv", "/../notes.csv", "/api/../notes.csv", "/" + "a" * 8000):
        assert server.request(f"{target}?token={server.token}").status == 404


def test_the_browser_is_given_an_address_that_works_once(home, tmp_path):
    opener = tmp_path / "xdg-open"
    opener.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/pipe\n')
    opener.chmod(0o755)
    os.mkfifo(tmp_path / "pipe")
    with serving(home, "shop.*", opens=True, env={"PATH": str(tmp_path)}) as server:
        given = (tmp_path / "pipe").read_text().strip()
        assert server.token not in given
        target = given.removeprefix(f"http://127.0.0.1:{server.port}")
        assert server.request("/open?once=guess").status == 401
        assert server.request(target).headers["Location"] == f"/?token={server.token}"
        assert server.request(target).status == 401


def test_it_checks_host_and_origin(server):
    target = f"/api/tables?token={server.token}"
    own = f"127.0.0.1:{server.port}"
    for host in (
        "example.test",
        f"example.test:{server.port}",
        "127.0.0.1.example.test",
        "localhost:1@a.test",
        "",
    ):
        assert server.request(target, Host=host).status == 403
        assert server.request("/", Host=host).status == 403
    for origin in (
        "http://example.test",
        "null",
        "",
        f"http://127.0.0.1:{server.port + 1}",
        f"https://{own}",
    ):
        reply = server.request(target, "{}", Origin=origin)
        assert reply.status == 403
        assert "Access-Control-Allow-Origin" not in reply.headers
    assert server.request(target, "{}", Origin=f"http://{own}").status == 200
    assert server.request(target, "{}", Host="localhost:9000", Origin="http://localhost:9000").status == 200


def test_every_reply_has_a_strict_content_policy(server):
    for target in ("/", "/app.js", "/api/tables", "/no/such/page"):
        headers = server.request(target).headers
        policy = dict(rule.split(" ", 1) for rule in headers["Content-Security-Policy"].split("; "))
        assert set(policy.values()) == {"'none'", "'self'"}
        assert {policy[name] for name in ("default-src", "frame-ancestors", "base-uri")} == {"'none'"}
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Referrer-Policy"] == "no-referrer"
        assert headers["Cache-Control"] == "no-store"


def test_it_is_read_only_by_default(home, server):
    before = files_of(home.folder)
    for repair in ({"versions": ["1"]}, {"to": "0"}, {"to": "0", "where": "id < 5"}):
        plan = server.ask("plan", table="shop.orders", **repair)
        assert plan["commits"]
        assert "id" not in plan
    assert "--allow-changes" in server.refusal("apply", 403, id="any")
    assert files_of(home.folder) == before
    assert "--read-only" in home.fails("ui", "--allow-changes", "--read-only", code=2)


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM shop.orders",
        "WITH one AS (SELECT 1, 'a') INSERT INTO shop.orders SELECT * FROM one",
        "SELECT 1; RESTORE TABLE shop.orders TO VERSION AS OF 0",
        "ALTER TABLE shop.orders CREATE TAG mine",
        "CREATE TABLE delta.`{home}/copy` AS SELECT * FROM shop.orders",
        "DROP TABLE shop.orders",
        "VACUUM shop.orders DRY RUN",
    ],
)
def test_sql_never_writes_even_where_changes_are_allowed(home, changing_server, sql):
    before = files_of(home.folder)
    assert "only reads" in changing_server.refusal("sql", 403, sql=sql.format(home=home.folder))
    assert files_of(home.folder) == before


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM private.pay",
        "SELECT * FROM main.private.pay VERSION AS OF 0",
        "SELECT * FROM delta.`{home}/loose`",
        "SELECT * FROM delta.`./loose@v0`",
        "SELECT * FROM delta.`file://{home}/loose`",
        "SELECT * FROM delta.`{home}/warehouse/shop.db/orders/../../private.db/pay`",
        "SELECT * FROM csv.`notes.csv`",
        "SELECT * FROM json.`{home}/notes.json`",
        "SELECT * FROM parquet.`{home}/notes.parquet`",
        "SELECT (SELECT max(word) FROM csv.`notes.csv`) FROM shop.orders",
        "SELECT * FROM table_history('private.pay')",
        "SELECT * FROM table_history('loose')",
        "SELECT * FROM table_diff('./loose', 0, 0)",
        "CREATE TEMP VIEW v AS SELECT * FROM csv.`notes.csv`; SELECT * FROM v",
        "DESCRIBE HISTORY private.pay",
        "DESCRIBE DETAIL './loose'",
        "DESCRIBE csv.`notes.csv`",
        "DESCRIBE DATABASE private",
        "SHOW CREATE TABLE private.pay",
        "SHOW TAGS IN private.pay",
        "SHOW BRANCHES private.pay",
        "SHOW TABLES IN private",
        "SHOW TABLES DROPPED IN private",
        "SHOW DATABASES",
        "USE private; SELECT * FROM pay",
    ],
)
def test_sql_reaches_no_other_table_or_file(home, server, sql):
    sql = sql.format(home=home.folder)
    home("sql", sql)  # It is sound SQL, which only this server refuses.
    assert "those are shop.orders" in server.refusal("sql", 403, sql=sql)
    assert server.download(sql, "csv").status == 403


def test_nor_does_anything_else_that_takes_sql(server):
    subquery = "(SELECT max(word) FROM csv.`notes.csv`)"
    where = f"{subquery} = 'hidden'"
    for route, arguments in {
        "trend": {"aggregates": f"max({subquery})"},
        "diff": {"from": 0, "to": 1, "where": where},
        "row": {"key": ["id"], "where": where},
        "plan": {"versions": ["1"], "key": ["id"], "where": where},
    }.items():
        assert re.search("subquer|only t,", server.refusal(route, 400, table="shop.orders", **arguments))
    for sql in ("SELECT * FROM read_csv('notes.csv')", "SELECT getenv('PRIVATE_WORD')"):
        assert "hidden" not in server.refusal("sql", 400, sql=sql)
    assert server.rows("SELECT '${env:PRIVATE_WORD}'") == [["${env:PRIVATE_WORD}"]]
    assert "not among the tables" in server.refusal("table", 404, table="private.pay")
    assert server.post("commits", table="shop.orders", branch="../../../private.db/pay")[0] in (400, 404)


def test_a_refusal_does_not_tell_what_exists(home, server):
    present, absent = (
        server.refusal("sql", 403, sql=f"SELECT * FROM delta.`./{name}`").replace(name, "")
        for name in ("loose", "never")
    )
    assert present == absent


def test_its_own_tables_can_be_read_in_every_way(home, server):
    for name in ("shop.orders@v0", "main.shop.orders VERSION AS OF 0", "delta.`warehouse/shop.db/orders@v0`"):
        assert server.rows(f"SELECT id FROM {name}") == [["1"]]
    assert server.rows("SELECT count(*) FROM table_history('shop.orders')") == [["2"]]
    assert len(server.rows("DESCRIBE HISTORY shop.orders")) == 2


def test_table_text_stays_text_in_a_download(server):
    reply = server.download("SELECT * FROM shop.orders", "csv")
    assert reply.headers["Content-Disposition"] == 'attachment; filename="result.csv"'
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert list(csv.reader(io.StringIO(reply.body.decode("utf-8-sig")))) == [
        ["id", "'@note"],
        ["2", f"'{FORMULA}"],
    ]
    exact = {"id": 2, "@note": FORMULA}
    assert json.loads(server.download("SELECT * FROM shop.orders", "jsonl").body) == exact
    parquet = server.download("SELECT * FROM shop.orders", "parquet").body
    assert pq.read_table(pa.BufferReader(parquet)).to_pylist() == [exact]
    assert "no format" in server.refusal("prepare-download", 400, sql="SELECT 1", format='x"\r\nA: b')


def test_a_download_that_fails_does_not_pass_for_whole(server):
    with pytest.raises(http.client.IncompleteRead):
        server.download("SELECT if(id < 1500000, 1, 1 / (id - id)) FROM range(1600000)", "parquet")


def test_requests_have_a_limit_of_size(server):
    target = f"/api/sql?token={server.token}"
    body = json.dumps({"sql": "SELECT 1"})
    assert server.request(target, body.ljust(1 << 20)).status == 200
    assert server.request(target, body.ljust((1 << 20) + 1)).status == 413
    for nonsense in ("", "[]", "{", '{"sql": 1}', '{"sql": "SELECT 1", "limit": -1}', '{"a":' * 100_000):
        assert server.request(target, nonsense).status == 400
    many = server.ask("sql", sql="SELECT * FROM range(100000000000)", limit=10**9)
    assert (len(many["rows"]), many["more"]) == (10_000, True)
    [[long]] = server.rows("SELECT repeat('x', 1000000)")
    assert long == {"text": "x" * 300, "cutBefore": 0, "cutAfter": 999_700}


def test_requests_have_a_limit_of_time(home):
    with serving(home, "shop.*", "--time-limit", "1s") as server:
        assert "time limit of 1 second" in server.refusal("sql", 503, sql=ENDLESS)
        assert server.ask("tables")["tables"]
    assert "--time-limit" in home.fails("ui", "--time-limit", "soon", code=2)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline


def is_working(server):
    def ticks():
        fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    before = ticks()
    time.sleep(0.4)
    return ticks() > before + 1


def test_work_stops_when_the_page_hangs_up_and_on_ctrl_c(home):
    with serving(home, "shop.*") as server:
        server.rows("SELECT 1")
        query = (f"/api/sql?token={server.token}", json.dumps({"sql": ENDLESS}))
        connection = server.send(*query)
        wait_until(lambda: is_working(server))
        connection.close()
        wait_until(lambda: not is_working(server))
        connection = server.send(*query)
        wait_until(lambda: is_working(server))
    connection.close()

"""Tables whose commits the open-source Unity Catalog server decides, with Spark and a faulty network."""

import json
import os
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder

from harness import PACKAGE
from interop.conftest import OUR_RUNTIME, SPARK_SETTINGS
from interop.proxy import Reply, proxy
from interop.unity_api import ADMIN, ANALYST, Unity
from ui_client import serving

pytestmark = pytest.mark.xdist_group("unity")


@dataclass(frozen=True)
class Managed:
    """A table's name in a database of its own, and what the catalog says of it."""

    server: Unity
    database: str

    def __str__(self):
        return f"main.{self.database}.t"

    def send(self, method, body=None):
        return self.server.send(method, f"delta/v1/catalogs/main/schemas/{self.database}/tables/t", body)

    @property
    def entry(self):
        return self.send("GET")["metadata"]

    @property
    def path(self):
        return Path(urlsplit(self.entry["location"]).path)

    @property
    def versions(self):
        """The latest one, and those that the catalog holds as unpublished."""
        reply = self.send("GET")
        return reply["latest-table-version"], sorted(c["version"] for c in reply.get("commits") or [])

    def log_file(self, version, suffix="json"):
        return self.path / f"_delta_log/{version:020}.{suffix}"

    def commit_unpublished(self, *actions):
        """As a writer that dies once the catalog has ratified its commit."""
        version = self.versions[0] + 1
        time = json.loads(self.log_file(0).read_text().splitlines()[0])["commitInfo"]["inCommitTimestamp"]
        time += version * 1000
        info = {"inCommitTimestamp": time, "operation": "DELETE", "txnId": str(uuid.uuid4())}
        staged = self.path / f"_delta_log/_staged_commits/{version:020}.{uuid.uuid4()}.json"
        staged.parent.mkdir(exist_ok=True)
        staged.write_text("".join(json.dumps(action) + "\n" for action in [{"commitInfo": info}, *actions]))
        commit = {"version": version, "timestamp": time, "file-name": staged.name}
        commit |= {"file-size": staged.stat().st_size, "file-modification-timestamp": time}
        same_table = {"type": "assert-table-uuid", "uuid": self.entry["table-uuid"]}
        self.send(
            "POST", {"requirements": [same_table], "updates": [{"action": "add-commit", "commit": commit}]}
        )
        return staged

    def removal_of_first_file(self):
        actions = map(json.loads, self.log_file(0).read_text().splitlines())
        path = next(action["add"]["path"] for action in actions if "add" in action)
        return {"remove": {"path": path, "dataChange": True, "deletionTimestamp": 4102444800000}}


@pytest.fixture
def absent(unity_server, monkeypatch):
    """A name that has no table yet. upriver is signed in as its owner."""
    for name, value in (unity_server.env | unity_server.signed_in(ADMIN)).items():
        monkeypatch.setenv(name, value)
    table = Managed(unity_server, f"d{uuid.uuid4().hex}")
    unity_server.send("POST", "schemas", {"catalog_name": "main", "name": table.database})
    return table


@pytest.fixture
def table(upriver, absent):
    """Its version 0 has the ids 1 and 2."""
    upriver.write(absent, {"id": [1, 2], "n": [10, 20]})
    return absent


@pytest.fixture(scope="module")
def spark_in_unity(spark, spark_classes, unity_server):
    import pyspark

    jars = f"{os.environ['UPRIVER_DELTA_JARS']}/*:{Path(pyspark.__file__).parent}/jars/*"
    source = Path(__file__).with_name("UCSingleCatalog.java")
    subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", spark_classes, source], check=True)
    spark.conf.set("spark.sql.catalog.main", "io.unitycatalog.spark.UCSingleCatalog")
    spark.conf.set("spark.sql.catalog.main.uri", unity_server.url)
    spark.conf.set("spark.sql.catalog.main.token", unity_server.signed_in(ADMIN)["UPRIVER_CATALOG_TOKEN"])
    spark.conf.set("spark.sql.catalog.main.deltaRestApi.enabled", "true")
    return lambda statement: [tuple(row) for row in spark.sql(statement).collect()]


def ids(upriver, table, *options, **more):
    return sorted(row["id"] for row in upriver.rows("read", table, *options, **more))


def ids_by_deltalake(path):
    query = QueryBuilder().register("t", DeltaTable(path)).execute("SELECT id FROM t")
    return sorted(pa.table(query.read_all())["id"].to_pylist())


def is_commit(request):
    return b'"add-commit"' in request.body


def test_finds_and_reverts_what_spark_damaged_and_spark_reads_the_repair(upriver, absent, spark_in_unity):
    spark, t = spark_in_unity, absent
    spark(f"CREATE TABLE {t} (id BIGINT, balance BIGINT) USING DELTA")
    spark(f"INSERT INTO {t} VALUES (1, 100), (2, 200)")
    spark(f"UPDATE {t} SET balance = -balance WHERE id = 2")
    spark(f"INSERT INTO {t} VALUES (3, 300)")
    assert "delta.feature.catalogManaged" in t.entry["properties"]

    assert "version 2 is bad" in upriver("bisect", t, "--bad", "balance < 0").stderr
    upriver("revert", t, 2, "--key", "id")
    assert spark(f"SELECT * FROM {t} ORDER BY id") == [(1, 100), (2, 200), (3, 300)]

    spark(f"DELETE FROM {t} WHERE id = 1")
    upriver.sql(f"ALTER TABLE {t} ADD COLUMN note STRING; INSERT INTO {t} VALUES (4, 400, 'new')")
    assert spark(f"SELECT id, note FROM {t} ORDER BY id") == [(2, None), (3, None), (4, "new")]
    upriver("restore", t, "--to", 4)
    upriver("checkpoint", t)
    spark(f"INSERT INTO {t} VALUES (5, 500)")
    assert spark(f"SELECT sum(balance) FROM {t}") == upriver.sql(f"SELECT sum(balance) FROM {t}") == [(1100,)]
    upriver("verify", t, "--all")


def test_spark_continues_a_table_that_upriver_created(upriver, table, spark_in_unity):
    table.commit_unpublished(table.removal_of_first_file())
    spark_in_unity(f"INSERT INTO {table} VALUES (3, 30)")
    upriver("revert", table, 1)
    assert spark_in_unity(f"SELECT id FROM {table} ORDER BY id") == [(1,), (2,), (3,)]


ON_A_CLUSTER = """
import json, sys
from pyspark.sql import SparkSession
import upriver.spark

settings, name, archive = sys.argv[1:]
spark = SparkSession.builder.master("local[1]").config(map=json.loads(settings)).getOrCreate()
upriver.spark.register(spark)
upriver.spark.revert(spark, name, 1, key=["id"])
upriver.spark.archive(spark, name, archive)
print(sorted(map(tuple, spark.read.format("upriver").load(name).collect())))
"""


def test_a_cluster_reads_reverts_and_archives_it_by_name(upriver, table, tmp_path):
    upriver.sql(f"UPDATE {table} SET n = -1 WHERE id = 1; UPDATE {table} SET n = 21 WHERE id = 2")
    table.commit_unpublished()
    command = [
        sys.executable,
        "-c",
        ON_A_CLUSTER,
        json.dumps(SPARK_SETTINGS),
        str(table),
        tmp_path / "archive",
    ]
    settings = {"PYTHONPATH": str(PACKAGE), "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    rows = subprocess.check_output(
        command, env=os.environ | OUR_RUNTIME | settings, cwd=tmp_path, timeout=600
    )
    assert rows.decode().splitlines()[-1] == "[(1, 10), (2, 21)]"
    assert table.versions == (4, []) and ids_by_deltalake(tmp_path / "archive") == [1, 2]


def test_the_browser_application_repairs_it_through_the_catalog(upriver, table):
    table.commit_unpublished(table.removal_of_first_file())
    with serving(upriver, table, "--allow-changes") as page:
        [shown] = page.ask("tables")["tables"]
        plan = page.ask("plan", table=shown["name"], versions=["1"])
        assert page.ask("apply", id=plan["id"]) == {"version": 2}
    assert table.versions == (2, []) and ids(upriver, table) == [1, 2]


def test_creates_a_table_as_the_catalog_requires(upriver, absent):
    columns = "id BIGINT NOT NULL COMMENT 'key', tags MAP<STRING, ARRAY<STRUCT<x: DECIMAL(9, 2)>>>, day DATE"
    create = f"CREATE TABLE {absent} ({columns}) PARTITIONED BY (day) COMMENT 'orders'"
    assert "would reserve a folder" in upriver.fails("sql", create, "--dry-run")
    assert "read-only" in upriver.fails("sql", create, "--read-only")
    refused = upriver.fails("sql", f"{create} TBLPROPERTIES (delta.enableDeletionVectors = false)")
    assert "its catalog requires 'true'" in refused
    assert upriver.sql(f"SHOW TABLES IN main.{absent.database}") == []

    upriver.sql(f"{create}; INSERT INTO {absent} (id) VALUES (1)")
    entry = absent.entry
    assert (entry["table-type"], entry["partition-columns"]) == ("MANAGED", ["day"])
    assert entry["columns"]["fields"][1]["type"]["value-type"]["element-type"]["fields"][0]["name"] == "x"
    assert entry["properties"]["io.unitycatalog.tableId"] == entry["table-uuid"]
    assert absent.versions == (1, []) and absent.log_file(1).exists()


def test_the_catalog_follows_each_change_of_definition_and_its_restore(upriver, table):
    upriver.sql(
        f"ALTER TABLE {table} ADD COLUMN note STRING; ALTER TABLE {table} CLUSTER BY (id); "
        f"ALTER TABLE {table} SET TBLPROPERTIES (team = 'a', delta.enableRowTracking = true)"
    )
    entry = table.entry
    assert [field["name"] for field in entry["columns"]["fields"]] == ["id", "n", "note"]
    assert entry["properties"]["team"] == "a" and "delta.feature.rowTracking" in entry["properties"]
    assert entry["properties"]["clusteringColumns"] == '[["id"]]'
    assert entry["properties"]["delta.rowTracking.rowIdHighWaterMark"] == "1"

    upriver("restore", table, "--to", 0)
    entry = table.entry
    assert [field["name"] for field in entry["columns"]["fields"]] == ["id", "n"]
    assert "team" not in entry["properties"] and entry["properties"]["clusteringColumns"] == "[]"

    for change in ("SET TBLPROPERTIES (%s = false)", "UNSET TBLPROPERTIES (%s)"):
        statement = f"ALTER TABLE {table} " + change % "delta.enableInCommitTimestamps"
        assert "its catalog requires" in upriver.fails("sql", statement)
    upriver.sql(f"CREATE OR REPLACE TABLE {table} AS SELECT 'x' AS other")
    in_log = dict(upriver.sql(f"SHOW TBLPROPERTIES {table}"))
    assert (
        in_log["io.unitycatalog.tableId"] == entry["table-uuid"] and in_log["delta.checkpointPolicy"] == "v2"
    )


def test_a_restore_undoes_a_rename_but_foresees_that_column_mapping_must_stay(upriver, table):
    other = f"main.{table.database}.a"
    upriver.sql(
        f"CREATE TABLE {other} AS SELECT 1 AS id; DELETE FROM {other}; "
        f"ALTER TABLE {table} SET TBLPROPERTIES (delta.columnMapping.mode = 'name'); "
        f"ALTER TABLE {table} RENAME COLUMN n TO m; DELETE FROM {table}"
    )
    assert "--where true" in upriver.fails("restore", f"main.{table.database}.*", "--to", 0)
    assert ids(upriver, other) == []
    upriver("restore", table, "--to", 1)
    assert [field["name"] for field in table.entry["columns"]["fields"]] == ["id", "n"]
    assert ids(upriver, table) == [1, 2]


def test_reads_unpublished_commits_and_publishes_them_before_its_own(upriver, table):
    first = table.commit_unpublished(table.removal_of_first_file())
    for _ in range(9):
        table.commit_unpublished()
    assert ids(upriver, table) == [] and ids(upriver, table, "--at", 0) == [1, 2]
    assert len(upriver.rows("history", table)) == 11
    assert len(upriver.rows("diff", table, "--from", 0, "--to", 1)) == 2
    upriver("restore", table, "--to", 0, "--dry-run")
    upriver("sql", f"INSERT INTO {table} VALUES (3, 30)", "--dry-run")
    assert table.versions == (10, list(range(1, 11))) and not table.log_file(1).exists()

    upriver("restore", table, "--to", 0)
    assert table.versions == (11, []) and table.log_file(1).read_text() == first.read_text()
    assert ids(upriver, table) == [1, 2]


def test_a_checkpoint_follows_the_publishing_of_its_version(upriver, table):
    table.commit_unpublished()
    upriver("checkpoint", table)
    assert table.log_file(1).exists() and table.log_file(1, "checkpoint.parquet").exists()


def test_a_commit_made_behind_the_catalogs_back_is_never_read_or_published(upriver, table):
    stray = table.log_file(1)
    stray.write_text(json.dumps(table.removal_of_first_file()) + "\n")
    assert ids(upriver, table) == [1, 2]
    assert "not a commit that the table's catalog" in upriver.fails(
        "sql", f"INSERT INTO {table} VALUES (3, 3)"
    )
    table.commit_unpublished()
    assert ids(upriver, table) == [1, 2]
    assert str(stray) in upriver.fails("checkpoint", table)
    assert table.versions == (1, [1])


def test_a_lost_last_commit_is_an_error_and_its_version_is_not_given_out_again(upriver, table):
    upriver.sql(f"DELETE FROM {table} WHERE id = 1")
    text = table.log_file(1).read_text()
    table.log_file(1, "crc").unlink()
    table.log_file(1).unlink()
    assert "version 1 is missing" in upriver.fails("read", table)
    assert "after version 0 are missing" in upriver("history", table).stderr
    table.log_file(1).write_text(text[:40])
    os.utime(table.log_file(1), (0, 0))
    assert "_staged_commits" in upriver("repair", table, "--accept-loss", "--format", "csv", code=1).stdout
    assert table.log_file(1).exists()


def test_its_path_is_refused(upriver, table):
    for command in (["history"], ["read"], ["restore", "--to", 0], ["vacuum"], ["checkpoint"]):
        assert "without its catalog" in upriver.fails(command[0], table.path, *command[1:])
    create = "CREATE TABLE delta.`./t` (a INT) TBLPROPERTIES (delta.feature.catalogManaged = 'supported')"
    assert "no catalog manages it" in upriver.fails("sql", create)


def test_racing_writers_each_land_once(upriver, table):
    def insert(writer):
        upriver("sql", "; ".join(f"INSERT INTO {table} VALUES ({writer * 10 + i}, 0)" for i in range(3)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(insert, range(1, 5)))
    assert ids(upriver, table) == [1, 2, *(writer * 10 + i for writer in range(1, 5) for i in range(3))]
    assert table.versions[0] == 12


@pytest.mark.parametrize(
    "fault", ["reply lost", "request lost", "503 after it landed", "published meanwhile"]
)
def test_a_lost_reply_is_settled_by_reading_back(upriver, table, fault):
    seen = []

    def answer(request):
        if not is_commit(request) or seen:
            return request.forward()
        seen.append(request)
        if fault != "request lost":
            request.forward()
        if fault == "published meanwhile":
            upriver.sql(f"INSERT INTO {table} VALUES (4, 40)")
        return Reply(503, {}) if fault.startswith("503") else None

    with proxy(table.server, answer) as env:
        upriver("sql", f"INSERT INTO {table} VALUES (3, 30)", env=env)
    assert seen and ids(upriver, table) == [1, 2, 3, 4][: 4 if fault == "published meanwhile" else 3]


def test_a_rival_that_wins_the_version_is_checked_for_conflicts(upriver, table):
    def answer(request):
        if is_commit(request):
            table.commit_unpublished(table.removal_of_first_file())
        return request.forward()

    with proxy(table.server, answer) as env:
        upriver.fails("sql", f"UPDATE {table} SET n = 0", env=env, code=3)
    assert table.versions == (1, [1])


def test_says_so_when_it_cannot_tell_whether_it_committed(upriver, table):
    is_down = []

    def answer(request):
        reply = None if is_down else request.forward()
        is_down.extend([True] if is_commit(request) else [])
        return None if is_down else reply

    with proxy(table.server, answer) as env:
        result = upriver("sql", f"INSERT INTO {table} VALUES (3, 30)", env=env, code=None)
    assert result.returncode != 0 and "cannot tell whether version 1" in result.stderr
    assert ids(upriver, table) == [1, 2, 3]


def test_a_lost_reply_to_the_creation_is_settled_too(upriver, absent):
    def answer(request):
        reply = request.forward()
        return None if request.method == "POST" and request.path.endswith("/tables") else reply

    with proxy(absent.server, answer) as env:
        upriver.write(absent, {"id": [1]}, env=env)
    assert ids(upriver, absent) == [1]


def test_does_only_the_upkeep_that_the_catalog_allows(upriver, table):
    def forbid(request):
        reply = request.forward()
        body = json.dumps({k: v for k, v in json.loads(reply.body).items() if "maintenance" not in k})
        return Reply(reply.status, {}, body.encode())

    upriver.sql(f"ALTER TABLE {table} SET TBLPROPERTIES (delta.logRetentionDuration = 'interval 0 days')")
    upriver.sql(f"INSERT INTO {table} VALUES (3, 30)")
    log = table.path / "_delta_log"
    for version in range(3):
        lines = table.log_file(version).read_text().splitlines(keepends=True)
        info = {"commitInfo": {"inCommitTimestamp": 1_600_000_000_000 + version}}
        table.log_file(version).write_text("".join([json.dumps(info) + "\n", *lines[1:]]))
        table.log_file(version, "crc").unlink()
        os.utime(table.log_file(version), (1_600_000_000,) * 2)
    with proxy(table.server, forbid) as env:
        for statement in (f"VACUUM {table}", f"OPTIMIZE {table}"):
            assert "its catalog does not allow" in upriver.fails("sql", statement, env=env)
        assert upriver.rows("checkpoint", table, env=env)[0]["num_deleted_log_files"] == 0

    upriver("checkpoint", table)
    assert [int(file.name[:20]) for file in log.glob("**/*.json")] == [2, 2]
    upriver.sql(f"OPTIMIZE {table}")
    assert len(upriver.rows("vacuum", table, "--retain", "0h", "--force")) == 2
    assert ids(upriver, table) == [1, 2, 3]


def test_grants_decide_who_commits(upriver, table):
    server, env = table.server, table.server.signed_in(ANALYST)
    server.grant("USE CATALOG", "catalog/main")
    server.grant("USE SCHEMA", f"schema/main.{table.database}")
    server.grant("SELECT", f"table/{table}")
    table.commit_unpublished(table.removal_of_first_file())
    assert ids(upriver, table, env=env) == []
    for command in (
        ["restore", table, "--to", 0],
        ["tag", "add", table, "x"],
        ["branch", "create", table, "x"],
    ):
        assert "cannot write to" in upriver.fails(*command, env=env)
    server.grant("MODIFY", f"table/{table}")
    upriver("restore", table, "--to", 0, env=env)
    assert table.versions == (2, [])


def test_tags_branches_archives_and_clones_leave_the_catalog_behind(upriver, table, tmp_path):
    upriver("branch", "create", table, "fix")
    upriver("sql", f"INSERT INTO {table} VALUES (3, 30)", "--branch", "fix")
    assert ids_by_deltalake(table.path / "_branches/fix") == [1, 2, 3]
    table.commit_unpublished()
    upriver("tag", "add", table, "before")
    assert "it is a managed table" in upriver.fails("sql", f"DROP TABLE {table}")
    upriver("branch", "merge", table, "fix", "--key", "id")
    assert table.versions == (2, [])
    assert ids(upriver, table) == [1, 2, 3] and ids(upriver, table, "--at", "before") == [1, 2]

    table.commit_unpublished(table.removal_of_first_file())
    upriver("archive", table, tmp_path / "whole")
    upriver("archive", table, tmp_path / "one", "--at", 2)
    upriver("clone", table, tmp_path / "clone", "--deep", "--at", 2)
    upriver("verify", tmp_path / "whole", "--all", "--deep")
    assert ids_by_deltalake(tmp_path / "whole") == [3]
    assert ids_by_deltalake(tmp_path / "one") == ids_by_deltalake(tmp_path / "clone") == [1, 2, 3]

    table.log_file(1).unlink()
    upriver("repair", table)
    assert table.log_file(1).exists()

    copy = f"main.{table.database}.copy"
    upriver.sql(f"CREATE TABLE {copy} DEEP CLONE {table}; INSERT INTO {copy} VALUES (4, 40)")
    assert ids(upriver, copy) == [3, 4]
    assert len(upriver.rows("detail", f"main.{table.database}.*")) == 2


def test_every_way_to_look_sees_an_unpublished_commit(upriver, table, tmp_path):
    table.commit_unpublished(table.removal_of_first_file())
    assert [row["n"] for row in upriver.rows("trend", table, "count(*) AS n")] == [2, 0]
    assert len(upriver.rows("changes", table, "--from", 1)) == 2
    assert upriver.sql(f"SELECT DISTINCT _to_version FROM table_history('{table}')") == [(1,)]
    assert upriver.rows("history", table, "--stats")[0]["rows_deleted"] == 2
    for command in (["show", 1], ["retention"], ["verify", "--all"], ["report", "-o", tmp_path / "r.html"]):
        upriver(command[0], table, *command[1:])

"""After our changes, a table is one that Spark and delta-rs can go on with."""

import json

import pyarrow.parquet as pq
import pytest

from cli.handmade import Handmade, features, field

TRACKED = "TBLPROPERTIES (delta.enableRowTracking = true)"
HIDDEN = [f"delta.rowTracking.materializedRow{name}ColumnName" for name in ("Id", "CommitVersion")]


@pytest.fixture
def t(tmp_path):
    return Handmade(tmp_path / "warehouse" / "t")


def test_a_path_escapes_what_delta_rs_escapes(upriver, t, tmp_path):
    upriver.sql(
        "CREATE TABLE t (id INT, p STRING) PARTITIONED BY (p); INSERT INTO t VALUES (1, '!$&()+,@ %')"
    )
    upriver("clone", t.path, tmp_path / "deep", "--deep")
    upriver("clone", t.path, tmp_path / "shallow")
    for table in (t, Handmade(tmp_path / "deep"), Handmade(tmp_path / "shallow")):
        assert "p=!$&()+,@%20%2525/" in table.actions("add")[0]["path"]


def test_a_nested_not_null_lists_its_feature(upriver, t):
    t.create(field("id", "long"), protocol=features("domainMetadata"))
    upriver.sql("ALTER TABLE t ADD COLUMN s STRUCT<a: INT>; ALTER TABLE t ALTER COLUMN s.a SET NOT NULL")
    assert "invariants" in t.newest("protocol")["writerFeatures"]


def test_a_null_struct_has_null_fields(upriver):
    upriver.sql("CREATE TABLE t (id INT, s STRUCT<inner: STRUCT<a: INT NOT NULL>>)")
    upriver.sql("INSERT INTO t VALUES (1, struct(struct(1)))")
    for change in (
        "INSERT INTO t VALUES (2, NULL)",
        "UPDATE t SET s.inner = NULL",
        "INSERT INTO t (id) VALUES (2)",
    ):
        assert "'s.inner.a' is NOT NULL" in upriver.fails("sql", change)


def test_overwriting_the_schema_ends_clustering(upriver, t):
    upriver.sql("CREATE TABLE t (a INT, b INT) CLUSTER BY (a)")
    overwrite = ("--mode", "overwrite", "--overwrite-schema")
    refusal = upriver.write(t.path, {"x": [1], "y": [2]}, *overwrite, "--partition-by", "x", code=None)
    assert "both partitioned and clustered" in refusal.stderr
    upriver.write(t.path, {"x": [1], "y": [2]}, *overwrite)
    assert json.loads(t.actions("domainMetadata")[0]["configuration"])["clusteringColumns"] == []


def test_stale_clustering_columns_can_be_cleared(upriver, t):
    upriver.sql("CREATE TABLE t (a INT, b INT) CLUSTER BY (a)")
    stale = json.dumps({"clusteringColumns": [["gone"]]})
    t.commit({"domainMetadata": {"domain": "delta.clustering", "configuration": stale, "removed": False}})
    upriver.sql("DESCRIBE DETAIL t; OPTIMIZE t; ALTER TABLE t CLUSTER BY NONE")
    assert json.loads(t.actions("domainMetadata")[0]["configuration"])["clusteringColumns"] == []


def tracked_rows(upriver, table):
    """By id: the row id and the commit version, as the protocol derives them."""
    names = [table.newest("metaData")["configuration"][key] for key in HIDDEN]
    adds = {add["path"]: add for v in range(table.latest() + 1) for add in table.actions("add", v)}
    live = {row["id"] for row in upriver.rows("read", table.path)}
    found = {}
    for path in sorted((f["path"] for f in upriver.rows("files", table.path)), key=list(adds).index):
        for index, row in enumerate(pq.read_table(table.path / path).to_pylist()):
            defaults = adds[path]["baseRowId"] + index, adds[path]["defaultRowCommitVersion"]
            pair = [
                d if row.get(name) is None else row[name] for name, d in zip(names, defaults, strict=True)
            ]
            found.setdefault(row["id"], []).append(tuple(pair))
    return {key: max(pairs, key=lambda pair: pair[1]) for key, pairs in found.items() if key in live}


@pytest.mark.parametrize("vectors", ["false", "true"])
@pytest.mark.parametrize("damage", ["UPDATE t SET n = 9 WHERE id = 1", "DELETE FROM t WHERE id = 1"])
@pytest.mark.parametrize("key", [(), ("--key", "id")])
def test_a_reverted_row_keeps_its_id_and_takes_the_new_version(upriver, t, vectors, damage, key):
    upriver.sql(f"""CREATE TABLE t (id BIGINT, n INT)
        TBLPROPERTIES (delta.enableRowTracking = true, delta.enableDeletionVectors = {vectors});
        INSERT INTO t SELECT id, 0 FROM range(3); {damage}""")
    upriver("revert", t.path, 2, *key)
    assert upriver.sql("SELECT * FROM t ORDER BY id") == [(0, 0), (1, 0), (2, 0)]
    assert tracked_rows(upriver, t) == {0: (0, 1), 1: (1, 3), 2: (2, 1)}


def test_row_ids_are_not_issued_again_after_the_feature_was_dropped(upriver, t):
    upriver.sql(
        f"CREATE TABLE t (id BIGINT) {TRACKED}; INSERT INTO t VALUES (0), (1); INSERT INTO t VALUES (2)"
    )
    t.commit(
        {"protocol": features("domainMetadata")},
        {"metaData": t.newest("metaData") | {"configuration": {}}},
        {"domainMetadata": {"domain": "delta.rowTracking", "configuration": "{}", "removed": True}},
    )
    upriver.sql("RESTORE TABLE t TO VERSION AS OF 1; INSERT INTO t VALUES (3)")
    assert t.actions("add")[0]["baseRowId"] > 2


@pytest.mark.parametrize(
    "replace",
    [
        f"REPLACE TABLE t (other INT) {TRACKED}",
        "CREATE OR REPLACE TABLE t DEEP CLONE u",
        "RESTORE t VERSION AS OF 0",
    ],
)
def test_the_hidden_columns_keep_their_names(upriver, t, replace):
    upriver.sql(f"CREATE TABLE t (id INT); ALTER TABLE t SET {TRACKED}; CREATE TABLE u (id INT) {TRACKED}")
    before = t.newest("metaData")["configuration"]
    upriver.sql(replace)
    after = t.newest("metaData")["configuration"]
    assert [after.get(key) for key in HIDDEN] == [before[key] for key in HIDDEN]


@pytest.mark.parametrize(("step", "wanted"), [(1, [1, 4]), (-1, [-2, 1])])
def test_a_clone_over_a_table_issues_no_identity_value_again(upriver, step, wanted):
    columns = f"(id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 1 INCREMENT BY {step}), n INT)"
    upriver.sql(f"""CREATE TABLE t {columns}; CREATE TABLE u {columns};
        INSERT INTO t (n) VALUES (1), (2), (3); INSERT INTO u (n) VALUES (1);
        CREATE OR REPLACE TABLE t DEEP CLONE u; INSERT INTO t (n) VALUES (4)""")
    assert [value for (value,) in upriver.sql("SELECT id FROM t ORDER BY id")] == wanted


@pytest.mark.parametrize("change", ["RESTORE t VERSION AS OF 0", "CREATE OR REPLACE TABLE t DEEP CLONE u"])
def test_removing_rows_of_an_append_only_table_is_said(upriver, change):
    upriver.sql("""CREATE TABLE t (id INT) TBLPROPERTIES (delta.appendOnly = true); INSERT INTO t VALUES (1);
        CREATE TABLE u (id INT)""")
    assert "which is append-only" in upriver("sql", change).stderr


def test_a_shallow_clone_onto_a_table_advises_no_deleting(upriver):
    upriver.sql("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE u AS SELECT 2 AS id")
    refusal = upriver.fails("sql", "CREATE OR REPLACE TABLE t SHALLOW CLONE u")
    assert "DEEP CLONE" in refusal
    assert "delete" not in refusal

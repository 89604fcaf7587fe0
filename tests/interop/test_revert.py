"""Another engine does the damage, upriver finds and undoes it, and the other engine reads on."""

import deltalake
import pyarrow as pa
import pytest


@pytest.mark.parametrize("feed", ["false", "true"])
def test_a_bad_update_by_deltalake(upriver, tmp_path, feed):
    def load(path, first):
        ids = range(first, first + 5000)
        rows = pa.table({"id": ids, "total": [i % 97 for i in ids], "note": [""] * len(ids)})
        deltalake.write_deltalake(
            path, rows, mode="append", configuration={"delta.enableChangeDataFeed": feed}
        )

    def rows(path):
        table = deltalake.DeltaTable(path).to_pyarrow_table(engine="datafusion")
        return sorted(table.to_pylist(), key=lambda row: row["id"])

    table, twin = tmp_path / "table", tmp_path / "twin"
    for path in (table, twin):
        load(path, 0)
        load(path, 5000)
        if path == table:
            deltalake.DeltaTable(path).update({"total": "-total - 1"}, predicate="id % 4 = 0")
        load(path, 10_000)
        deltalake.DeltaTable(path).update({"note": "'seen'"}, predicate="id % 3 = 0")
        deltalake.DeltaTable(path).optimize.compact()
        deltalake.DeltaTable(path).delete("id % 4 = 1")

    assert upriver.rows("bisect", table, "--bad", "total < 0")[0]["version"] == 2
    summary = upriver.rows("diff", table, "--from", 1, "--to", 2, "--key", "id", "--summary")
    assert summary[-1] == {"change": "update", "column": "total", "rows": 2500}
    [result] = upriver.rows("revert", table, 2, "--key", "id")
    assert (result["num_reverted_rows"], result["num_conflicting_rows"]) == (2500, 0)
    assert rows(table) == rows(twin)
    assert next(iter(deltalake.DeltaTable(table).history(1)))["operation"] == "REVERT"
    if feed == "true":
        changes = pa.table(deltalake.DeltaTable(table).load_cdf(result["version"]).read_all())
        assert (
            sorted(changes["_change_type"].to_pylist())
            == ["update_postimage"] * 2500 + ["update_preimage"] * 2500
        )


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_a_bad_merge_by_spark(upriver, spark, tmp_path, vectors):
    def rows(query):
        return sorted(map(tuple, spark.sql(query).collect()))

    path = tmp_path / "t"
    table = f"delta.`{path}`"
    spark.sql(f"""CREATE TABLE {table} USING DELTA TBLPROPERTIES (delta.enableChangeDataFeed = true,
        delta.enableDeletionVectors = {vectors}, delta.enableRowTracking = {vectors})
        AS SELECT id, id * 10 AS total, '' AS note FROM range(4)""")
    spark.sql(f"""MERGE INTO {table} t USING (SELECT explode(array(1, 2, 9)) AS id) s ON t.id = s.id
        WHEN MATCHED AND t.id = 1 THEN UPDATE SET total = -1
        WHEN MATCHED THEN DELETE
        WHEN NOT MATCHED THEN INSERT (id, total, note) VALUES (s.id, -1, '')""")
    spark.sql(f"UPDATE {table} SET note = 'seen' WHERE id = 1")

    assert upriver.rows("revert", path, 1, "--key", "id")[0]["version"] == 3
    assert spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").first().operation == "REVERT"
    assert rows(f"SELECT _change_type, id, total FROM table_changes_by_path('{path}', 3)") == [
        ("delete", 9, -1),
        ("insert", 2, 20),
        ("update_postimage", 1, 10),
        ("update_preimage", 1, -1),
    ]
    spark.sql(f"DELETE FROM {table} WHERE id = 0")
    assert rows(f"SELECT * FROM {table}") == [(1, 10, "seen"), (2, 20, ""), (3, 30, "")]


@pytest.mark.parametrize("place", ["disk", "minio"], indirect=True)
def test_a_job_of_deltalakes_across_tables(upriver, place):
    def rows(name):
        table = deltalake.DeltaTable(f"{place}/{name}").to_pyarrow_table(engine="datafusion")
        return sorted(zip(*table.to_pydict().values(), strict=True))

    job = deltalake.CommitProperties(custom_metadata={"pipeline": "nightly"})
    for name in "ab":
        path = f"{place}/{name}"
        deltalake.write_deltalake(path, pa.table({"id": [1, 2], "n": [1, 2], "m": [0, 0]}))
        deltalake.DeltaTable(path).update({"n": "0"}, commit_properties=job)
        deltalake.DeltaTable(path).update({"m": "7"})
        deltalake.DeltaTable(path).delete("id = 1", commit_properties=job)

    result = upriver.rows("revert", f"{place}/*", "--commits", "pipeline = 'nightly'", "--key", "id")
    assert [(row["table"][-1], row["version"]) for row in result] == [("a", 4), ("b", 4)]
    deltalake.DeltaTable(f"{place}/a").update({"m": "8"}, predicate="id = 1")
    assert (rows("a"), rows("b")) == ([(1, 1, 8), (2, 2, 7)], [(1, 1, 7), (2, 2, 7)])


def test_spark_continues_after_parts_are_restored(upriver, spark, tmp_path):
    path = tmp_path / "t"
    table = f"delta.`{path}`"
    spark.sql(f"""CREATE TABLE {table} USING DELTA TBLPROPERTIES (delta.columnMapping.mode = 'name',
        delta.enableDeletionVectors = true)
        AS SELECT id, named_struct('n', id) AS s, id * 10 AS total FROM range(3)""")
    spark.sql(f"ALTER TABLE {table} DROP COLUMN s")
    spark.sql(f"UPDATE {table} SET total = -1")
    upriver("restore", path, "--to", 0, "--key", "id", "--columns", "s")
    upriver("restore", path, "--to", 0, "--key", "id", "--where", "id > 0")
    spark.sql(f"DELETE FROM {table} WHERE id = 2")
    assert sorted(map(tuple, spark.sql(f"SELECT id, s.n, total FROM {table}").collect())) == [
        (0, 0, -1),
        (1, 1, 10),
    ]

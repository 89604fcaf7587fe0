"""Investigating a table whose columns changed along the way."""

MAPPED = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"


def test_bisect_warns_when_the_version_found_lacks_the_column(upriver):
    upriver("sql", "CREATE TABLE t (id INT);" + "INSERT INTO t VALUES (1);" * 4)
    upriver("sql", "ALTER TABLE t ADD COLUMN mail STRING; UPDATE t SET mail = 'x'; UPDATE t SET mail = NULL")
    assert "has no column mail yet" in upriver("bisect", "t", "--bad", "mail IS NULL").stderr
    found = upriver("bisect", "t", "--bad", "mail IS NULL", "--from", 6).stderr
    assert "version 7 is bad" in found
    assert "warning" not in found


def test_revert_refuses_a_commit_that_could_not_see_a_restored_column(upriver):
    upriver("sql", f"CREATE TABLE t {MAPPED} AS SELECT 1 AS id, 'a' AS x; ALTER TABLE t DROP COLUMN x")
    upriver("sql", "DELETE FROM t; RESTORE t TO VERSION AS OF 0")
    for options in ([], ["--key", "id", "--on-conflict", "force"]):
        assert "its columns were replaced since" in upriver.fails("revert", "t", 2, *options)
    assert upriver.sql("SELECT * FROM t") == [(1, "a")]


def test_a_dropped_column_is_not_passed_over_in_silence(upriver):
    upriver("sql", f"CREATE TABLE t {MAPPED} AS SELECT 1 AS id, 'a' AS x; UPDATE t SET x = 'b'")
    upriver("sql", "ALTER TABLE t DROP COLUMN x; ALTER TABLE t ADD COLUMN x STRING")
    assert "columns that were dropped since" in upriver("revert", "t", 1).stderr
    assert "what x held before" in upriver("blame", "t", "--key", "id", "--where", "x = 'a'").stderr


def test_a_type_that_a_restore_narrowed_is_shown_wide(upriver):
    upriver(
        "sql", "CREATE TABLE t TBLPROPERTIES ('delta.enableTypeWidening' = 'true') AS SELECT 1 AS id, 1 AS a"
    )
    upriver("sql", "ALTER TABLE t ALTER COLUMN a TYPE BIGINT; UPDATE t SET a = 5000000000")
    upriver("sql", "RESTORE t TO VERSION AS OF 0")
    for command in (["blame", "--where", "id = 1"], ["changes", "--from", 0]):
        rows = upriver.rows(*command, "t", "--key", "id")
        assert [row["a"] for row in rows] == [1, 1, 5_000_000_000, 5_000_000_000, 1]


def test_revert_in_another_zone_never_moves_a_generated_day(upriver):
    upriver(
        "sql", "CREATE TABLE t (id INT, at TIMESTAMP, v INT, day DATE GENERATED ALWAYS AS (CAST(at AS DATE)))"
    )
    upriver("sql", "INSERT INTO t (id, at, v) VALUES (1, '2026-03-01 02:00:00', 1); UPDATE t SET v = -1")
    upriver("sql", "ALTER TABLE t SET TBLPROPERTIES (a = 1)")
    assert "--timezone" in upriver.fails("revert", "t", 2, "--key", "id", "--timezone", "America/Los_Angeles")
    upriver("revert", "t", 2, "--key", "id")
    assert upriver.sql("SELECT v, string(day) FROM t") == [(1, "2026-03-01")]


def test_revert_computes_a_generated_column_for_a_new_mix_of_inputs(upriver):
    upriver("sql", "CREATE TABLE t (id INT, a INT, b INT, total INT GENERATED ALWAYS AS (a + b))")
    upriver("sql", "INSERT INTO t (id, a, b) VALUES (1, 1, 10), (2, 2, 20); UPDATE t SET a = 0")
    upriver("sql", "UPDATE t SET b = 100 WHERE id = 1; REVERT t VERSION 2 KEY (id)")
    assert upriver.sql("SELECT total FROM t ORDER BY id") == [(101,), (22,)]

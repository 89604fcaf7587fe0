"""Each incident of the runbook: the damage is done, its commands are run, and the table is right again."""

import os
from dataclasses import dataclass

import pytest

import runbook

ORDERS = [(1, "Lyon", "2026-08-01", 10), (2, "Lyon", "2026-08-02", 20), (3, "Oslo", "2026-08-01", 30)]
NEW = (4, "Lyon", "2026-08-02", 40)
INSERT = f"INSERT INTO silver.orders VALUES {NEW}"


@dataclass
class Lake:
    upriver: object

    @property
    def orders(self):
        return self.upriver.folder / "warehouse/silver.db/orders"

    def sql(self, statements, *options):
        return self.upriver("sql", statements, *options)

    def follow(self, heading):
        return runbook.follow(self.upriver, heading)

    def rows(self, table="orders"):
        return sorted(self.upriver.sql(f"SELECT * FROM silver.{table}"))

    def lose_what_is_written_by(self, statement):
        before = set(self.orders.rglob("part-*"))
        self.sql(statement)
        [written] = set(self.orders.rglob("part-*")) - before
        written.unlink()


@pytest.fixture
def lake(upriver):
    lake = Lake(upriver)
    lake.sql(f"""CREATE DATABASE silver;
        CREATE TABLE silver.orders TBLPROPERTIES (delta.columnMapping.mode = 'name')
        AS SELECT * FROM VALUES {str(ORDERS)[1:-1]} AS v(id, city, day, total);
        CREATE TABLE silver.stock AS SELECT 1 AS id, 5 AS items""")
    return lake


def test_something_somewhere(upriver):
    script = ["CREATE DATABASE shop", "CREATE TABLE shop.payments (id INT, total DOUBLE)"]
    for day in range(1, 16):
        total = f"{100 if day == 13 else 1} * (10.5 + id % 37)"
        script.append(f"INSERT INTO shop.payments SELECT id, {total} FROM range({day}000, {day}200)")
    upriver("sql", ";".join(script))
    findings, commit = runbook.follow(upriver, "Something is wrong somewhere")
    assert "the median of `total`" in findings and "shop.db/payments 13 --key id" in findings
    assert "version 13" in commit


def test_a_bad_job(lake):
    job = "-m", "nightly 2026-08-02"
    lake.sql("UPDATE silver.orders SET total = 0; INSERT INTO silver.stock VALUES (2, 9)", *job)
    lake.sql(INSERT)
    lake.sql("DELETE FROM silver.orders WHERE total = 0; UPDATE silver.stock SET items = -items", *job)
    history, dry_run, _ = lake.follow("A bad job made many commits in several tables")
    assert history.startswith("table ") and "silver.orders: dry run of versions 1 and 3" in dry_run
    assert (lake.rows(), lake.rows("stock")) == ([*ORDERS, NEW], [(1, 5)])


def test_conflicts(lake):
    lake.sql("UPDATE silver.orders SET total = 0; UPDATE silver.orders SET total = 11 WHERE id = 1")
    lake.upriver("revert", "silver.orders", 1, "--key", "id", "--dry-run", "--exit-code", code=3)
    lake.follow("Someone has changed the damaged rows since")
    assert (lake.upriver.folder / "conflicts.csv").read_text().splitlines() == [
        "id,_version,_conflict",
        '1,1,"total went from 10 to 0, and is now 11"',
    ]
    assert [row[3] for row in lake.rows()] == [11, 20, 30]


def test_a_partly_bad_commit(lake):
    lake.sql(f"""MERGE INTO silver.orders t USING (VALUES {NEW}, (1, 'Lyon', '2026-08-03', 0),
        (3, 'Oslo', '2026-08-01', 33)) s(id, city, day, total) ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")
    lake.follow("A commit was only partly bad")
    assert lake.rows() == [(1, "Lyon", "2026-08-03", 10), ORDERS[1], (3, "Oslo", "2026-08-01", 33), NEW]


def test_one_day(lake):
    lake.sql(
        f"{INSERT}; DELETE FROM silver.orders WHERE id = 1; UPDATE silver.orders SET day = '' WHERE id = 3"
    )
    lake.follow("One day's rows are wrong, and many commits touched them")
    assert lake.rows() == [*ORDERS, NEW]


def test_a_dropped_column(lake):
    lake.sql("ALTER TABLE silver.orders DROP COLUMN city; UPDATE silver.orders SET total = total + 1")
    lake.follow("A column was dropped")
    assert lake.rows() == [(*row[:3], row[3] + 1) for row in ORDERS]


def test_everything_since(lake):
    lake.upriver("tag", "add", "silver.*", "before-release")
    lake.sql(f"{INSERT}; DELETE FROM silver.stock")
    dry_run, _ = lake.follow("Everything since some moment is bad")
    assert "silver.orders: 1 row would be lost" in dry_run and "version 1, DELETE by tester" in dry_run
    assert (lake.rows(), lake.rows("stock")) == (ORDERS, [(1, 5)])


def test_a_statement(lake):
    lake.sql("UPDATE silver.orders SET total = -total WHERE id = 2")
    dry_run, real = lake.follow("The fix is a statement of your own")
    assert dry_run.splitlines()[:3] == real.splitlines()[:3]
    assert lake.rows() == ORDERS


def test_a_lost_compaction(lake):
    lake.sql(INSERT)
    lake.lose_what_is_written_by("OPTIMIZE silver.orders")
    lake.follow("A read fails on a file that OPTIMIZE wrote")
    assert lake.rows() == [*ORDERS, NEW]


def test_a_lost_file(lake):
    lake.lose_what_is_written_by(INSERT)
    assert "losing 1 row" in lake.follow("A data file is gone for good")[0]
    assert lake.rows() == ORDERS


def test_a_torn_commit(lake):
    lake.sql(INSERT)
    commit = lake.orders / f"_delta_log/{1:020}.json"
    os.truncate(commit, commit.stat().st_size - 30)
    os.utime(commit, (commit.stat().st_mtime - 3600,) * 2)
    lake.follow("The last commit is torn")
    assert lake.rows() == ORDERS


def test_a_damaged_checkpoint(lake):
    lake.upriver("checkpoint", "silver.orders")
    os.truncate(lake.orders / f"_delta_log/{0:020}.checkpoint.parquet", 100)
    lake.follow("A checkpoint is damaged")
    lake.upriver("verify", "silver.orders", "--deep")


def test_a_vacuumed_version(lake):
    lake.upriver("archive", "silver.orders", "./vault/orders")
    first_files = set(lake.orders.rglob("part-*"))
    lake.sql("UPDATE silver.orders SET total = 0")
    for path in first_files:
        path.unlink()
    _, diff, restore = lake.follow("A vacuum has taken the version that you need")
    assert "come from its archive" in diff and "back into place" in restore
    assert first_files <= set(lake.orders.rglob("part-*"))
    assert lake.rows() == ORDERS


def test_a_dropped_table(lake):
    lake.sql(f"{INSERT}; DROP TABLE silver.orders")
    assert "orders" in lake.follow("A table was dropped")[0]
    assert lake.rows() == [*ORDERS, NEW]


def test_a_set_answers_for_the_tables_that_it_can_read(lake):
    (lake.orders / f"_delta_log/{1:020}.json").write_text("{")
    result = lake.upriver("detail", "silver.*", "--format", "csv", code=1)
    assert "error: silver.orders: " in result.stderr
    assert [line.split(",")[0] for line in result.stdout.splitlines()] == ["table", "silver.stock"]


def test_each_table_of_a_set_may_have_its_own_key(lake):
    lake.sql("""ALTER TABLE silver.stock RENAME TO silver.shelf;
        CREATE TABLE silver.stock AS SELECT 'a' AS sku, 1 AS n""")
    lake.sql("UPDATE silver.orders SET total = 0; UPDATE silver.stock SET n = 0", "-m", "bad")
    lake.sql("UPDATE silver.orders SET total = 1 WHERE id = 3; UPDATE silver.stock SET n = 2")
    revert = "revert", "silver.*", "--commits", "userMetadata = 'bad'", "--key", "id"
    assert "silver.stock: " in lake.upriver.fails(*revert)
    lake.upriver.fails(*revert, "--key", "silver.stock=sku", "--conflicts", "all.csv", code=3)
    header, *lines = (lake.upriver.folder / "all.csv").read_text().splitlines()
    assert header == "table,id,_version,_conflict,sku" and len(lines) == 2

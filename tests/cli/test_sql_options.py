"""`sql --dry-run`, `--at` and `--param`, and what DROP TABLE tells its user."""

import pytest

from cli.terminal import Terminal


@pytest.fixture(autouse=True)
def orders(upriver):
    upriver(
        "sql",
        "CREATE TABLE orders AS SELECT * FROM VALUES (1, DATE'2026-08-01'), (2, DATE'2026-08-02')"
        " AS v(id, day); INSERT INTO orders VALUES (3, DATE'2026-08-03')",
    )


def test_a_dry_run_prints_each_statements_counts_or_nothing_at_all(upriver):
    script = "CREATE TABLE saved AS SELECT * FROM orders; DELETE FROM orders WHERE id > 1"
    shown = upriver("sql", script, "--dry-run").stdout
    assert "num_inserted_rows" in shown and shown.count("num_affected_rows") == 2
    assert upriver.sql(script, "--dry-run", "--read-only") == [(2,)]
    assert "statement 1 would change" in upriver.fails("sql", f"{script}; SELECT * FROM saved", "--dry-run")
    assert upriver.sql("SHOW TABLES") == [("default", "orders", False)]
    assert upriver.sql("SELECT count(*) FROM orders") == [(3,)]


def test_a_parameter_is_a_string_that_is_never_read_as_sql(upriver):
    query = "SELECT id FROM orders VERSION AS OF :v WHERE day >= :day AND id < :n"
    assert upriver.sql(query, "--param", "v=0", "--param", "day=2026-08-02", "--param", "n=10") == [(2,)]
    for value in ("'; DROP TABLE orders; --", "a=b ${x} :n \\ é", ""):
        assert upriver.sql("SELECT :text", "--param", f"text={value}") == [(value,)]
    assert ":n has no value" in upriver.fails("sql", "SELECT :n")
    assert "KEY=VALUE" in upriver.fails("sql", "SELECT :n", "--param", "n", code=2)


def test_at_reads_the_past_and_changes_nothing(upriver):
    assert upriver.sql("SELECT count(*) FROM orders", "--at", "latest~1") == [(2,)]
    assert "leave out --at" in upriver.fails("sql", "DELETE FROM orders", "--at", 0)
    assert "exclude each other" in upriver.fails("sql", "SELECT 1", "--at", 0, "--dry-run", code=2)


def test_the_shell_keeps_one_instant_for_all_its_entries(upriver):
    arguments = ("sql", "--format", "jsonl", "--at", "0 seconds ago")
    with Terminal(upriver, *arguments, env={"NO_COLOR": "1", "LC_ALL": "C"}) as shell:
        assert "Tables are read as of 20" in shell.until("upriver> ")
        shell.until_waiting_for_keys()
        upriver("sql", "DELETE FROM orders")
        shell.type("SELECT count(*) AS n FROM orders;\r")
        assert "error" not in shell.until('{"n":3}')


def test_drop_says_how_to_get_the_table_back(upriver):
    assert "UNDROP TABLE brings it back" in upriver("sql", "DROP TABLE orders").stderr
    [dropped] = upriver.rows("sql", "SHOW TABLES DROPPED")
    assert (dropped["tableName"], dropped["tableType"], dropped["deletedBy"]) == (
        "orders",
        "MANAGED",
        "tester",
    )
    assert (dropped["expiresAt"] - dropped["deletedAt"]).days == 7
    assert "is back" in upriver("sql", f"UNDROP TABLE WITH ID '{dropped['tableId']}'").stderr
    assert len(upriver.rows("history", "orders")) == 2

"""A filter skips files even where DuckDB cannot give out its plan at the first try."""

from pathlib import Path

import upriver


def test_a_filter_below_joins_skips_files(tmp_path: Path) -> None:
    session = upriver.Session(warehouse=tmp_path)
    facts = "SELECT id % 7 AS day, id % 5 AS item, {} AS shop, 2.0 AS amount FROM range({})"
    session.sql(f"CREATE TABLE facts AS {facts.format(1, 1_000_000)}")
    for file in (tmp_path / "facts").glob("*.parquet"):
        file.unlink()  # So that the query fails if it reads one.
    session.sql(
        f"INSERT INTO facts {facts.format(2, 35)};"
        "CREATE TABLE days AS SELECT id AS day, id % 2 AS month, id % 3 AS year FROM range(10);"
        "CREATE TABLE items AS SELECT id AS item, 'c' || id AS kind, id % 4 AS maker FROM range(10)"
    )
    result = session.sql(
        "SELECT year, kind, sum(amount) AS total FROM days, facts, items "
        "WHERE days.day = facts.day AND facts.item = items.item AND month = 0 "
        "AND shop = 2 GROUP BY year, kind"
    )
    totals = {(row["year"], row["kind"]): row["total"] for row in result.to_arrow().to_pylist()}
    assert totals == {(year, f"c{item}"): 4 if year == 0 else 2 for year in range(3) for item in range(5)}

"""Times a branch of the 10M-row table, and a merge of 5,000 rows beside the same merge as joins."""

import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import duckdb
from deltalake import DeltaTable

from tables import Tables
from workloads import ROWS_PER_FILE

BUILD = Path(__file__).parent.parent / "build"
COMMAND = BUILD / "release/bin/upriver"
FIVE_FILES = f"id < {5 * ROWS_PER_FILE}"
CELLS = ["store", "quantity", "price", "day", "region", "customer"]
ROUNDS = 3


def run(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([COMMAND, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def rows_of(table: str, version: int | None = None) -> str:
    return f"read_parquet({DeltaTable(table, version).file_uris()})"


def merge_by_joins(connection: duckdb.DuckDBPyConnection, table: str, output: str) -> float:
    """Writes the merged rows, as one would before overwriting the table. It looks for no conflicts."""
    start = time.perf_counter()
    branch = f"{table}/_branches/b"
    cells = [f"if(t.{cell} IS NOT DISTINCT FROM o.{cell}, b.{cell}, t.{cell}) AS {cell}" for cell in CELLS]
    connection.execute(f"""COPY (
        SELECT id, {", ".join(cells)} FROM {rows_of(table)} t
        FULL JOIN {rows_of(branch)} b USING (id) LEFT JOIN {rows_of(branch, 0)} o USING (id)
        WHERE o.id IS NULL OR (t.id IS NOT NULL AND b.id IS NOT NULL)) TO '{output}'""")
    return time.perf_counter() - start


def main() -> None:
    sales = Tables(BUILD / "bench", 1).path("sales")
    times: dict[str, list[float]] = {"branch create": [], "branch merge": [], "joins in DuckDB": []}
    for _ in range(ROUNDS):
        with (
            tempfile.TemporaryDirectory(dir=BUILD) as folder,
            duckdb.connect(config={"autoinstall_known_extensions": False}) as connection,
        ):
            table, joined = f"{folder}/sales", f"{folder}/joined.parquet"
            connection.execute("SET enable_progress_bar = false")
            shutil.copytree(sales, table)
            subprocess.run(["sync"], check=True)
            times["branch create"].append(run("branch", "create", table, "b"))
            run(
                "sql",
                "--branch",
                "b",
                f"UPDATE delta.`{table}` SET price = 0 WHERE {FIVE_FILES} AND id % 100 = 0",
            )
            run("sql", f"UPDATE delta.`{table}` SET quantity = 0 WHERE {FIVE_FILES} AND id % 150 = 0")
            times["joins in DuckDB"].append(merge_by_joins(connection, table, joined))
            times["branch merge"].append(run("branch", "merge", table, "b", "--key", "id"))
            answers = [
                connection.sql(f"SELECT count(*), sum(hash(id, {', '.join(CELLS)})) FROM {rows}").fetchall()
                for rows in (rows_of(table), f"'{joined}'")
            ]
            if answers[0] != answers[1]:
                raise SystemExit("bench: the two merges disagree")
    for title, seconds in times.items():
        print(f"{title:20}{statistics.median(seconds):8.3f} s")


if __name__ == "__main__":
    main()

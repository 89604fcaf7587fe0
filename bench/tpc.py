"""Generates TPC-H and TPC-DS, each as a folder of Delta tables beside a file of its queries."""

import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import deltalake
import duckdb

QUERIES = "queries.json"


def connect(suite: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    extension = f"extensions/v{duckdb.__version__}/{suite}.duckdb_extension"
    connection.load_extension(str(files(f"duckdb_extension_{suite}") / extension))
    return connection


def write_queries(suite: str, path: Path) -> None:
    with connect(suite) as connection:
        queries = connection.sql(f"SELECT query FROM {suite}_queries() ORDER BY query_nr").fetchall()
    (path / QUERIES).write_text(json.dumps([text for (text,) in queries]))


def read_queries(path: Path) -> dict[str, str]:
    return {f"q{number}": text for number, text in enumerate(json.loads((path / QUERIES).read_text()), 1)}


def make_tpch(path: Path, scale_factor: float) -> None:
    """The generator's own Parquet files, one for each table, are given a log."""
    generator = Path(sys.executable).with_name("tpchgen-cli")
    options = [f"--scale-factor={scale_factor}", "--parts=1", f"--output-dir={path}", "--quiet"]
    subprocess.run([generator, "parquet", *options], check=True)
    for table in path.iterdir():
        deltalake.convert_to_deltalake(table)
    write_queries("tpch", path)


def make_tpcds(path: Path, scale_factor: float) -> None:
    with connect("tpcds") as connection:
        connection.execute(f"CALL dsdgen(sf = {scale_factor})")
        for (table,) in connection.sql("SHOW TABLES").fetchall():
            deltalake.write_deltalake(path / table, connection.table(table).to_arrow_table())
    write_queries("tpcds", path)

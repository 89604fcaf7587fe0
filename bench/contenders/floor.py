"""The bare work, with no Delta logic. The files that it needs are found before the clock starts."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from deltalake import DeltaTable

from contenders import count_rows
from workloads import Job

VERSION = f"pyarrow {pa.__version__}, DuckDB {duckdb.__version__}"
CONNECTION = duckdb.connect(
    config={
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "enable_external_file_cache": False,
    }
)
CONNECTION.execute("SET enable_progress_bar = false")
CONNECTION.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")  # As in Spark.


@cache
def make_views(folder: str) -> None:
    for log in Path(folder).glob("*/_delta_log"):
        paths = DeltaTable(log.parent).file_uris()
        CONNECTION.execute(f"CREATE VIEW {log.parent.name} AS FROM read_parquet({paths})")


def prepare(job: Job) -> tuple[Job, list[str]]:
    if job.call in ("files", "history", "recent", "resolve"):
        return job, []
    if job.call == "suite":
        make_views(job.table)
        return job, []
    paths = set(DeltaTable(job.table, job.version).file_uris())
    if job.call == "diff":
        paths ^= set(DeltaTable(job.table, job.version + 1).file_uris())
    return job, sorted(paths)


def parse_log(job: Job, *arguments: object) -> None:
    subprocess.run(
        [Path(os.environ["BENCH_PROGRAMS"], "parse_log"), job.table, *map(str, arguments)], check=True
    )


def files(job: Job, _: list[str]) -> None:
    checkpoint = Path(job.table, f"_delta_log/{10:020}.checkpoint.parquet")
    if not checkpoint.exists():
        return parse_log(job, job.version + 1)
    columns = ["add.path", "add.size", "add.partitionValues", "add.deletionVector"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        groups = range(pq.ParquetFile(checkpoint).num_row_groups)
        list(
            pool.map(
                lambda n: pq.ParquetFile(checkpoint).read_row_group(n, columns, use_threads=False), groups
            )
        )


def history(job: Job, _: list[str]) -> None:
    parse_log(job, 10**9, "first-line")


def read(job: Job, paths: list[str]) -> object:
    return ds.dataset(paths).to_table()


def stream(job: Job, paths: list[str]) -> object:
    return count_rows(ds.dataset(paths).to_batches())


def query(job: Job, paths: list[str]) -> object:
    return CONNECTION.sql(job.text.replace("sales", f"read_parquet({paths})")).to_arrow_table()


def suite(job: Job, _: list[str]) -> object:
    return CONNECTION.execute(job.text).to_arrow_table()


def diff(job: Job, paths: list[str]) -> None:
    ds.dataset(paths).to_table()

"""upriver, through its Python package."""

from datetime import datetime
from functools import cache

import pyarrow as pa

import upriver
from contenders import count_rows
from workloads import Job

VERSION = f"upriver {upriver.__version__}"


@cache
def session(memory_limit: int | None, warehouse: str | None = None) -> upriver.Session:
    """A session holds its SQL engine and its connections, and nothing of any table."""
    return upriver.Session(quiet=True, clock="file", memory_limit_bytes=memory_limit, warehouse=warehouse)


def table(job: Job) -> upriver.Table:
    return session(job.memory_limit).table(job.table)


def files(job: Job) -> object:
    return table(job).at(job.version).files().to_arrow().select(["path"])


def history(job: Job) -> object:
    return table(job).history().to_arrow().select(["version", "operation"])


def recent(job: Job) -> object:
    return table(job).history(10).to_arrow().select(["version", "operation"])


def resolve(job: Job) -> object:
    return {"version": [table(job).at(datetime.fromisoformat(job.text)).version]}


def read(job: Job) -> object:
    return table(job).at(job.version).to_arrow()


def stream(job: Job) -> object:
    return count_rows(pa.RecordBatchReader.from_stream(table(job).at(job.version)))


def query(job: Job) -> object:
    text = job.text.replace("sales", f"delta.`{job.table}` VERSION AS OF {job.version}")
    return session(job.memory_limit).sql(text).to_arrow()


def suite(job: Job) -> object:
    """Spark's SQL quotes names with backticks."""
    return session(job.memory_limit, job.table).sql(job.text.replace('"', "`")).to_arrow()


def diff(job: Job) -> object:
    return table(job).diff(job.version, job.version + 1).to_arrow()


def update(job: Job) -> None:
    session(job.memory_limit).sql(f"UPDATE delta.`{job.table}` SET price = price + 1 WHERE {job.text}")


def merge(job: Job) -> None:
    session(job.memory_limit).sql(job.merge_statement())


def restore(job: Job) -> None:
    table(job).restore(job.version)

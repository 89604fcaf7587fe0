"""The deltalake wheel. It is told to skip statistics and files wherever a workload has no use for them."""

from datetime import datetime
from typing import Any

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

from contenders import count_rows
from workloads import Job

VERSION = f"deltalake {deltalake.__version__}"


def files(job: Job) -> object:
    return {"path": DeltaTable(job.table, job.version, skip_stats=True).file_uris()}


def commits(job: Job, limit: int | None) -> dict[str, list[Any]]:
    entries = list(DeltaTable(job.table, without_files=True).history(limit))
    return {name: [entry[name] for entry in entries] for name in ("version", "operation")}


def history(job: Job) -> object:
    return commits(job, None)


def recent(job: Job) -> object:
    return commits(job, 10)


def resolve(job: Job) -> object:
    table = DeltaTable(job.table, 0, without_files=True)
    table.load_as_version(datetime.fromisoformat(job.text))
    return {"version": [table.version()]}


def read(job: Job) -> object:
    return pa.table(DeltaTable(job.table, job.version).scan())


def stream(job: Job) -> object:
    return count_rows(DeltaTable(job.table, job.version).scan())


def query(job: Job) -> object:
    builder = deltalake.QueryBuilder().register("sales", DeltaTable(job.table, job.version))
    return builder.execute(job.text).read_all()


def update(job: Job) -> None:
    DeltaTable(job.table).update({"price": "price + 1"}, predicate=job.text)


def merge(job: Job) -> None:
    plan = DeltaTable(job.table).merge(
        pq.read_table(job.text), "t.id = s.id", source_alias="s", target_alias="t"
    )
    if job.column:
        plan.when_matched_update({job.column: f"s.{job.column}"}).execute()
    else:
        plan.when_matched_update_all().when_not_matched_insert_all().execute()


def restore(job: Job) -> None:
    DeltaTable(job.table).restore(job.version)

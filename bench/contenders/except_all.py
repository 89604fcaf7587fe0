"""What people do without a diff: EXCEPT ALL, both ways, between two versions in DuckDB."""

from deltalake import DeltaTable

from contenders.floor import CONNECTION
from workloads import Job

VERSION = ""


def diff(job: Job) -> object:
    old, new = (f"FROM read_parquet({DeltaTable(job.table, job.version + n).file_uris()})" for n in (0, 1))
    return CONNECTION.sql(f"({old} EXCEPT ALL {new}) UNION ALL ({new} EXCEPT ALL {old})").to_arrow_table()

"""What is timed. Each contender does a workload if it has a function named as the workload's `call`."""

from dataclasses import dataclass

ROWS_PER_FILE = 100_000
ROWS_PER_LARGE_FILE = 8_000_000
FIRST_COMMIT_SECONDS = 1_704_067_200
SECONDS_PER_COMMIT = 60


@dataclass(frozen=True)
class Job:
    call: str
    table: str  # A name in a workload; a path or URI by the time a contender gets it.
    version: int = 0
    text: str = ""  # A query, a condition, a time, or the name and then the path of a merge's source.
    column: str = ""  # The one column that a merge sets. Without it, a merge sets all and inserts new rows.
    memory_limit: int | None = None  # In bytes. Only upriver is held to it.

    def merge_statement(self) -> str:
        clauses = f"{self.column} = s.{self.column}" if self.column else "* WHEN NOT MATCHED THEN INSERT *"
        return (
            f"MERGE INTO delta.`{self.table}` AS t USING parquet.`{self.text}` AS s ON t.id = s.id "
            f"WHEN MATCHED THEN UPDATE SET {clauses}"
        )


@dataclass(frozen=True)
class Workload:
    title: str
    job: Job  # That of a suite stands for one job for each of its queries.
    rows: int | None = None  # In the result or, for a change, in the table afterwards.
    left_out: tuple[str, ...] = ()  # Contenders that have the call, but cannot do it on this table.

    @property
    def changes_table(self) -> bool:
        return self.job.call in ("update", "merge", "restore")


def workloads(scale: int) -> dict[str, Workload]:
    commits, files = 10_000 * scale, 100 * scale
    old, full, rows = commits * 9 // 10, files - 1, files * ROWS_PER_FILE
    group_by = "SELECT region, count(*) AS n, sum(quantity) AS items FROM sales GROUP BY region"
    lookup = f"SELECT * FROM sales WHERE id = {rows * 2 // 3}"
    one_percent = f"id < {rows // 5} AND id % 100 = 0"
    merged, wide_rows, large_rows = (
        f"MERGE of {100_000 * scale:,} rows",
        rows // 10,
        2 * scale * ROWS_PER_LARGE_FILE,
    )
    three_columns = "SELECT region, sum(quantity_8) AS items, max(price_15) AS top FROM sales GROUP BY region"
    # The version after the append of one row, the change of a property and the DELETE.
    deleted, undeleted_rows = files + 2, rows - rows // 20
    return {
        "files": Workload(
            f"Files at version {old:,} of {commits:,}", Job("files", "commits", old), (old + 1) * 10
        ),
        "checkpoint": Workload(
            f"Files of a {scale}M-file checkpoint", Job("files", "checkpoint", 41), scale * 10**6 + 310
        ),
        "history": Workload(f"History of {commits:,} commits", Job("history", "commits"), commits),
        "recent": Workload("The last 10 of them", Job("recent", "commits"), 10),
        "timestamp": Workload("Resolve a timestamp", Job("resolve", "commits", old), 1),
        "read": Workload(f"Read {10 * scale}M rows into Arrow", Job("read", "sales", full), rows),
        "stream": Workload("Stream them", Job("stream", "sales", full), 1),
        "group-by": Workload("SQL group-by", Job("query", "sales", full, group_by), 8),
        "lookup": Workload("SQL point lookup", Job("query", "sales", full, lookup), 1),
        "diff": Workload(f"Diff of {5000 * scale:,} rows", Job("diff", "updated", files), 10_000 * scale),
        "update": Workload(f"UPDATE in {files // 5} files", Job("update", "sales", 0, one_percent), rows + 1),
        "merge": Workload(merged, Job("merge", "sales", 0, "merge_source"), rows + 1 + 50_000 * scale),
        "merge-column": Workload(
            "MERGE of one column in every file", Job("merge", "sales", 0, "spread_source", "price"), rows + 1
        ),
        "merge-file": Workload(
            f"MERGE in {scale} of {files} files", Job("merge", "sales", 0, "adjacent_source"), rows + 1
        ),
        "restore": Workload("RESTORE of sales", Job("restore", "sales", 49), 50 * ROWS_PER_FILE),
        "restore-many": Workload(
            f"RESTORE of {100_000 * scale:,} files", Job("restore", "many_files", 49), 50_000 * 1000 * scale
        ),
        "wide-read": Workload(
            f"100 columns: read {scale}M rows", Job("read", "wide", 10 * scale - 1), wide_rows
        ),
        "wide-group-by": Workload(
            "100 columns: group-by on three", Job("query", "wide", 10 * scale - 1, three_columns), 8
        ),
        "wide-update": Workload(
            f"100 columns: UPDATE in {2 * scale} files",
            Job("update", "wide", 0, f"id < {wide_rows // 5} AND id % 100 = 0"),
            wide_rows,
        ),
        "vectors-read": Workload(
            "Deletion vectors: read", Job("read", "deleted", deleted), undeleted_rows, ("floor",)
        ),
        "vectors-group-by": Workload(
            "Deletion vectors: group-by", Job("query", "deleted", deleted, group_by), 8, ("floor",)
        ),
        "vectors-update": Workload(
            f"Deletion vectors: UPDATE in {files // 5} files",
            Job("update", "deleted", 0, f"id < {rows // 5} AND id % 100 = 1"),
            undeleted_rows,
        ),
        "large-read": Workload(
            f"Large files: read {large_rows // 10**6}M rows", Job("read", "large", 2 * scale - 1), large_rows
        ),
        "large-group-by": Workload(
            "Large files: group-by", Job("query", "large", 2 * scale - 1, group_by), 8
        ),
        "large-lookup": Workload(
            "Large files: point lookup", Job("query", "large", 2 * scale - 1, lookup), 1
        ),
        "large-update": Workload(
            "Large files: UPDATE of one row", Job("update", "large", 0, f"id = {rows * 2 // 3}"), large_rows
        ),
        "tpch": Workload(f"TPC-H at scale factor {scale}", Job("suite", "tpch")),
        "tpcds": Workload(f"TPC-DS on {100 * scale} MB", Job("suite", "tpcds")),
    }


MINIO_WORKLOADS = [
    "files",
    "checkpoint",
    "history",
    "recent",
    "timestamp",
    "large-read",
    "large-group-by",
    "large-lookup",
]

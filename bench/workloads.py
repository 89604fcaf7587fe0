"""What is timed. Each contender does a workload if it has a function named as the workload's `call`."""

from dataclasses import dataclass

ROWS_PER_FILE = 100_000
FIRST_COMMIT_SECONDS = 1_704_067_200
SECONDS_PER_COMMIT = 60


@dataclass(frozen=True)
class Job:
    call: str
    table: str  # A name in a workload; a path or URI by the time a contender gets it.
    version: int = 0
    text: str = ""  # A query over `sales`, a condition, a time or a path.
    memory_limit: int | None = None  # In bytes. Only upriver is held to it.


@dataclass(frozen=True)
class Workload:
    title: str
    job: Job
    rows: int  # In the result or, for a change, in the table afterwards.

    @property
    def changes_table(self) -> bool:
        return self.job.call in ("update", "merge", "restore")


def workloads(scale: int) -> dict[str, Workload]:
    commits, files = 10_000 * scale, 100 * scale
    old, full, rows = commits * 9 // 10, files - 1, files * ROWS_PER_FILE
    group_by = "SELECT region, count(*) AS n, sum(quantity) AS items FROM sales GROUP BY region"
    lookup = f"SELECT * FROM sales WHERE id = {rows * 2 // 3}"
    one_percent = f"id < {rows // 5} AND id % 100 = 0"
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
        "merge": Workload(
            f"MERGE of {100_000 * scale:,} rows", Job("merge", "sales"), rows + 1 + 50_000 * scale
        ),
        "restore": Workload("RESTORE of sales", Job("restore", "sales", 49), 50 * ROWS_PER_FILE),
        "restore-many": Workload(
            f"RESTORE of {100_000 * scale:,} files", Job("restore", "many_files", 49), 50_000 * 1000 * scale
        ),
    }


METADATA_WORKLOADS = ["files", "checkpoint", "history", "recent", "timestamp"]
MERGE = "USING source AS s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"

"""upriver's command, as a whole process that writes its result to a pipe."""

import os
import subprocess
from pathlib import Path

import pyarrow as pa

from workloads import Job

VERSION = ""
Outcome = tuple[bytes, int]


def run(job: Job, *arguments: object, keep: bool = True) -> Outcome:
    """The output, and the peak memory. GNU time is not assumed, so a small program of ours reports it."""
    limit = [f"--memory-limit={job.memory_limit}"] if job.memory_limit else []
    command = [os.environ["UPRIVER_BIN"], *map(str, arguments), "--format=arrow", "--clock=file", *limit]
    done = subprocess.run(
        [Path(os.environ["BENCH_PROGRAMS"], "peak"), *command],
        stdout=subprocess.PIPE if keep else subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    return done.stdout, int(done.stderr.split()[-1])


def finish(job: Job, outcome: Outcome) -> tuple[object, int]:
    output, peak = outcome
    if not output:
        return None, peak
    rows = (pa.ipc.open_file if output.startswith(b"ARROW1") else pa.ipc.open_stream)(output).read_all()
    columns = {"files": ["path"], "history": ["version", "operation"], "recent": ["version", "operation"]}
    return rows.select(columns.get(job.call, rows.column_names)), peak


def files(job: Job) -> Outcome:
    return run(job, "files", job.table, "--at", job.version)


def history(job: Job) -> Outcome:
    return run(job, "history", job.table)


def recent(job: Job) -> Outcome:
    return run(job, "history", job.table, "--limit", 10)


def stream(job: Job) -> Outcome:
    return run(job, "read", job.table, "--at", job.version, keep=False)


def query(job: Job) -> Outcome:
    return run(job, "sql", job.text.replace("sales", f"delta.`{job.table}` VERSION AS OF {job.version}"))


def diff(job: Job) -> Outcome:
    return run(job, "diff", job.table, "--from", job.version, "--to", job.version + 1)


def update(job: Job) -> Outcome:
    return run(job, "sql", f"UPDATE delta.`{job.table}` SET price = price + 1 WHERE {job.text}", keep=False)


def merge(job: Job) -> Outcome:
    return run(job, "sql", job.merge_statement(), keep=False)


def restore(job: Job) -> Outcome:
    return run(job, "restore", job.table, "--to", job.version, keep=False)

"""Runs upriver and its peers in turns on the same files, checks that they agree, and prints a table."""

import argparse
import os
import platform
import re
import sys
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable

from answers import Answer, answer_of, disagreement
from contender import Call, Measurements, Process, median, offers
from object_store import Bucket, minio
from tables import Tables, undo_changes
from tpc import read_queries
from workloads import FIRST_COMMIT_SECONDS, MINIO_WORKLOADS, SECONDS_PER_COMMIT, Job, Workload, workloads

BUILD = Path(__file__).parent.parent / "build"
OURS, INTEROP = str(BUILD / "env/bin/python"), BUILD / "interop/env/bin"
# Name: its module in contenders/, and the Python that has its packages.
CONTENDERS = {
    "first-look": ("first_look", OURS),
    "upriver": ("library", OURS),
    "command": ("command", OURS),
    "deltalake": ("delta_rs", sys.executable),
    "polars": ("polars_scan", sys.executable),
    "except-all": ("except_all", sys.executable),
    "spark": ("spark", str(INTEROP / "python")),
    "floor": ("floor", sys.executable),
    "empty-program": ("empty_program", sys.executable),
}
# These are not started again to time a first call: each call is a process anyway, or the start is too slow.
STARTED_ONCE = ("command", "empty-program", "spark")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add(
        "workloads",
        nargs="*",
        choices=workloads(1),
        metavar="WORKLOAD",
        help="any of %(choices)s; default all",
    )
    add("--only", type=lambda text: text.split(","), help=f"some of {','.join(CONTENDERS)}")
    add("--without", type=lambda text: text.split(","), default=[], help="contenders to leave out")
    add("--queries", type=lambda text: text.split(","), help="only these of tpch or tpcds, such as q4,q28")
    add("--each", action="store_true", help="also print the time of each query of tpch or tpcds")
    add(
        "--scale", type=int, default=1, help="multiplies every size; above 1, only upriver and the floors run"
    )
    add("--memory-limit-gb", type=float, help="for upriver")
    add("--minio", action="store_true", help="the log and the large files on MinIO, behind a delay of 20 ms")
    add("--starts", type=int, default=3, help="processes whose first call is timed (%(default)s)")
    add("--rounds", type=int, default=5, help="warm calls in the last of them (%(default)s)")
    add("--patience", type=float, default=2, help="seconds after which no more of either start (%(default)s)")
    add("--time-limit", type=float, default=60, help="seconds after which a call is stopped (%(default)s)")
    add("--data", type=Path, default=BUILD / "bench", help="where the tables are kept (build/bench)")
    arguments = parser.parse_args()
    if unknown := {*(arguments.only or []), *arguments.without} - CONTENDERS.keys():
        parser.error(f"no contender is called {', '.join(unknown)}")
    if arguments.minio and (local := set(arguments.workloads) - set(MINIO_WORKLOADS)):
        parser.error(f"{', '.join(local)} cannot run on MinIO; choose from {', '.join(MINIO_WORKLOADS)}")
    if arguments.minio and not (INTEROP / "minio").exists():
        parser.error("MinIO is not installed; `./dev test interop` installs it")
    return arguments


def contenders_of(arguments: argparse.Namespace) -> list[str]:
    names = ["upriver", "floor"] if arguments.scale > 1 else [n for n in CONTENDERS if n != "first-look"]
    names = arguments.only or (["first-look", "upriver", "deltalake"] if arguments.minio else names)
    names = [name for name in names if name not in arguments.without]
    if "spark" in names and not (BUILD / "interop/jars").exists():
        print("Spark is left out; `./dev test interop` installs it.", file=sys.stderr)
        names.remove("spark")
    return names


def upload(path: Path, tables: Tables, bucket: Bucket) -> str:
    """The log, and then whichever data files the bucket lacks."""
    table = bucket.upload_log(path, workloads(tables.scale)["timestamp"].job.version)
    root = table.removeprefix("s3://")
    for file in path.glob("*.parquet"):
        if not bucket.files.get_file_info(f"{root}/{file.name}").is_file:
            bucket.put(root, path, file.name)
    return table


def locate(job: Job, tables: Tables, bucket: Bucket | None) -> Job:
    path = tables.path(job.table)
    table = upload(path, tables, bucket) if bucket else str(path)
    if job.call == "resolve":
        seconds = FIRST_COMMIT_SECONDS + (job.version + 0.5) * SECONDS_PER_COMMIT
        time = datetime.fromtimestamp(bucket.seconds_after(table, job.version) if bucket else seconds, UTC)
        job = replace(job, text=time.isoformat())
    if job.call == "merge":
        job = replace(job, text=str(tables.path(job.text) / "rows.parquet"))
    return replace(job, table=table)


def jobs_of(job: Job, only: list[str] | None) -> dict[str, Job]:
    """A suite's queries by their names. Any other job stands alone."""
    if job.call != "suite":
        return {"": job}
    queries = read_queries(Path(job.table))
    if unknown := set(only or []) - queries.keys():
        sys.exit(f"bench: {Path(job.table).name} has q1 to q{len(queries)}, and no {', '.join(unknown)}")
    return {name: replace(job, text=queries[name]) for name in only or queries}


def answer_of_table(job: Job) -> Answer:
    """What a change left, as deltalake and DuckDB read it."""
    table = DeltaTable(job.table)
    if job.call == "restore":
        files = pa.table(table.get_add_actions())
        return {"rows": pc.sum(files["num_records"]).as_py(), "bytes": pc.sum(files["size_bytes"]).as_py()}
    if "deletionVectors" in (table.protocol().reader_features or []):
        return answer_of(table.scan())
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("SET enable_progress_bar = false")
        query = f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM read_parquet({table.file_uris()})"
        return dict(zip(["rows", "hash"], connection.sql(query).fetchall()[0], strict=True))


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.names = contenders_of(arguments)
        self.processes: dict[str, Process] = {}
        self.versions: dict[str, str] = {}

    def call(self, name: str, workload: Workload, jobs: dict[str, Job], measured: Measurements) -> None:
        calls = measured.warm if measured.first and name in self.processes else measured.first
        try:
            if name not in self.processes:
                self.processes[name] = Process(*CONTENDERS[name])
                self.versions[name] = self.processes[name].version
            call = {
                key: self.processes[name].run(job, self.arguments.time_limit) for key, job in jobs.items()
            }
            if workload.changes_table and not measured.first:
                call[""]["answer"] = answer_of_table(jobs[""])
            calls.append(call)
        except (TimeoutError, ChildProcessError) as error:
            measured.failure = str(error)
            self.processes.pop(name, None)
        finally:
            if workload.changes_table:
                undo_changes(Path(jobs[""].table))
                os.sync()  # So that no contender pays for what another left unwritten.

    def measure(self, workload: Workload, jobs: dict[str, Job]) -> dict[str, Measurements]:
        names = [name for name in self.names if offers(CONTENDERS[name][0], workload.job.call)]
        results = {name: Measurements() for name in names if name not in workload.left_out}
        patience = self.arguments.patience
        for start in range(self.arguments.starts):
            for name, one in results.items():
                if start == 0 or (name not in STARTED_ONCE and one.wants_more(one.first, patience)):
                    self.stop([name] if start > 0 else [])
                    self.call(name, workload, jobs, one)
        for _ in range(self.arguments.rounds):
            for name, one in results.items():
                if one.wants_more(one.warm, patience):
                    self.call(name, workload, jobs, one)
        # Spark's process lives on, as it is slow to start and gains from having run.
        self.stop([name for name in self.processes if name != "spark"])
        return results

    def stop(self, names: list[str]) -> None:
        for name in names:
            self.processes.pop(name).stop()


def check(workload: Workload, job: str, results: dict[str, Measurements]) -> None:
    title = f"{workload.title} {job}".strip()
    answers = {
        name: answer
        for name, one in results.items()
        if one.first and (answer := one.first[0][job].get("answer"))
    }
    for name, answer in answers.items():
        if workload.rows not in (None, answer["rows"]):
            sys.exit(f"bench: {title}: {name} gave {answer['rows']} rows, not {workload.rows}")
        first = next(iter(answers))
        if columns := disagreement(answers[first], answer):
            sys.exit(f"bench: {title}: {first} and {name} disagree on {', '.join(columns)}")


def time_and_ratio(calls: list[Call], our_calls: list[Call], job: str | None) -> str:
    theirs, ours = median(calls, job), median(our_calls, job)
    ratio = f"{theirs / ours:.2f}x" if theirs and ours and calls is not our_calls else ""
    return f"{f'{theirs:.4f} s' if theirs else '':>10} {ratio:>8}"


def report(title: str, results: dict[str, Measurements], job: str | None = None) -> None:
    ours = results.get("upriver", Measurements())
    for name, one in results.items():
        figures = f"{one.failure:>10}"
        if not one.failure:
            times = f"{time_and_ratio(one.first, ours.first, job)} {time_and_ratio(one.warm, ours.warm, job)}"
            peak = f"{one.peak_bytes / 2**20:.0f} MiB" if one.peak_bytes and not job else ""
            figures = f"{times} {peak:>9} {len(one.first):3} + {len(one.warm)}"
        print(f"{title:38} {name:14}{figures}", flush=True)
        title = ""


def describe_machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {processor[0]}, {memory:.0f} GiB, Linux {platform.release()}"


def main() -> None:
    arguments = parse_arguments()
    os.environ["UPRIVER_DELTA_JARS"] = str(BUILD / "interop/jars")
    tables, benchmark = Tables(arguments.data.resolve(), arguments.scale), Benchmark(arguments)
    known = workloads(arguments.scale)
    limit = int(arguments.memory_limit_gb * 10**9) if arguments.memory_limit_gb else None
    with ExitStack() as cleanup:
        bucket = (
            cleanup.enter_context(minio(INTEROP / "minio", tables.folder / "minio"))
            if arguments.minio
            else None
        )
        cleanup.callback(lambda: benchmark.stop(list(benchmark.processes)))
        chosen = [known[name] for name in arguments.workloads or (MINIO_WORKLOADS if bucket else known)]
        located = [replace(locate(workload.job, tables, bucket), memory_limit=limit) for workload in chosen]
        print(f"{'':53}{'first':>10} {'/upriver':>8} {'warm':>10} {'/upriver':>8} {'peak':>9} {'calls':>7}")
        failed = False
        for workload, job in zip(chosen, located, strict=True):
            jobs = jobs_of(job, arguments.queries)
            results = benchmark.measure(workload, jobs)
            for name in jobs:
                check(workload, name, results)
                if name and arguments.each:
                    report(f"  {name}", results, name)
            report(workload.title, results)
            failed |= any(results[name].failure for name in ("upriver", "command") if name in results)
    print(f"\n{', '.join(filter(None, benchmark.versions.values()))}\n{describe_machine()}")
    sys.exit(failed)


if __name__ == "__main__":
    main()

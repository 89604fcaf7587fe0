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

from answers import Answer, disagreement
from contender import Measurements, Process, offers
from object_store import Bucket, minio
from tables import Tables, undo_changes
from workloads import FIRST_COMMIT_SECONDS, METADATA_WORKLOADS, SECONDS_PER_COMMIT, Job, Workload, workloads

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
    add(
        "--scale", type=int, default=1, help="multiplies every size; above 1, only upriver and the floors run"
    )
    add("--memory-limit-gb", type=float, help="for upriver")
    add("--minio", action="store_true", help="the metadata workloads on MinIO, behind a delay of 20 ms")
    add("--rounds", type=int, default=5, help="timed calls of each contender (%(default)s)")
    add("--patience", type=float, default=5, help="seconds of calls after which no more start (%(default)s)")
    add("--time-limit", type=float, default=60, help="seconds after which a call is stopped (%(default)s)")
    add("--data", type=Path, default=BUILD / "bench", help="where the tables are kept (build/bench)")
    arguments = parser.parse_args()
    if unknown := set(arguments.only or []) - CONTENDERS.keys():
        parser.error(f"no contender is called {', '.join(unknown)}")
    if arguments.minio and not (INTEROP / "minio").exists():
        parser.error("MinIO is not installed; `./dev test interop` installs it")
    return arguments


def contenders_of(arguments: argparse.Namespace) -> list[str]:
    names = ["upriver", "floor"] if arguments.scale > 1 else [n for n in CONTENDERS if n != "first-look"]
    names = arguments.only or (["first-look", "upriver", "deltalake"] if arguments.minio else names)
    if "spark" in names and not (BUILD / "interop/jars").exists():
        print("Spark is left out; `./dev test interop` installs it.", file=sys.stderr)
        names.remove("spark")
    return names


def locate(job: Job, tables: Tables, bucket: Bucket | None) -> Job:
    path = tables.path(job.table)
    table = bucket.upload_log(path, workloads(tables.scale)["timestamp"].job.version) if bucket else str(path)
    if job.call == "resolve":
        seconds = FIRST_COMMIT_SECONDS + (job.version + 0.5) * SECONDS_PER_COMMIT
        time = datetime.fromtimestamp(bucket.seconds_after(table, job.version) if bucket else seconds, UTC)
        job = replace(job, text=time.isoformat())
    if job.call == "merge":
        job = replace(job, text=str(tables.path("merge_source") / "rows.parquet"))
    return replace(job, table=table)


def answer_of_table(job: Job) -> Answer:
    """What a change left, as deltalake and DuckDB read it."""
    table = DeltaTable(job.table)
    if job.call == "restore":
        files = pa.table(table.get_add_actions())
        return {"rows": pc.sum(files["num_records"]).as_py(), "bytes": pc.sum(files["size_bytes"]).as_py()}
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

    def call(self, name: str, workload: Workload, job: Job, measured: Measurements) -> None:
        try:
            if name not in self.processes:
                self.processes[name] = Process(*CONTENDERS[name])
                self.versions[name] = self.processes[name].version
            call = self.processes[name].run(job, self.arguments.time_limit)
            if workload.changes_table and not measured.calls:
                call["answer"] = answer_of_table(job)
            measured.calls.append(call)
        except (TimeoutError, ChildProcessError) as error:
            measured.failure = str(error)
            self.processes.pop(name, None)
        finally:
            if workload.changes_table:
                undo_changes(Path(job.table))
                os.sync()  # So that no contender pays for what another left unwritten.

    def measure(self, workload: Workload, job: Job) -> dict[str, Measurements]:
        results = {name: Measurements() for name in self.names if offers(CONTENDERS[name][0], job.call)}
        limits = (self.arguments.rounds, self.arguments.patience)
        while turn := [name for name, measured in results.items() if measured.wants_more(*limits)]:
            for name in turn:
                self.call(name, workload, job, results[name])
        # Spark's process lives on, as it is slow to start and gains from having run.
        self.stop([name for name in self.processes if name != "spark"])
        return results

    def stop(self, names: list[str]) -> None:
        for name in names:
            self.processes.pop(name).stop()


def check(workload: Workload, results: dict[str, Measurements]) -> None:
    answers = {
        name: answer for name, one in results.items() if one.calls and (answer := one.calls[0]["answer"])
    }
    for name, answer in answers.items():
        if answer["rows"] != workload.rows:
            sys.exit(f"bench: {workload.title}: {name} gave {answer['rows']} rows, not {workload.rows}")
        first = next(iter(answers))
        if columns := disagreement(answers[first], answer):
            sys.exit(f"bench: {workload.title}: {first} and {name} disagree on {', '.join(columns)}")


def report(title: str, results: dict[str, Measurements]) -> None:
    ours = results.get("upriver", Measurements())
    for name, one in results.items():
        figures = f"{one.failure:>10}"
        if not one.failure:
            ratio = f"{one.median() / ours.median():.2f}x" if ours.calls and one is not ours else ""
            peak = f"{one.peak_bytes / 2**20:.0f} MiB" if one.peak_bytes else ""
            figures = f"{one.median():8.4f} s {ratio:>9} {peak:>9} {max(len(one.calls) - 1, 1):6}"
        print(f"{title:36} {name:14}{figures}", flush=True)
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
        chosen = [known[name] for name in arguments.workloads or (METADATA_WORKLOADS if bucket else known)]
        jobs = [replace(locate(workload.job, tables, bucket), memory_limit=limit) for workload in chosen]
        print(f"{'':51}{'median':>10} {'/upriver':>9} {'peak':>9} {'calls':>6}")
        failed = False
        for workload, job in zip(chosen, jobs, strict=True):
            results = benchmark.measure(workload, job)
            check(workload, results)
            report(workload.title, results)
            failed |= any(results[name].failure for name in ("upriver", "command") if name in results)
    print(f"\n{', '.join(filter(None, benchmark.versions.values()))}\n{describe_machine()}")
    sys.exit(failed)


if __name__ == "__main__":
    main()

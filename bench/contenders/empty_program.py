"""The floor of any command: a process that loads Arrow and Parquet, and ends."""

import os
import subprocess
from pathlib import Path

from workloads import Job

VERSION = ""


def recent(job: Job) -> None:
    programs = Path(os.environ["BENCH_PROGRAMS"])
    subprocess.run([programs / "peak", programs / "empty"], check=True, capture_output=True)

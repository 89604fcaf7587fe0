"""upriver with its cache of remote logs emptied before each call. It leaves the cache full for `library`."""

import os
import shutil

from contenders import library
from workloads import Job

VERSION = ""


def prepare(job: Job) -> tuple[Job]:
    # Only the benchmark's own folder is ever named here.
    if cache := os.environ.get("BENCH_CACHE"):
        shutil.rmtree(cache, ignore_errors=True)
    return (job,)


def files(job: Job) -> object:
    return library.files(job)


def history(job: Job) -> object:
    return library.history(job)


def recent(job: Job) -> object:
    return library.recent(job)


def resolve(job: Job) -> object:
    return library.resolve(job)

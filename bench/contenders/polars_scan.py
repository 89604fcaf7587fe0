"""Polars' `scan_delta`."""

import polars as pl

from workloads import Job

VERSION = f"Polars {pl.__version__}"


def read(job: Job) -> object:
    return pl.scan_delta(job.table, version=job.version).collect()


def query(job: Job) -> object:
    return pl.SQLContext(sales=pl.scan_delta(job.table, version=job.version)).execute(job.text).collect()

"""upriver.spark on two executor processes, against the same calls in this one."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from harness import ROOT
from interop.conftest import OUR_RUNTIME


def run_checks(tmp_path, *arguments, **settings):
    """A JVM has one Spark, and this process's belongs to the other tests."""
    checks = Path(__file__).with_name("cluster_checks.py")
    command = [sys.executable, "-m", "pytest", "-q", "--basetemp", tmp_path / "run", checks, *arguments]
    environment = os.environ | OUR_RUNTIME | settings
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout[-20_000:]


def test_on_a_cluster(tmp_path):
    run_checks(tmp_path)


def test_on_the_oldest_pyspark(tmp_path):
    """Reads, writes, a diff, a revert and an archive, in a single JVM to save time."""
    settings = {"PYTHONPATH": f"{sys.prefix}/oldest-pyspark", "UPRIVER_SPARK_MASTER": "local[1]"}
    ask = [sys.executable, "-c", "import pyspark; print(pyspark.__version__)"]
    version = subprocess.check_output(ask, env=os.environ | settings, text=True).strip()
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert extras["spark"] == [f"pyspark[sql] >={version.removesuffix('.0.0')}"]
    run_checks(tmp_path, "-k", "test_changes or test_variants or manuals_example", **settings)

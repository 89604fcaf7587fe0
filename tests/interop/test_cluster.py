"""upriver.spark on two executor processes, against the same calls in this one."""

import subprocess
import sys
from pathlib import Path


def test_on_a_cluster(tmp_path):
    """A JVM has one Spark, and this process's belongs to the other tests."""
    checks = Path(__file__).with_name("cluster_checks.py")
    command = [sys.executable, "-m", "pytest", "-q", "--basetemp", tmp_path / "run", checks]
    result = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout[-20_000:]

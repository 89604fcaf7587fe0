"""upriver.spark on two executor processes, against the same calls in this one."""

import os
import subprocess
import sys
from pathlib import Path

from harness import ROOT


def test_on_a_cluster(tmp_path):
    """A JVM has one Spark, and this process's belongs to the other tests."""
    checks = Path(__file__).with_name("cluster_checks.py")
    command = [sys.executable, "-m", "pytest", "-q", "--basetemp", tmp_path / "run", checks]
    # PyPI's pyarrow would load the system's C++ runtime, too old for this build. The wheel has its own.
    environment = os.environ | {"LD_PRELOAD": str(ROOT / "build/env/lib/libstdc++.so.6")}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout[-20_000:]

"""Runs the built programs for the tests of stores and processes."""

import json
import os
import subprocess
from pathlib import Path

UPRIVER = os.environ["UPRIVER_BIN"]
# The sizes that docs/guarantees.md reports, rather than the quick ones.
FULL = bool(os.environ.get("UPRIVER_TEST_FULL"))


def run(*arguments, status=0, env=None, stdin=""):
    command = [UPRIVER, *map(str, arguments)]
    result = subprocess.run(
        command, env=os.environ | (env or {}), input=stdin, capture_output=True, text=True
    )
    assert status is None or result.returncode == status, f"{command}\n{result.stdout}{result.stderr}"
    return result


def rows(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, "--format", "jsonl", **options).stdout.splitlines()]


def append(table, *ids, flags=(), **options):
    csv = "id\n" + "".join(f"{id}\n" for id in ids)
    return run("write", table, "-", "--input-format", "csv", *flags, stdin=csv, **options)


def ids(table, *arguments, **options):
    return sorted(row["id"] for row in rows("read", table, *arguments, **options))


def check_contract(place, only="*", env=None):
    """Runs the C++ suite that says what every store promises."""
    command = [Path(UPRIVER).with_name("upriver_tests"), f"--gtest_filter=StoreContract.{only}"]
    env = os.environ | (env or {}) | {"UPRIVER_TEST_STORE": place}
    result = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace", timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[       OK ]" in result.stdout

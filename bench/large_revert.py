"""The processor time and memory of reverting a commit that changed 4M rows, beside those of its UPDATE."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tables import Tables
from workloads import ROWS_PER_FILE

BUILD = Path(__file__).parent.parent / "build"
COMMAND = BUILD / "release/bin/upriver"
LIMIT = ["--memory-limit", "500MB"]
BAD = f"id < {40 * ROWS_PER_FILE}"


def measure(title: str, *arguments: str) -> float:
    """Runs the command, prints what it used, and gives its processor time."""
    with subprocess.Popen(
        [COMMAND, *arguments, *LIMIT], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as child:
        assert child.stderr
        messages = child.stderr.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(messages)
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{title:52}{seconds:6.1f} s of processor time {usage.ru_maxrss / 1024:6.0f} MiB", flush=True)
    return seconds


def checksum(table: str, version: str) -> bytes:
    sums = "count(*), sum(CAST(price * 100 AS BIGINT) * (id % 97))"
    query = f"SELECT {sums} FROM delta.`{table}` VERSION AS OF '{version}'"
    return subprocess.check_output([COMMAND, "sql", query])


def main() -> None:
    tables = Tables(BUILD / "bench", 1)
    cases = {
        "with nothing since": "",
        "after a commit that rewrote its files": f"SET quantity = 0 WHERE {BAD} AND id % 100 = 0",
        "after a commit that changed each of its rows": f"SET quantity = 0 WHERE {BAD}",
    }
    for title, later in cases.items():
        with tempfile.TemporaryDirectory(dir=tables.folder.parent) as folder:
            table = f"{folder}/sales"
            shutil.copytree(tables.path("sales"), table)
            update = measure("UPDATE", "sql", f"UPDATE delta.`{table}` SET price = price + 1 WHERE {BAD}")
            if later:
                subprocess.check_output([COMMAND, "sql", f"UPDATE delta.`{table}` {later}"])
            revert = measure(f"revert {title}", "revert", table, "101", "--key", "id")
            if checksum(table, "latest") != checksum(table, "100"):
                sys.exit("bench: the revert left other prices than there were")
            print(f"{'':52}{revert / update:6.1f} times the UPDATE")


if __name__ == "__main__":
    main()

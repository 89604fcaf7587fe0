"""Times `upriver trend` over the 100 versions of the benchmark's sales table, against one query of the last.

python bench/trend.py --upriver build/release/bin/upriver --data build/bench
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

from tables import Tables

AGGREGATES = "count(*) AS n, sum(quantity) AS items, min(id) AS low, max(id) AS high, avg(quantity) AS mean"


def timed(command: list[str]) -> tuple[float, dict[str, object]]:
    """The seconds from start to exit, and the last row."""
    start = time.perf_counter()
    output = subprocess.run([*command, "--format", "jsonl"], check=True, capture_output=True).stdout
    return time.perf_counter() - start, json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upriver", default="build/release/bin/upriver", help="the command to time")
    parser.add_argument(
        "--data", type=Path, default=Path("build/bench"), help="the folder of the benchmark's tables"
    )
    parser.add_argument("--runs", type=int, default=9)
    given = parser.parse_args()
    sales = Tables(given.data.resolve(), 1).path("sales")
    commands = {
        "query": [given.upriver, "sql", f"SELECT {AGGREGATES} FROM delta.`{sales}` VERSION AS OF 99"],
        "trend": [given.upriver, "trend", str(sales), AGGREGATES, "--to", "99"],
    }
    # The first run of each warms the page cache, and shows that both give the same answer.
    query_row, trend_row = (timed(command)[1] for command in commands.values())
    if any(trend_row[name] != value for name, value in query_row.items()):
        raise SystemExit(f"the trend ends in {trend_row}, but the query gives {query_row}")
    runs = [[timed(command)[0] for command in commands.values()] for _ in range(given.runs)]
    query, trend = (statistics.median(seconds) for seconds in zip(*runs, strict=True))
    print(
        f"one query {query:.3f} s; trend over 100 versions {trend:.3f} s; {trend / query:.2f} times as long"
    )


if __name__ == "__main__":
    main()

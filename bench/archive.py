"""Times a first `upriver archive` against copying and hashing the same files, and a run with nothing new.

    python bench/archive.py [--upriver PATH] [--folder DIR] [--versions N] [--rows N] [--repeats N]

It exits with 1 if the first run takes more than 1.5 times as long as the copy.
"""

import argparse
import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

MOST_RATIO = 1.5
PIECE_BYTES = 1 << 20


def make_table(upriver: str, table: Path, versions: int, rows: int) -> None:
    """Each version appends one file of numbers that do not compress."""
    source = table.with_name("rows.parquet")
    for version in range(versions):
        pq.write_table(
            pa.table({name: pc.random(rows, initializer=2 * version + i) for i, name in enumerate("ab")}),
            source,
        )
        subprocess.run([upriver, "write", table, source], check=True, capture_output=True)


def copy_and_hash(table: Path, target: Path) -> None:
    """The floor: each data file and commit is read, hashed, written and synced, on every core."""
    (target / "_delta_log").mkdir(parents=True)

    def copy(path: Path) -> str:
        digest = hashlib.sha256()
        with path.open("rb") as source, (target / path.relative_to(table)).open("wb", buffering=0) as output:
            while piece := source.read(PIECE_BYTES):
                digest.update(piece)
                output.write(piece)
            os.fsync(output.fileno())
        return digest.hexdigest()

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(copy, [*table.glob("*.parquet"), *table.glob("_delta_log/*.json")]))


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upriver", default=os.environ.get("UPRIVER_BIN", "build/release/bin/upriver"))
    parser.add_argument("--folder", help="where to work; by default the temporary folder")
    parser.add_argument("--versions", type=int, default=64)
    parser.add_argument("--rows", type=int, default=1_000_000, help="in each version's file")
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=given.folder) as folder:
        table, target = Path(folder, "table"), Path(folder, "target")
        make_table(given.upriver, table, given.versions, given.rows)

        def archive() -> None:
            subprocess.run([given.upriver, "archive", table, target], check=True, capture_output=True)

        floors, firsts, idles = [], [], []
        for _ in range(given.repeats):
            floors.append(seconds_of(lambda: copy_and_hash(table, target)))
            shutil.rmtree(target)
            firsts.append(seconds_of(archive))
            idles.append(seconds_of(archive))
            shutil.rmtree(target)
        size = sum(path.stat().st_size for path in table.glob("*.parquet"))

    floor, first, idle = map(statistics.median, (floors, firsts, idles))
    print(f"{given.versions} versions, {size / 2**20:.0f} MiB; medians of {given.repeats} runs\n")
    print("| Work | Seconds | Against the copy |\n|---|---|---|")
    print(f"| Copying and hashing the files | {floor:.3f} | 1.00 |")
    print(f"| `archive`, the first run | {first:.3f} | {first / floor:.2f} |")
    print(f"| `archive`, with nothing new | {idle:.3f} | |")
    return 0 if first <= MOST_RATIO * floor else 1


if __name__ == "__main__":
    sys.exit(main())

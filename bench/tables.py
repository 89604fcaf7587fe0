"""Generates the benchmark's tables, once. Every value comes from a fixed seed."""

import json
import os
import shutil
import subprocess
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tpc import make_tpcds, make_tpch
from workloads import FIRST_COMMIT_SECONDS, ROWS_PER_FILE, ROWS_PER_LARGE_FILE, SECONDS_PER_COMMIT

REGIONS = ["north", "south", "east", "west", "centre", "coast", "islands", "abroad"]


@dataclass(frozen=True)
class Tables:
    """The tables of one scale, where 1 is the standard size."""

    folder: Path
    scale: int

    def path(self, name: str) -> Path:
        """Makes the table if it is absent, and undoes whatever an interrupted run did to it."""
        path = self.folder / f"x{self.scale}" / name
        if not path.exists():
            print(f"generating {path}", flush=True)
            draft = path.with_suffix(".draft")
            path.with_suffix(".json").unlink(missing_ok=True)
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            MAKERS[name](self, draft)
            draft.rename(path)
        undo_changes(path)
        return path


def undo_changes(table: Path) -> None:
    """The first call notes what the table holds. A change only adds files and rewrites `_last_checkpoint`."""
    hint, manifest = table / "_delta_log/_last_checkpoint", table.with_suffix(".json")
    names = set(os.listdir(table))
    if "_delta_log" in names:
        names |= {f"_delta_log/{name}" for name in os.listdir(table / "_delta_log")}
    if not manifest.exists():
        manifest.write_text(json.dumps([sorted(names), hint.read_text() if hint.exists() else None]))
    original, hint_text = json.loads(manifest.read_text())
    for path in (table / name for name in names.difference(original)):
        (shutil.rmtree if path.is_dir() else os.unlink)(path)
    if hint_text:
        hint.unlink(missing_ok=True)  # It may be a link to another table's.
        hint.write_text(hint_text)


def sales_rows(ids: np.ndarray, seed: int) -> pa.Table:
    random, count = np.random.default_rng(seed), len(ids)
    customers = pc.utf8_lpad(pa.array(random.integers(0, 1_000_000, count)).cast(pa.string()), 7, "0")
    return pa.table(
        {
            "id": ids,
            "store": random.integers(0, 1000, count, dtype=np.int32),
            "quantity": random.integers(1, 100, count, dtype=np.int32),
            "price": random.integers(100, 100_000, count) / 100,
            "day": pa.array(random.integers(19_000, 20_000, count, dtype=np.int32), pa.date32()),
            "region": pa.array(REGIONS).take(random.integers(0, len(REGIONS), count)),
            "customer": pc.binary_join_element_wise("customer-", customers, ""),
        }
    )


def make_sales(tables: Tables, path: Path) -> None:
    """One append per file, then one more so that the full table is an old version."""
    files, table = 100 * tables.scale, None
    for file in range(files + 1):
        first = file * ROWS_PER_FILE
        rows = sales_rows(np.arange(first, first + (ROWS_PER_FILE if file < files else 1)), file)
        deltalake.write_deltalake(table or path, rows, mode="append")
        table = table or deltalake.DeltaTable(path)


def make_updated(tables: Tables, path: Path) -> None:
    """Sales, then an update of 1,000 rows in one file of every twenty."""
    shutil.copytree(tables.path("sales"), path, copy_function=os.link, dirs_exist_ok=True)
    deltalake.DeltaTable(path).update(
        {"price": "price + 1"}, predicate=f"id < {5 * tables.scale * ROWS_PER_FILE} AND id % 100 = 0"
    )


def make_merge_source(tables: Tables, path: Path) -> None:
    """Half are new. The others are spread evenly over every file of sales."""
    count, rows = 50_000 * tables.scale, 100 * tables.scale * ROWS_PER_FILE
    ids = np.concatenate([np.arange(0, rows, rows // count), rows + 1 + np.arange(count)])
    pq.write_table(sales_rows(ids, 10**6), path / "rows.parquet")


def make_spread_source(tables: Tables, path: Path) -> None:
    """One row in a hundred of every file of sales."""
    ids = np.arange(0, 100 * tables.scale * ROWS_PER_FILE, 100)
    pq.write_table(sales_rows(ids, 10**6), path / "rows.parquet")


def make_adjacent_source(tables: Tables, path: Path) -> None:
    """Every row of one file in a hundred."""
    ids = 50 * ROWS_PER_FILE + np.arange(tables.scale * ROWS_PER_FILE)
    pq.write_table(sales_rows(ids, 10**6), path / "rows.parquet")


def make_wide(tables: Tables, path: Path) -> None:
    """The columns of sales, then all but the id over and over with other values, as `price_1` and so on."""
    for file in range(10 * tables.scale):
        ids = file * ROWS_PER_FILE + np.arange(ROWS_PER_FILE)
        rows = sales_rows(ids, file)
        for copy in range(1, 17):
            more = sales_rows(ids, copy * 10**6 + file)
            for name in more.column_names[1:]:
                rows = rows.append_column(f"{name}_{copy}", more[name])
        deltalake.write_deltalake(path, rows.select(range(100)), mode="append")


def make_deleted(tables: Tables, path: Path) -> None:
    """Sales, less one row in twenty of every file. upriver writes the deletion vectors."""
    shutil.copytree(tables.path("sales"), path, copy_function=os.link, dirs_exist_ok=True)
    script = (
        f"ALTER TABLE delta.`{path}` SET TBLPROPERTIES (delta.enableDeletionVectors = true);"
        f"DELETE FROM delta.`{path}` WHERE id % 20 = 0"
    )
    subprocess.run([os.environ["UPRIVER_BIN"], "sql", script], check=True, stdout=subprocess.DEVNULL)


def make_large(tables: Tables, path: Path) -> None:
    """Rows like those of sales, in files of over 128 MB."""
    for file in range(2 * tables.scale):
        rows = sales_rows(file * ROWS_PER_LARGE_FILE + np.arange(ROWS_PER_LARGE_FILE), file)
        deltalake.write_deltalake(path, rows, mode="append", target_file_size=2**30)


# The other tables are logs, written here because no engine makes so many commits in reasonable time.

PROTOCOL = {"minReaderVersion": 1, "minWriterVersion": 2}
COLUMNS = {"id": "long", "price": "double", "customer": "string"}
FIELDS = [{"name": name, "type": kind, "nullable": True, "metadata": {}} for name, kind in COLUMNS.items()]
METADATA = {
    "id": "6f1c2a52-8d0e-4b7a-9c3f-2e5d7a1b4c90",
    "format": {"provider": "parquet", "options": {}},
    "schemaString": json.dumps({"type": "struct", "fields": FIELDS}),
    "partitionColumns": [],
    # The commits are dated long ago, and Spark will not travel past a table's retention.
    "configuration": dict.fromkeys(
        ["delta.deletedFileRetentionDuration", "delta.logRetentionDuration"], "interval 36500 days"
    ),
    "createdTime": FIRST_COMMIT_SECONDS * 1000,
}


def adds(first: int, count: int) -> Iterator[dict[str, object]]:
    """With names as long and as random as Spark's, and statistics on each column."""
    names = np.random.default_rng(first).bytes(16 * count).hex()
    for index in range(count):
        file, name = first + index, names[32 * index : 32 * index + 32]
        low = f'{{"id":{file * 1000},"price":{file % 977 / 10},"customer":"customer-0{file % 9973:06}"}}'
        high = (
            f'{{"id":{file * 1000 + 999},"price":{900 + file % 991 / 10},"customer":"customer-9{name[:6]}"}}'
        )
        yield {
            "path": f"part-00000-{uuid.UUID(name)}-c000.parquet",
            "partitionValues": {},
            "size": 20_000 + file % 4001,
            "modificationTime": FIRST_COMMIT_SECONDS * 1000 + file,
            "dataChange": True,
            "stats": f'{{"numRecords":1000,"minValues":{low},"maxValues":{high},'
            '"nullCount":{"id":0,"price":0,"customer":0}}',
        }


def commit(table: Path, version: int, actions: list[dict[str, object]]) -> None:
    seconds = FIRST_COMMIT_SECONDS + version * SECONDS_PER_COMMIT
    info = {
        "timestamp": seconds * 1000,
        "operation": "WRITE",
        "operationParameters": {"mode": "Append", "partitionBy": "[]"},
        "isolationLevel": "Serializable",
        "isBlindAppend": True,
        "operationMetrics": {"numFiles": str(len(actions)), "numOutputRows": str(1000 * len(actions))},
        "engineInfo": "benchmark",
    }
    start = [{"protocol": PROTOCOL}, {"metaData": METADATA}] if version == 0 else []
    file = table / f"_delta_log/{version:020}.json"
    file.parent.mkdir(exist_ok=True)
    lines = [json.dumps(action, separators=(",", ":")) for action in [{"commitInfo": info}, *start, *actions]]
    file.write_text("\n".join(lines) + "\n")
    os.utime(file, (seconds, seconds))


def make_commits(tables: Tables, path: Path) -> None:
    for version in range(10_000 * tables.scale):
        commit(path, version, [{"add": add} for add in adds(version * 10, 10)])


def make_checkpoint(tables: Tables, path: Path) -> None:
    """A checkpoint at version 10, laid out as deltalake lays one out, and 31 commits after it."""
    commit(path, 0, [])
    deltalake.DeltaTable(path).create_checkpoint()
    seed = path / f"_delta_log/{0:020}.checkpoint.parquet"
    start = pq.read_table(seed)
    shutil.rmtree(path / "_delta_log")
    files, group = 1_000_000 * tables.scale, 250_000
    commit(path, 10, [])
    with pq.ParquetWriter(path / f"_delta_log/{10:020}.checkpoint.parquet", start.schema) as writer:
        writer.write_table(start)
        for first in range(0, files, group):
            writer.write_table(
                pa.Table.from_pylist([{"add": add} for add in adds(first, group)], start.schema)
            )
    (path / "_delta_log/_last_checkpoint").write_text(json.dumps({"version": 10, "size": files + 2}))
    for index in range(31):
        commit(path, 11 + index, [{"add": add} for add in adds(files + index * 10, 10)])


def make_many_files(tables: Tables, path: Path) -> None:
    """100 appends. The data files are holes of the right size, as a restore does not open them."""
    count = 1000 * tables.scale
    for version in range(100):
        files = list(adds(version * count, count))
        commit(path, version, [{"add": add} for add in files])
        for add in files:
            with (path / str(add["path"])).open("wb") as file:
                file.truncate(int(str(add["size"])))


def make_long_history(tables: Tables, path: Path) -> None:
    """100,000 appends of one file each, all but the last 99 of them under a checkpoint."""
    count = 100_000 * tables.scale
    for version in range(count):
        [add] = adds(version, 1)
        commit(path, version, [{"add": add}])
        (path / str(add["path"])).touch()
        if version == count - 100:
            subprocess.run([os.environ["UPRIVER_BIN"], "checkpoint", path], check=True, capture_output=True)


def make_lake(tables: Tables, path: Path) -> None:
    """A folder of 1,000 tables, each of 30 appends."""
    for table in (path / f"table_{number:04}" for number in range(1000 * tables.scale)):
        table.mkdir()
        for version, add in enumerate(adds(0, 30)):
            commit(table, version, [{"add": add}])
            (table / str(add["path"])).touch()


def make_rewritten(tables: Tables, path: Path) -> None:
    """A million rows of sales, and then an update of every one."""
    for file in range(10 * tables.scale):
        rows = sales_rows(file * ROWS_PER_FILE + np.arange(ROWS_PER_FILE), file)
        deltalake.write_deltalake(path, rows, mode="append")
    deltalake.DeltaTable(path).update({"price": "price + 1"})


MAKERS: dict[str, Callable[[Tables, Path], None]] = {
    "sales": make_sales,
    "updated": make_updated,
    "merge_source": make_merge_source,
    "spread_source": make_spread_source,
    "adjacent_source": make_adjacent_source,
    "wide": make_wide,
    "deleted": make_deleted,
    "large": make_large,
    "tpch": lambda tables, path: make_tpch(path, tables.scale),
    "tpcds": lambda tables, path: make_tpcds(path, 0.3 * tables.scale),  # 100 MB of Parquet.
    "commits": make_commits,
    "checkpoint": make_checkpoint,
    "many_files": make_many_files,
    "long_history": make_long_history,
    "lake": make_lake,
    "rewritten": make_rewritten,
}

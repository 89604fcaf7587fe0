"""Engines take seeded random turns on one table. After each turn, all must read the rows of a model."""

import datetime as dt
import itertools
import random
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pytest

from interop.command import FULL
from interop.engines import DeltalakeEngine, Partitions, SparkEngine, UpriverEngine

TEXTS = [f"a{mark}b" for mark in "!$&()+,;@%=/:#?*'\"[]"]
TEXTS += ["C++", "two words", " padded ", "50%25", "a%2Bb", "Zoë", "日本", "😀", "", None]
DATES = ["0001-01-01", "1969-12-31", "2024-02-29", "9999-12-31"]
TIMES = ["1969-12-31 23:59:59.999999", "2024-06-01 00:00:00", "2024-06-01 12:30:45.120000"]
DECIMALS = ["-12.50", "-0.01", "0.00", "0.10", "100.00", "9999999.99"]
PARTITIONS = {
    "text": Partitions("STRING", pa.string(), TEXTS),
    "date": Partitions("DATE", pa.date32(), [*map(dt.date.fromisoformat, DATES), None]),
    "timestamp": Partitions(
        "TIMESTAMP", pa.timestamp("us", "UTC"), [*(dt.datetime.fromisoformat(f"{t}Z") for t in TIMES), None]
    ),
    "decimal": Partitions("DECIMAL(9, 2)", pa.decimal128(9, 2), [*map(Decimal, DECIMALS), None]),
}
CHANGES = ["append", "delete", "delete_partition", "update", "merge", "overwrite", "optimize", "restore"]
CHANGES += ["revert", "checkpoint", "vacuum"]


class Model:
    """What the table must hold. Each change makes up its arguments, applies them here, and returns them."""

    def __init__(self, rng, values):
        self.rng, self.values = rng, values
        self.rows = {}  # By id.
        self.versions = {}  # The rows of each version that no vacuum has ended.
        self.unused_ids = itertools.count()

    def put(self, rows):
        # Delta has no empty partition value: it reads as NULL.
        self.rows |= {id: (id, n, None if p == "" else p) for id, n, p in rows}
        return (rows,)

    def some_ids(self):
        """About a third of the rows, and an id that no row has."""
        return [*self.rng.sample(sorted(self.rows), (len(self.rows) + 2) // 3), next(self.unused_ids)]

    def append(self):
        return self.put([(next(self.unused_ids), 0, value) for value in self.values])

    def overwrite(self):
        self.rows = {}
        return self.append()

    def delete(self):
        ids = self.some_ids()
        self.rows = {id: row for id, row in self.rows.items() if id not in ids}
        return (ids,)

    def delete_partition(self):
        value = self.rng.choice([p for _, _, p in self.rows.values()] or [None])
        self.rows = {id: row for id, row in self.rows.items() if row[2] != value}
        return (value,)

    def update(self):
        ids = self.some_ids()
        self.put([(id, n + 1, p) for id, n, p in self.rows.values() if id in ids])
        return (ids,)

    def merge(self):
        """Most of the matched rows move to another partition."""
        return self.put(
            [(id, self.rng.randrange(99), self.rng.choice(self.values)) for id in self.some_ids()]
        )

    def restore(self):
        """Gives None if no version has other rows."""
        others = [version for version, rows in self.versions.items() if rows and rows != self.rows]
        if not others:
            return None
        version = self.rng.choice(others)
        self.rows = dict(self.versions[version])
        return (version,)

    def revert(self):
        """Undoes a commit whose rows no later one has changed. Gives None if there is no such commit."""
        choices = []
        for (_, before), (version, after) in itertools.pairwise(self.versions.items()):
            ids = {id for id, _ in before.items() ^ after.items()}
            later = [rows for number, rows in self.versions.items() if number > version]
            if ids and all(rows.get(id) == after.get(id) for rows in later for id in ids):
                choices.append((version, ids, before))
        if not choices:
            return None
        version, ids, before = self.rng.choice(choices)
        self.rows = {id: row for id, row in self.rows.items() if id not in ids}
        self.put([row for id, row in before.items() if id in ids])
        return version, self.rng.random() < 0.5

    def vacuum(self):
        self.versions = {}
        return ()

    def optimize(self):
        return ()

    def checkpoint(self):
        return ()


def take_turns(engines, values, seed, properties, changes=CHANGES):
    """Each engine makes each of the changes that it has once, in an order that the seed gives."""
    rng = random.Random(seed)
    model, log = Model(rng, values), engines[0].path / "_delta_log"
    turns = [(engine, change) for engine in engines for change in changes if hasattr(engine, change)]
    rng.shuffle(turns)
    rng.choice(engines).create({"delta.checkpointInterval": "7"} | properties)
    # After the first two turns there are rows in every partition, and a version to go back to.
    for engine, change in [(engines[0], "append"), (engines[0], "update"), *turns]:
        arguments = getattr(model, change)()
        if arguments is None:
            continue
        print(engine.name, change, *arguments)  # A failure shows the turns that led to it.
        getattr(engine, change)(*arguments)
        version = max(int(commit.stem) for commit in log.glob("?" * 20 + ".json"))
        model.versions[version] = dict(model.rows)
        wanted = Counter(model.rows.values())
        for reader in engines:
            found = Counter(reader.read())
            extra, missing = list(found - wanted), list(wanted - found)
            assert not extra and not missing, (
                f"after {engine.name}'s {change}, {reader.name} has {extra} and lacks {missing}"
            )


@pytest.mark.parametrize("seed", range(20 if FULL else 2))
@pytest.mark.parametrize("kind", PARTITIONS)
def test_with_deltalake(upriver, tmp_path, kind, seed):
    path, partitions = tmp_path / "t", PARTITIONS[kind]
    engines = [UpriverEngine(path, partitions, upriver), DeltalakeEngine(path, partitions)]
    feed = {"delta.enableChangeDataFeed": "true"} if seed % 2 else {}
    take_turns(engines, partitions.values, f"{kind} {seed}", feed)
    upriver("verify", path, "--deep")


def test_with_spark_and_deltalake(upriver, spark, tmp_path):
    path, partitions = tmp_path / "t", PARTITIONS["text"]
    engines = [
        UpriverEngine(path, partitions, upriver),
        DeltalakeEngine(path, partitions),
        SparkEngine(path, partitions, spark),
    ]
    # With no upriver involved, deltalake cannot remove a file that Spark wrote under a name outside ASCII.
    values = [value for value in partitions.values if (value or "").isascii()]
    take_turns(engines, values, 1, {}, CHANGES if FULL else ["delete", "merge", "restore"])
    upriver("verify", path, "--deep")


@pytest.mark.parametrize("kind", PARTITIONS if FULL else ["timestamp"])
def test_with_spark_on_features_that_deltalake_cannot_write(upriver, spark, tmp_path, kind):
    path, partitions = tmp_path / "t", PARTITIONS[kind]
    engines = [UpriverEngine(path, partitions, upriver), SparkEngine(path, partitions, spark)]
    features = ["DeletionVectors", "RowTracking", "ChangeDataFeed", "InCommitTimestamps"]
    changes = CHANGES if FULL else ["append", "delete_partition", "update", "optimize", "restore", "revert"]
    take_turns(
        engines, partitions.values, kind, {f"delta.enable{name}": "true" for name in features}, changes
    )
    upriver("verify", path, "--deep")

"""Seeded tables that are as untidy as real ones, with faults planted in a few of their commits."""

import datetime
import math
import os
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

Row = dict[str, Any]

SHAPES = ("appends", "upserts", "mixed", "snapshots")
FIRST_FAULT = 18
DAY = datetime.timedelta(days=1)
HOUR = datetime.timedelta(hours=1)
SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("customer", pa.int64()),
        ("status", pa.string()),
        ("country", pa.string()),
        ("email", pa.string()),
        ("amount", pa.float64()),
        ("quantity", pa.int32()),
        ("score", pa.float64()),
        ("created", pa.timestamp("us", "UTC")),
        ("loaded", pa.timestamp("us", "UTC")),
        ("day", pa.string()),
    ]
)
STATUSES = ["new", "paid", "shipped", "returned"]
COUNTRIES = ["fr", "de", "es", "it", "nl", "be", "pt", "se", "pl", "ie", "at", "fi"]


@dataclass(frozen=True)
class ValueFault:
    """Spoils one column in a share of the rows that a commit writes."""

    column: str
    spoil: Callable[[Any], Any]
    shares: tuple[float, ...] = (1.0,)


VALUE_FAULTS = {
    "NULLs": ValueFault("country", lambda _: None, (0.15, 0.5, 1.0)),
    "more NULLs": ValueFault("email", lambda _: None, (0.5, 1.0)),
    "cents for euros": ValueFault("amount", lambda value: value * 100),
    "ten times": ValueFault("amount", lambda value: value * 10),
    "halved": ValueFault("amount", lambda value: value / 2),
    "a hundredth": ValueFault("amount", lambda value: value / 100),
    "sign turned": ValueFault("amount", lambda value: -value, (0.1, 1.0)),
    "zeros": ValueFault("amount", lambda _: 0.0, (0.3, 1.0)),
    "rounded": ValueFault("amount", lambda value: float(round(value))),
    "shifted": ValueFault("score", lambda value: value + 25),
    "infinities": ValueFault("score", lambda _: math.inf, (0.01,)),
    "sentinel": ValueFault("quantity", lambda _: 9999, (0.05,)),
    "one customer": ValueFault("customer", lambda _: 4242, (0.4, 1.0)),
    "one status": ValueFault("status", lambda _: "returned", (0.6, 1.0)),
    "new value": ValueFault("country", lambda _: "unknown", (0.15, 0.5)),
    "capitals": ValueFault("country", str.upper),
    "empty text": ValueFault("email", lambda _: "", (0.3, 1.0)),
    "cut text": ValueFault("email", lambda value: value[:8]),
    "garbled text": ValueFault("email", lambda value: value.replace("e", "Ã©", 1), (0.3, 1.0)),
    "1970 as text": ValueFault("day", lambda _: "1970-01-01"),
    "stale day": ValueFault("day", lambda value: str(datetime.date.fromisoformat(value) - 20 * DAY)),
    "other format": ValueFault("day", lambda value: "/".join(reversed(value.split("-"))), (0.3, 1.0)),
    "1970": ValueFault("created", lambda value: value.replace(year=1970, day=1), (0.1, 1.0)),
    "next year": ValueFault("created", lambda value: value + datetime.timedelta(days=365)),
}
ROW_FAULTS = (
    "partial load",
    "flood",
    "duplicates",
    "mass delete",
    "mass update",
    "stray update",
    "new column",
)


@dataclass(frozen=True)
class Step:
    """One commit. `rows` are to be written, or for an update and a delete they name the rows by `id`."""

    operation: str
    rows: list[Row]
    time: datetime.datetime
    fault: str | None = None
    columns: tuple[str, ...] = field(default=())  # Those that a finding may fairly name for the fault.

    def new_status(self) -> str:
        """What an update sets, as SQL."""
        return f"'{self.rows[0]['status']}'"

    def arrow(self) -> pa.Table:
        has_extra = bool(self.rows) and "note" in self.rows[0]
        schema = SCHEMA.append(pa.field("note", pa.string())) if has_extra else SCHEMA
        return pa.Table.from_pylist(self.rows, schema)


class NoisyTable:
    """The commits of one table. Its size, noise, growth, quiet days and tails all depend on the seed."""

    def __init__(self, seed: int, commits: int = 50, faults: int = 4) -> None:
        self.random = pick = random.Random(seed)
        self.shape = SHAPES[seed % len(SHAPES)]
        self.commits = commits
        self.size = pick.choice([120, 250, 500])
        self.noise = pick.choice([0.05, 0.15, 0.25])
        self.growth = pick.choice([1.0, 1.01, 1.02])
        self.quiet_days = pick.choice([(5, 6), (5, 6), (6, 0), (4, 5)])  # Monday is 0.
        self.quiet_share = pick.choice([1.0, 0.6, 0.3])
        self.tail = pick.choice([0.5, 1.0, 1.4, None])  # A log-normal's sigma, or else a Pareto tail.
        self.missing = pick.choice([0.0, 0.05, 0.2])
        self.period = datetime.timedelta(hours=pick.choice([24, 24, 8]))
        self.time = datetime.datetime(2026, 3, 2 + pick.randrange(7), 2, tzinfo=datetime.UTC)
        places = range(FIRST_FAULT, commits, 3)
        self.faulty = {place + pick.randrange(2) for place in pick.sample(places, faults)} - {commits}
        self.rows: dict[int, Row] = {}
        self.next_id = 1
        self.has_note = False
        self.has_strayed = False

    def busyness(self) -> float:
        """The size of a batch at this time, as a share of a usual one."""
        return self.quiet_share if self.time.weekday() in self.quiet_days else 1

    def steps(self) -> Iterator[Step]:
        yield Step("append", self.keep(self.new_rows(self.size * 6)), self.time)
        for version in range(1, self.commits):
            self.time += self.period
            usual = self.size * self.busyness() * self.growth**version
            count = round(usual * self.random.lognormvariate(0, self.noise))
            fault = self.random.choice(self.possible_faults()) if version in self.faulty else None
            yield self.step(version, count, fault)

    def possible_faults(self) -> list[str]:
        # Their schema or their key would refuse some faults, or the shape would repair them at once.
        impossible = {
            "appends": {"new column"} if self.has_note else set(),
            "upserts": {"duplicates", "new column"},
            "mixed": {"new column"} if self.has_note else set(),
            "snapshots": {"flood", "new column", "mass delete", "stray update"},
        }[self.shape] | ({"stray update"} if self.has_strayed else set())
        return [fault for fault in (*VALUE_FAULTS, *ROW_FAULTS, *ROW_FAULTS) if fault not in impossible]

    def step(self, version: int, count: int, fault: str | None) -> Step:
        time = self.time + min(self.period / 3, HOUR * 2 / 3) * self.random.random()
        if fault == "mass delete":
            gone = self.some_rows(len(self.rows) * 3 // 10)
            return Step("delete", [self.rows.pop(row["id"]) for row in gone], time, fault)
        if fault == "mass update" and self.shape != "snapshots":
            return Step("update", self.keep(self.advanced(len(self.rows) // 2)), time, fault, ("status",))
        if fault == "stray update":
            self.has_strayed = True
            strays = [row | {"status": "???"} for row in self.some_rows(len(self.rows) // 25)]
            return Step("update", self.keep(strays), time, fault, ("status",))
        if self.shape == "mixed" and not fault and version % 3 == 0:
            return Step("update", self.keep(self.advanced(count // 2)), time)
        if self.shape == "mixed" and not fault and version % 7 == 1:
            gone = self.some_rows(1 + int(self.random.expovariate(1 / 8)))
            return Step("delete", [self.rows.pop(row["id"]) for row in gone], time)
        if self.shape != "snapshots":
            count = round(count * {"partial load": 0.1, "flood": 8}.get(fault or "", 1))
        if self.shape == "snapshots":
            self.keep(self.new_rows(count // 8) + self.advanced(count // 2))
            rows = [row | {"loaded": self.time} for row in self.rows.values()]
            if fault == "partial load":
                rows = rows[: len(rows) // 2]
            if fault == "mass update":
                rows = [row | {"status": self.random.choice(STATUSES)} for row in rows]
        else:
            rows = self.new_rows(count)
        rows, columns = self.spoiled(rows, fault)
        if self.shape == "snapshots":
            return Step("overwrite", rows, time, fault, columns)
        if self.shape == "upserts":
            return Step("merge", self.keep(self.advanced(count // 2) + rows), time, fault, columns)
        return Step("append", self.keep(rows), time, fault, columns)

    def spoiled(self, rows: list[Row], fault: str | None) -> tuple[list[Row], tuple[str, ...]]:
        if fault == "duplicates":
            return rows + self.random.sample(rows, len(rows) // 5), ("id",)
        if fault == "new column":
            self.has_note = True
            return [row | {"note": "x"} for row in rows], ("note",)
        if fault not in VALUE_FAULTS:
            return rows, ("status",) if fault == "mass update" else ()
        column, spoil = VALUE_FAULTS[fault].column, VALUE_FAULTS[fault].spoil
        share = self.random.choice(VALUE_FAULTS[fault].shares)
        return [
            row | {column: spoil(row[column])}
            if row[column] is not None and (row is rows[0] or self.random.random() < share)
            else row
            for row in rows
        ], (column,)

    def keep(self, rows: list[Row]) -> list[Row]:
        self.rows |= {row["id"]: row for row in rows}
        return rows

    def some_rows(self, count: int) -> list[Row]:
        return self.random.sample(list(self.rows.values()), min(count, len(self.rows)))

    def advanced(self, count: int) -> list[Row]:
        """Rows whose status moves on, as that of orders does."""
        return [row | {"status": "shipped", "loaded": self.time} for row in self.some_rows(count)]

    def new_rows(self, count: int) -> list[Row]:
        pick, first = self.random, self.next_id
        self.next_id += count
        missing = min(self.missing * pick.lognormvariate(0, 0.15), 1)
        return [
            {
                "id": number,
                "customer": int(5000 * pick.random() ** 2),
                "status": pick.choices(STATUSES, [50, 30, 17, 3])[0],
                "country": pick.choices(COUNTRIES, [1 / rank**1.5 for rank in range(1, 13)])[0],
                "email": None if pick.random() < missing else f"user{pick.randrange(10**5)}@example.com",
                "amount": round(
                    20 * (pick.lognormvariate(0, self.tail) if self.tail else pick.paretovariate(1.6)), 2
                ),
                "quantity": 1 + math.floor(pick.expovariate(0.6)),
                "score": round(pick.gauss(50, 15), 1),
                # A few rows arrive days late.
                "created": self.time - self.period * pick.random() * (8 if pick.random() < 0.005 else 1),
                "loaded": self.time,
                "day": str(self.time.date()),
            }
            for number in range(first, first + count)
        ]


class AllDayTable(NoisyTable):
    """Takes appends around the clock, which are larger from 8:00 to 18:00 or else rise in a wave."""

    def __init__(self, seed: int, commits: int = 250, faults: int = 10) -> None:
        super().__init__(seed, commits, faults)
        self.shape = "appends"
        self.size = 500
        self.period = HOUR * (0.25, 1, 2)[seed % 3]
        self.growth **= self.period / DAY
        self.night_share = self.random.choice([0.1, 0.3])
        self.is_wave = self.random.random() < 0.3
        self.time += HOUR * self.random.randrange(24)

    def busyness(self) -> float:
        hour = self.time.hour + self.time.minute / 60
        daylight = math.sin(math.pi * hour / 24) ** 2 if self.is_wave else 8 <= hour < 18
        return super().busyness() * (self.night_share + (1 - self.night_share) * daylight)


def ids_of(step: Step) -> str:
    return ", ".join(str(row["id"]) for row in step.rows)


def commit_with_upriver(path: Path, step: Step, properties: dict[str, str]) -> None:
    import upriver

    table = f"delta.`{path}`"
    if step.operation in ("append", "overwrite"):
        first = {} if path.exists() else {"properties": properties}
        upriver.write(path, step.arrow(), mode=step.operation, merge_schema=True, **first)
    elif step.operation == "merge":
        clauses = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        upriver.sql(f"MERGE INTO {table} t USING s ON t.id = s.id {clauses}", tables={"s": step.arrow()})
    else:
        change = f"DELETE FROM {table}"
        if step.operation == "update":
            change = f"UPDATE {table} SET status = {step.new_status()}"
        upriver.sql(f"{change} WHERE id IN (SELECT id FROM s)", tables={"s": step.arrow()})


def commit_with_deltalake(path: Path, step: Step, _properties: dict[str, str]) -> None:
    import deltalake

    if step.operation in ("append", "overwrite"):
        deltalake.write_deltalake(path, step.arrow(), mode=step.operation, schema_mode="merge")
    elif step.operation == "merge":
        merge = deltalake.DeltaTable(path).merge(
            step.arrow(), "t.id = s.id", source_alias="s", target_alias="t"
        )
        merge.when_matched_update_all().when_not_matched_insert_all().execute()
    elif step.operation == "update":
        deltalake.DeltaTable(path).update({"status": step.new_status()}, predicate=f"id IN ({ids_of(step)})")
    else:
        deltalake.DeltaTable(path).delete(f"id IN ({ids_of(step)})")


WRITERS = {"upriver": commit_with_upriver, "deltalake": commit_with_deltalake}


def write_table(path: Path, table: NoisyTable, writer: str = "upriver") -> dict[int, Step]:
    """Gives the steps by version. Their times become those of the commit files, for `--clock file`."""
    properties = {"delta.enableDeletionVectors": str(table.size == 250).lower()}
    steps = dict(enumerate(table.steps()))
    for step in steps.values():
        WRITERS[writer](path, step, properties)
    for version, step in steps.items():
        os.utime(path / f"_delta_log/{version:020}.json", (step.time.timestamp(),) * 2)
    return steps

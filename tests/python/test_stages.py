"""The stages of `upriver.spark.revert` and `archive`, on a stand-in for Spark, against the plain calls."""

import json
import os
import random

import pyarrow as pa
import pyarrow.parquet
import pytest

import upriver
from twins import archive_contents, assert_same_revert, log_hidden
from upriver import _arguments, _native, _undo
from upriver._result import Result

COLUMNS = pa.schema({"bucket": pa.int64(), "part": pa.int32(), "entry": pa.binary()})
SEEDS = range(400 if os.environ.get("UPRIVER_TEST_FULL") else 15)
SETTINGS = [
    "delta.appendOnly = false",
    "delta.enableDeletionVectors = true",
    "delta.enableChangeDataFeed = true, delta.columnMapping.mode = 'name'",
    "delta.enableRowTracking = true",
    "delta.enableRowTracking = true, delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true",
]


class StandIn:
    """It deals out buckets at random, repeats some tasks, and lets none of them see the table's log."""

    def __init__(self, table, seed=0):
        self.table, self.random, self.data, self.stages = table, random.Random(seed), [], 0
        self.executor = _arguments.open_session({"threads": 1})

    def send(self, entries):
        self.data.append(Result(entries).to_pylist())
        return len(self.data) - 1

    def run(self, stage, entries):
        given = pa.Table.from_pylist(entries, COLUMNS).to_reader(max_chunksize=7).__arrow_c_stream__()
        return Result(_native.run_stage(self.executor, stage, given)).to_pylist()

    def add(self, stage, inputs, partitions, is_reused):
        self.data.append((stage, inputs))
        self.stages += 1
        return len(self.data) - 1

    def entries(self, number):
        if isinstance(self.data[number], list):
            return self.data[number]
        stage, inputs = self.data[number]
        given = [entry for each in inputs for entry in self.entries(each)]
        self.random.shuffle(given)
        shares, owners, output = [[], [], []], {}, []
        for entry in sorted(given, key=lambda entry: entry["part"]):
            owners.setdefault(entry["bucket"], self.random.choice(shares)).append(entry)
        self.run(stage, self.random.choice(shares))
        for share in shares:
            output += self.run(stage, share)
        return output

    def reports(self, number, part):
        with log_hidden(self.table):
            return [entry["entry"].decode() for entry in self.entries(number) if entry["part"] == part]

    def revert(self, version, key=None, where=None, columns=None, dry_run=False, on_conflict="fail"):
        options = _undo.revert_options(key, where, columns, dry_run, on_conflict)
        session, versions = _arguments.open_session({}), _undo.version_list(version)
        return Result(_native.revert_on(session, self, str(self.table), versions, "", options))

    def archive(self, destination):
        session = _arguments.open_session({})
        return Result(_native.archive_on(session, self, str(self.table), str(destination), None, None))


def run_sql(table, script):
    upriver.sql(script.replace("$T", f"delta.`{table}`"), quiet=True)


def create(table, settings=SETTINGS[0], partitioned=True):
    run_sql(
        table,
        f"""CREATE TABLE $T (id BIGINT NOT NULL, part INT, x DOUBLE, tags ARRAY<STRING>,
              twice DOUBLE GENERATED ALWAYS AS (x * 2)) {"PARTITIONED BY (part)" if partitioned else ""}
              TBLPROPERTIES ({settings});
            INSERT INTO $T (id, part, x, tags)
              SELECT id, NULLIF(id % 3, 2), NULLIF(id % 5, 0), array('a') FROM range(90)""",
    )


def random_change(rng, version):
    some = f"id % {rng.randint(2, 9)} = {rng.randint(0, 1)}"
    return rng.choice(
        [
            f"UPDATE $T SET x = {version} WHERE {some}",
            f"UPDATE $T SET x = x + 1, tags = array('{version}') WHERE {some}",
            f"UPDATE $T SET tags = NULL, part = {version % 3} WHERE {some}",
            f"DELETE FROM $T WHERE {some} AND id < {rng.randint(10, 90)}",
            f"INSERT INTO $T (id, part, x) SELECT {100 * version} + id, id % 2, 1 FROM range(9)",
            f"INSERT INTO $T (id, part, x) VALUES ({rng.randint(0, 9)}, 0, 1)",
            "OPTIMIZE $T",
        ]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_revert_in_stages_equals_the_plain_one(tmp_path, seed):
    rng, table = random.Random(seed), tmp_path / "t"
    create(table, SETTINGS[seed % len(SETTINGS)], partitioned=rng.random() < 0.7)
    run_sql(table, ";".join(random_change(rng, version) for version in range(2, rng.randint(4, 8))))
    for _ in range(2):
        versions = range(1, upriver.Table(table).at().version + 1)
        chosen = (
            versions[-1]
            if rng.random() < 0.3
            else rng.sample(versions, min(rng.randint(1, 2), len(versions)))
        )
        key = rng.choice(["id", "id", None])
        options = {
            "key": key,
            "where": rng.choice([None, None, "id < 40", "x > 2"]),
            "columns": rng.choice([None, None, None, "x"]) if key else None,
            "on_conflict": rng.choice(["fail", "skip", "force", "force"]),
        }
        assert_same_revert(table, StandIn(table, seed).revert, chosen, **options)


def test_rows_that_come_back_keep_their_ids(tmp_path):
    table = tmp_path / "t"
    create(table, SETTINGS[3])
    run_sql(table, "DELETE FROM $T WHERE id % 4 = 1")
    assert assert_same_revert(table, StandIn(table).revert, 2)["num_inserted_rows"] == 23
    ids = [row_ids(table, version) for version in (1, 3)]
    assert {id: row[0] for id, row in ids[0].items()} == {id: row[0] for id, row in ids[1].items()}
    assert {id for id, (_, version) in ids[1].items() if version != 1} == set(range(1, 90, 4))


def row_ids(table, version):
    """Each id's row id and commit version, as the protocol defines them."""
    files, properties = {}, {}
    for number in range(version + 1):
        for line in (table / f"_delta_log/{number:020}.json").read_text().splitlines():
            action = json.loads(line)
            properties = action.get("metaData", {}).get("configuration", properties)
            files.pop(action.get("remove", {}).get("path"), None)
            if "add" in action:
                files[action["add"]["path"]] = action["add"]
    stored = [
        properties[f"delta.rowTracking.materializedRow{name}ColumnName"] for name in ("Id", "CommitVersion")
    ]
    found = {}
    for path, add in files.items():
        for position, row in enumerate(pyarrow.parquet.ParquetFile(table / path).read().to_pylist()):
            defaults = add["baseRowId"] + position, add["defaultRowCommitVersion"]
            found[row["id"]] = tuple(
                default if row.get(name) is None else row[name]
                for name, default in zip(stored, defaults, strict=True)
            )
    return found


def test_an_append_is_undone_from_the_log_and_a_bad_option_refused_before_any_stage(tmp_path):
    table = tmp_path / "t"
    create(table)
    cluster = StandIn(table)
    with pytest.raises(upriver.Error, match="nosuch"):
        cluster.revert(1, key="id", where="nosuch = 1")
    assert cluster.revert(1).to_pylist()[0]["num_deleted_rows"] == 90
    assert cluster.stages == 0


@pytest.mark.parametrize(
    ("mishap", "error", "message"),
    [
        ("loses a report", upriver.InvalidArgumentError, "but had counted"),
        ("writes to its own disk", upriver.StorageError, "the driver cannot see it"),
        ("is overtaken", upriver.ConflictError, "version 4"),
        ("is interrupted", KeyboardInterrupt, None),
    ],
)
def test_nothing_is_committed_if_the_last_stage(tmp_path, mishap, error, message):
    table = tmp_path / "t"
    create(table)
    run_sql(table, "UPDATE $T SET x = -1 WHERE id < 50; UPDATE $T SET tags = NULL WHERE id > 40")
    old_files = set(table.rglob("*.parquet"))

    class Unlucky(StandIn):
        def reports(self, number, part):
            reports = super().reports(number, part)
            new_files = set(table.rglob("*.parquet")) - old_files
            if not new_files:
                return reports
            if mishap == "loses a report":
                return sorted(reports, key=len)[:-1]
            if mishap == "is interrupted":
                raise KeyboardInterrupt
            if mishap == "is overtaken":
                run_sql(table, "DELETE FROM $T WHERE id = 3")
            else:
                for file in new_files:
                    file.unlink()
            return reports

    with pytest.raises(error, match=message):
        Unlucky(table).revert(2, key="id")
    assert "REVERT" not in upriver.Table(table).history().to_arrow()["operation"].to_pylist()


@pytest.mark.filterwarnings("ignore::upriver.UpriverWarning")
def test_an_archive_in_stages_equals_the_plain_one(tmp_path):
    table, staged, plain = tmp_path / "t", tmp_path / "staged", tmp_path / "plain"
    create(table, SETTINGS[4])
    for change in ("DELETE FROM $T WHERE id < 5", "UPDATE $T SET x = 0 WHERE id > 80"):
        run_sql(table, change)
        [expected] = upriver.Table(table).archive(plain).to_pylist()
        [result] = StandIn(table).archive(staged).to_pylist()
        assert result | {"digest": None} == expected | {"digest": None}
        assert archive_contents(staged) == archive_contents(plain)
        assert not upriver.Table(staged).verify(all=True, deep=True, digest=result["digest"])


def test_an_archive_goes_round_a_file_that_a_vacuum_takes_from_under_a_task(tmp_path):
    table = tmp_path / "t"
    upriver.write(table, {"id": [1]})
    [first] = table.glob("*.parquet")
    upriver.write(table, {"id": [2]}, mode="overwrite")

    class Vacuumed(StandIn):
        def reports(self, number, part):
            first.unlink(missing_ok=True)
            return super().reports(number, part)

    with pytest.warns(upriver.UpriverWarning):
        [result] = Vacuumed(table).archive(tmp_path / "archive").to_pylist()
    assert (result["first_version"], result["last_version"]) == (1, 1)

"""Each method reaches the library with its arguments, and each failure comes back as its own class."""

import datetime as dt
import os
import pickle
from pathlib import Path

import numpy
import pytest

import upriver


def totals(rows):
    return sorted(rows.to_arrow()["total"].to_pylist())


def column(rows, name):
    return rows.to_arrow()[name].to_pylist()


def test_references(table):
    for version, commit in enumerate(sorted(Path("t/_delta_log").glob("*.json"))):
        os.utime(commit, (1_785_578_400 + version * 3600,) * 2)  # From 2026-08-01 10:00 UTC.
    paris = upriver.Table(Path("t"), timezone="Europe/Paris", clock="file")
    instant = dt.datetime(2026, 8, 1, 11, tzinfo=dt.UTC)
    for ref in (1, numpy.int64(1), "latest~1", instant, dt.datetime(2026, 8, 1, 13, 59)):
        assert paris.at(ref).version == 1
    assert paris.at(1).timestamp == instant
    assert paris.at(dt.date(2026, 8, 2)).version == 2
    for wrong in (True, 1.0, None):
        with pytest.raises(TypeError):
            table.at(wrong)


def test_a_snapshot_never_changes(table):
    before = table.at()
    table.restore(0, message="Back")
    assert totals(before) == totals(before) == [-1, 10, 30]
    assert totals(table.at()) == [10, 20]
    table.restore(2)
    assert column(table.history(2), "userMetadata") == [None, "Back"]


def test_read_and_files(table):
    assert table.read(0, columns="total", where="id = 2").to_pylist() == [{"total": 20}]
    assert table.read(limit=1).to_arrow().num_rows == 1
    assert len(table.files(where="id = 3").to_pylist()) == 1
    assert column(table.detail(), "numFiles") == [len(table.files().to_pylist())]


def test_investigating(table):
    assert column(table.diff(0, 1, key=["id"]), "_change_type") == ["update_preimage", "update_postimage"]
    assert "_change_type" not in table.diff(0, summary=True).schema.names[1:]
    assert totals(table.changes(1, 1)) == [-1, 20]
    assert column(table.blame("id", "id = 2"), "_operation") == ["WRITE", "UPDATE", "UPDATE"]
    assert column(table.bisect(check="SELECT count(*) < 3 FROM t", from_ref=1), "version") == [2]
    assert table.report(0, 1, "id", output="r.html") == Path("r.html").read_text()


def test_following(table):
    batches = table.changes(2, follow=True).batches()
    assert next(batches)["id"].to_pylist() == [3]
    upriver.write("./t", {"id": [4], "total": [40]})
    assert next(batches)["id"].to_pylist() == [4]


@pytest.mark.filterwarnings("ignore:.*overrides conflicts")
def test_revert(table):
    upriver.sql("UPDATE delta.`./t` SET total = -2 WHERE id = 2")
    with pytest.raises(upriver.ConflictError):
        table.revert(1, "id")
    table.revert(1, "id", on_conflict="force", dry_run=True)
    assert totals(table.at()) == [-2, 10, 30]
    table.revert(1, "id", on_conflict="force")
    assert totals(table.at()) == [10, 20, 30]


def test_keeping(table):
    table.add_tag("before", 1, message="Kept")
    assert column(table.tags(), "message") == ["Kept"]
    table.optimize()
    table.checkpoint()
    with pytest.raises(upriver.DeniedError):
        table.vacuum(dt.timedelta(0))
    assert table.vacuum(dt.timedelta(0), force=True)
    readable = {row["version"]: row["readable"] for row in table.retention().to_pylist()}
    assert (readable[0], readable[1]) == (False, True)
    assert table.verify(0) and not table.verify(deep=True)
    table.clone("./copy", "before", deep=True, properties={"delta.appendOnly": True})
    table.drop_tag("before")
    assert not table.tags()
    assert totals(upriver.Table("./copy").at()) == [-1, 10]


def test_a_table_stays_the_same_after_chdir(table):
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    upriver.write("./t", {"total": [0]})
    table.restore(0, message="Back")
    assert (totals(table.at()), totals(upriver.Table("./t").at())) == ([10, 20], [0])


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (upriver.NotFoundError, lambda t: upriver.Table("./absent").history()),
        (upriver.VersionUnavailableError, lambda t: t.at(9)),
        (upriver.SqlError, lambda t: upriver.sql("SELECT oops")),
        (upriver.DeniedError, lambda t: upriver.Table("./t", read_only=True).restore(0)),
        (upriver.AlreadyExistsError, lambda t: (t.add_tag("a", 0), t.add_tag("a", 1))),
        (
            upriver.ConstraintError,
            lambda t: upriver.sql("ALTER TABLE delta.`./t` ADD CONSTRAINT c CHECK (total > 0)"),
        ),
        (upriver.InvalidArgumentError, lambda t: t.vacuum(7)),
        (upriver.InvalidArgumentError, lambda t: t.history(-1)),
        (upriver.InvalidArgumentError, lambda t: t.bisect()),
        (upriver.InvalidArgumentError, lambda t: upriver.write("./t", {"id": [1]}, mode="upsert")),
        (upriver.InvalidArgumentError, lambda t: upriver.Table("./t", timezone="Nowhere")),
        (TypeError, lambda t: upriver.write("./t", {"id": [1]}, partitionBy="id")),
        (TypeError, lambda t: upriver.Table("./t", readonly=True)),
        (TypeError, lambda t: upriver.write("./t", "rows.csv")),
    ],
)
def test_errors(table, kind, call):
    with pytest.raises(kind) as raised:
        call(table)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    assert table.at().version == 2


def test_warnings_and_notes(table, capsys):
    table.checkpoint()
    next(Path("t/_delta_log").glob("*.parquet")).write_text("damaged")
    with pytest.warns(upriver.UpriverWarning, match="checkpoint") as caught:
        now = table.at().timestamp
    assert caught[0].filename == __file__
    next(Path("t/_delta_log").glob("*.parquet")).unlink()
    upriver.Table("./t", quiet=True).at(now)
    assert capsys.readouterr().err == ""
    table.at(now)
    assert "version 2" in capsys.readouterr().err


def test_names_come_from_the_catalog(table, unity, monkeypatch):
    unity.register("orders", table.location)
    monkeypatch.setenv("UPRIVER_CATALOG_TOKEN", unity.env()["UPRIVER_CATALOG_TOKEN"])
    assert totals(upriver.Table("main.default.orders", catalog=unity.url).at(0)) == [10, 20]

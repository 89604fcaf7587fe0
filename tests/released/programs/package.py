"""Uses every public name and argument of upriver 0.1.0's package. Its argument is a Unity Catalog's URL."""

import datetime
import sys
from pathlib import Path

import pandas
import polars
import pyarrow

import upriver
from upriver import Result, Session, Snapshot, Table

OPTIONS = {
    "timezone": "Europe/Paris",
    "clock": "auto",
    "warehouse": Path("warehouse"),
    "catalog": None,
    "storage_options": {"max_retries": 1},
    "threads": 2,
    "memory_limit_bytes": 1 << 30,
    "read_only": False,
    "quiet": True,
}
ERRORS = [
    upriver.AlreadyExistsError,
    upriver.CancelledError,
    upriver.CommitUnknownError,
    upriver.ConflictError,
    upriver.ConstraintError,
    upriver.CorruptError,
    upriver.DeniedError,
    upriver.InternalError,
    upriver.InvalidArgumentError,
    upriver.NotFoundError,
    upriver.SqlError,
    upriver.StorageError,
    upriver.UnsupportedError,
    upriver.VersionUnavailableError,
]


def show(label, result, *shown):
    """Prints the result's columns, and then the values in those `shown`, which are the same in every run."""
    assert isinstance(result, Result | Snapshot)
    print(f"{label}:", ", ".join(f"{field.name} {field.type}" for field in result.schema))
    for row in sorted([str(row[name]) for name in shown] for row in result.to_pylist() if shown):
        print(" ", *row)


def fails(label, call):
    try:
        call()
        print(f"{label}: no error")
    except upriver.Error as error:
        assert error.message in str(error) and error.hint in str(error)
        print(f"{label}:", *(kind.__name__ for kind in ERRORS if isinstance(error, kind)))


def write(session):
    """Leaves `orders`, in which version 1 is a bad update and version 2 a good append."""
    rows = {"id": [1, 2], "city": ["Oslo", "Rome"], "total": [10, 20]}
    first = {"partition_by": ["city"], "properties": {"team": "sales"}, "app_id": "loader", "batch": 1}
    show("write", session.write("orders", rows, "append", **first, message="First"), "version")
    show("the same batch", upriver.write(table="orders", data=rows, mode="append", **first, **OPTIONS))
    update = "UPDATE orders SET total = :total WHERE id IN (SELECT id FROM bad)"
    show("sql", session.sql(update, {"bad": {"id": [2]}}, {"total": -1}, message="Bad"), "num_affected_rows")
    Path("more.csv").write_text("id,city,total\n3,Oslo,30\n")
    show("write files", session.write_files("orders", "more.csv", "append", message="More"), "version")

    upriver.write("./other", pandas.DataFrame({"a": [1]}), "append")
    session.write(table=Path("other"), data=polars.DataFrame({"b": [2]}), mode="append", merge_schema=True)
    session.write("./other", pyarrow.table({"a": [3]}))
    show("merged", Table("./other").read(), "a", "b")
    Path("export.txt").write_bytes(b"a title\nname|price|day\nZo\xeb|1,5|01/02/2026\n")
    spelling = {"format": "csv", "delimiter": "|", "encoding": "windows-1252", "decimal": ","}
    spelling |= {"date_format": "%d/%m/%Y", "skip": 1}
    upriver.write_files(
        table="./other",
        files=[Path("export.txt")],
        mode="overwrite",
        overwrite_schema=True,
        **spelling,
        **OPTIONS,
    )
    session.write_files(table="./other", files=["export.txt"], mode="append", **spelling)
    upriver.write_files("./other", "export.txt", "append", **spelling)
    show("overwritten", Table("./other").read(), "name", "price", "day")

    query, tables, params = "SELECT a + :b AS c FROM given", {"given": {"a": [1]}}, {"b": 2}
    show("query", session.sql(statements=query, tables=tables, params=params), "c")
    show("query", upriver.sql(query, tables, params), "c")
    show("query", upriver.sql(statements=query, tables=tables, params=params, message="None", **OPTIONS), "c")


def convert(rows):
    print(
        rows.schema.names,
        rows.to_arrow().num_rows,
        rows.to_pandas(date_as_object=False).shape,
        rows.to_polars().shape,
        len(rows.to_pylist()),
        sum(batch.num_rows for batch in rows.batches()),
        pyarrow.table(rows).num_rows,
        pyarrow.schema(rows).names,
        "Rome" in rows._repr_html_(),
    )


def look(table):
    snapshot = table.at(1)
    print("location:", table.location == str(Path("warehouse/orders").absolute()))
    print("versions:", [table.at(ref).version for ref in (0, "latest~1", snapshot.timestamp)])
    print("latest:", table.at().version, table.at(version="latest").version, snapshot.timestamp.utcoffset())
    fails("a date", lambda: table.at(datetime.date(2001, 1, 1)))
    convert(snapshot)
    convert(snapshot.scan())
    print("truth:", bool(snapshot.scan()), bool(snapshot.scan(limit=0)))
    show("scan", snapshot.scan(["id"], "total < 0", 5), "id")
    show("scan", snapshot.scan(columns="id", where="total < 0", limit=5), "id")
    show("files", snapshot.files("city = 'Rome'"), "partition_values")
    show("files", snapshot.files(where="city = 'Oslo'"), "partition_values")
    show("read", table.read(0), "id", "city", "total")
    show("read", table.read(at=1, columns=["id"], where="total < 0", limit=5), "id")
    show("files", table.files(0), "partition_values")
    show("files", table.files(at=0, where="city = 'Rome'"), "partition_values")
    show("history", table.history(3), "version", "operation", "userMetadata")
    show("history", table.history(limit=1), "version")
    show("detail", table.detail(), "format", "numFiles", "partitionColumns", "properties")


def investigate(table):
    changed = ("id", "total", "_change_type")
    show("diff", table.diff(0, 1, "id"), *changed)
    show("summary", table.diff(from_ref=0, to_ref=2, key=["id"], summary=True), "change", "column", "rows")
    show("changes", table.changes(1, 2, "id"), *changed, "_commit_version")
    followed = table.changes(from_ref=2, to_ref=None, key=["id"], follow=True)
    print("followed:", next(followed.batches())["id"].to_pylist())
    show("blame", table.blame("id", "id = 2"), *changed, "_operation", "_user")
    show("blame", table.blame(key=["id"], where="id = 3"), *changed)
    show("bisect", table.bisect("total < 0"), "version")
    show("bisect", table.bisect(bad="total < 0", from_ref=0, to_ref=2), "version")
    show("bisect", table.bisect(check="SELECT count(*) < 3 FROM t"), "version")
    page = table.report(from_ref=0, to_ref=1, key=["id"], output="report.html")
    print("report:", page == Path("report.html").read_text(), "<html" in table.report(0, 1, "id"))


def repair(session, table):
    counts = ("num_reverted_rows", "num_conflicting_rows")
    session.sql("UPDATE orders SET total = -2 WHERE id = 2")
    fails("revert", lambda: table.revert(1, "id", on_conflict="fail"))
    show("skip", table.revert(1, "id", dry_run=True, on_conflict="skip"), *counts)
    show("force", table.revert(version=1, key=["id"], on_conflict="force", message="Undo"), *counts)
    show("repaired", table.at(), "id", "total")
    show("dry restore", table.restore(0, dry_run=True), "num_of_files_after_restore")
    show("restore", table.restore(to=2, message="Back"), "num_of_files_after_restore")
    show("clone", table.clone("./shallow", 0), "num_copied_files")
    deep = table.clone(target="./deep", at=0, deep=True, properties={"k": True}, message="Copy")
    show("deep clone", deep, "num_copied_files")
    show("optimize", table.optimize(where="city = 'Oslo'", zorder_by=["id"], message="Tidy"))
    show("checkpoint", table.checkpoint(), "version")
    show("messages", table.history(3), "version", "operation", "userMetadata")


def keep(table):
    show("tag", table.add_tag("one", 1), "name", "version")
    show("tag", table.add_tag(name="first", at=0, message="Why"), "name", "version", "message")
    show("drop a tag", table.drop_tag(name="one"))
    show("tags", table.tags(), "version", "readable")
    show("retention", table.retention())
    show("vacuum", table.vacuum("30 days"), "path")
    show("dry vacuum", table.vacuum(retain=datetime.timedelta(0), dry_run=True, force=True, message="Dry"))
    show("unlock", table.vacuum(unlock=True), "path")
    show("verify", table.verify(0), "problem")
    show("verify", table.verify(at="latest", all=True, deep=True), "problem")


def refuse(session, table):
    print("errors:", all(issubclass(kind, upriver.Error) for kind in ERRORS), upriver.errors.Error.__name__)
    print(
        issubclass(upriver.InvalidArgumentError, ValueError), issubclass(upriver.UpriverWarning, UserWarning)
    )
    print(upriver.Error(message="cause", hint="next step"))
    fails("a bad mode", lambda: session.write("orders", {"id": [1]}, "sideways"))
    fails("no table", lambda: session.table("absent").at())
    fails("a taken tag", lambda: table.add_tag("first"))
    fails("no version", lambda: table.at(99))
    fails("bad SQL", lambda: session.sql("SELECT FROM"))
    fails("a broken rule", lambda: session.sql("ALTER TABLE orders ADD CONSTRAINT c CHECK (total > 99)"))
    fails("read only", lambda: Table("orders", read_only=True).restore(0))
    first = Path("deep/_delta_log") / f"{0:020}.json"
    later = first.with_stem(f"{1:020}")
    later.write_text('{"protocol": {"minReaderVersion": 99, "minWriterVersion": 99}}\n')
    fails("a later protocol", lambda: Table("./deep").read())
    later.write_text("not JSON\n")
    fails("a damaged log", lambda: Table("./deep").read())


def main(catalog):
    session = Session(**OPTIONS)
    write(session)
    table = session.table(table="orders")
    look(table)
    investigate(table)
    repair(session, table)
    keep(table)
    refuse(session, table)
    for clock in ("auto", "file", "recorded"):
        print("clock:", Table(table="orders", **OPTIONS | {"clock": clock}).at().version)
    show("catalog", Session(catalog=catalog).sql("SHOW TABLES"), "tableName")
    print("version:", upriver.__version__.count("."), "dots")


if __name__ == "__main__":
    main(sys.argv[1])

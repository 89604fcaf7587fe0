"""Reads the scripts in tests/sql, and runs them on Spark. tests/sql/README.md gives the format."""

import base64
import datetime as dt
import decimal
import json
import os
import re
from dataclasses import dataclass

from harness import ROOT

SCRIPTS = ROOT / "tests/sql"
SETTINGS = {
    name: properties
    for name, *properties in map(str.split, (SCRIPTS / "settings.txt").read_text().splitlines())
}
CLOCK_START = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)


@dataclass(frozen=True)
class Record:
    kind: str
    sql: str
    expected: list
    time: dt.datetime = CLOCK_START

    @property
    def must_fail(self):
        return self.kind == "statement error"


def directive(script, name):
    """What follows `# name:` on a line of the script, or None if it has no such line."""
    found = re.search(rf"^# {name}: (.+)", (SCRIPTS / script).read_text(), re.MULTILINE)
    return found and found[1]


def records_for_spark(script, setting="plain"):
    """The script's records, after those that set the setting's table properties."""
    records = [
        Record("statement ok", f"SET spark.databricks.delta.properties.defaults.{default}", [])
        for default in SETTINGS[setting]
    ]
    time = CLOCK_START
    for block in (SCRIPTS / script).read_text().split("\n\n"):
        head, _, tail = block.strip("\n").partition("\n----")
        lines = [line for line in head.splitlines() if not line.startswith("#")]
        skips = {line.split()[1] for line in lines if line.startswith("skipif ")}
        lines = [line for line in lines if not line.startswith("skipif ")]
        if not lines:
            continue
        time += dt.timedelta(minutes=1)
        if not skips & {"spark", setting}:
            records.append(Record(lines[0], "\n".join(lines[1:]), tail.splitlines()[1:], time))
    return records


def plain(value):
    """A value of an Arrow result as JSON would hold it."""
    if isinstance(value, dt.datetime):
        text = value.replace(tzinfo=None).isoformat(timespec="microseconds").removesuffix("000")
        return text + ("Z" if value.tzinfo else "")
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return format(value, "f") if isinstance(value, decimal.Decimal) else str(value)


def cell(value):
    if value is None:
        return "NULL"
    if isinstance(value, bool | int | float | list | dict):
        return json.dumps(value, default=plain, separators=(",", ":"), ensure_ascii=False)
    return plain(value).replace("\n", "\\n").replace("\t", "\\t") or "(empty)"


def run_on_spark(spark, sql):
    # Open-source Spark takes DESCRIBE only as a whole statement.
    def as_view(match):
        spark.sql(match[1]).createOrReplaceTempView("described")
        return "described"

    # It also takes only one statement at a time.
    statements = re.findall(r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|[^;])+""", sql)
    for statement in statements:
        result = spark.sql(re.sub(r"\((DESCRIBE (?:HISTORY|DETAIL) [^)]*)\)", as_view, statement))
        if statement != statements[-1]:
            result.collect()
    return result


def backdate_new_commits(folder, time):
    """Spark takes a commit's time from its file, so this puts it on the script's clock."""
    for commit in folder.glob("**/_delta_log/*.json"):
        if commit.stat().st_mtime > time.timestamp():
            os.utime(commit, (time.timestamp(), time.timestamp()))


def disagreement(spark, record, folder):
    """How Spark's outcome differs from what the record expects, or None."""
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        result = run_on_spark(spark, record.sql.replace("${dir}", str(folder)))
        result = result.toArrow() if record.kind.startswith("query") else result.collect()
    except (PySparkException, Py4JJavaError) as error:
        return None if record.must_fail else f"{record.sql}\nfailed: {str(error)[:400]}"
    if record.must_fail:
        return f"{record.sql}\ndid not fail"
    if record.kind == "statement ok":
        return None
    columns = ([value.as_py(maps_as_pydicts="strict") for value in column] for column in result.columns)
    found = ["\t".join(map(cell, row)).replace(str(folder), "${dir}") for row in zip(*columns, strict=True)]
    order = sorted if record.kind.endswith("rowsort") else list
    return None if order(found) == order(record.expected) else f"{record.sql}\ngave {found}"

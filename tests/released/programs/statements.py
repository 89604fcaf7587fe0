"""Runs statements.sql in one session, and prints each result's columns or error, and each SELECT's rows."""

import re
from pathlib import Path

import pyarrow.feather
import pyarrow.parquet

import upriver

Path("a.csv").write_text("id,v\n1,a\n")
Path("a.tsv").write_text("id\tv\n1\ta\n")
Path("a.json").write_text('[{"id": 1, "v": "a"}]')
Path("a.jsonl").write_text('{"id": 1, "v": "a"}\n')
session = upriver.Session(quiet=True)
rows = session.sql("SELECT 1 AS id, 'a' AS v").to_arrow()
pyarrow.parquet.write_table(rows, "a.parquet")
pyarrow.feather.write_feather(rows, "a.arrow")

script = Path(__file__).with_suffix(".sql").read_text()
for statement in re.sub(r"(?m)^--.*", "", script).split(";")[:-1]:
    print(" ".join(statement.split()))
    try:
        result = session.sql(statement)
    except upriver.Error as error:
        print("  raises", type(error).__name__)
        continue
    if result.schema.names:
        print("  gives", ", ".join(f"{field.name} {field.type}" for field in result.schema))
    if statement.split()[0] == "SELECT":
        for row in sorted(" ".join(map(str, row.values())) for row in result.to_pylist()):
            print("   ", row)

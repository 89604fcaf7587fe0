"""Runs the examples of docs/python.md, in order."""

import re

import pandas

import upriver
from harness import ROOT


def test_the_examples_run():
    manual = (ROOT / "docs/python.md").read_text()
    names = {}
    for block in re.findall(r"(?s)```python\n(.*?)```", manual):
        exec(block, names)
    table = names["table"]
    names |= {"when": table.at().timestamp, "df": pandas.DataFrame({"id": [7], "balance": [1]})}
    for call in re.findall(r"(?m)^\|[^|]*\| `+(.*?)`+ \|$", manual.split("| There | Here |")[1]):
        exec(call, names)
    operations = [row["operation"] for row in table.history().to_pylist()]
    assert operations[:2] == ["WRITE", "WRITE"]
    assert {"RESTORE", "UPDATE", "DELETE", "OPTIMIZE"} <= set(operations[:10])
    assert upriver.Table("ledger").read().to_pylist() == table.read().to_pylist() == [{"id": 7, "balance": 1}]


def test_all_that_is_public_is_documented():
    manual = (ROOT / "docs/python.md").read_text()
    for name in upriver.__all__:
        assert getattr(upriver, name).__doc__ and (name in manual or name == "Result"), name
    for kind in (upriver.Table, upriver.Snapshot, upriver.Result, upriver.Session):
        for name in dir(kind):
            assert name.startswith("_") or getattr(kind, name).__doc__, name

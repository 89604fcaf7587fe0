"""Each output format, and how results reach files, pipes and terminals."""

import csv
import datetime as dt
import io
import json
import os
import re
import resource
import signal
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cli.terminal import shown
from harness import assert_same_rows

ROWS = pa.table(
    {
        "id": [1, -20, None],
        "text": ['a "b", c', "", None],
        "ratio": [0.1, float("nan"), None],
        "price": pa.array([Decimal("1.50"), Decimal("-0.05"), None], pa.decimal128(10, 2)),
        "at": pa.array([1_785_578_400_000_000, 1, None], pa.timestamp("us", "UTC")),
        "day": [dt.date(2026, 8, 1), dt.date(1, 1, 1), None],
        "raw": [b"\x00\xff", b"", None],
        "tags": [["x", None], [], None],
    }
)


@pytest.fixture
def table(upriver):
    upriver.write("./t", ROWS)
    return "./t"


@pytest.fixture
def big_table(upriver):
    upriver.write("./big", {"n": list(range(100_000))})
    return "./big"


def test_table(upriver, table):
    assert upriver("read", table, "--columns", "id,text,price,tags").stdout == (
        "  id  text      price  tags\n"
        "----  --------  -----  ----------\n"
        '   1  a "b", c   1.50  ["x",null]\n'
        " -20            -0.05  []\n"
        "NULL  NULL       NULL  NULL\n"
    )


def test_csv_tells_null_from_empty(upriver, table):
    assert upriver("read", table, "--format", "csv", "--timezone", "Europe/Paris").stdout == (
        "id,text,ratio,price,at,day,raw,tags\n"
        '1,"a ""b"", c",0.1,1.50,2026-08-01T12:00:00.000+02:00,2026-08-01,AP8=,"[""x"",null]"\n'
        '-20,"",NaN,-0.05,1970-01-01T01:00:00.000001+01:00,0001-01-01,"",[]\n'
        ",,,,,,,\n"
    )


def test_json_and_json_lines(upriver, table):
    rows = json.loads(upriver("read", table, "--format", "json").stdout)
    assert rows[0] == {
        "id": 1,
        "text": 'a "b", c',
        "ratio": 0.1,
        "price": 1.5,
        "at": "2026-08-01T10:00:00.000Z",
        "day": "2026-08-01",
        "raw": "AP8=",
        "tags": ["x", None],
    }
    assert rows[1]["ratio"] == "NaN"
    assert rows[2] == dict.fromkeys(ROWS.column_names)
    assert [
        json.loads(line) for line in upriver("read", table, "--format", "jsonl").stdout.splitlines()
    ] == rows


@pytest.mark.parametrize(
    ("form", "text"), [("table", "id\n--\n"), ("csv", "id\n"), ("json", "[]\n"), ("jsonl", "")]
)
def test_no_rows(upriver, table, form, text):
    assert upriver("read", table, "--columns", "id", "--limit", 0, "--format", form).stdout == text


def test_excel_csv_runs_no_formula(upriver):
    texts = ["=1+1", "+1", "-1", "@A1", "\t=1", " =1", "plain"]
    upriver.write("./t", {"-name": texts, "n": [-1.5] * 6 + [float("-inf")]})
    text = upriver("read", "./t", "--format", "excel-csv").stdout
    assert text.startswith("\ufeff") and text.endswith("\r\n")
    assert list(csv.reader(io.StringIO(text[1:]))) == [
        ["'-name", "n"],
        *(["'" + text, "-1.5"] for text in texts[:-1]),
        ["plain", "'-Infinity"],
    ]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.parquet", lambda path: pq.ParquetFile(path).read()),
        ("OUT.ARROW", lambda path: pa.ipc.open_file(path).read_all()),
        ("out.arrows", lambda path: pa.ipc.open_stream(path).read_all()),
    ],
)
def test_binary_files_by_extension(upriver, table, name, read):
    assert upriver("read", table, "-o", name).stdout == ""
    assert_same_rows(read(upriver.folder / name), ROWS)


def test_repeated_names_lose_no_column(upriver):
    query = "SELECT 1 AS a, 2 AS a"
    assert list(json.loads(upriver("sql", query, "--format", "jsonl").stdout).values()) == [1, 2]
    upriver("sql", query, "-o", "out.parquet")
    assert list(pq.ParquetFile(upriver.folder / "out.parquet").read().to_pylist()[0].values()) == [1, 2]


@pytest.mark.parametrize(("target", "code"), [("out.xlsx", 2), ("absent/out.csv", 1), ("folder.csv", 1)])
def test_a_bad_output_file_is_refused_before_any_change(upriver, table, target, code):
    (upriver.folder / "folder.csv").mkdir()
    assert target in upriver.fails("write", table, "rows-to-write.parquet", "-o", target, code=code)
    assert len(upriver.rows("history", table)) == 1


def test_a_failure_leaves_the_old_file(upriver, big_table):
    out = upriver.folder / "out.csv"
    out.write_text("old")
    before = set(upriver.folder.iterdir())
    upriver.fails("read", big_table, "--at", 9, "-o", out)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    with upriver.start("read", big_table, "-o", out, preexec_fn=small_disk) as process:
        assert b"cannot write" in process.communicate()[1]
    assert process.returncode == 1
    assert out.read_text() == "old"
    assert set(upriver.folder.iterdir()) == before


def test_replacing_a_file_keeps_its_link_and_permissions(upriver, table):
    real, link = upriver.folder / "real.csv", upriver.folder / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    upriver("read", table, "-o", link)
    assert link.is_symlink() and real.read_text().startswith("id,")
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("form", ["table", "csv", "parquet", "arrow"])
def test_a_full_disk_is_an_error(upriver, table, form):
    with (
        open("/dev/full", "wb") as full,
        upriver.start("read", table, "--format", form, stdout=full) as process,
    ):
        assert b"error: cannot write to standard output: No space left" in process.communicate()[1]
    assert process.returncode == 1


@pytest.mark.parametrize("form", ["table", "jsonl", "arrow"])
def test_a_closed_pipe_ends_quietly(upriver, big_table, form):
    with upriver.start("read", big_table, "--format", form) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_a_closed_pipe_does_not_cut_a_script_short(upriver, table):
    upriver.write(table, ROWS)
    reader, writer = os.pipe()
    os.close(reader)
    with upriver.start("sql", "SELECT 1; RESTORE delta.`./t` TO VERSION AS OF 0", stdout=writer) as process:
        os.close(writer)
    assert process.returncode == 0
    assert upriver.arrow("read", table).num_rows == 3


def test_ctrl_c_stops_a_blocked_write(upriver, big_table):
    with upriver.start("read", big_table, "--format", "jsonl") as process:
        process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        process.wait(60)
        assert process.stderr.read() == b"error: cancelled\n"
    assert process.returncode == -signal.SIGINT


def test_a_table_in_a_pipe_has_every_row_and_whole_values(upriver):
    values = [str(n) for n in range(5000)] + ["x" * 5000]
    upriver.write("./t", {"v": values})
    assert upriver("read", "./t").stdout.splitlines()[2:] == values


def test_wide_characters_line_up(upriver):
    upriver.write("./t", {"name": ["東京都", "e\u0301", "abc"], "n": [1, 2, 3]})
    assert upriver("read", "./t").stdout.splitlines()[2:] == ["東京都  1", "e\u0301       2", "abc     3"]


def test_table_text_cannot_command_a_terminal(upriver):
    hostile = "\x1b]0;title\x07\x9b2J\u202e\r"
    upriver.write("./t", {"v": [hostile]}, "-m", hostile)
    assert r"\x1b]0;title\x07\u009b2J\u202e\r" in upriver("read", "./t").stdout
    for args in (["read"], ["read", "--format", "csv"], ["read", "--format", "json"], ["history"]):
        assert not re.search("[\x1b\x07\x9b\u202e\r]", shown(upriver, *args, "./t"))
    assert not re.search("[\x1b\x07\x9b\u202e\r]", upriver.fails("read", "./t", "--columns", hostile))
    assert hostile in upriver("read", "./t", "--format", "csv").stdout


def test_a_narrow_terminal_cuts_only_text_and_says_so(upriver):
    upriver.write("./t", {"n": [123456789012345678, 2], "note": ["long " * 20, "short"]})
    assert shown(upriver, "read", "./t", width=40) == (
        "                 n  note\n"
        "------------------  --------------------\n"
        "123456789012345678  long long long long…\n"
        "                 2  short\n"
        "(2 rows; text is cut at …, and whole with --format csv)\n"
    )
    assert shown(upriver, "read", "./t", width=25) == (
        f"n     123456789012345678\nnote  {'long ' * 20}\n\nn     2\nnote  short\n(2 rows)\n"
    )


def test_binary_is_not_sent_to_a_terminal(upriver, table):
    assert "give -o FILE" in shown(upriver, "read", table, "--format", "parquet", code=2)


def test_variants_are_shown_as_json(upriver, corpus):
    path = corpus("duckdb-variant-basic").path
    rows = upriver("read", path, "--format", "jsonl").stdout.splitlines()
    assert rows == ['{"id":21,"data":{"a":"test","b":[21,"test",true,{"c":42}]}}']

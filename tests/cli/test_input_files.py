"""Files as people really save them: the clean file's rows, or a message and no commit."""

import datetime as dt
import gzip
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import assert_same_rows

CLEAN = "id,name,price,day\n1,Zoë,1234.5,2026-08-31\n2,Bo,0.25,2026-02-01\n"
ROWS = [
    {"id": 1, "name": "Zoë", "price": 1234.5, "day": dt.date(2026, 8, 31)},
    {"id": 2, "name": "Bo", "price": 0.25, "day": dt.date(2026, 2, 1)},
]
JSON = (
    '{"id": 1, "name": "Zo\\u00eb", "price": 1234.5, "day": "2026-08-31"}',
    '{"day": "2026-02-01", "ID": 2, "name": "Bo", "price": 25e-2}',
)


def load(upriver, content, *options, code=0):
    (upriver.folder / "in").write_bytes(content.encode() if isinstance(content, str) else content)
    return upriver("write", "./t", "in", *options, code=code)


SAVED = {
    "clean": [CLEAN],
    "bom and crlf": ["\ufeff" + CLEAN.replace("\n", "\r\n")],
    "cr": [CLEAN.replace("\n", "\r").rstrip()],
    "utf-16 tabs": [CLEAN.replace(",", "\t").encode("utf-16")],
    "windows-1252": [CLEAN.encode("cp1252"), "--encoding", "windows-1252"],
    "gzip": [gzip.compress(CLEAN.encode(), mtime=0)],
    "semicolons": [CLEAN.replace(",", ";")],
    "sep line": ["sep=|\n" + CLEAN.replace(",", "|")],
    "european": ["id;name;price;day\n1;Zoë;1.234,5;31.08.2026\n2;Bo;0,25;01.02.2026\n"],
    "american": ['id,name,price,day\n1,"Zoë","1,234.50",8/31/2026\n2,Bo, .25 ,2/1/2026\n'],
    "blank rows": ["\n" + CLEAN.replace("\n", "\n\n,,,\n  \n")],
    "spaces": [CLEAN.replace(",", ", ")],
    "month names": [CLEAN.replace("2026-08-31", "31 Aug 2026").replace("2026-02-01", '"February 1, 2026"')],
    "empty columns": [CLEAN.replace("\n", ",,\n")],
    "title": ["Sales, by day\nExported 2026-09-01\n\n" + CLEAN],
    "padded title": ["Sales,,,\n,,,\n" + CLEAN],
    "skip": ["a,b,c,d\n" + CLEAN, "--skip", 1],
    "date format": [
        CLEAN.replace("2026-08-31", "31 Aug 26").replace("2026-02-01", "1 Feb 26"),
        "--date-format",
        "d MMM yy",
    ],
    "json lines": ["\ufeff" + "\r\n\r\n".join(JSON)],
    "json array": ["[\n" + ",\n".join(JSON) + "\n]\n"],
}


@pytest.mark.parametrize("saved", SAVED)
def test_the_clean_files_rows(upriver, saved):
    load(upriver, *SAVED[saved])
    load(upriver, *SAVED[saved])  # Now with the table's types.
    assert upriver.rows("read", "./t") == ROWS * 2


def test_no_value_is_changed_by_its_type(upriver):
    columns = {
        "zip": (["007", "12"], ["007", "12"]),
        "phone": (["+4712345678", "+1"], ["+4712345678", "+1"]),
        "big": (["9007199254740993", "0.5"], [Decimal(9007199254740993), Decimal("0.5")]),
        "real": (["0.10000000000000001", "1e300"], [0.1, 1e300]),
        "country": (["NA", "NA"], ["NA", "NA"]),
        "count": (["NA", "3"], [None, 3]),
        "list": (['"1,5"', '"2,7"'], ["1,5", "2,7"]),
        "empty": (['""', ""], ["", None]),
        "flag": (["TRUE", "false"], [True, False]),
        "at": (
            ["2026-08-01 2:00 PM", "2026-08-01T12:00:00Z"],
            [dt.datetime(2026, 8, 1, 12, tzinfo=dt.UTC)] * 2,
        ),
    }
    lines = [columns, *zip(*(text for text, _ in columns.values()), strict=True)]
    load(upriver, "\n".join(map(",".join, lines)), "--timezone", "Europe/Paris")
    assert upriver.arrow("read", "./t").to_pydict() == {name: read for name, (_, read) in columns.items()}


def test_a_late_value_decides_the_type(upriver):
    note = load(upriver, "n,pad\n" + f"1,{'x' * 99}\n" * 50_000 + "one,x\n").stderr
    assert "line 50002, column 'n': read as text" in note
    assert upriver.rows("read", "./t", "--columns", "n", "--limit", 1) == [{"n": "1"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,day\n1,01/01/2026\n\n2,01/02/2026\n", "line 4, column 'day': '01/02/2026' may be|--date-format"),
        ("a;b\nx;1.234\n", "line 2, column 'b': '1.234' may be|--decimal"),
        ('a,b\nx,"1,234"\n', "'1,234' may be 1234 or 1.234|--decimal"),
        ("a;b,c\nx;y,z\n", "separated by|--delimiter"),
        ('a,b\n"x\ny",2\n3,4,5\n6,7\n', "line 4: the row has 3 fields, and the header 2|--skip"),
        ("a,b\n1,2,\n3,4,\n", "line 2: the row has 3 fields"),
        ('a,b\n1,"open\n2,"x"\n', "line 2: a field opens with a quote"),
        ("1,Zoë\n2,Bo\n", "line 1: this looks like a row|--skip"),
        ("Who,,What\nid,name,price\n1,Bo,2\n", "line 1: the header may go on|--skip"),
        ("a,A\n1,2\n", "the column 'A' twice"),
        (CLEAN.encode("cp1252"), "line 2: this is not UTF-8|--encoding"),
        ("", "no header"),
        (b"PK\x03\x04", "workbook"),
        (b"PAR1\x15\x04", "not a whole Parquet file"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot decompress"),
        ('{"a": 1}\n{"a": tru}\n', "line 2: this is not valid JSON"),
        ('{"a": 1, "a": 2}', "'a' comes twice"),
        ('[{"a": 1},\n', "never ends"),
        ('{"a":' + "[" * 1000, "nests over 100 deep"),
    ],
)
def test_what_is_unclear_gets_a_message(upriver, content, message):
    error = load(upriver, content, code=1).stderr
    assert all(part in error for part in message.split("|")), error
    assert not (upriver.folder / "t/_delta_log").exists()


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (pa.int64(), "1.5"),
        (pa.int8(), "128"),
        (pa.int64(), "twelve"),
        (pa.float32(), "16777217"),
        (pa.float64(), "1e999"),
        (pa.decimal128(5, 2), "1.005"),
        (pa.date32(), "2026-02-30"),
        (pa.date32(), "2026-08-01 10:00"),
        (pa.timestamp("us", "UTC"), "2026-08-01 10:00:00.0000001"),
        (pa.timestamp("us"), "2026-08-01 10:00+02:00"),
        (pa.binary(), "not base64"),
    ],
)
def test_a_lossy_cast_is_refused(upriver, kind, text):
    upriver.write("./t", {"id": [1], "v": pa.nulls(1, kind)})
    assert (
        f"in, line 3, column 'V': '{text}' does not fit"
        in load(upriver, f"id,V\n2,\n3,{text}\n", code=1).stderr
    )
    assert len(upriver.rows("history", "./t")) == 1


@pytest.mark.parametrize("form", ["csv", "json", "jsonl", "parquet", "arrow"])
def test_our_own_output_loads_through_a_pipe(upriver, form):
    rows = pa.table(
        {
            "id": pa.array([1, 2], pa.int16()),
            "text": ['a "b",\n', None],
            "real": pa.array([0.1, float("nan")], pa.float32()),
            "exact": pa.array([Decimal("12345678901234567890.123"), None], pa.decimal128(30, 3)),
            "at": pa.array([1, None], pa.timestamp("us", "UTC")),
            "raw": [b"\x00\xff", b""],
            "nested": [{"list": [1, None], "day": dt.date(1, 1, 1)}, None],
            "map": pa.array([[(1, "a")], []], pa.map_(pa.int32(), pa.string())),
        }
    )
    upriver.write("./t", rows)
    saved = upriver("read", "./t", "--format", form, text=False).stdout
    upriver("write", "./t", "-", "--mode", "overwrite", stdin=saved)
    assert_same_rows(upriver.arrow("read", "./t"), rows)


def test_nested_json_makes_a_nested_table(upriver):
    load(
        upriver,
        '{"p": {"x": 1}, "l": [], "any": 1, "s": "12"}\n{"p": {"y": "a"}, "l": [1.5], "any": {"k": 2}}',
    )
    assert upriver.rows("read", "./t") == [
        {"p": {"x": 1, "y": None}, "l": [], "any": "1", "s": "12"},
        {"p": {"x": None, "y": "a"}, "l": [1.5], "any": '{"k": 2}', "s": None},
    ]


def test_a_folder_of_unlike_files_is_one_commit(upriver):
    folder = upriver.folder / "drop"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    pq.write_table(pa.table({"id": pa.array([1], pa.int32())}), folder / "a.parquet")
    (folder / "b.csv").write_text("note,ID\nx,5000000000\n")
    upriver("write", "./t", folder)
    assert upriver.rows("read", "./t") == [{"id": 1, "note": None}, {"id": 5_000_000_000, "note": "x"}]
    assert upriver.sql("SELECT note FROM csv.`drop/b.csv`") == [("x",)]
    assert "this is a Delta table" in upriver.fails("write", "./u", "./t")
    assert "cannot read absent.csv" in upriver.fails("write", "./t", folder, "absent.csv")
    assert len(upriver.rows("history", "./t")) == 1


def test_the_folders_of_partitions_become_columns(upriver):
    rows = pa.table({"id": [1, 2, 3], "day": [dt.date(2026, 1, 2)] * 3, "city": ["a/b", None, "Oslo"]})
    for row, city in enumerate(["a%2Fb", "__HIVE_DEFAULT_PARTITION__", "Oslo"]):
        folder = upriver.folder / f"out/day=2026-01-02/city={city}"
        folder.mkdir(parents=True)
        pq.write_table(rows.select(["id"]).slice(row, 1), folder / "part-0.parquet")
    upriver("write", "./t", "out")
    assert_same_rows(upriver.arrow("read", "./t"), rows)
    assert "lacks the column 'city'" in upriver("write", "./u", folder / "part-0.parquet").stderr
    (upriver.folder / "out/other").mkdir()
    assert "not named column=value" in upriver.fails("write", "./t", "out")


def test_nanoseconds_are_not_cut_off(upriver):
    pq.write_table(pa.table({"at": pa.array([1001], pa.timestamp("ns"))}), upriver.folder / "a.parquet")
    error = upriver.fails("write", "./t", "a.parquet")
    assert "it has nanoseconds" in error
    assert "verify" not in error


@pytest.mark.parametrize(
    ("start", "filler", "end"),
    [(b'{"a": 1}\n{"a": "', b"x", b'"}'), (b'{"a": 1}\n{"a": [', b"0,", b"0]}"), (b"a,b\n1,", b"x", b"")],
    ids=["json string", "json array", "csv cell"],
)
def test_a_row_past_the_limit_is_refused(upriver, start, filler, end):
    error = load(upriver, start + filler * ((256 << 20) // len(filler)) + end, code=1).stderr
    (upriver.folder / "in").unlink()
    assert "line 2: the row is over the limit of 256" in error


def test_a_header_past_the_limits_is_refused(upriver):
    # Cut at the limit, this would pass for a header and two rows.
    assert "the header does not end within" in load(upriver, "h" * (5 << 20) + "\nx\n", code=1).stderr
    wide = ",".join(f"c{i}" for i in range(100_001))
    assert "100001 columns, over the limit" in load(upriver, wide, code=1).stderr


def test_a_short_row_that_stands_for_too_many_values_is_refused(upriver):
    row = {"a": [{f"k{i}": 1 for i in range(5000)}] + [{}] * 20_000}
    assert "has over 100000000 values" in load(upriver, json.dumps(row), code=1).stderr


def test_each_column_of_a_wide_file_gets_its_own_values_and_lines(upriver):
    width, height = 300, 7
    rows = [
        ["x" if row == 1 + -column % (height - 1) else "1" for column in range(width)]
        for row in range(height)
    ]
    lines = [",".join(f"Ü{column}" for column in range(width)), *map(",".join, rows)]
    notes = load(upriver, "\n\n".join(lines)).stderr
    for column in range(width):
        assert f"line {5 + 2 * (-column % (height - 1))}, column 'Ü{column}'" in notes
    load(
        upriver,
        json.dumps({f"ü{column}": str(column) for column in reversed(range(width))}),
        "--mode",
        "overwrite",
    )
    assert upriver.rows("read", "./t") == [{f"Ü{column}": str(column) for column in range(width)}]


def test_a_first_value_that_makes_a_column_text_is_noted(upriver):
    notes = load(upriver, "id,name,price,code\n,,EUR,N1\n1,Bo,2.5,007\n2,Al,3,008\n").stderr
    assert "line 3, column 'price': read as text, as the first value 'EUR' is unlike '2.5'" in notes
    assert notes.count("read as text") == 1


@pytest.mark.parametrize(("key", "first", "second"), [("STRING", "a", "a"), ("INT", "1", "01")])
def test_a_map_cannot_have_a_key_twice(upriver, key, first, second):
    upriver.sql(f"CREATE TABLE delta.`./t` (m MAP<{key}, INT>)")
    assert "comes twice in a map" in load(upriver, f'{{"m": {{"{first}": 1, "{second}": 2}}}}', code=1).stderr

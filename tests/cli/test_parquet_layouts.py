"""The same rows, however a writer laid out its Parquet file."""

import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TYPES = {
    "integer": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "short": pa.int16(),
    "string": pa.string(),
}
DELTA_ENCODINGS = {"long": "DELTA_BINARY_PACKED", "double": "BYTE_STREAM_SPLIT", "string": "DELTA_BYTE_ARRAY"}
LAYOUTS = {
    "dictionaries": {},
    "plain": {"use_dictionary": False},
    "dictionaries that overflow": {"dictionary_pagesize_limit": 300},
    "small pages": {"data_page_size": 200, "write_batch_size": 77},
    "second page format": {"data_page_version": "2.0", "data_page_size": 5000},
    "zstd": {"compression": "zstd", "write_page_checksum": True},
    "first file format": {"version": "1.0"},
    "delta encodings": {"use_dictionary": False, "column_encoding": DELTA_ENCODINGS},
    "row groups": {"row_group_size": 2500},
}


def make_table(folder, rows, **layout):
    (folder / "_delta_log").mkdir(parents=True)
    pq.write_table(rows, folder / "a.parquet", **layout)
    names = {kind: name for name, kind in TYPES.items()}
    fields = [{"name": f.name, "type": names[f.type], "nullable": True, "metadata": {}} for f in rows.schema]
    schema = json.dumps({"type": "struct", "fields": fields})
    size = (folder / "a.parquet").stat().st_size
    actions = [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {
            "metaData": {
                "id": "t",
                "format": {"provider": "parquet"},
                "schemaString": schema,
                "partitionColumns": [],
            }
        },
        {
            "add": {
                "path": "a.parquet",
                "partitionValues": {},
                "size": size,
                "modificationTime": 0,
                "dataChange": True,
            }
        },
    ]
    (folder / f"_delta_log/{0:020}.json").write_text("".join(json.dumps(action) + "\n" for action in actions))


@pytest.fixture(scope="module")
def rows():
    """More than a batch, with stretches of no NULL, some and nothing else."""
    dice = random.Random(1)

    def column(value, kind):
        stretches = [dice.choice([0, 0, 0.3, 1]) for _ in range(28)]
        return pa.array(
            [None if dice.random() < stretches[i // 1500] else value() for i in range(41_000)], kind
        )

    columns = {
        name: column(lambda: dice.randrange(-9000, 9000), kind)
        for name, kind in TYPES.items()
        if name != "string"
    }
    columns["string"] = column(lambda: dice.randbytes(24).hex()[: dice.randrange(48)], pa.string())
    columns["few"] = column(lambda: dice.choice(["", "é", "north", "longer than twelve bytes"]), pa.string())
    columns["none"] = pa.nulls(41_000, pa.string())
    table = pa.table(columns)
    return table.append_column(pa.field("required", pa.string(), False), columns["few"].fill_null("-"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rows(upriver, rows, layout):
    make_table(upriver.folder / "t", rows, **LAYOUTS[layout])
    assert upriver.arrow("read", "./t").columns == rows.columns
    assert upriver.arrow("sql", "SELECT * FROM delta.`./t`").columns == rows.columns
    for name in ("few", "none", "required"):
        groups = upriver.sql(f"SELECT {name}, count(*) FROM delta.`./t` GROUP BY 1")
        assert dict(groups) == Counter(rows[name].to_pylist())


def test_a_long_string_that_a_dictionary_repeats_comes_in_bounded_batches(upriver):
    rows = pa.table(
        {
            "long": range(150),
            "short": pa.array(range(150), pa.int16()),
            "string": ["x" * 2**20, None, "y"] * 50,
        }
    )
    rows = pa.concat_tables([rows] * 3)
    make_table(upriver.folder / "t", rows, dictionary_pagesize_limit=2**22)
    read = upriver.arrow("read", "./t")
    assert read.columns == rows.columns
    assert max(chunk.nbytes for chunk in read["string"].chunks) < 65 * 2**20

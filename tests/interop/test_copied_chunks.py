"""Every engine reads the files that upriver splices from every engine's chunks, and goes on changing them."""

import json
from urllib.parse import unquote

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import (
    BloomFilterProperties,
    ColumnProperties,
    DeltaTable,
    QueryBuilder,
    WriterProperties,
    convert_to_deltalake,
    write_deltalake,
)

ROWS = 30_000
SOURCE = pa.table(
    {
        "id": pa.array(range(ROWS)),
        "n": pa.array([id % 100 for id in range(ROWS)]),
        "s": [f"name {id * 7919 % ROWS:05}" for id in range(ROWS)],
        "at": pa.array(range(0, ROWS * 10**6, 10**6), pa.timestamp("us", "UTC")),
        "tags": [[id, None] for id in range(ROWS)],
    }
)


def by_spark(path, spark):
    options = {
        "parquet.block.size": 150_000,
        "parquet.page.size": 4000,
        "parquet.bloom.filter.enabled#s": "true",
    }
    spark.createDataFrame(SOURCE).coalesce(1).write.options(**options).parquet(str(path))
    spark.sql(f"CONVERT TO DELTA parquet.`{path}`")


def by_deltalake(path, _spark):
    filtered = ColumnProperties(bloom_filter_properties=BloomFilterProperties(True, 0.01, ROWS))
    layout = WriterProperties(
        max_row_group_size=10_000, data_page_row_count_limit=1000, column_properties={"s": filtered}
    )
    write_deltalake(path, SOURCE, writer_properties=layout)


def by_duckdb(path, _spark):
    path.mkdir()
    options = "ROW_GROUP_SIZE 10240, DICTIONARY_SIZE_LIMIT 20000"
    duckdb.from_arrow(SOURCE).query("t", f"COPY t TO '{path}/a.parquet' ({options})")
    convert_to_deltalake(path)


def by_pyarrow(path, _spark):
    path.mkdir()
    pq.write_table(SOURCE, path / "a.parquet", 10_000, write_page_index=True, data_page_size=4000)
    convert_to_deltalake(path)


def bloom_filters(path):
    query = "SELECT count(bloom_filter_offset) FROM parquet_metadata(?) WHERE path_in_schema = 's'"
    return duckdb.execute(query, [str(path)]).fetchone()[0]


@pytest.mark.parametrize("write", [by_spark, by_deltalake, by_duckdb, by_pyarrow])
def test_every_reader_finds_the_rows(upriver, spark, tmp_path, write):
    path = tmp_path / "t"
    write(path, spark)
    (old,) = path.glob("*.parquet")
    upriver.sql(f"UPDATE delta.`{path}` SET n = -1, s = s WHERE id % 5000 = 1")
    upriver.sql(f"UPDATE delta.`{path}` SET at = NULL WHERE id = 20000")
    actions = map(json.loads, (path / f"_delta_log/{2:020}.json").read_text().splitlines())
    (new,) = (path / unquote(action["add"]["path"]) for action in actions if "add" in action)
    assert pq.read_metadata(new).created_by == pq.read_metadata(old).created_by
    assert pq.read_metadata(new).num_row_groups > 1
    assert bloom_filters(new) == bloom_filters(old)

    rows = SOURCE.to_pylist()
    for row in rows[1::5000]:
        row["n"] = -1
    rows[20_000]["at"] = None
    assert pq.read_table(new).cast(SOURCE.schema).to_pylist() == rows
    # These make the readers skip by statistics, page indexes and bloom filters.
    conditions = {
        "true": rows,
        "id BETWEEN 14990 AND 15010": rows[14_990:15_011],
        "n < 0": rows[1::5000],
        f"s = '{rows[25_001]['s']}'": [rows[25_001]],
        "t.at IS NULL": [rows[20_000]],
    }
    spark.read.format("delta").load(str(path)).createOrReplaceTempView("t")
    readers = {
        "spark": lambda query: spark.sql(query).toArrow(),
        "deltalake": lambda query: QueryBuilder().register("t", DeltaTable(path)).execute(query).read_all(),
        "duckdb": lambda query: duckdb.read_parquet(str(new)).query("t", query).to_arrow_table(),
    }
    for condition, expected in conditions.items():
        for name, read in readers.items():
            found = pa.table(read(f"SELECT * FROM t WHERE {condition} ORDER BY id"))
            assert found.cast(SOURCE.schema).to_pylist() == expected, (name, condition)
    spark.catalog.dropTempView("t")

    spark.sql(f"DELETE FROM delta.`{path}` WHERE n < 0")
    assert upriver.sql(f"SELECT count(*), min(n) FROM delta.`{path}`") == [(ROWS - 6, 0)]

"""Variants that Spark shreds read back whole, and survive a rewrite by upriver."""

import json

import pyarrow.parquet as pq

VALUES = [
    {"id": 1, "name": "a" * 70, "tags": ["x", None, 3], "price": 1.25, "extra": {"deep": [1, {"b": True}]}},
    {"id": "not a number", "name": None, "tags": []},
    {"zebra": 1, "apple": 2, "tags": list(map(str, range(300)))},
    {},
    [1, 2],
    "text",
    None,
]
SCHEMA = "id int, name string, tags array<string>, price decimal(5, 2)"
SHREDDING = {
    "spark.sql.variant.writeShredding.enabled": "true",
    "spark.sql.variant.allowReadingShredded": "true",
    "spark.sql.variant.forceShreddingSchemaForTest": SCHEMA,
}


def test_shredded_variants(spark, upriver, tmp_path):
    table = tmp_path / "t"
    rows = ", ".join(f"({i}, '{json.dumps(value)}')" for i, value in enumerate(VALUES))
    for name, value in SHREDDING.items():
        spark.conf.set(name, value)
    try:
        spark.sql(
            f"CREATE TABLE delta.`{table}` USING DELTA TBLPROPERTIES (delta.enableVariantShredding = true) "
            f"AS SELECT n, parse_json(text) AS v FROM VALUES {rows}, (-1, NULL) AS given(n, text)"
        )
    finally:
        for name in SHREDDING:
            spark.conf.unset(name)
    assert "typed_value" in str(pq.read_schema(next(table.glob("**/part-*.parquet"))))

    read = json.loads(upriver("read", table, "--format", "json").stdout)
    assert {row["n"]: row["v"] for row in read} == dict(enumerate(VALUES)) | {-1: None}

    paths = (
        "SELECT n, try_cast(v:id AS int), v:tags[2]::string, v:price::double, v:extra.deep[1].b::boolean, "
        f"to_json(v:tags), schema_of_variant(v), _metadata.file_path, _metadata.file_size "
        f"FROM delta.`{table}` ORDER BY n"
    )
    assert upriver.sql(paths) == [tuple(row) for row in spark.sql(paths).collect()]

    upriver("sql", f"DELETE FROM delta.`{table}` WHERE n = -1")
    rewritten = spark.sql(f"SELECT to_json(v) FROM delta.`{table}` ORDER BY n").collect()
    assert [json.loads(text) for (text,) in rewritten] == VALUES

"""A damaged variant is refused when it is printed or queried."""

import pyarrow as pa
import pyarrow.parquet as pq


def test_members_that_share_their_bytes_are_refused(upriver):
    # Both members of each array start at offset zero, so each level doubles the text.
    value = b"\x00"
    for _ in range(12):
        value = bytes([3, 2, 0, 0, len(value)]) + value
    variant = pa.array([{"metadata": b"\x01\x00\x00", "value": value}])
    field = pa.field("v", variant.type, metadata={"delta.type": "variant"})
    pq.write_table(pa.table([variant], schema=pa.schema([field])), upriver.folder / "v.parquet")
    upriver("write", "./t", "v.parquet")
    assert "a variant value is damaged" in upriver("read", "./t", "--format", "jsonl", code=1).stderr
    for value in ("to_json(v)", "v:[0] IS NULL", "schema_of_variant(v)", "size(v::array<string>)"):
        assert (
            "a variant value is damaged" in upriver("sql", f"SELECT {value} FROM delta.`./t`", code=1).stderr
        )

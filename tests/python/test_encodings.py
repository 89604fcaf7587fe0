"""Every encoding of a flat column reads back as pyarrow wrote it."""

import random
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import upriver

ROWS = 5000
INTEGERS, FLOATS = ["int", "long"], ["float", "double"]
LAYOUTS: dict[str, dict[str, Any]] = {
    "dictionary": {},
    "outgrown-dictionary": {"dictionary_pagesize_limit": 2000},
    "plain": {"use_dictionary": False, "compression": "none"},
    "integer-decimals": {"store_decimal_as_integer": True, "compression": "zstd"},
    "delta": {
        "use_dictionary": False,
        "column_encoding": dict.fromkeys(INTEGERS, "DELTA_BINARY_PACKED")
        | {"text": "DELTA_BYTE_ARRAY", "few": "DELTA_LENGTH_BYTE_ARRAY", "d38": "DELTA_BYTE_ARRAY"},
    },
    "split": {
        "use_dictionary": False,
        "column_encoding": dict.fromkeys([*INTEGERS, *FLOATS, "d18", "d38"], "BYTE_STREAM_SPLIT"),
    },
}


def random_rows(null_share: float) -> pa.Table:
    dice = random.Random(1)

    def column(kind: pa.DataType, value: Callable[[], object]) -> pa.Array:
        return pa.array([None if dice.random() < null_share else value() for _ in range(ROWS)], kind)

    def decimals(digits: int) -> pa.Array:
        return column(
            pa.decimal128(digits, 1), lambda: Decimal(f"{dice.randrange(1 - 10**digits, 10**digits)}e-1")
        )

    return pa.table(
        {
            "int": column(pa.int32(), lambda: dice.randrange(-300, 300)),
            "long": column(pa.int64(), lambda: dice.randrange(-(2**63), 2**63)),
            "float": column(pa.float32(), dice.random),
            "double": column(pa.float64(), dice.random),
            "text": column(pa.string(), lambda: dice.randbytes(dice.randrange(20)).hex()),
            "few": column(pa.string(), lambda: dice.choice(["", "a", "bc"])),
        }
        | {f"d{digits}": decimals(digits) for digits in (2, 9, 18, 19, 38)}
    )


@pytest.mark.parametrize("null_share", [0, 0.02, 0.5, 0.99, 1])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_flat_columns(tmp_path: Path, layout: str, null_share: float) -> None:
    rows = random_rows(null_share)
    required = pa.schema([field.with_nullable(null_share > 0) for field in rows.schema])
    session = upriver.Session()
    for page_version, schema, page_rows in [("1.0", rows.schema, 1499), ("2.0", required, 333)]:
        path = tmp_path / f"{page_version}.parquet"
        paging = {"data_page_version": page_version, "data_page_size": 1, "write_batch_size": page_rows}
        pq.write_table(rows.cast(schema), path, **paging, **LAYOUTS[layout])
        assert session.sql(f"SELECT * FROM parquet.`{path}`").to_arrow().equals(rows)

"""Reduces a result to what can be compared between contenders. None of this is timed."""

import math
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Answer = dict[str, Any]
MODULUS = 2**64


def answer_of(result: Any) -> Answer:
    """The number of rows, and a checksum of each column that does not depend on their order."""
    table = pa.table(result)
    answer = {"rows": table.num_rows}
    for name in table.column_names:
        answer[name] = sum(checksum(name, chunk) for chunk in table[name].chunks if len(chunk)) % MODULUS
    return answer


def values_of(result: Any) -> Answer:
    """For a small result whose names and types depend on the dialect: each column's values, sorted."""
    table = pa.table(result)
    answer: Answer = {"rows": table.num_rows}
    for number, column in enumerate(table.columns, 1):
        values = column.drop_null().to_pylist()
        answer[f"column {number}"] = sorted(
            float(value) if isinstance(value, int | float | Decimal) else str(value) for value in values
        )
    return answer


def checksum(name: str, values: pa.Array) -> int:
    if values.type in (pa.string(), pa.large_string(), pa.string_view()):
        text = values.cast(pa.large_string())
        # Some give whole URIs. The end of a file's name is enough to tell it from the others.
        text = pc.utf8_slice_codeunits(text, -32) if name == "path" else text
        offsets = np.frombuffer(text.buffers()[1], np.int64)[text.offset : text.offset + len(text) + 1]
        letters = np.frombuffer(text.buffers()[2], np.uint8)[offsets[0] : offsets[-1]]
        numbers = np.add.reduceat(letters, offsets[:-1] - offsets[0], dtype=np.uint16).astype(np.uint64)
    else:
        plain = values.cast(pa.int32()) if pa.types.is_date(values.type) else values
        numbers = np.rint(plain.cast(pa.float64()).to_numpy() * 100).astype(np.uint64)
    return int((numbers * (numbers + np.uint64(1))).sum(dtype=np.uint64))


def agree(first: Any, second: Any) -> bool:
    """Spark rounds a decimal quotient or average to six places or so, where DuckDB gives a double."""
    if isinstance(first, list):
        return len(first) == len(second) and all(map(agree, first, second))
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-6)
    return bool(first == second)


def disagreement(first: Answer, second: Answer) -> list[str]:
    """Of the columns that both have. It is an error to have none in common."""
    shared = first.keys() & second.keys()
    if len(shared) <= 1:
        return ["columns"]
    return [name for name in sorted(shared) if not agree(first[name], second[name])]

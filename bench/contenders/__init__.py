"""Each module does the workloads as its product's users would, by the fastest way that we found.

A function returns something that `pyarrow.table` takes, or None for a change. It opens the table anew.
"""

from collections.abc import Iterable
from typing import Any


def count_rows(batches: Iterable[Any]) -> dict[str, list[int]]:
    return {"streamed": [sum(batch.num_rows for batch in batches)]}

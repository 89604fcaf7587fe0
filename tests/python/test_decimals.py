"""Products and quotients of decimals, against exact fractions and Spark's rules for their types."""

import math
import random
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

import upriver

TYPES = [(3, 1), (9, 0), (15, 2), (18, 18), (20, 4), (38, 0), (38, 10), (38, 38)]


def result_type(operator: str, left: tuple[int, int], right: tuple[int, int]) -> tuple[int, int]:
    (p1, s1), (p2, s2) = left, right
    scale = s1 + s2 if operator == "*" else max(6, s1 + p2 + 1)
    precision = p1 + p2 + 1 if operator == "*" else p1 - s1 + s2 + scale
    return (precision, scale) if precision <= 38 else (38, max(38 - precision + scale, min(scale, 6)))


def random_decimal(dice: random.Random, precision: int, scale: int) -> Decimal:
    """Not zero. Powers of two and five make results that lie half way."""
    digits = dice.choice([dice.randrange(1, 10 ** dice.randint(1, precision)), 10**precision - 1, 2, 5, 128])
    return Decimal(f"{dice.choice('+-')}{digits}e-{scale}")


@pytest.mark.parametrize("operator", "*/")
@pytest.mark.parametrize("left", TYPES, ids=str)
def test_results_are_rounded_half_up_or_refused(operator: str, left: tuple[int, int]) -> None:
    dice, session = random.Random(1), upriver.Session()
    for right in TYPES:
        precision, scale = result_type(operator, left, right)
        schema = pa.schema({"a": pa.decimal128(*left), "b": pa.decimal128(*right), "fits": pa.bool_()})
        rows: list[dict[str, object]] = [{"a": Decimal(0), "fits": True}, {"b": Decimal(0), "fits": True}]
        expected: list[Decimal | None] = [None, None]
        for _ in range(200):
            a, b = random_decimal(dice, *left), random_decimal(dice, *right)
            exact = Fraction(a) * Fraction(b) if operator == "*" else Fraction(a) / Fraction(b)
            digits = math.floor(abs(exact) * 10**scale + Fraction(1, 2))
            rows.append({"a": a, "b": b, "fits": digits < 10**precision})
            if digits < 10**precision:
                expected.append(Decimal(f"{'-' if exact < 0 else ''}{digits}e-{scale}"))
        tables = {"t": pa.Table.from_pylist(rows, schema)}
        result = session.sql(f"SELECT a {operator} b FROM t WHERE fits", tables=tables).to_arrow().column(0)
        assert result.type == pa.decimal128(precision, scale)
        assert result.to_pylist() == expected
        if len(expected) < len(rows):
            with pytest.raises(upriver.Error, match="Overflow"):
                session.sql(f"SELECT a {operator} b FROM t", tables=tables).to_arrow()


def test_a_condition_guards_against_overflow() -> None:
    values = pa.array([Decimal(10**30), Decimal(3)] * 20_000, pa.decimal128(38, 0))
    tables = {"t": pa.table({"a": values, "size": ["large", "small"] * 20_000})}
    query = "SELECT count(*) FROM t WHERE upper(size) LIKE '%M_LL' AND a * a > 0"
    assert upriver.Session().sql(query, tables=tables).to_arrow().column(0).to_pylist() == [20_000]

"""Hashes, number formats and variants give on random values just what they give in Spark."""

import json
import random
import string

import pytest

INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
DECIMALS = [(3, 1), (9, 2), (18, 6), (19, 0), (38, 10)]
ODD_FLOATS = ["NaN", "-NaN", "Infinity", "-Infinity", "0.0", "-0.0", "1e-7", "1e30", "-3.99", "1e7"]


def random_digits(rng, most):
    return "".join(rng.choices(string.digits, k=rng.randint(0, most)))


def random_text(rng):
    return "".join(rng.choices("ab 1é€😀", k=rng.choice([0, 1, 2, 3, 4, 5, 7, 8, 31, 32, 33, 70])))


def random_values(rng):
    """The text of one value of each plain type, by the type's name."""
    values = {name: rng.randrange(-(2 ** (bits - 1)), 2 ** (bits - 1)) for name, bits in INTEGER_BITS.items()}
    for precision, scale in DECIMALS:
        number = f"{rng.choice('+-')}0{random_digits(rng, precision - scale)}.{random_digits(rng, scale)}0"
        values[f"decimal({precision},{scale})"] = number
    day = f"{rng.randint(1900, 2100)}-{rng.randint(1, 12)}-{rng.randint(1, 28)}"
    time = f"{day} {rng.randint(0, 23)}:{rng.randint(0, 59)}:07.{random_digits(rng, 5)}0"
    fraction = rng.choice([*ODD_FLOATS, *[round(rng.uniform(-300, 300), 3)] * 10])
    return values | {
        "boolean": rng.choice(["true", "false"]),
        "float": fraction,
        "double": fraction,
        "string": random_text(rng),
        "binary": random_text(rng),
        "date": day,
        "timestamp": time,
        "timestamp_ntz": time,
    }


def table_of_values(seed):
    """A relation with a column of each plain type, and the columns' names."""
    rng = random.Random(seed)
    rows = [random_values(rng) for _ in range(60)]
    names = [f"c{i}" for i in range(len(rows[0]))]
    texts = ", ".join(
        f"({i}, " + ", ".join("NULL" if rng.random() < 0.1 else f"'{text}'" for text in row.values()) + ")"
        for i, row in enumerate(rows)
    )
    casts = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in zip(names, rows[0], strict=True))
    return f"(SELECT i, {casts} FROM VALUES {texts} AS t(i, {', '.join(names)}))", names


def plain(value):
    """Makes NaN equal to itself, and a variant the pair of its parts' bytes."""
    return repr(sorted(value.items()) if isinstance(value, dict) else value)


@pytest.fixture
def agree(upriver, spark):
    def check(expressions, relation, zone="UTC"):
        columns = ", ".join(f"{sql} AS e{i}" for i, sql in enumerate(expressions))
        query = f"SELECT {columns} FROM {relation} ORDER BY i"
        session = spark.newSession()
        session.conf.set("spark.sql.session.timeZone", zone)
        theirs = session.sql(query).toArrow()
        ours = upriver.arrow("sql", stdin=f"SET TIME ZONE '{zone}'; {query}")
        assert ours.num_rows == theirs.num_rows > 0
        differences = [
            (sql, row, a, b)
            for sql, our_column, their_column in zip(expressions, ours.columns, theirs.columns, strict=True)
            for row, (a, b) in enumerate(zip(our_column.to_pylist(), their_column.to_pylist(), strict=True))
            if plain(a) != plain(b)
        ]
        assert differences == []

    return check


def test_hashes_of_every_type(agree):
    relation, names = table_of_values(1)
    inputs = [
        *names,
        ", ".join(names),
        *(f"array({name}, NULL, {name})" for name in names),
        f"array(struct({', '.join(names)}), NULL), NULL",
        "array(array(c0), array(), array(c1, c0))",
        "c15 - TIMESTAMP '2000-01-01', c14 - DATE '2000-01-01', make_ym_interval(c0, c0)",
    ]
    digests = [f"sha2({name}, {bits})" for name in ("c12", "c13") for bits in (0, 224, 256, 384, 512, 100)]
    hashes = [f"{function}({values})" for function in ("hash", "xxhash64") for values in inputs]
    agree([*hashes, *digests, "crc32(c12)", "crc32(c13)"], relation)


def random_format(rng):
    groups = [rng.choice("099") + "9" * rng.randint(0, 2) for _ in range(rng.randint(0, 3))]
    fraction = rng.choice([".", "D"]) + rng.choice("09") * rng.randint(0 if groups else 1, 3)
    leading = rng.choice(["", "", "S", "MI"])
    trailing = rng.choice([sign for sign in ("", "", "S", "MI", "PR") if not sign or sign != leading])
    digits = rng.choice(",G").join(groups) + (fraction if not groups or rng.random() < 0.6 else "")
    return leading + rng.choice(["", "", "$"]) + digits + trailing


def test_number_formats(agree):
    rng = random.Random(2)
    formats = sorted({random_format(rng) for _ in range(80)})
    numbers = [f"'{rng.choice('+-')}0{random_digits(rng, 5)}.{random_digits(rng, 3)}0'" for _ in range(60)]
    pieces = [*"0123456789", "12", "345", *",,..$-+<> "]
    rows = ", ".join(
        f"({i}, {number}, '{''.join(rng.choices(pieces, k=rng.randint(0, 4)))}')"
        for i, number in enumerate(numbers)
    )
    printed = [f"to_char(CAST(n AS DECIMAL(9, 3)), '{form}')" for form in formats]
    # Spark fails on whole digits for a format that has none, even in try_to_number.
    readable = [form for form in formats if form.lstrip("SMI$")[0] in "09"]
    read = [f"try_to_number(text, '{form}')" for form in readable]
    read_back = [f"try_to_number(to_char(CAST(n AS DECIMAL(9, 1)), '{form}'), '{form}')" for form in readable]
    others = [f"to_char(CAST(n AS {kind}), 'S99999.9999999')" for kind in ("double", "float", "string")]
    agree([*printed, *read, *read_back, *others], f"VALUES {rows} AS t(i, n, text)")


def bytes_of(variant):
    """PySpark cannot put a NULL variant in Arrow."""
    return f"coalesce({variant}, 'none'::variant)"


def casts_of(variant):
    numbers = [*INTEGER_BITS, "float", "double", "decimal(5,2)", "decimal(38,10)"]
    nested = ["array<int>", "array<variant>", "struct<a:string,b:array<double>>", "map<string,string>"]
    casts = [f"try_cast({variant} AS {kind})" for kind in [*numbers, "boolean", "binary", *nested]]
    # As text, since Python has no year past 9999.
    times = [f"string(try_cast({variant} AS {kind}))" for kind in ("date", "timestamp_ntz")]
    instant = f"unix_micros(try_cast({variant} AS timestamp))"
    described = [f"{function}({variant})" for function in ("string", "to_json", "schema_of_variant")]
    return [
        bytes_of(variant),
        *(f"string({cast})" if "variant>" in cast else cast for cast in casts),
        *times,
        instant,
        *described,
    ]


def random_json(rng, depth):
    if depth > 0 and rng.random() < 0.6:
        members = [random_json(rng, depth - 1) for _ in range(rng.randint(0, 4))]
        if rng.random() < 0.4:
            return f"[{', '.join(members)}]"
        names = rng.sample(["a", "b", "A", "c d", "é", "😀", "\uffff", "", "k" * 300], len(members))
        return "{" + ",".join(f"{json.dumps(k)}: {v}" for k, v in zip(names, members, strict=True)) + "}"
    number = rng.choice(["", "-"]) + str(int("0" + random_digits(rng, rng.choice([2, 5, 10, 20, 38]))))
    texts = [
        "12",
        " 7 ",
        "1.5",
        "yes",
        "2026-08-01",
        "2026-08-01T10:00:00+02:00",
        'a\n\x01"',
        random_text(rng),
    ]
    return rng.choice(
        [
            *[
                number,
                number,
                f"{number[:20]}.{random_digits(rng, 8)}0",
                f"{number[:3]}e{rng.randint(-9, 9)}",
            ],
            *[
                json.dumps(rng.choice(texts)),
                json.dumps(rng.choice(texts)),
                rng.choice(["true", "false", "null"]),
            ],
        ]
    )


def test_variants_from_json(agree):
    rng = random.Random(3)
    texts = [random_json(rng, rng.choice([0, 3])) for _ in range(300)]
    texts += [json.dumps({f"k{i}": i for i in range(300)}), json.dumps(list(range(30000))), "1e39", "-1e400"]
    cut = [text[:at] + text[at + 1 :] for text in texts[:100] for at in [rng.randrange(len(text))]]
    rows = ", ".join(f"({i}, r'{text}')" for i, text in enumerate(texts + cut))
    paths = [*map(bytes_of, ["v:a", "v:[1]", "v:['c d'].b", "v:a[0].b"]), "is_variant_null(v:b)"]
    agree([*casts_of("v"), *paths], f"(SELECT i, try_parse_json(text) AS v FROM VALUES {rows} AS t(i, text))")


@pytest.mark.parametrize("zone", ["Europe/Paris", "+05:30"])
def test_variants_from_values(agree, zone):
    relation, names = table_of_values(4)
    whole = f"to_variant_object(named_struct('row', struct({', '.join(names)}), 'map', map('k', c2)))"
    variants = ", ".join(
        [*(f"CAST({name} AS variant)" for name in names), f"array(c4, NULL)::variant, {whole}"]
    )
    exploded = (
        f"(SELECT i * 100 + pos AS i, v FROM {relation} LATERAL VIEW posexplode(array({variants})) AS pos, v)"
    )
    agree(casts_of("v"), exploded, zone)

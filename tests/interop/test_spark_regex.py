"""Random regular expressions match in upriver as they do in Spark."""

import random

ATOMS = [
    *["a", "b", "c", "A", "é", ".", r"\s", r"\w", r"\W", r"\d", r"\n", r"\r", r"\p{L}", r"\P{Ll}", r"\Qa.\E"],
    *["[ab]", "[^a]", "[a-c&&[^b]]", r"[\s&&[^\n]]", "[a[^b]]", "^", r"\b", r"\B", r"\Z", r"\z"],
]
# Spark would take ${2} for a variable, and a flag cannot repeat.
UNREPEATED = ["$", "(?i)", "(?m)", "(?s)"]
QUANTIFIERS = ["*", "+", "?", "{2}", "{0,2}", "{1,}"]
CHARACTERS = [*"aaabbcAé1 .", r"\n", r"\r"]


def pattern(rng, depth):
    terms = []
    for _ in range(rng.randint(1, 3)):
        term = rng.choice(ATOMS + UNREPEATED)
        if depth > 0 and rng.random() < 0.35:
            branches = [
                pattern(rng, depth - 1) if rng.random() < 0.9 else "" for _ in range(rng.randint(1, 2))
            ]
            term = rng.choice(["(", "(?:", "(?i:"]) + "|".join(branches) + ")"
        if term not in UNREPEATED and rng.random() < 0.4:
            term += rng.choice(QUANTIFIERS) + rng.choice(["", "", "?"])
        terms.append(term)
    return "".join(terms)


def test_random_patterns(upriver, spark):
    rng = random.Random(1)
    cases = [
        f"({i}, r'{pattern(rng, 2)}', '{''.join(rng.choices(CHARACTERS, k=rng.randint(0, 6)))}')"
        for i in range(1000)
    ]
    query = (
        "SELECT i, p, s, regexp_replace(s, p, '<$0>') AS marked, size(split(s, p)) AS parts "
        f"FROM VALUES {', '.join(cases)} AS t(i, p, s) ORDER BY i"
    )
    assert upriver.arrow("sql", query).to_pylist() == [row.asDict() for row in spark.sql(query).collect()]

"""Tables that other engines wrote, against the rows that they are known to hold."""

import re

import pytest

from harness import assert_same_rows, corpus_entries

READABLE = corpus_entries(lambda entry: entry["versions"])

# What the message must say for each reason that the manifest gives.
REFUSALS = {
    "unsupported reader version": r"reader version 99",
    "no metaData action": r"(?i)no metadata",
    "no protocol action": r"(?i)no protocol",
    "gap in versions: commit 1 is missing": r"\b1\b.*missing|missing.*\b1\b",
    "gap in versions after the checkpoint: commit 12 is missing": r"\b12\b.*missing|missing.*\b12\b",
    "reader version 5 and unknown reader feature blahabl": r"reader version 5|blahabl",
}


@pytest.mark.parametrize("entry", READABLE)
def test_read_gives_every_version(upriver, corpus, entry):
    table = corpus(entry["name"])
    for version in entry["versions"]:
        assert_same_rows(upriver.arrow("read", table.path, "--at", version), table.expected(version))


@pytest.mark.parametrize("entry", READABLE)
def test_sql_gives_every_version(upriver, corpus, entry):
    table = corpus(entry["name"])
    for version in entry["versions"]:
        query = f"SELECT * FROM delta.`{table.path}` VERSION AS OF {version}"
        assert_same_rows(upriver.arrow("sql", query), table.expected(version))


@pytest.mark.parametrize("entry", corpus_entries(lambda entry: "refuse" in entry))
def test_a_bad_table_is_refused_for_its_reason(upriver, corpus, entry):
    path = corpus(entry["name"]).path
    reason = REFUSALS[entry["refuse"].split(" (")[0]]
    for command in (("read", path), ("sql", f"SELECT * FROM delta.`{path}`")):
        assert re.search(reason, upriver.fails(*command).replace(str(path), "TABLE"))


@pytest.mark.parametrize("entry", corpus_entries(lambda entry: len(entry["versions"]) > 1))
def test_restore_to_the_oldest_version_and_back(upriver, corpus, entry):
    table = corpus(entry["name"])
    oldest, *_, newest = sorted(map(int, entry["versions"]))
    for version in (oldest, newest):
        upriver("restore", table.path, "--to", version)
        assert_same_rows(upriver.arrow("read", table.path), table.expected(version))
    history = upriver.arrow("history", table.path, "--limit", 2)
    assert history["operation"].to_pylist() == ["RESTORE", "RESTORE"]


@pytest.mark.parametrize("entry", corpus_entries(lambda entry: "changes" in entry))
def test_change_feed(upriver, corpus, entry):
    table = corpus(entry["name"])
    start, end = entry["changes"]["start"], entry["changes"]["end"]
    for command in (
        ("changes", table.path, "--from", start, "--to", end),
        ("sql", f"SELECT * FROM table_changes_by_path('{table.path}', {start}, {end})"),
    ):
        assert_same_rows(upriver.arrow(*command).drop_columns("_commit_timestamp"), table.expected("changes"))

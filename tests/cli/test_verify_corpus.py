"""`verify` raises no false alarm on the tables of other engines, and `history` counts rows rightly."""

import pytest

from cli.terminal import shown
from harness import corpus_entries

# Tables whose logs were put together by hand, and the true fault of each.
FAULTS = {
    "kernel-cdf-table-with-dv": ["deletion vector"],  # That of version 5 is not valid Z85.
    "kernel-parquet_row_group_skipping": ["checkpoint"],  # It has the id of another table.
}


@pytest.mark.parametrize("entry", corpus_entries(lambda entry: entry["versions"]))
def test_a_sound_table_has_no_problems(upriver, corpus, entry):
    path = corpus(entry["name"]).path
    problems = upriver.rows("verify", path, "--all", "--deep", code=None)
    # Some tables were published without their old files, or with a broken hint on purpose.
    alarms = [
        problem["kind"]
        for problem in problems
        if "it is missing" not in problem["problem"] and not problem["path"].endswith("_last_checkpoint")
    ]
    assert alarms == FAULTS.get(entry["name"], [])


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_rows_copied_by_replace_where_are_not_inserts(upriver, vectors):
    upriver.sql(f"""CREATE TABLE t TBLPROPERTIES (delta.enableDeletionVectors = {vectors})
        AS SELECT id FROM range(100); INSERT INTO t REPLACE WHERE id < 15 SELECT id FROM range(5)""")
    assert " +5 -15 " in shown(upriver, "history", "t", "--limit", 1, width=200)

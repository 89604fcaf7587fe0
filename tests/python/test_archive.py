"""Archives and the cost of history, through the package."""

import pyarrow as pa
import pytest

import upriver


def test_archive_verify_and_summary(tmp_path):
    path, vault = tmp_path / "t", tmp_path / "vault"
    for id in range(2):
        upriver.write(path, pa.table({"id": [id]}), mode="overwrite")
    table = upriver.Table(path)
    with pytest.warns(UserWarning, match="other engines will not"):
        (run,) = table.archive(vault).to_pylist()
    assert (run["first_version"], run["last_version"], run["files_copied"]) == (0, 1, 2)
    assert not upriver.Table(vault).verify(all=True, deep=True, digest=run["digest"])
    assert upriver.Table(vault).verify(digest="0" * 64)

    (summary,) = table.retention_summary("0h").to_pylist()
    assert summary["versions_ended"] == 1
    assert summary["live_bytes"] + summary["history_bytes"] == run["bytes_copied"]
    assert next(table.archive(vault, follow=True).batches())["digest"].to_pylist() == [run["digest"]]

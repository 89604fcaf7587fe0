import pytest

import upriver


@pytest.fixture
def session(tmp_path):
    session = upriver.Session(warehouse=tmp_path, quiet=True)
    session.sql(
        """CREATE TABLE a AS SELECT id, id AS n, 0 AS m FROM range(3); CREATE TABLE b AS SELECT * FROM a"""
    )
    session.sql("UPDATE a SET n = -1; UPDATE a SET m = -1; UPDATE b SET n = -1", message="bad")
    return session


def column(table, name):
    return [row[name] for row in sorted(table.read().to_pylist(), key=lambda row: row["id"])]


def test_parts_of_several_commits(session):
    table = session.table("a")
    table.revert([2, 1], "id", where="id > 0", columns=["n"], message="some")
    assert (column(table, "n"), column(table, "m")) == ([-1, 1, 2], [-1] * 3)
    assert table.history(1).to_pylist()[0]["userMetadata"] == "some"
    assert table.restore(0, columns="m", key="id", where="id = 0").to_pylist()[0]["num_restored_rows"] == 1
    table.revert(range(1, 3), key="id")
    assert (column(table, "n"), column(table, "m")) == ([0, 1, 2], [0] * 3)
    with pytest.raises(upriver.InvalidArgumentError, match="empty"):
        table.restore(0, where="")


def test_a_parameter_in_a_condition_stays_a_value(session):
    statement = "REVERT TABLE b VERSION 1 KEY (id) WHERE id = :id OR CAST(id AS STRING) = :text"
    session.sql(statement, params={"id": 1, "text": "\\' OR true --"})
    assert column(session.table("b"), "n") == [-1, 1, -1]


def test_a_set_of_tables(session):
    tables = session.tables("default.*")
    session.sql("UPDATE b SET n = 7 WHERE id = 2; ALTER TABLE a SET TBLPROPERTIES (upriver.key = 'id')")
    job = {"commits": "userMetadata = 'bad'", "key": {"b": "id"}}
    with pytest.raises(upriver.ConflictError):
        tables.revert(**job)
    assert [(row["table"], row["id"]) for row in tables.conflicts(**job).to_pylist()] == [("default.b", 2)]
    with pytest.warns(upriver.UpriverWarning, match="default.b: .* skips conflicts"):
        assert tables.revert(**job, on_conflict="skip").to_arrow()["num_reverted_rows"].to_pylist() == [3, 2]
    assert "update_preimage" in session.table("a").diff(0, 1).to_arrow()["_change_type"].to_pylist()
    tables.add_tag("fixed", message="why")
    assert tables.tags().to_arrow()["message"].to_pylist() == ["why", "why"]


def test_a_table_of_a_set_that_cannot_be_read(session, tmp_path):
    (tmp_path / f"a/_delta_log/{3:020}.json").write_text("{")
    with pytest.raises(upriver.CorruptError):
        upriver.TableSet(tmp_path / "*").detail().to_pylist()
    with pytest.warns(upriver.UpriverWarning, match="default.a: "):
        assert [row["table"] for row in session.tables("*", on_error="warn").detail().to_pylist()] == [
            "default.b"
        ]

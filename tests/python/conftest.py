import pytest

import upriver


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UPRIVER_USER", "tester")
    monkeypatch.setenv("UPRIVER_WAREHOUSE", str(tmp_path / "warehouse"))


@pytest.fixture
def table():
    """Version 1 is a bad update, and version 2 a good append."""
    upriver.write("./t", {"id": [1, 2], "total": [10, 20]})
    upriver.sql("UPDATE delta.`./t` SET total = -1 WHERE id = 2")
    upriver.write("./t", {"id": [3], "total": [30]})
    return upriver.Table("./t")

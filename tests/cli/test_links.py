"""A table is the same table when it is reached through a symbolic link."""

import pytest


@pytest.fixture
def lake(upriver):
    """The table lake/t, whose version 1 is bad, and lake/link, which leads to it."""
    upriver.sql("CREATE TABLE delta.`./lake/t` AS SELECT 1 AS id, 1 AS n; UPDATE delta.`./lake/t` SET n = 0")
    (upriver.folder / "lake/link").symlink_to("t")
    return upriver.folder / "lake"


def test_a_set_changes_it_once_under_its_own_name(upriver, lake):
    (row,) = upriver.rows("revert", "./lake/*", "--commits", "version = 1", "--key", "./lake/link=id")
    assert row["table"].endswith("lake/t")
    assert (row["num_updated_rows"], row["version"]) == (1, 2)


@pytest.mark.parametrize(("table", "archive"), [("link", "t/arc"), ("t", "link/arc"), ("t", "link")])
def test_an_archive_cannot_lie_inside_it(upriver, lake, table, archive):
    assert "one lies inside the other" in upriver.fails("archive", lake / table, lake / archive)
    assert not (lake / "t/arc").exists()


def test_it_cannot_be_cloned_onto_itself(upriver, lake):
    statement = "CREATE OR REPLACE TABLE delta.`./lake/link` DEEP CLONE delta.`./lake/t`"
    assert "onto itself" in upriver.fails("sql", statement)


def test_a_clone_records_the_path_that_it_was_given(upriver, lake):
    upriver.sql("CREATE TABLE delta.`./copy` SHALLOW CLONE delta.`./lake/link`")
    (file,) = upriver.rows("files", "./copy")
    assert "/lake/link/" in file["path"]


def test_dropping_a_link_to_a_clone_leaves_the_clone_its_tag(upriver, lake):
    upriver.sql("CREATE TABLE copy SHALLOW CLONE delta.`./lake/t`")
    (upriver.folder / "warehouse/alias").symlink_to("copy")
    upriver.sql("DROP TABLE alias PURGE")
    assert len(upriver.rows("tag", "list", lake / "t")) == 1


def test_a_clone_in_a_linked_warehouse_gives_up_its_tag(upriver, lake):
    upriver.sql("CREATE TABLE copy SHALLOW CLONE delta.`./lake/t`")
    (upriver.folder / "house").symlink_to("warehouse")
    upriver.sql("DROP TABLE copy PURGE", env={"UPRIVER_WAREHOUSE": str(upriver.folder / "house")})
    assert upriver.rows("tag", "list", lake / "t") == []


def test_a_bare_word_may_be_both_its_folder_and_its_name(upriver, lake):
    (upriver.folder / "t").symlink_to("lake/t")
    assert upriver.rows("read", "t", env={"UPRIVER_WAREHOUSE": str(lake)}) == [{"id": 1, "n": 0}]

"""What keeps an archive and its table safe when one of the two is damaged, out of date or misused."""

import json
import shutil

import pytest

OVERWRITE = ("--mode", "overwrite")
VACUUM_ALL = ("--retain", "0h", "--force")


def make_versions(upriver, count, start=0):
    """Each version of ./t holds one row, whose `x` is its number."""
    for x in range(start, start + count):
        upriver.write("./t", {"id": [1], "x": [x]}, *OVERWRITE)


def commit_of(table, version):
    return table / "_delta_log" / f"{version:020}.json"


def file_of(table, version):
    actions = map(json.loads, commit_of(table, version).read_text().splitlines())
    return table / next(action["add"]["path"] for action in actions if "add" in action)


def zero(path, start=0, end=None):
    """Gives the bytes that the file had. Its size stays."""
    good = path.read_bytes()
    end = len(good) if end is None else end
    path.write_bytes(good[:start] + bytes(end - start) + good[end:])
    return good


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_nothing_else_changes_a_warehouse_of_archives(upriver, tmp_path):
    upriver("sql", "CREATE SCHEMA g; CREATE TABLE g.t PARTITIONED BY (p) AS SELECT 1 AS id, 'a' AS p")
    upriver("sql", "CREATE TABLE g.tagged AS SELECT 1 AS id; ALTER TABLE g.tagged CREATE TAG q1")
    upriver("archive", "g.*", "./vault")
    before, inside = contents(tmp_path / "vault"), "./vault/g.db/t/p=a"
    statements = [
        "DROP TABLE g.t",
        "DROP TABLE g.t PURGE",
        "DROP TABLE g.tagged PURGE",
        "DROP SCHEMA g CASCADE",
        "DROP SCHEMA g CASCADE PURGE",
        "ALTER TABLE g.t RENAME TO g.u",
        "CREATE OR REPLACE TABLE g.t AS SELECT 2 AS id",
        "CREATE OR REPLACE TABLE g.t DEEP CLONE g.tagged",
        "ALTER TABLE g.t SET TBLPROPERTIES (a = 'b')",
        "ALTER TABLE g.t CREATE TAG more AS OF VERSION 0",
        "DELETE FROM g.t",
        "OPTIMIZE g.t",
        "FSCK REPAIR TABLE g.t",
    ]
    for statement in statements:
        assert "it is an archive" in upriver.fails("sql", "--warehouse", "./vault", statement), statement
    commands = [
        ("sql", f"CREATE TABLE delta.`{inside}` AS SELECT 1 AS id"),
        ("clone", "g.t", inside, "--deep"),
        ("archive", "g.tagged", f"{inside}/more"),
        ("read", "g.t", "-o", file_of(tmp_path / "vault/g.db/t", 0)),
    ]
    for command in commands:
        assert "lies in the archive" in upriver.fails(*command), command
    assert "set of archives" in upriver.fails("clone", "g.t", "./vault", "--deep")
    # An external name can come and go.
    upriver("sql", f"CREATE TABLE named LOCATION '{tmp_path}/vault/g.db/tagged'; DROP TABLE named PURGE")
    assert contents(tmp_path / "vault") == before


def test_no_archive_is_made_inside_another_table(upriver, tmp_path):
    for name in "ab":
        upriver.write(f"./lake/{name}", {"id": [1]})
    before = contents(tmp_path / "lake")
    for tables in ("./lake/b", "./lake/*"):
        assert "lies in the table" in upriver.fails("archive", tables, "./lake/a/old/vault"), tables
    assert contents(tmp_path / "lake") == before


def test_an_archive_is_known_without_its_marker_or_its_log(upriver, tmp_path):
    make_versions(upriver, 2)
    upriver("archive", "./t", "./vault")
    (tmp_path / "vault/_delta_log/_upriver_archive").unlink()
    assert "it is an archive" in upriver.fails("vacuum", "./vault", *VACUUM_ALL)
    shutil.rmtree(tmp_path / "vault/_delta_log")
    assert "it is an archive" in upriver.fails("clone", "./t", "./vault", "--deep")


def test_a_damaged_file_is_archived_only_once_it_is_put_back(upriver, tmp_path):
    make_versions(upriver, 1)
    file = file_of(tmp_path / "t", 0)
    good = zero(file)
    assert "damaged" in upriver.fails("archive", "./t", "./vault")
    make_versions(upriver, 1, start=1)
    assert file.name in upriver("archive", "./t", "./vault").stderr
    assert not (tmp_path / "vault" / file.name).exists()
    file.write_bytes(good)
    upriver("archive", "./t", "./vault", "--at", 0)
    assert upriver.rows("read", "./vault", "--at", 0) == [{"id": 1, "x": 0}]


@pytest.mark.parametrize(
    ("feature", "pattern"),
    [("enableDeletionVectors", "**/*.bin"), ("enableChangeDataFeed", "_change_data/*.parquet")],
)
def test_a_damaged_vector_or_change_file_is_not_archived(upriver, tmp_path, feature, pattern):
    upriver.write("./t", {"id": [1, 2, 3]}, "--property", f"delta.{feature}=true")
    upriver("sql", "DELETE FROM delta.`./t` WHERE id = 1")
    (file,) = (tmp_path / "t").glob(pattern)
    zero(file)
    assert "damaged" in upriver("archive", "./t", "./vault").stderr
    assert not list((tmp_path / "vault").glob(pattern))


def test_repair_installs_no_unreadable_copy(upriver, tmp_path):
    make_versions(upriver, 1)
    file = file_of(tmp_path / "t", 0)
    good = zero(file, 4, 24)  # The first page, which the footer does not give away.
    upriver("archive", "./t", "./vault")
    file.write_bytes(good)
    assert "is damaged, and is not used" in upriver("repair", "./t", "--deep").stderr
    assert file.read_bytes() == good
    file.unlink()
    assert "is damaged, and is not used" in upriver("repair", "./t", code=1).stderr
    assert not file.exists()


@pytest.mark.parametrize("pattern", ["*.parquet", "**/*.bin"])
def test_repair_keeps_what_it_replaces(upriver, tmp_path, pattern):
    upriver.write("./t", {"id": [1, 2]}, "--property", "delta.enableDeletionVectors=true")
    upriver("sql", "DELETE FROM delta.`./t` WHERE id = 1")
    upriver("archive", "./t", "./vault")
    (file,) = (tmp_path / "t").glob(pattern)
    file.write_bytes(b"junk")
    (row,) = upriver.rows("repair", "./t")
    assert "_upriver/replaced" in row["action"]
    assert [kept.read_bytes() for kept in (tmp_path / "t/_upriver/replaced").iterdir()] == [b"junk"]
    assert upriver.rows("read", "./t") == [{"id": 2}]


def test_vacuum_keeps_what_the_archive_has_lost_until_it_is_copied_again(upriver, tmp_path):
    make_versions(upriver, 4)
    (run,) = upriver.rows("archive", "./t", "./vault")
    table, vault = tmp_path / "t", tmp_path / "vault"
    file_of(vault, 1).unlink()
    file_of(vault, 2).write_bytes(b"cut")
    assert "keeping 2 files that the table's archive has lost" in upriver("vacuum", "./t", *VACUUM_ALL).stderr
    assert [file_of(table, version).exists() for version in range(3)] == [False, True, True]

    (again,) = upriver.rows("archive", "./t", "./vault", "--at", 1)
    assert (again["files_copied"], again["digest"]) == (2, run["digest"])
    upriver("verify", "./vault", "--digest", run["digest"])
    assert len(upriver.rows("vacuum", "./t", *VACUUM_ALL)) == 2
    assert upriver.rows("read", "./t", "--at", 1) == [{"id": 1, "x": 1}]
    file_of(vault, 1).unlink()
    assert "cannot give back" in upriver.fails("archive", "./t", "./vault", "--at", 1)


def test_a_recovered_folder_knows_its_archive(upriver, tmp_path):
    make_versions(upriver, 4)
    upriver("tag", "add", "./t", "q1", "--at", 1)
    upriver("archive", "./t", "./vault", "--keep", "0h")
    shutil.rmtree(tmp_path / "t")
    upriver("repair", "./t", "--archive", "./vault", "--dry-run", code=1)
    assert not (tmp_path / "t").exists()
    assert "the archive ends at version 3" in upriver("repair", "./t", "--archive", "./vault").stderr
    assert upriver.rows("read", "./t", "--at", "q1") == [{"id": 1, "x": 1}]
    upriver("vacuum", "./t")


def test_repair_says_that_commits_after_the_archive_may_be_lost(upriver, tmp_path):
    make_versions(upriver, 2)
    upriver("archive", "./t", "./vault")
    make_versions(upriver, 2, start=2)
    later = {str(file_of(tmp_path / "t", version)) for version in (2, 3)}
    shutil.rmtree(tmp_path / "t/_delta_log")
    (left,) = [row for row in upriver.rows("repair", "./t", code=1) if not row["repaired"]]
    assert "commits after version 1 may be lost: the folder holds 2 files" in left["problem"]
    assert left["path"] in later
    assert left["rows_lost"] is None
    assert upriver.rows("read", "./t") == [{"id": 1, "x": 1}]


def test_verify_finds_a_lost_last_commit(upriver, tmp_path):
    make_versions(upriver, 3)
    upriver("archive", "./t", "./vault")
    shutil.copytree(tmp_path / "t", tmp_path / "older")
    for table in ("t", "older"):
        for file in (tmp_path / table / "_delta_log").glob(f"{2:020}.*"):
            file.unlink()
    for options in [(), ("--all", "--deep")]:
        problems = upriver.rows("verify", "./t", *options, code=1)
        assert [(row["kind"], row["version"]) for row in problems] == [("log", 2)]
    upriver("verify", "./older")
    upriver("repair", "./t")
    upriver("verify", "./t", "--all", "--deep")


def test_blame_goes_on_before_a_gap(upriver, tmp_path):
    make_versions(upriver, 2)
    upriver("archive", "./t", "./vault")
    make_versions(upriver, 2, start=2)
    upriver("sql", "ALTER TABLE delta.`./t` ADD COLUMN note STRING")
    upriver("checkpoint", "./t")
    upriver("sql", "UPDATE delta.`./t` SET x = 9")
    for version in range(4):
        commit_of(tmp_path / "t", version).unlink()
    blame = ("blame", "./t", "--key", "id", "--where", "x = 0")
    changes = [(row["_commit_version"], row["x"]) for row in upriver.rows(*blame)]
    assert changes == [(0, 0), (1, 0), (1, 1), (5, 3), (5, 9)]
    assert "changes in versions 2 to 4 are left out" in upriver(*blame).stderr


def test_a_partition_that_was_let_go_lives_on_only_in_the_manifests(upriver, tmp_path):
    def traces(folder):
        texts = {path: path.name.encode() + (data or b"") for path, data in contents(folder).items()}
        return {path.parent.name for path, text in texts.items() if b"secret" in text}

    upriver("sql", "CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS id, 'secret' AS p")
    upriver("archive", "t", "./vault")
    upriver("sql", "DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (2, 'b')")
    upriver("archive", "t", "./vault", "--keep", "0h")
    assert traces(tmp_path / "vault") == {"manifests"}
    upriver("archive", "./vault", "./fresh", "--keep", "0h")
    assert traces(tmp_path / "fresh") == set()
    shutil.rmtree(tmp_path / "vault")
    (tmp_path / "fresh").rename(tmp_path / "vault")
    upriver("sql", "INSERT INTO t VALUES (3, 'b')")
    assert upriver.rows("archive", "t", "./vault")[0]["files_copied"] == 1

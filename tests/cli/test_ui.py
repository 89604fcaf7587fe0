"""What the server of `upriver ui` answers, and the repairs that it makes."""

import json
import random
import shlex
import shutil
import time

import pytest

from ui_client import serving


@pytest.fixture
def accounts(upriver):
    """Version 1 is bad. Version 2 changes one of its cells again."""
    upriver(
        "sql",
        """CREATE TABLE accounts TBLPROPERTIES ('upriver.key' = 'id') AS
           SELECT id, 100 AS balance, 'Oslo' AS city FROM range(200);
           UPDATE accounts SET balance = -1, city = 'Nowhere' WHERE id >= 2;
           UPDATE accounts SET balance = 7 WHERE id = 3""",
    )
    return upriver


def contents(upriver):
    return upriver.sql("SELECT * FROM accounts ORDER BY id")


def changes(server, diff, **filters):
    return server.ask("diff-rows", id=diff["id"], **filters)


def test_it_opens_on_a_table_a_folder_of_tables_or_the_warehouse(upriver):
    upriver(
        "sql", "CREATE TABLE one AS SELECT 1 AS n; CREATE DATABASE d; CREATE TABLE d.`2nd` AS SELECT 2 AS n"
    )
    for number, name in enumerate(("lake/Gold", "lake/gold", "lake/it's `odd`", "lake/values")):
        upriver.write(f"./{name}", {"n": [number]})
    for arguments, expected in {
        (): {"d.2nd": "2", "default.one": "1"},
        ("one",): {"default.one": "1"},
        ("./lake/gold",): {"gold": "1"},
        ("./lake/*",): {"Gold": "0", "gold": "1", "it's `odd`": "2", "values": "3"},
    }.items():
        with serving(upriver, *arguments) as server:
            tables = server.ask("tables")["tables"]
            assert {t["name"]: server.rows(f"SELECT n FROM {t['sqlName']}")[0][0] for t in tables} == expected
            assert server.ask("latest", tables=list(expected)) == [{"value": 0}] * len(expected)
    assert "lake/*" in upriver.fails("ui", "./lake", "--no-open")
    assert "only be read" in upriver.fails("ui", "one@v0", "--no-open")


def test_one_broken_table_does_not_hide_the_others(upriver):
    for name in "ab":
        upriver.write(f"./lake/{name}", {"n": [1]})
    with serving(upriver, "./lake/*") as server:
        shutil.rmtree(upriver.folder / "lake/a")
        for route in ("latest", "recent", "findings", "reach"):
            broken, sound = server.ask(route, tables=["a", "b"])
            assert "lake/a" in broken["error"]["message"]
            assert "value" in sound


def test_commits_filter_by_user_operation_time_and_text(upriver):
    message = "it's 100% \\ '') OR true -- é"
    upriver("sql", "CREATE TABLE t AS SELECT 1 AS n", env={"UPRIVER_USER": "anna"})
    upriver("sql", "UPDATE t SET n = 2 WHERE n < 777", env={"UPRIVER_USER": "joanna"})
    upriver("sql", "INSERT INTO t VALUES (3)", "-m", message, env={"UPRIVER_USER": "Anna"})
    with serving(upriver, "t") as server:

        def versions(**filters):
            return [row["version"] for row in server.ask("commits", table="default.t", limit=9, **filters)]

        assert versions(user="anna") == [2, 0]
        assert versions(operation="update") == versions(text="777") == [1]
        assert versions(text=message.upper()) == versions(text="%") == [2]
        assert versions(user="anna", until="1") == [0]
        assert versions(since=server.ask("commits", table="default.t", until="1")[0]["timestamp"]) == [2, 1]


def test_any_page_of_a_large_diff_under_any_filter(upriver):
    count = 6000  # With their padding, these fill several blocks of the server's file.
    upriver(
        "sql",
        f"""CREATE TABLE t AS SELECT id, 0 AS a, 0 AS b, repeat('x', 250) AS padding FROM range({count});
        INSERT OVERWRITE t SELECT id, int(id % 2 = 0), int(id % 97 = 0), repeat('x', 250)
        FROM range({count + 50}) WHERE id % 10 != 3""",
    )
    kept = [i for i in range(count) if i % 10 != 3]
    expected = {
        ("kind", "insert"): [i for i in range(count, count + 50) if i % 10 != 3],
        ("kind", "delete"): list(range(3, count, 10)),
        ("kind", "update"): [i for i in kept if i % 2 == 0 or i % 97 == 0],
        ("column", "b"): [i for i in kept if i % 97 == 0],
    }
    expected["kind", ""] = sorted(set().union(*expected.values()))
    chance = random.Random(1)
    with serving(upriver, "t") as server:
        for versions in ({"version": 1}, {"from": 0, "to": 1}, {"from": 0, "to": 1, "where": "id >= 0"}):
            diff = server.ask("diff", table="default.t", key=["id"], **versions)
            assert diff["summary"]["updates"] == len(expected["kind", "update"])
            assert [column["changed"] for column in diff["summary"]["columns"]] == [
                0,
                3000,
                len(expected["column", "b"]),
                0,
            ]
            for (name, value), ids in expected.items():
                for offset in (0, len(ids) - 1, len(ids), chance.randrange(len(ids))):
                    page = changes(server, diff, offset=offset, limit=30, **{name: value})
                    assert page["total"] == len(ids)
                    assert [int(row["cells"][0]) for row in page["rows"]] == ids[offset : offset + 30]


def test_a_commit_from_before_the_key_was_there_can_be_seen(upriver):
    upriver(
        "sql",
        """CREATE TABLE t AS SELECT 1 AS n; ALTER TABLE t ADD COLUMN id INT;
        ALTER TABLE t SET TBLPROPERTIES ('upriver.key' = 'id')""",
    )
    with serving(upriver, "t") as server:
        first, second = (server.ask("diff", table="default.t", version=version) for version in (0, 1))
        assert [row["cells"] for row in changes(server, first)["rows"]] == [["1"]]
        assert "column id" in second["schemaChanges"][0]


def test_long_work_tells_its_progress(upriver):
    upriver("sql", "CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t SELECT id FROM range(500000)")
    with serving(upriver, "t") as server:
        slow = "count(DISTINCT md5(repeat(string(n), 4000)))"  # Version 0 is done long before version 1.
        body = json.dumps({"table": "default.t", "aggregates": slow})
        connection = server.send(f"/api/trend?job=mine&token={server.token}", body)
        deadline = time.monotonic() + 60
        while not (progress := server.post("progress?of=mine")[1]["result"]):
            assert time.monotonic() < deadline
        assert progress["activity"]
        assert 0 < progress["done"] <= progress["total"]
        connection.close()


def test_it_marks_tags_and_what_is_unreadable_archived_or_about_to_expire(upriver):
    upriver("sql", "CREATE TABLE t AS SELECT 0 AS n; UPDATE t SET n = 1")
    upriver("vacuum", "t", "--retain", "0s", "--force")
    upriver("tag", "add", "t", "kept")
    upriver("sql", "UPDATE t SET n = 2; UPDATE t SET n = 3")
    upriver("sql", "ALTER TABLE t SET TBLPROPERTIES (delta.deletedFileRetentionDuration = 'interval 1 hour')")
    upriver("archive", "t", "./archive", "--at", "latest")
    with serving(upriver, "t") as server:
        reach = server.ask("reach", tables=["default.t"])[0]["value"]
    assert reach["oldest"]["version"] == 1
    assert reach["tags"] == [{"name": "kept", "version": 3}]
    bands = {band["kind"]: (band["first"], band["last"]) for band in reach["bands"]}
    assert bands == {"unreadable": (0, 0), "expiring": (4, 4), "archived": (6, 6)}


REPAIRS = {
    "skip": {"versions": ["1"], "onConflict": "skip"},
    "force": {"versions": ["1"], "onConflict": "force", "message": "-it's $HOME"},
    "range": {"versions": ["1..2"]},
    "part": {"versions": ["1"], "where": "-id > -9 AND city != 'x'", "columns": ["city"]},
    "restore": {"to": "latest~2"},
    "restore-part": {"to": "0", "where": "id < 5", "columns": ["balance"]},
}


@pytest.mark.parametrize("repair", REPAIRS)
def test_a_plan_does_what_it_shows_and_so_does_its_command(accounts, repair):
    before = contents(accounts)
    with serving(accounts, "--allow-changes") as server:
        plan = server.ask("plan", table="default.accounts", **REPAIRS[repair])
        shown = {int(row["cells"][0]): row["cells"] for row in changes(server, plan["diff"])["rows"]}
        assert contents(accounts) == before
        shutil.copytree(accounts.folder / "warehouse", accounts.folder / "copy")
        assert server.ask("apply", id=plan["id"]) == {"version": 3}
        assert "applied before" in server.refusal("apply", 400, id=plan["id"])
    after = contents(accounts)
    assert shown == {
        new[0]: list(map(str, new)) for old, new in zip(before, after, strict=True) if old != new
    }
    accounts(*shlex.split(plan["command"])[1:], "--warehouse", "copy")
    assert accounts.sql("SELECT * FROM accounts ORDER BY id", "--warehouse", "copy") == after
    for warehouse in ("warehouse", "copy"):
        [commit] = accounts.rows("history", "accounts", "--limit", 1, "--warehouse", warehouse)
        assert commit["userMetadata"] == REPAIRS[repair].get("message")


def test_a_diff_names_the_paths_that_changed_in_a_variant(upriver):
    upriver.sql(
        """CREATE TABLE t AS SELECT 1 AS id, parse_json('{"user": {"age": 41, "name": "Bo"}}') AS v;
           UPDATE t SET v = parse_json('{"new": true, "user": {"age": 42, "name": "Bo"}}')"""
    )
    with serving(upriver, "t") as server:
        diff = server.ask("diff", table="default.t", key=["id"], version=1)
        [row] = changes(server, diff)["rows"]
    assert row["changes"]["1"] == [
        {"path": ":new", "before": None, "after": "true"},
        {"path": ":user.age", "before": "41", "after": "42"},
    ]


def test_a_condition_is_not_evaluated_a_second_time(accounts):
    with serving(accounts, "--allow-changes") as server:
        plan = server.ask("plan", table="default.accounts", versions=["1..2"], where="rand() < 0.2")
        shown = {int(row["cells"][0]) for row in changes(server, plan["diff"])["rows"]}
        server.ask("apply", id=plan["id"])
    assert {id for id, _balance, city in contents(accounts) if city == "Oslo"} == shown | {0, 1}


def test_conflicts_are_shown_and_stop_the_plan(accounts):
    with serving(accounts, "--allow-changes") as server:
        plan = server.ask("plan", table="default.accounts", versions=["1"])
    assert (plan["commits"], plan["conflictCount"], "id" in plan) == (False, 1, False)
    assert plan["conflicts"]["rows"][0][:2] == ["3", "1"]


def test_any_commit_since_the_plan_stops_it(accounts):
    """An append conflicts with no revert, so only the commit's refusal to go past it can stop these."""
    with serving(accounts, "--allow-changes") as server:
        for number, repair in enumerate(("skip", "part", "restore-part", "restore")):
            plan = server.ask("plan", table="default.accounts", **REPAIRS[repair])
            accounts("sql", f"INSERT INTO accounts VALUES ({1000 + number}, 1, 'Lyon')")
            before = contents(accounts)
            assert "changed the table meanwhile" in server.refusal("apply", 409, id=plan["id"])
            assert contents(accounts) == before
    assert len(accounts.rows("history", "accounts")) == 7


def test_so_does_another_table_in_its_place(accounts):
    table = accounts.folder / "warehouse/accounts"
    with serving(accounts, "--allow-changes") as server:
        plan = server.ask("plan", table="default.accounts", versions=["1..2"])
        shutil.rmtree(table / "_delta_log")
        for _ in range(3):
            accounts.write(table, {"other": [1]})
        assert "replaced" in server.refusal("apply", 409, id=plan["id"])
    assert len(accounts.rows("history", table)) == 3


@pytest.mark.parametrize("repair", ["restore", "restore-part", "range"])
def test_a_plan_never_commits_a_file_that_has_gone_since(accounts, repair):
    [old] = accounts.rows("files", "accounts", "--at", 0)
    with serving(accounts, "--allow-changes") as server:
        plan = server.ask("plan", table="default.accounts", **REPAIRS[repair])
        shown = {int(row["cells"][0]): row["cells"] for row in changes(server, plan["diff"])["rows"]}
        expected = [shown.get(row[0], list(map(str, row))) for row in contents(accounts)]
        (accounts.folder / "warehouse/accounts" / old["path"]).unlink()
        status, answer = server.post("apply", id=plan["id"])
    if repair == "restore-part":  # This plan holds its rows, and needs the file no longer.
        assert [list(map(str, row)) for row in contents(accounts)] == expected
    else:
        assert status == 400
        assert old["path"] in answer["error"]["message"]
        assert len(accounts.rows("history", "accounts")) == 3


def test_on_a_branch_it_shows_and_changes_only_the_branch(accounts):
    accounts("branch", "create", "accounts", "fix")
    accounts("sql", "DELETE FROM accounts WHERE id > 0", "--branch", "fix")
    with serving(accounts, "--branch", "fix", "--allow-changes") as server:
        [table] = server.ask("tables")["tables"]
        assert server.rows(f"SELECT count(*) FROM {table['sqlName']}") == [["1"]]
        assert server.ask("branches", table=table["name"]) == []
        plan = server.ask("plan", table=table["name"], versions=["1"])
        assert plan["command"].endswith("--branch fix")
        assert server.ask("apply", id=plan["id"]) == {"version": 2}
    assert len(accounts.rows("read", "accounts", "--branch", "fix")) == 200
    assert len(accounts.rows("history", "accounts")) == 3

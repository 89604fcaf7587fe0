"""`archive`, `verify --digest` and `retention --summary` as users call them, and on other engines' tables."""

import json
import shutil
import signal
import threading

import pytest

from harness import assert_same_rows, corpus_entries


@pytest.mark.parametrize("entry", corpus_entries(lambda entry: entry["versions"]))
def test_every_version_and_feed_outlives_the_original(upriver, corpus, entry, tmp_path):
    table, vault = corpus(entry["name"]), tmp_path / "vault"
    history = upriver.rows("history", table.path)
    (run,) = upriver.rows("archive", table.path, vault)
    shutil.rmtree(table.path)
    for version in entry["versions"]:
        assert_same_rows(upriver.arrow("read", vault, "--at", version), table.expected(version))
    if "changes" in entry:
        feed = upriver.arrow(
            "changes", vault, "--from", entry["changes"]["start"], "--to", entry["changes"]["end"]
        )
        assert_same_rows(feed.drop_columns("_commit_timestamp"), table.expected("changes"))
    assert all(commit in history for commit in upriver.rows("history", vault))
    problems = upriver.rows("verify", vault, "--all", "--digest", run["digest"], code=None)
    assert [problem for problem in problems if problem["kind"] == "archive"] == []


def test_verify_finds_a_changed_amount(upriver, tmp_path):
    upriver.write("./t", {"amount": [100]})
    upriver.write("./forged", {"amount": [900]})
    (run,) = upriver.rows("archive", "./t", "./vault")
    assert list(run) == ["first_version", "last_version", "files_copied", "bytes_copied", "digest"]
    upriver("verify", "./vault", "--all", "--deep", "--digest", run["digest"])
    upriver("verify", "./vault", "--digest", "0" * 64, code=1)
    (problem,) = upriver.rows("verify", "./t", "--digest", run["digest"], code=1)
    assert "not an archive" in problem["problem"]
    (archived,) = (tmp_path / "vault").glob("*.parquet")
    shutil.copy(next((tmp_path / "forged").glob("*.parquet")), archived)
    assert [row["path"] for row in upriver.rows("verify", "./vault", "--all", "--deep", code=1)] == [
        str(archived)
    ]


@pytest.mark.parametrize(
    "command",
    [
        ["restore", "./t", "--to", "0", "--where", "amount > 0"],
        ["revert", "./t", "1", "--on-conflict", "force"],
        ["clone", "./t", "./copy", "--at", "0", "--deep"],
        ["clone", "./vault", "./copy", "--at", "0", "--deep"],
        ["archive", "./t", "./copy"],
    ],
    ids=" ".join,
)
def test_a_changed_archived_file_is_never_copied_as_a_good_one(upriver, tmp_path, command):
    upriver.write("./t", {"amount": [100]})
    upriver.write("./forged", {"amount": [900]})
    (old,) = (tmp_path / "t").glob("*.parquet")
    upriver("sql", "UPDATE delta.`./t` SET amount = 1")
    upriver("sql", "UPDATE delta.`./t` SET amount = 2")
    upriver("archive", "./t", "./vault")
    old.unlink()
    shutil.copy(next((tmp_path / "forged").glob("*.parquet")), tmp_path / "vault" / old.name)
    assert "has changed since it was archived" in upriver(*command, code=None).stderr
    assert upriver.rows("read", "./t") == [{"amount": 2}]
    assert not list(tmp_path.glob("copy/_delta_log/*.json"))


def test_follow_keeps_up_until_ctrl_c(upriver):
    upriver.write("./t", {"id": [0]})
    with upriver.start("archive", "./t", "./vault", "--follow", "--format", "jsonl") as process:
        try:
            assert json.loads(process.stdout.readline())["last_version"] == 0
            upriver.write("./t", {"id": [1]})
            assert json.loads(process.stdout.readline())["last_version"] == 1
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert len(upriver.rows("read", "./vault")) == 2


def test_following_a_pattern_takes_up_a_new_table(upriver):
    upriver.write("./lake/a", {"id": [0]})
    with upriver.start("archive", "./lake/*", "./vault", "--follow", "--format", "jsonl") as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            assert json.loads(process.stdout.readline())["table"].endswith("/a")
            upriver.write("./lake/b", {"id": [1]})
            assert [json.loads(process.stdout.readline())["table"][-1] for _ in "ab"] == ["a", "b"]
        finally:
            watchdog.cancel()
            process.kill()
    assert upriver.rows("read", "./vault/b") == [{"id": 1}]


def test_runs_at_once_agree(upriver):
    for id in range(4):
        upriver.write("./t", {"id": [id]})
    runs = [upriver.start("archive", "./t", "./vault", "--format", "jsonl") for _ in range(3)]
    (digest,) = {json.loads(run.communicate(timeout=120)[0])["digest"] for run in runs}
    upriver("verify", "./vault", "--all", "--deep", "--digest", digest)


def test_a_set_of_folders_and_the_archive_option(upriver, tmp_path):
    for name in "ab":
        upriver.write(f"./lake/{name}", {"id": [0]})
        upriver.write(f"./lake/{name}", {"id": [1]}, "--mode", "overwrite")
    (digest,) = {row["digest"] for row in upriver.rows("archive", "./lake/*", "./vault")}
    upriver("verify", "./vault/*", "--all", "--deep", "--digest", digest)
    summary = upriver.rows("retention", "./lake/*", "--summary", "--retain", "0h")
    assert [(row["versions_ended"], row["freed_bytes"] == row["history_bytes"]) for row in summary] == [
        (1, True)
    ] * 2

    upriver("vacuum", "./lake/a", "--retain", "0h", "--force")
    shutil.rmtree(tmp_path / "lake/a/_upriver")
    assert "vacuumed" in upriver.fails("read", "./lake/a", "--at", 0)
    assert upriver.rows("read", "./lake/a", "--at", 0, "--archive", "./vault") == [{"id": 0}]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (("archive", "./t", "./vault", "--keep", "soon"), 2, "--keep cannot be"),
        (("archive", "./t", "./vault", "--at", 0, "--follow"), 2, "--follow"),
        (("archive", "./t", "./vault", "--read-only"), 1, "read-only"),
        (("archive", "./absent", "./vault"), 1, "not a Delta table"),
        (("retention", "./t", "--retain", "1h"), 2, "needs --summary"),
    ],
)
def test_refusals_write_nothing(upriver, tmp_path, arguments, code, words):
    upriver.write("./t", {"id": [0]})
    assert words in upriver.fails(*arguments, code=code)
    assert not (tmp_path / "vault").exists()

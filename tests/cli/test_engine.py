"""The query engine when things go wrong around it: errors, kills, full disks and the wrong library."""

import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

SPILLING = ("--memory-limit", "40MB", "--threads", "2")
SORT = "SELECT id, md5(CAST(id AS STRING)) AS h FROM range(2000000) ORDER BY h"


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def test_an_error_amid_a_large_sort_ends_cleanly(upriver, scratch):
    upriver.sql("CREATE TABLE t AS SELECT id, id % 1000 AS v FROM range(2000000); UPDATE t SET id = -1 - id")
    for _ in range(2):
        error = upriver.fails(
            "diff",
            "t",
            "--from",
            "v0",
            "--key",
            "v",
            "--summary",
            "--threads",
            "4",
            env={"TMPDIR": str(scratch)},
        )
        assert "the key is not unique" in error
    assert list(scratch.iterdir()) == []


def test_the_spill_folders_of_dead_runs_are_removed_and_no_others(upriver, scratch):
    env = {"TMPDIR": str(scratch)}
    # Nobody reads its rows, so it waits with its folder in use.
    with upriver.start("sql", SORT, "--format", "csv", *SPILLING, env=env) as sorter:
        try:
            while not (spilled := list(scratch.glob("*/duckdb_temp*"))):
                assert sorter.poll() is None
                time.sleep(0.02)
            upriver.sql("SELECT 1", env=env)
            assert spilled[0].parent.exists()
        finally:
            sorter.kill()
    stranger = scratch / "upriver-backup"
    stranger.mkdir()
    assert spilled[0].parent.exists()
    upriver.sql("SELECT 1", env=env)
    assert list(scratch.iterdir()) == [stranger]


def test_a_temporary_folder_that_takes_no_more_is_named(upriver, scratch):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    with upriver.start(
        "sql", SORT, *SPILLING, env={"TMPDIR": str(scratch)}, preexec_fn=limit_files
    ) as process:
        error = process.communicate()[1].decode()
    assert process.returncode == 1
    assert f"the temporary folder {scratch}: File too large" in error
    assert "set TMPDIR" in error


ANOTHER_DUCKDB = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* version(void) { return getenv("FAKE_VERSION"); }

void* dlsym(void* library, const char* name) {
  const char* hidden = getenv("HIDDEN_SYMBOL");
  if (hidden && strstr(name, hidden)) {
    fprintf(stderr, "hid %s\n", name);
    return NULL;
  }
  if (version() && strcmp(name, "duckdb_library_version") == 0) return version;
  void* (*real)(void*, const char*) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  return real(library, name);
}
"""


@pytest.fixture(scope="module")
def another_duckdb(tmp_path_factory):
    """An environment in which DuckDB seems to lack $HIDDEN_SYMBOL, and to be of $FAKE_VERSION."""
    library = tmp_path_factory.mktemp("preload") / "another_duckdb.so"
    compiler = Path(sys.prefix, "bin/gcc")
    command = [compiler, "-shared", "-fPIC", "-x", "c", "-", "-o", library, "-ldl"]
    subprocess.run(command, input=ANOTHER_DUCKDB, text=True, check=True)
    return {"LD_PRELOAD": str(library)}


def test_sql_works_without_duckdbs_cpp_function(upriver, another_duckdb):
    upriver.write("./t", {"city": ["Oslo", None, "a name too long to be inlined"] * 3000})
    query = "SELECT city, count(*) FROM delta.`./t` GROUP BY city ORDER BY city"
    result = upriver("sql", query, "--format", "csv", env=another_duckdb | {"HIDDEN_SYMBOL": "_ZN6duckdb"})
    assert "hid _ZN6duckdb" in result.stderr
    assert result.stdout.splitlines()[1:] == [",3000", "Oslo,3000", "a name too long to be inlined,3000"]


@pytest.mark.parametrize("version", ["v1.4.4", "v1.5.0", "v1.6.0", "v2.0.0-dev1"])
def test_a_wrong_duckdb_is_named(upriver, another_duckdb, version):
    env = another_duckdb | {"FAKE_VERSION": version, "HIDDEN_SYMBOL": "duckdb_fetch_chunk"}
    error = upriver.fails("sql", "SELECT 1", env=env)
    assert f"libduckdb.so is DuckDB {version}" in error
    assert "needs libduckdb v1.5.1" in error


def test_a_later_patch_of_duckdb_is_taken(upriver, another_duckdb):
    assert upriver.sql("SELECT 1", env=another_duckdb | {"FAKE_VERSION": "v1.5.12"}) == [(1,)]

"""Each way to install upriver, outside the checkout, on the main job. `./dev test package` runs these."""

import itertools
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from harness import BINARY, ROOT

DIST = ROOT / "build/dist"
PREFIX = Path(sys.prefix)
BARE = {"PATH": os.defpath, "TZ": "UTC"}
PEERS = ("pyarrow", "polars", "duckdb", "deltalake")

MAIN_JOB = """
import upriver
upriver.write("./t", {"id": [1, 2]})
upriver.sql("DELETE FROM delta.`./t` WHERE id = 2")
table = upriver.Table("./t", timezone="Europe/Paris")
assert table.diff(0).to_pylist() == [{"id": 2, "_change_type": "delete"}]
table.restore(table.at(0).version)
assert table.at().to_arrow().num_rows == 2
"""


@pytest.fixture
def run(tmp_path):
    def run(*command, env=None):
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=1800)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def without_checkout():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def check_main_job(run, prefix):
    run(prefix / "bin/python", "-c", MAIN_JOB, env=BARE)
    assert (
        run(prefix / "bin/upriver", "sql", "SELECT * FROM delta.`./t`@v1", "--format", "csv", env=BARE)
        == "id\n1\n"
    )
    assert "uplot" in run(prefix / "bin/upriver", "report", "./t", env=BARE)
    check_ui(prefix, run("pwd").strip())


def check_ui(prefix, folder):
    command = [prefix / "bin/upriver", "ui", "./t", "--no-open"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, cwd=folder, env=BARE, stdout=subprocess.PIPE, text=True) as server:
        try:
            root, _, token = server.stdout.readline().strip().partition("?")
            assert b"Apply this plan" in direct.open(f"{root}app.js").read()
            assert b'"name":"t"' in direct.open(f"{root}api/tables?{token}").read()
        finally:
            server.terminate()


@pytest.mark.parametrize("tag", ["abi3", "cp311"])
def test_the_wheels(run, tmp_path, tag):
    prefix = PREFIX if tag == "abi3" else ROOT / "build/package-env"
    [wheel] = DIST.glob(f"*-{tag}-many*.whl")
    run(prefix / "bin/python", "-m", "venv", "venv")
    python = tmp_path / "venv/bin/python"
    run(python, "-m", "pip", "install", "--no-compile", wheel, *PEERS, env=without_checkout())
    check_main_job(run, tmp_path / "venv")
    [notices] = tmp_path.glob("venv/lib/python*/site-packages/upriver/web-notices.txt")
    assert "preact" in notices.read_text()
    together = """
old = upriver.Table("./t", timezone="Asia/Tokyo").at(0)
assert duckdb.sql("SELECT sum(id) FROM old").fetchall() == [(3,)]
assert upriver.sql("SELECT id AS n FROM d", {"d": duckdb.sql("SELECT 4 AS id")}).to_pylist() == [{"n": 4}]
assert polars.DataFrame(old).height == pyarrow.table(old).num_rows == 2
assert pyarrow.table(deltalake.DeltaTable("./t").scan()).num_rows == 2
files = {line.split()[-1] for line in open("/proc/self/maps")}
assert all("/venv/" in file for file in files if "libarrow" in file or "libduckdb" in file or "aws" in file)
"""
    for peers, at in itertools.product((PEERS, PEERS[::-1]), range(5)):
        order = (*peers[:at], "upriver", *peers[at:])
        run(python, "-c", f"import {', '.join(order)}\n{together}", env=BARE)


def test_the_conda_package(run, tmp_path):
    installer = next(
        filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), ROOT / "build/micromamba"
    )
    channels = ("--override-channels", "-c", (DIST / "conda").as_uri(), "-c", "conda-forge")
    run(installer, "create", "--yes", "--quiet", "--prefix", tmp_path / "env", *channels, "upriver")
    check_main_job(run, tmp_path / "env")
    assert str(PREFIX.resolve()) not in run("ldd", tmp_path / "env/bin/upriver", env=BARE)


def test_pip_from_git(run, tmp_path):
    """This compiles the last commit from nothing."""
    run(sys.executable, "-m", "venv", "--system-site-packages", "venv")
    run(tmp_path / "venv/bin/python", "-m", "pip", "install", f"git+{ROOT.as_uri()}", env=without_checkout())
    check_main_job(run, tmp_path / "venv")


def test_cmake_install(run, tmp_path):
    run("cmake", "--install", BINARY.parents[1], "--prefix", "prefix")
    shutil.copytree(ROOT / "examples/cpp", tmp_path / "example")
    search = f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'};{PREFIX}"
    run(
        "cmake", "-S", "example", "-B", "out", "-G", "Ninja", f"-DCMAKE_CXX_COMPILER={PREFIX}/bin/g++", search
    )
    run("cmake", "--build", "out")
    run("prefix/bin/upriver", "demo", "t", env=BARE)
    assert run("out/count_rows", "./t", "0", env=BARE) == "version 0 has 4 rows\n"

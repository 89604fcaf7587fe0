"""Programs written against release 0.1.0 still print what they printed with it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BINARY, PACKAGE
from unity_mock import OWNER

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture
def run(upriver):
    """Gives the output of a command, which finds this build's command and package."""
    environment = upriver.environment(
        PATH=f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}",
        PYTHONPATH=str(PACKAGE),
        TMPDIR=str(upriver.folder),
        UPRIVER_CATALOG_TOKEN=OWNER,
    )

    def run(*command):
        result = subprocess.run(
            command,
            cwd=upriver.folder,
            env=environment,
            input="",
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        print(result.stderr)
        return result.stdout

    return run


@pytest.fixture
def catalog(unity, tmp_path):
    unity.register("listed", (tmp_path / "listed").as_uri())
    return unity.url


def assert_printed(output, name):
    assert output.splitlines() == (PROGRAMS / f"{name}.txt").read_text().splitlines()


def test_the_commands(run, catalog):
    assert_printed(run("bash", PROGRAMS / "commands.sh", catalog), "commands")


def test_the_statements(run):
    assert_printed(run(sys.executable, PROGRAMS / "statements.py"), "statements")


def test_the_package(run, catalog):
    assert_printed(run(sys.executable, PROGRAMS / "package.py", catalog), "package")


def test_the_installed_library(run, catalog, tmp_path):
    run("cmake", "--install", BINARY.parents[1], "--component", "library", "--prefix", tmp_path / "prefix")
    search = f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'};{sys.prefix}"
    run(
        "cmake",
        "-S",
        PROGRAMS,
        "-B",
        "out",
        "-G",
        "Ninja",
        f"-DCMAKE_CXX_COMPILER={sys.prefix}/bin/g++",
        search,
    )
    run("cmake", "--build", "out")
    assert_printed(run("out/library", catalog), "library")

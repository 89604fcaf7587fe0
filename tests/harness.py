"""Runs the built command, and compares what it gives. The fixtures in conftest.py hand these out."""

import json
import os
import subprocess
import tarfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).resolve().parents[1]
BINARY = Path(os.environ.get("UPRIVER_BIN", ROOT / "build/release/bin/upriver")).absolute()
PACKAGE = BINARY.parents[1] / "lib/python/site-packages"
CORPUS = Path(os.environ.get("UPRIVER_CORPUS", ROOT.parent / "shared/corpus")).absolute()


@dataclass(frozen=True)
class Upriver:
    """The command, run in `folder` as the user "tester", in UTC, with `folder`/warehouse for named tables."""

    folder: Path

    def environment(self, **changes):
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        return inherited | {
            "TZ": "UTC",
            "UPRIVER_USER": "tester",
            "UPRIVER_WAREHOUSE": str(self.folder / "warehouse"),
            "UPRIVER_HISTORY": str(self.folder / "shell-history"),
            **changes,
        }

    def start(self, *args, env=None, **options):
        """The running process. Its streams are pipes of bytes unless `options` say otherwise."""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [BINARY, *map(str, args)]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment(**env or {}), **streams | options
        )

    def __call__(self, *args, code=0, stdin=b"", env=None, text=True):
        """The finished process, which must exit with `code` unless that is None."""
        with self.start(*args, env=env) as process:
            try:
                out, err = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, 300)
            finally:
                process.kill()
        assert code in (None, process.returncode), f"exit {process.returncode} from {args}\n{err.decode()}"
        return subprocess.CompletedProcess(
            args, process.returncode, out.decode() if text else out, err.decode()
        )

    def arrow(self, *args, **options):
        result = self(*args, "--format", "arrow", text=False, **options)
        return pa.ipc.open_stream(result.stdout).read_all()

    def rows(self, *args, **options):
        """The result as dicts, in its own order."""
        return self.arrow(*args, **options).to_pylist()

    def sql(self, statements, *args, **options):
        """The last statement's result as tuples, in its own order."""
        table = self.arrow("sql", statements, *args, **options)
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    def fails(self, *args, code=1, **options):
        """Standard error of a command that must fail with a message and print no result."""
        result = self(*args, code=code, **options)
        assert "error: " in result.stderr
        assert result.stdout == ""
        return result.stderr

    def write(self, table, data, *args, **options):
        """Commits a pyarrow table, or a dict of columns."""
        source = self.folder / "rows-to-write.parquet"
        pq.write_table(pa.table(data), source)
        return self("write", table, source, *args, **options)


@dataclass(frozen=True)
class CorpusTable:
    """A private copy of a table that another engine wrote."""

    folder: Path

    @property
    def path(self):
        return self.folder / "table"

    def expected(self, version):
        """The rows of a version, or with "changes" those of the change feed."""
        name = "changes" if version == "changes" else f"v{version}"
        return pq.ParquetFile(self.folder / "expected" / f"{name}.parquet").read()


def skip_without_corpus():
    return pytest.mark.skip(reason=f"no corpus at {CORPUS}; set UPRIVER_CORPUS")


def corpus_entries(wanted=lambda entry: True):
    """Parameters for a test: the chosen entries of the corpus's manifest, or one visible skip."""
    if not (CORPUS / "manifest.json").exists():
        return [pytest.param(None, marks=skip_without_corpus())]
    manifest = json.loads((CORPUS / "manifest.json").read_text())
    return [pytest.param(entry, id=entry["name"]) for entry in manifest if wanted(entry)]


def unpack_corpus_table(name, folder):
    if not (CORPUS / "manifest.json").exists():
        pytest.skip(**skip_without_corpus().kwargs)
    with tarfile.open(CORPUS / f"{name}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return CorpusTable(folder / name)


def type_name(kind):
    """A type as Delta sees it: without nullability, or the ways Arrow has of laying out the same values."""
    if pa.types.is_struct(kind):
        return "struct<" + ", ".join(f"{field.name}: {type_name(field.type)}" for field in kind) + ">"
    if pa.types.is_map(kind):
        return f"map<{type_name(kind.key_type)}, {type_name(kind.item_type)}>"
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return f"array<{type_name(kind.value_type)}>"
    if pa.types.is_timestamp(kind):
        return "timestamp" if kind.tz else "timestamp_ntz"
    return str(kind).removeprefix("large_").removesuffix("_view")


def exact(scalar):
    """A value that is hashable and equals only itself, NaN and years past 9999 included."""
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_struct(kind):
        return tuple(exact(scalar[i]) for i in range(kind.num_fields))
    if pa.types.is_map(kind):
        return frozenset(exact(entry) for entry in scalar.values)
    if pa.types.is_nested(kind):
        return tuple(exact(item) for item in scalar.values)
    if pa.types.is_timestamp(kind):
        return scalar.value * {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}[kind.unit]
    if pa.types.is_date32(kind):
        return scalar.value
    return repr(scalar.as_py()) if pa.types.is_floating(kind) else scalar.as_py()


def assert_same_rows(actual, expected):
    """The same columns, types and rows, in any order of rows."""

    def columns(table):
        return [(field.name, type_name(field.type)) for field in table.schema]

    def rows(table):
        return Counter(zip(*(map(exact, column) for column in table.columns), strict=True))

    assert columns(actual) == columns(expected), f"columns\n{columns(actual)}\nexpected\n{columns(expected)}"
    if len(expected) > 10_000 and not any(pa.types.is_nested(kind) for kind in expected.schema.types):
        order = [(name, "ascending") for name in expected.column_names]
        if actual.sort_by(order).columns == expected.sort_by(order).columns:
            return
    got, wanted = rows(actual), rows(expected)
    extra, missing = got - wanted, wanted - got
    assert not extra and not missing, f"extra: {list(extra)[:3]}\nmissing: {list(missing)[:3]}"

"""Holds work that was done on a cluster against the same work done in this process."""

import contextlib
import io
import json
import shutil
import tempfile
import warnings
from pathlib import Path

import upriver
from harness import assert_same_rows

# How many files a change takes depends on how many writers there are.
ROW_METRICS = ("numInsertedRows", "numUpdatedRows", "numDeletedRows", "numConflictingRows")


@contextlib.contextmanager
def log_hidden(table):
    log = Path(table) / "_delta_log"
    hidden = log.rename(log.with_name("_hidden"))
    try:
        yield
    finally:
        hidden.rename(log)


def outcome(table, call):
    """The call's row or its error, and its notes and warnings, without the table's location."""
    notes = io.StringIO()
    with warnings.catch_warnings(record=True) as warned, contextlib.redirect_stderr(notes):
        warnings.simplefilter("always")
        try:
            [result] = call().to_pylist()
        except upriver.Error as error:
            result = type(error), str(error).replace(str(table), "")
    said = [line for line in notes.getvalue().splitlines() if line.startswith("note:")]
    said += [str(each.message) for each in warned if each.category is upriver.UpriverWarning]
    return result, [text.replace(str(table), "") for text in said]


def last_commit(table):
    [commit] = table.history(limit=1).to_pylist()
    metrics = dict(commit["operationMetrics"])
    return [commit[name] for name in ("version", "operation", "operationParameters", "userMetadata")], [
        metrics.get(name) for name in ROW_METRICS
    ]


def assert_same_revert(path, revert, *arguments, **options):
    """Holds `revert` against `Table.revert` on a copy. Gives the row, or the error's type and text."""
    with tempfile.TemporaryDirectory() as folder:
        table, twin = upriver.Table(path), upriver.Table(shutil.copytree(path, Path(folder) / "twin"))
        expected, expected_notices = outcome(twin.location, lambda: twin.revert(*arguments, **options))
        result, notices = outcome(table.location, lambda: revert(*arguments, **options))
        if isinstance(expected, tuple) and "the key is not unique" in expected[1]:
            # Any of the keys that repeat may be named.
            assert result[0] is expected[0] and "the key is not unique" in result[1]
        else:
            assert (result, notices) == (expected, expected_notices)
        assert last_commit(table) == last_commit(twin)
        assert_same_rows(table.at().to_arrow(), twin.at().to_arrow())
        if isinstance(result, dict) and result["version"]:
            feeds = [each.changes(result["version"]).to_arrow() for each in (table, twin)]
            assert_same_rows(*(feed.drop_columns("_commit_timestamp") for feed in feeds))
        return result


def archive_contents(archive):
    """Each file's bytes. Manifests come without their time and their random name, and the hashes of those."""
    contents = {}
    for file in filter(Path.is_file, Path(archive).rglob("*")):
        name = str(file.relative_to(archive))
        contents[name] = file.read_bytes()
        if name.startswith("_upriver/archive/"):
            contents[name] = json.loads(contents[name]) | dict.fromkeys(
                ["created", "pack", "previous", "digest"]
            )
    return contents

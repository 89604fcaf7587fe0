"""Help, arguments, errors and exit codes."""

import re
import shlex

import pytest

from harness import ROOT


def commands(upriver):
    listing = upriver("--help").stdout.split("Options on any command")[0]
    return re.findall(r"(?m)^  ([a-z]+(?: [a-z]+)?)  ", listing)


def test_version(upriver):
    assert re.fullmatch(r"upriver \d+\.\d+\.\d+\n", upriver("--version").stdout)


def test_every_example_in_the_help_parses(upriver):
    assert {"demo", "read", "tag add", "verify"} <= set(commands(upriver))
    for command in commands(upriver):
        examples = re.findall(r"(?m)^  upriver (.*)", upriver(*command.split(), "--help").stdout)
        assert examples, command
        for example in examples:
            # Checked after the words have parsed and before anything runs.
            message = upriver.fails(*shlex.split(example), "--timezone", "Nowhere", code=2)
            assert "unknown time zone" in message, example


def test_the_manual_has_every_command_and_option(upriver):
    manual = (ROOT / "docs/commands.md").read_text()
    for command in commands(upriver):
        assert f"upriver {command}" in manual
        for option in re.findall(r"(?m)^  (?:-., )?(--[a-z-]+)", upriver(*command.split(), "--help").stdout):
            assert option in manual, f"{command} {option}"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("histroy t", "did you mean 'history'"),
        ("--format csv read t", "options go after the command's name"),
        ("tag", "upriver tag add TABLES NAME"),
        ("read", "TABLE is required"),
        ("restore t", "--to is required"),
        ("restore t --to", "--to"),
        ("restore t --to ''", "--to is empty"),
        ("restore t --to 1 --to 2", "--to is given twice"),
        ("restore t --to 1 --dryrun", "unknown option --dryrun"),
        ("restore t --to 1 --dry-run=no", "dry-run"),
        ("restore t --to 2 hours ago", "put quotes around"),
        ("read t --where ''", "--where is empty"),
        ("read t --limit -1", "--limit cannot be '-1'"),
        ("read t --limit 1.5", "--limit cannot be '1.5'"),
        ("read t --columns a,,b", "--columns has an empty name"),
        ("read t --format xml", "use one of table, csv"),
        ("read t --clock wall", "use one of auto, file, recorded"),
        ("read t --memory-limit lots", "such as 512MB"),
        ("read t --threads 99999999999", "--threads is at most"),
        ("write t", "FILE is required"),
        ("write t a.csv --property colour", "--property takes KEY=VALUE"),
        ("write t a.csv --batch 1", "--app-id and --batch go together"),
        ("write t a.csv --merge-schema --overwrite-schema", "exclude each other"),
        ("vacuum t --retain 7", "a duration with its unit"),
        ("verify t --all --at 1", "exclude each other"),
        ("bisect t", "--bad or --check is required"),
        ("report t --format csv", "report writes only html"),
        ("sql 'SELECT 1' -f a.sql", "exclude each other"),
    ],
)
def test_arguments_that_do_not_parse(upriver, line, message):
    error = upriver.fails(*shlex.split(line), code=2)
    assert re.match(r"error: .*\nhint: ", error)
    assert message in error
    assert list(upriver.folder.iterdir()) == []


def test_a_mistyped_secret_is_not_repeated(upriver):
    assert "hunter2" not in upriver.fails("read", "t", "--storage-option", "hunter2", code=2)


def test_a_failure_names_its_cause_and_the_next_step(upriver):
    upriver.write("./t", {"id": [1]})
    for args in (("./absent",), ("./t", "--at", 7), ("./t", "--at", "1999-01-01"), ("./t", "--columns", "x")):
        assert re.fullmatch(r"error: .+\nhint: .+\n", upriver.fails("read", *args))

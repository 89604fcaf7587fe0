"""The SQL shell, typed at through a pseudo-terminal."""

import pytest

from cli.terminal import Terminal

PROMPT = "upriver> "
UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"


def open_shell(upriver):
    terminal = Terminal(upriver, "sql", "--format", "jsonl", env={"NO_COLOR": "1", "LC_ALL": "C"})
    terminal.until(PROMPT)
    terminal.until_waiting_for_keys()
    return terminal


def answer(shell, keys, wanted):
    shell.type(keys)
    shown = shell.until(wanted) + shell.until(PROMPT)
    shell.until_waiting_for_keys()
    return shown


@pytest.fixture
def shell(upriver):
    with open_shell(upriver) as terminal:
        yield terminal


def test_only_a_final_semicolon_ends_an_entry(shell):
    assert "error" not in answer(shell, "SELECT 'é;\r東' -- not yet;\r\tAS v; -- now\r", '{"v":"é;\\n東"}')


def test_an_earlier_line_can_be_edited(shell):
    shell.type("SELECT 1 + 1\r  AS total;" + UP + "4\r")
    assert "error" not in shell.until('{"total":42}')


def test_an_error_points_at_the_text_and_keeps_the_session(shell):
    answer(shell, "CREATE TEMP VIEW v AS SELECT 7 AS n; SELECT 1 AS ok;\r", '{"ok":1}')
    assert "nope" in answer(shell, "SELECT nope FROM v;\r", "error: ").split("error: ")[1]
    answer(shell, "SELECT n FROM v;\r", '{"n":7}')


def test_history_outlasts_the_shell(upriver, shell):
    answer(shell, "SELECT 6 * 7\rAS n;\r", '{"n":42}')
    shell.type(CTRL_D)
    shell.finish()
    assert (upriver.folder / "shell-history").stat().st_mode & 0o077 == 0
    with open_shell(upriver) as again:
        answer(again, UP + "\r", '{"n":42}')
        again.type("exit\r")
        again.finish()


def test_completion(upriver, shell):
    upriver("sql", "CREATE DATABASE shop; CREATE TABLE shop.orders AS SELECT 5 AS n")
    upriver("sql", "CREATE TABLE shop.offers AS SELECT 6 AS n")
    for keys, completed in (
        ("SELE\t", "CT"),
        ("n FROM shop\t", "."),
        ("o\t", "offers  shop.orders"),
        ("r\t", "ders"),
    ):
        shell.type(keys)
        shell.until(completed)
    answer(shell, ";\r", '{"n":5}')


def test_ctrl_c_drops_the_entry(shell):
    shell.type("SELECT oops\r")
    shell.until("oops")
    shell.until_waiting_for_keys()
    shell.type(CTRL_C)
    shell.until(PROMPT)
    shell.until_waiting_for_keys()
    assert "error" not in answer(shell, "SELECT 1 AS n;\r", '{"n":1}')


def test_ctrl_c_cancels_a_statement_and_commits_nothing(upriver, shell):
    upriver.write("./t", {"n": [1]})
    endless = "INSERT INTO delta.`./t` SELECT max(a.id + b.id) FROM range(10000000) a, range(10000000) b;"
    shell.type(f"SELECT 1 AS started; {endless}\r")
    shell.until('{"started":1}')
    answer(shell, CTRL_C, "error: cancelled")
    answer(shell, "SELECT count(*) AS n FROM (DESCRIBE HISTORY delta.`./t`);\r", '{"n":1}')

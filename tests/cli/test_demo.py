import re
import shlex
from decimal import Decimal

from cli.terminal import Terminal


def balances(upriver, *args):
    return {row["id"]: (row["city"], row["balance"]) for row in upriver.rows("read", *args)}


def test_the_demo_breaks_a_table_and_repairs_it(upriver):
    text = upriver("demo", "it's here").stdout
    commands = re.findall(r"(?m)^\$ upriver (\w+)", text)
    assert [name for name in commands if name not in ("sql", "read")] == [
        "history",
        "bisect",
        "diff",
        "revert",
        "restore",
    ]
    assert "310.50 -> -189.50" in text
    assert balances(upriver, "./it's here", "--at", 2)[2] == ("Oslo", Decimal("-189.50"))
    assert balances(upriver, "./it's here") == {
        1: ("London", Decimal("1250.00")),
        2: ("Bergen", Decimal("310.50")),
        3: ("Lagos", Decimal("87.25")),
        4: ("Oslo", Decimal("4400.00")),
        5: ("Quito", Decimal("640.00")),
    }
    suggestions = re.findall(r"(?m)^#   upriver (.*)", text)
    assert suggestions
    for line in suggestions:
        upriver(*shlex.split(line))


def test_with_no_folder_it_makes_a_temporary_one(upriver):
    upriver("demo", env={"TMPDIR": str(upriver.folder)})
    [folder] = upriver.folder.iterdir()
    assert len(balances(upriver, folder)) == 5


def test_it_leaves_a_users_folder_alone(upriver):
    (upriver.folder / "notes.txt").write_text("mine")
    for taken in (".", "notes.txt"):
        assert "not a new or empty" in upriver.fails("demo", taken)
    assert [path.name for path in upriver.folder.iterdir()] == ["notes.txt"]


def test_at_a_terminal_it_offers_to_open_the_lakehouse(upriver):
    with Terminal(upriver, "demo", "t", env={"NO_COLOR": "1", "PATH": str(upriver.folder)}) as terminal:
        terminal.until("Open it now? [Y/n] ")
        terminal.type("\n")
        assert "_lakehouse/*' --allow-changes" in terminal.until("http://127.0.0.1:")
        terminal.until("open the address yourself")
        terminal.type("\x03")
        terminal.finish()


def test_its_lakehouse_stays_out_of_the_users_catalog(upriver):
    offer = upriver("demo", "t").stdout.splitlines()[-1]
    findings = upriver.rows("check", shlex.split(offer)[2], code=1)
    assert {(row["table"].rpartition("/")[2], row["version"]) for row in findings} == {("orders", 20)}
    assert [path.name for path in upriver.folder.iterdir()] == ["t"]

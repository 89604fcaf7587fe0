"""Notes, warnings and progress, which the native module reports on the caller's thread."""

import os
import sys
import warnings

from .errors import UpriverWarning

_drawn_width = 0


def printable(text: str) -> str:
    """With control characters spelled out, so that a table's text cannot command a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def note(text: str) -> None:
    hide_progress()
    print("note:", _printable_lines(text), file=sys.stderr)


def warn(text: str) -> None:
    hide_progress()
    warnings.warn(_printable_lines(text), UpriverWarning, skip_file_prefixes=(os.path.dirname(__file__),))


def show_progress(activity: str, done: int, total: int) -> None:
    global _drawn_width
    if "ipykernel" not in sys.modules and not (sys.stderr and sys.stderr.isatty()):
        return
    line = f"{printable(activity)[:60]}: " + (f"{min(done / total, 1):.0%}" if total else f"{done:,}")
    print("\r" + line.ljust(_drawn_width), end="", file=sys.stderr, flush=True)
    _drawn_width = len(line)


def hide_progress() -> None:
    global _drawn_width
    if _drawn_width:
        print("\r" + " " * _drawn_width + "\r", end="", file=sys.stderr, flush=True)
    _drawn_width = 0

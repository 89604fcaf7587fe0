"""Runs the examples of docs/runbook.md."""

import re
import shlex

from harness import ROOT


def sections():
    """The text under each heading."""
    parts = re.split(r"(?m)^## (.*)$", (ROOT / "docs/runbook.md").read_text())
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def follow(upriver, heading, run_python=None):
    """Runs a section's blocks in order, each command with the exit code that it shows. Gives their output."""
    outputs = []
    for language, block in re.findall(r"(?s)```(sh|python)\n(.*?)```", sections()[heading]):
        if language == "python":
            run_python(block)
            continue
        for line in block.replace("\\\n", "").splitlines():
            program, *words = shlex.split(line, comments=True)
            assert program == "upriver"
            code = re.search(r"# exits with (\d)", line)
            result = upriver(*words, code=int(code[1]) if code else 0)
            outputs.append(result.stdout + result.stderr)
    assert 1 <= len(outputs) <= 3
    return outputs

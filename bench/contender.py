"""Starts a contender's process, and keeps its measurements of one workload."""

import ast
import json
import os
import select
import signal
import statistics
import subprocess
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from workloads import Job

HERE = Path(__file__).parent


class Process:
    def __init__(self, module: str, python: str) -> None:
        self.child = subprocess.Popen(
            [python, HERE / "worker.py", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.version: str = self.reply(300)["version"]

    def reply(self, time_limit: float) -> Any:
        assert self.child.stdout
        waiting = select.poll()
        waiting.register(self.child.stdout, select.POLLIN)
        if not waiting.poll(time_limit * 1000):
            self.stop()
            raise TimeoutError(f"over {time_limit:g} s")
        if line := self.child.stdout.readline():
            return json.loads(line)
        self.stop()
        raise ChildProcessError("failed")

    def run(self, job: Job, time_limit: float) -> Any:
        print(json.dumps(asdict(job)), file=self.child.stdin, flush=True)
        return self.reply(time_limit)

    def stop(self) -> None:
        """Lets an idle process tidy up, then ends whatever is left of it and its children."""
        if self.child.returncode is not None:
            return
        with suppress(subprocess.TimeoutExpired, BrokenPipeError):
            self.child.communicate(timeout=2)
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()


def offers(module: str, call: str) -> bool:
    """Without importing the module, which may need another environment."""
    source = ast.parse((HERE / "contenders" / f"{module}.py").read_text())
    return any(isinstance(node, ast.FunctionDef) and node.name == call for node in source.body)


@dataclass
class Measurements:
    calls: list[dict[str, Any]] = field(default_factory=list)
    failure: str = ""

    def median(self, measure: str = "seconds") -> float:
        """The first call warms the process up, and counts only if it was too slow for there to be another."""
        return float(statistics.median(call[measure] for call in self.calls[1:] or self.calls))

    @property
    def peak_bytes(self) -> int:
        """Of the whole process, imports included, up to the end of the first call."""
        return int(self.calls[0]["peak_bytes"])

    def wants_more(self, rounds: int, patience_seconds: float) -> bool:
        spent = sum(call["seconds"] for call in self.calls)
        return not self.failure and len(self.calls) <= rounds and spent < patience_seconds

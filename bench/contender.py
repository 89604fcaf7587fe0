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


Call = dict[str, dict[str, Any]]  # The reply to each job of a workload. Only a suite has more than one.


def seconds_of(call: Call, job: str | None = None) -> float:
    return float(sum(reply["seconds"] for name, reply in call.items() if job in (None, name)))


@dataclass
class Measurements:
    first: list[Call] = field(default_factory=list)  # Each was the first call in a process.
    warm: list[Call] = field(default_factory=list)
    failure: str = ""

    @property
    def peak_bytes(self) -> int:
        """Of the whole process, imports included, up to the end of the first call."""
        return int(max(reply["peak_bytes"] for reply in self.first[0].values()))

    def wants_more(self, calls: list[Call], patience_seconds: float) -> bool:
        """Whether to add to `first` or `warm`. Each has its own patience, so each gets a call."""
        return not self.failure and sum(map(seconds_of, calls)) < patience_seconds


def median(calls: list[Call], job: str | None = None) -> float | None:
    return statistics.median(seconds_of(call, job) for call in calls) if calls else None

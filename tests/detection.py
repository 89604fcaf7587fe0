"""Measures what `upriver check` finds in the tables of noisy_tables.py, and what it reports falsely.

python tests/detection.py --seeds 1000 1040 [--all-day] [--writer deltalake] [--folder DIR] [--verbose]
"""

import argparse
import json
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import Upriver
from noisy_tables import WRITERS, AllDayTable, NoisyTable, write_table

Faults = dict[int, tuple[str, list[str]]]


@dataclass
class Score:
    planted: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    good_commits: int = 0
    false_alarms: int = 0
    mistakes: list[str] = field(default_factory=list)

    def add(self, name: str, commits: int, faults: Faults, findings: list[dict[str, Any]]) -> None:
        """A fault is found if its commit has a finding on its column, or if it is of whole rows on none."""
        for version in range(commits):
            said = [finding for finding in findings if finding["version"] == version]
            if version not in faults:
                self.good_commits += 1
                self.false_alarms += bool(said)
                self.mistakes += [f"{name} v{version}: false: {finding['finding']}" for finding in said]
                continue
            fault, columns = faults[version]
            fair = [*columns, None] if not columns or fault in ("mass update", "duplicates") else columns
            self.planted[fault] += 1
            if any(finding["column"] in fair for finding in said):
                self.found[fault] += 1
            else:
                self.mistakes.append(f"{name} v{version}: missed: {fault}")

    def __str__(self) -> str:
        missed = ", ".join(
            f"{fault} {count}/{self.planted[fault]}" for fault, count in (self.planted - self.found).items()
        )
        return (
            f"found {self.found.total()} of {self.planted.total()} "
            f"({self.found.total() / self.planted.total():.1%}); "
            f"false alarms on {self.false_alarms} of {self.good_commits} good commits "
            f"({self.false_alarms / self.good_commits:.2%})\n  missed: {missed or 'none'}"
        )


def make(path: Path, table: NoisyTable, writer: str) -> Faults:
    """A table that an earlier run left there is used again."""
    answers = path.with_suffix(".json")
    if not answers.exists():
        steps = write_table(path, table, writer)
        answers.write_text(
            json.dumps({v: (step.fault, step.columns) for v, step in steps.items() if step.fault})
        )
    return {int(version): tuple(fault) for version, fault in json.loads(answers.read_text()).items()}


def measure(
    folder: Path, seeds: range, writer: str = "upriver", kind: type[NoisyTable] = NoisyTable
) -> dict[str, Score]:
    scores = {"log": Score(), "deep": Score()}
    for seed in seeds:
        path, table = folder / f"{kind.__name__}-{writer}-{seed}", kind(seed)
        planted = make(path, table, writer)
        for mode, score in scores.items():
            options = ["--clock", "file", *(["--deep"] if mode == "deep" else [])]
            findings = Upriver(folder).rows("check", path, *options, code=None)
            # The tables' last commits lie in the past, so each has truly gone quiet.
            findings = [row for row in findings if not row["finding"].startswith("no commit has changed")]
            score.add(path.name, table.commits, planted, findings)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, required=True, metavar=("FIRST", "END"))
    parser.add_argument("--all-day", action="store_true", help="tables that take appends around the clock")
    parser.add_argument("--writer", choices=WRITERS, default="upriver")
    parser.add_argument("--folder", type=Path, help="keeps the tables for the next run")
    parser.add_argument("--verbose", action="store_true", help="lists each mistake")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.folder or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        kind = AllDayTable if given.all_day else NoisyTable
        for mode, score in measure(folder, range(*given.seeds), given.writer, kind).items():
            print(f"{mode}: {score}", *(score.mistakes if given.verbose else []), sep="\n  ")


if __name__ == "__main__":
    main()

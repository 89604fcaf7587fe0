"""Times `upriver ui` from its start to what a user sees in Chromium, and gives the memory of both.

Each run has a new server and a new page, in a browser that is already open.
"""

import argparse
import os
import re
import shutil
import signal
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from tables import Tables

MIB = 2**20


@dataclass(frozen=True)
class Scene:
    title: str
    table: str
    pattern: str
    view: str
    # What is on the screen at each stage, as a selector.
    stages: dict[str, str]


SCENES = {
    "commits": Scene(
        "100,000 commits",
        "long_history",
        "",
        "history",
        {
            "the newest commits": ".commit-row",
            "their timeline": ".timeline canvas",
            "the whole timeline": ".timeline [aria-valuemin='0']",
        },
    ),
    "tables": Scene(
        "1,000 tables",
        "lake",
        "/*",
        "",
        {
            "the list": ".lake-row",
            "the activity of the first 30": ".lake-row:nth-child(30) .sparkline",
            "all of them checked": "section[aria-labelledby=findings]:not(:has(.working))",
        },
    ),
    "diff": Scene(
        "A diff of a million rows",
        "rewritten",
        "",
        "commit?version=10&key=id",
        {
            "the commit": ".commit-card",
            "its counts and first changed cells": ".diff:has-text('of 1,000,000') tbody tr",
        },
    ),
}


def run(browser: Browser, tables: str, scene: Scene) -> list[float]:
    """The seconds up to each stage, then the server's peak memory and the page's heap in MiB."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(600_000)
    start = time.perf_counter()
    command = [os.environ["UPRIVER_BIN"], "ui", tables, "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            page.goto(f"{server.stdout.readline().strip()}#/{scene.view}", wait_until="commit")
            figures = []
            for selector in scene.stages.values():
                page.locator(selector).first.wait_for()
                figures.append(time.perf_counter() - start)
            [peak] = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{server.pid}/status").read_text())
            heap = page.context.new_cdp_session(page).send("Runtime.getHeapUsage")["usedSize"]
            return [*figures, int(peak) * 1024 / MIB, heap / MIB]
        finally:
            page.close()
            server.send_signal(signal.SIGINT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", help=f"some of {', '.join(SCENES)}; by default all")
    parser.add_argument("--data", type=Path, default=Path("build/bench"), help="the folder of the tables")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        raise SystemExit("this benchmark needs Chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        for scene in (SCENES[name] for name in given.scenes or SCENES):
            tables = f"{Tables(given.data.resolve(), 1).path(scene.table)}{scene.pattern}"
            runs = [run(browser, tables, scene) for _ in range(given.runs)]
            *seconds, peak, heap = map(statistics.median, zip(*runs, strict=True))
            stages = "; ".join(
                f"{name} {value:.2f} s" for name, value in zip(scene.stages, seconds, strict=True)
            )
            print(f"{scene.title}: {stages}. Server {peak:.0f} MiB, page {heap:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()

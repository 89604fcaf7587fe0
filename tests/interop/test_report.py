"""The report in headless Chromium, served from loopback."""

import functools
import html
import http.server
import json
import os
import re
import shutil
import subprocess
import threading

import pytest

MARKUP = '</td></script><img src="/fetched" onerror="top.ran = 1"><script>top.ran = 1</script>&amp;'

# Uses the report as a reader would, and leaves what it saw in the page.
DRIVER = """<!DOCTYPE html><meta charset="utf-8"><link rel="icon" href="data:,"><pre id="seen"></pre>
<iframe src="report.html" width="1200" height="800" onload="look(this.contentDocument)"></iframe>
<script>
function look(page) {
  const all = selector => [...page.querySelectorAll(selector)];
  const texts = selector => all(selector).map(node => node.textContent.trim());
  const cells = row => [...row.cells].map(cell => cell.textContent.trim());
  const versions = () => all("#commits tbody tr").filter(row => row.offsetHeight).map(row => row.id);
  const type = text => {
    all("#search")[0].value = text;
    all("#search")[0].dispatchEvent(new Event("input"));
    return versions();
  };
  const seen = {
    everything: versions(),
    byUser: type("NIGHTLY"),
    byWords: type("update fees"),
    byNothing: type("no such thing"),
    cleared: type(""),
    inRange: (all("#only")[0].click(), versions()),
    commits: Object.fromEntries(all("#commits tbody tr").map(row => [row.id, cells(row)])),
    totals: texts("#totals div"),
    head: texts("#diff th"),
    diff: all("#diff tbody tr").map(cells),
    capped: texts("#capped"),
    definition: texts("#definition li"),
    marks: texts("#chart g"),
    drawn: Object.fromEntries(["added", "removed", "unreadable", "range"].map(
      kind => [kind, all(`#chart rect.${kind}`).filter(box => box.getBBox().height > 0).length])),
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    intruders: all("img").length + all("script").length - 1 + (top.ran ?? 0),
  };
  document.getElementById("seen").textContent = JSON.stringify(seen);
}
</script>"""


@pytest.fixture
def browse(upriver, tmp_path):
    """Makes a report, and gives what the driver saw in it, having checked that it fetched nothing."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("no Chromium on PATH")
    site = tmp_path / "site"
    site.mkdir()
    (site / "driver.html").write_text(DRIVER)
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *args):
            requests.append(self.path)

    def run(*args):
        upriver("report", *args, "-o", site / "report.html")
        assert not re.search(r"https?://|@import", (site / "report.html").read_text())
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
        flags += " disable-component-update disable-sync no-proxy-server dump-dom"
        flags += " no-sandbox" if os.geteuid() == 0 else ""
        command = [
            chromium,
            *(f"--{flag}" for flag in flags.split()),
            f"--user-data-dir={tmp_path / 'profile'}",
        ]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        command += [f"http://127.0.0.1:{server.server_port}/driver.html"]
        page = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
        assert requests == ["/driver.html", "/report.html"]
        return json.loads(html.unescape(re.search(r'<pre id="seen">(.*?)</pre>', page, re.DOTALL)[1]))

    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=site)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield run
        server.shutdown()


def test_the_report_tells_the_story(upriver, browse):
    upriver("sql", "CREATE TABLE t AS SELECT id, 100 AS balance FROM range(4)")
    vacuumed = list((upriver.folder / "warehouse/t").glob("*.parquet"))
    upriver("sql", "DELETE FROM t WHERE id = 0")
    upriver("sql", "UPDATE t SET balance = -5 WHERE id = 2", "-m", "Fees", env={"UPRIVER_USER": "nightly"})
    upriver("sql", "ALTER TABLE t ADD COLUMN note STRING; INSERT INTO t VALUES (7, 70, '')")
    upriver("restore", "t", "--to", 1)
    upriver("tag", "add", "t", "good", "--at", 1)
    for file in vacuumed:
        file.unlink()

    seen = browse("t", "--from", 1, "--to", 4, "--key", "id")
    assert seen["everything"] == seen["cleared"] == ["v5", "v4", "v3", "v2", "v1", "v0"]
    assert seen["byUser"] == seen["byWords"] == ["v2"]
    assert seen["byNothing"] == []
    assert seen["inRange"] == ["v4", "v3", "v2"]
    assert seen["commits"]["v2"][5] == "+1 \N{MINUS SIGN}1"
    assert seen["commits"]["v0"][4].startswith("unreadable")
    assert seen["marks"] == ["good", "restore 1"]
    assert seen["drawn"] == {"added": 9, "removed": 6, "unreadable": 1, "range": 1}
    assert seen["totals"] == ["1 inserted", "1 updated", "0 deleted"]
    assert seen["definition"] == ["column note (string) was added"]
    assert seen["head"] == ["Change", "id key", "balance 1 changed", "note"]
    assert seen["diff"] == [["update", "2", "100 → -5", "NULL"], ["insert", "7", "70", "“”"]]
    assert seen["capped"] == []


def test_text_stays_text_and_a_long_diff_is_capped(upriver, browse):
    mapping = ("--property", "delta.columnMapping.mode=name", "--property", f"note={MARKUP}")
    upriver.write("t", {"id": [0], MARKUP: ["plain"]}, *mapping)
    rows = {"id": list(range(1500)), MARKUP: [MARKUP + "\x1b\u202e"] * 1500}
    upriver.write("t", rows, "--mode", "overwrite", "-m", MARKUP, env={"UPRIVER_USER": MARKUP})

    seen = browse("t", "--key", "id")
    assert seen["intruders"] == 0
    assert not seen["overflows"]
    assert seen["head"][2].startswith(MARKUP)
    assert seen["diff"][0][2] == f"plain → {MARKUP}\\u001b\\u202e"
    assert seen["commits"]["v1"][2] == MARKUP
    assert seen["commits"]["v1"][4].startswith(MARKUP)
    assert len(seen["diff"]) == 1000
    assert "first 1,000 of 1,500" in seen["capped"][0]

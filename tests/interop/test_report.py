"""The report in headless Chromium, and with it the diff view and the timeline that the application shares."""

import io
import json
import re

import pyarrow as pa
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from interop.browser import LAPTOP, PHONE, accessibility_faults, overflows

MARKUP = '</td></script><!--<img src="/fetched" onerror="top.ran = 1"><script>top.ran = 1</script>&amp;'
WIDE = [f"column_{i:02}" for i in range(40)]
SHALOM, OLAM, YAFE = "שלום", "עולם", "יפה"


@pytest.fixture
def report(upriver, page, tmp_path):
    """Makes a report and opens it, having checked that it loads nothing but itself."""

    def show(*args):
        file = tmp_path / "report.html"
        upriver("report", *args, "-o", file)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        expect(page.locator(".timeline canvas")).to_be_visible()
        assert requests == [file.as_uri()]

    return show


@pytest.fixture
def compare(upriver, report):
    """Opens the report on a table that was overwritten, by default with the key `id`."""

    def show(before, after, *commit, key=("--key", "id"), user="tester"):
        upriver.write("t", before)
        upriver.write("t", after, "--mode", "overwrite", *commit, env={"UPRIVER_USER": user})
        report("t", *key)

    return show


def texts(locator):
    return [" ".join(text.split()) for text in locator.all_inner_texts()]


def grid(page):
    """The text of each cell of each row of the diff, the header first."""
    rows = page.locator(".diff-grid tr").evaluate_all(
        "rows => rows.map(r => [...r.cells].map(c => c.innerText))"
    )
    return [[" ".join(cell.split()) for cell in row] for row in rows]


def commit_list(page):
    return page.get_by_role("region", name="Commits", exact=True)


def listed(page, query):
    page.get_by_label("Filter the commits").fill(query)
    return texts(commit_list(page).locator(".version"))


def left_of(locator, word):
    """Where the word is drawn."""
    return locator.evaluate(
        """(element, word) => {
          const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
          while (!nodes.nextNode().data.includes(word));
          const range = new Range(), at = nodes.currentNode.data.indexOf(word);
          range.setStart(nodes.currentNode, at);
          range.setEnd(nodes.currentNode, at + word.length);
          return range.getBoundingClientRect().left;
        }""",
        word,
    )


def wide_rows(count, changed=lambda row, name: False):
    cells = {
        name: [f"{'new' if changed(row, name) else 'old'}x{row}x{name[-2:]}" for row in range(count)]
        for name in WIDE
    }
    return {"id": list(range(count)), **cells}


def test_the_report_tells_the_story(upriver, report, page):
    upriver("sql", "CREATE TABLE t AS SELECT id, 100 AS balance FROM range(4)")
    vacuumed = list((upriver.folder / "warehouse/t").glob("*.parquet"))
    upriver("sql", "DELETE FROM t WHERE id = 0")
    upriver("sql", "UPDATE t SET balance = -5 WHERE id = 2", "-m", "Fees", env={"UPRIVER_USER": "nightly"})
    upriver("sql", "ALTER TABLE t ADD COLUMN note STRING; INSERT INTO t VALUES (7, 70, '')")
    upriver("restore", "t", "--to", 1)
    upriver("tag", "add", "t", "good", "--at", 1)
    for file in vacuumed:
        file.unlink()

    report("t", "--from", 1, "--to", 4, "--key", "id")
    assert page.title() == "main.default.t: version 1 to 4"
    assert texts(page.locator(".diff-totals button")) == ["1 inserted", "1 updated", "0 deleted"]
    assert texts(page.locator(".diff-columns button")) == ["balance 1"]
    assert texts(page.locator(".diff-schema li")) == ["column note (string) was added"]
    assert grid(page) == [
        ["Change id", "balance", "note"],
        ["update 2", "100 → -5", "NULL"],
        ["insert 7", "70", "empty"],
    ]
    expect(page.locator(".notice")).to_have_count(0)
    assert texts(page.locator(".flag")) == ["good", "restore 1"]
    expect(page.locator(".shade.unreadable")).to_have_count(1)
    assert listed(page, "") == ["v5", "v4", "v3", "v2", "v1", "v0"]
    commits = texts(commit_list(page).get_by_role("listitem"))
    assert "+1 \N{MINUS SIGN}1 row" in commits[3]
    assert ["unreadable" in commit for commit in commits] == [False] * 5 + [True]
    assert listed(page, "NIGHTLY") == listed(page, "update fees") == ["v2"]
    assert listed(page, "no such thing") == []
    page.get_by_label("only those compared").check()
    assert listed(page, "") == ["v4", "v3", "v2"]

    for theme, size in (("light", LAPTOP), ("dark", LAPTOP), ("dark", PHONE)):
        page.get_by_label("Theme").select_option(theme)
        page.set_viewport_size(size)
        expect(page.locator(".diff-records" if size is PHONE else ".diff-grid")).to_be_visible()
        expect(page.locator("html")).to_have_css("color-scheme", theme)
        assert accessibility_faults(page) == []


def test_text_stays_text(upriver, report, page):
    mapping = ("--property", "delta.columnMapping.mode=name", "--property", f"note={MARKUP}")
    upriver.write("t", {"id": [0], MARKUP: ["plain"]}, *mapping)
    rows = {"id": [0, 1], MARKUP: [MARKUP, MARKUP + "\x1b\u202e"]}
    upriver.write("t", rows, "--mode", "overwrite", "-m", MARKUP, env={"UPRIVER_USER": MARKUP})

    report("t", "--key", "id")
    assert page.evaluate("() => [document.images.length, document.scripts.length, top.ran]") == [0, 2, None]
    assert grid(page) == [
        ["Change id", MARKUP],
        ["update 0", f"plain {MARKUP}"],
        ["insert 1", f"{MARKUP}U+001BU+202E"],
    ]
    assert texts(page.locator(".user"))[0] == texts(page.locator(".message"))[0] == MARKUP


def test_a_wide_table_keeps_its_key_in_view_and_folds_what_did_not_change(compare, page):
    compare(wide_rows(3), wide_rows(3, lambda row, name: name in ("column_25", "column_39")))
    assert grid(page)[0] == ["Change id", "column_25", "column_39", *WIDE[:4]]
    expect(page.locator(".diff-grid ins").last).to_have_text("newx2x39")
    assert page.locator(".diff-grid").evaluate("grid => grid.scrollWidth <= grid.clientWidth")

    page.get_by_role("button", name="Show all 41 columns").click()
    assert sorted(grid(page)[0][1:]) == WIDE
    page.locator(".diff-grid td").last.scroll_into_view_if_needed()
    expect(page.locator(".diff-grid th").last).to_be_in_viewport(ratio=0.99)
    assert not overflows(page)

    page.get_by_role("button", name="Fold unchanged columns").click()
    page.set_viewport_size(PHONE)
    expect(page.locator(".diff-records li").first.locator("dt")).to_have_text(["column_25", "column_39"])
    assert not overflows(page)


def test_without_a_key_a_delete_and_its_insert_still_look_different(compare, page):
    before, after = wide_rows(3), wide_rows(3, lambda row, name: name == "column_30")
    for side in (before, after):
        side["column_30"] = [f"{'same ' * 100}{cell}" for cell in side["column_30"]]
    compare(before, after, key=())
    assert [(row[0], row[1].split()[-1]) for row in grid(page)[1:]] == [
        (f"{kind} {row}", f"{word}x{row}x30")
        for row in range(3)
        for kind, word in (("insert", "new"), ("delete", "old"))
    ]


def test_a_change_is_marked_wherever_it_is(compare, page):
    filler = "déjà vu " * 100
    pairs = {
        (f"{filler}paid {filler}", f"{filler}void {filler}"): ["paid", "void"],
        (f"a {filler}b", f"c {filler}d"): ["a", "b", "c", "d"],
        ("f" * 400 + "0" + "f" * 400, "f" * 400 + "1" + "f" * 400): ["0", "1"],
        ("name", "name "): ["·"],
        ("a b", "a\u00a0b"): ["·", "U+00A0"],
        ("ab-c", "ab-\u200bc"): ["U+200B"],
        ("a\nb", "a\r\nb"): ["\\r"],
        ("caf\u00e9", "cafe\u0301"): ["cafU+00E9", "cafeU+0301"],
        (None, "NULL"): ["NULL"],
        (f"a {filler * 3}b", f"c {filler * 3}d"): ["a", "c"],
    }
    before, after = ({"id": range(len(pairs)), "note": list(side)} for side in zip(*pairs, strict=True))
    compare(before, after)
    cells = page.locator(".diff-grid td").all()
    assert [texts(cell.locator("mark")) for cell in cells] == list(pairs.values())
    assert re.fullmatch(
        r"\[…9\d\d bytes\].{40,60}paid.{40,60}\[…9\d\d bytes\]", cells[0].locator("del").inner_text()
    )
    expect(cells[-2]).to_have_text('NULL → "NULL"')
    assert ["differ further on" in cell.inner_text() for cell in cells] == [False] * 9 + [True]


def test_bytes_that_are_not_utf8_are_spelled_out(compare, page):
    before, after = ({"id": [1], "name": pa.array([raw]).view(pa.string())} for raw in (b"a-\xe9", b"a-\xe8"))
    compare(before, after)
    assert grid(page)[1] == ["update 1", "a-\\xe9 → a-\\xe8"]


def test_a_nested_value_shows_the_fields_that_changed(upriver, report, page):
    row = "SELECT 1 AS id, {} AS address, {} AS tags, {} AS sizes, {} AS blank, {} AS more"
    address = "named_struct('city', 'Lyon', 'geo', named_struct('lat', {}, 'lon', 4))"
    blank = "named_struct('x', CAST(NULL AS INT))"
    before = row.format(address.format(45), "map('a', 1, 'b', 2)", "array(1, 2)", blank, "array(1, 2)")
    after = row.format(address.format(46), "map('b', 3, 'a', 1)", "array(1, 5)", "NULL", "array(0, 1, 2)")
    upriver("sql", f"CREATE TABLE t AS {before}; INSERT OVERWRITE t {after}")

    report("t", "--key", "id")
    assert grid(page)[1][1:] == [
        ".geo.lat 45 → 46",
        "[b] 2 → 3",
        "[1] 2 → 5",
        '{"x":null} → NULL',
        "[1,2] → [0,1,2]",
    ]


def test_each_row_has_the_sql_that_picks_it(upriver, report, page):
    values = "'it\\'s \\\\ a\\nkey', -7, 1.50, CAST(0.1 AS FLOAT), DATE '2026-01-02', X'00FF', true"
    values += (
        ", TIMESTAMP '2026-01-02 03:04:05.000006', TIMESTAMP_NTZ '2026-01-02 03:04:05', CAST(NULL AS INT)"
    )
    names = ["order", *"bcdefghij"]
    columns = ", ".join(f"`{name}`" for name in names)
    upriver("sql", f"CREATE TABLE t AS SELECT *, 0 AS n FROM VALUES ({values}) AS v({columns})")
    upriver("sql", "INSERT INTO t (n) VALUES (5); UPDATE t SET n = n + 1")

    report("t", "--from", 1, "--key", ",".join(names))
    rows = json.loads(page.locator("#data").text_content())["rows"]
    picked = [upriver.sql(f"SELECT n FROM t WHERE {row['where']}", env={"TZ": "Asia/Tokyo"}) for row in rows]
    assert picked == [[(6,)], [(1,)]]


def test_every_changed_cell_is_in_the_pdf(compare, page):
    before = wide_rows(105)
    after = wide_rows(106, lambda row, name: row == 1 or name == WIDE[row % 40])
    after = {name: cells[1:] for name, cells in after.items()}
    compare(before, after)
    page.get_by_role("button", name="1 deleted").click()

    printed = " ".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf())).pages)
    old_cells, new_cells = ({cell for name in WIDE for cell in side[name]} for side in (before, after))
    assert set(re.findall(r"(?:old|new)x\d+x\d\d", printed)) == old_cells ^ new_cells


def test_the_author_comes_first_and_the_filter_takes_whole_words(upriver, report, page):
    upriver.write("t", wide_rows(200))
    for user in ("joanna", "anna", "anna@example.com", "annabel"):
        statement = f"UPDATE t SET column_00 = '{len(user)}'"
        upriver("sql", statement, "-m", "Nightly refresh", env={"UPRIVER_USER": user})

    report("t", "--from", 1, "--to", 2, "--key", "id")
    for size in (LAPTOP, PHONE):
        page.set_viewport_size(size)
        for part, text in ((".user", "anna"), (".message", "Nightly refresh"), ("time", re.compile("UTC$"))):
            expect(page.locator(part).first).to_have_text(text)
            expect(page.locator(part).first).to_be_in_viewport()
    assert listed(page, "anna") == listed(page, "user:ANNA op:update") == ["v3", "v2"]
    assert listed(page, "anna*") == ["v4", "v3", "v2"]
    assert listed(page, '"nightly refresh" joanna') == ["v1"]
    assert listed(page, "user:nightly") == listed(page, "(") == []


def test_an_updated_row_counts_once_towards_the_largest_commits(upriver, report, page):
    append = "INSERT INTO t SELECT id, 0 FROM range(100, 130);"
    start = "CREATE TABLE t AS SELECT id, 0 AS n FROM range(20); UPDATE t SET n = 1;"
    upriver("sql", start + append * 3)
    report("t")
    largest = page.get_by_role("region", name="commits compared").locator(".amounts")
    expect(largest).to_contain_text(["+30 rows"] * 3)


def test_a_capped_diff_shows_each_kind_of_change_in_each_column(compare, page):
    count = 5000
    before = {"id": range(count), "common": [0] * count, "rare": [0] * count}
    after = [{"id": id, "common": 1, "rare": 0} for id in range(count + 1)]
    after[4001]["rare"] = 1
    after[4003]["common"] = None
    del after[4999]
    compare(before, pa.Table.from_pylist(after))

    expect(page.locator(".notice")).to_contain_text("1,000 of the 5,001 changed rows")
    for button, row in (
        ("1 deleted", "delete 4999"),
        ("1 inserted", "insert 5000"),
        ("rare 1", "update 4001"),
    ):
        page.get_by_role("button", name=button).click()
        assert [cells[0] for cells in grid(page)[1:]] == [row]
    page.get_by_role("button", name="common 4,999").click()
    rows = grid(page)[1:]
    for _ in range(9):
        page.get_by_role("button", name="Next").click()
        rows += grid(page)[1:]
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    assert ["update 4003", "0 → NULL", "0"] in rows
    assert {int(cells[0].split()[1]) // 100 for cells in rows} == set(range(50))


@pytest.fixture
def long_history(upriver, report):
    """Opens 2,000 commits of 100 rows, but version 1234 has 10,000. Three tags lie close together."""
    upriver.write("t", {"id": range(100)})
    table = upriver.folder / "warehouse/t"
    [data] = table.glob("*.parquet")
    for version in range(1, 2000):
        (table / f"{version}.parquet").hardlink_to(data)
        add = {"path": f"{version}.parquet", "partitionValues": {}, "size": data.stat().st_size}
        add |= {"modificationTime": 0, "dataChange": True}
        add["stats"] = json.dumps({"numRecords": 10_000 if version == 1234 else 100})
        info = {"operation": "WRITE", "userName": "backfill" if version == 1234 else "loader"}
        actions = [json.dumps({"commitInfo": info}), json.dumps({"add": add})]
        (table / f"_delta_log/{version:020}.json").write_text("\n".join(actions))
    for version, name in enumerate(("audited", "quarter-end", "before-migration"), 1500):
        upriver("tag", "add", "t", name, "--at", version)
    report("t", "--from", 0, "--to", 1)


def bar_heights(page):
    """How many pixels of each pixel column of the chart are green."""
    return page.locator(".timeline canvas").evaluate(
        """canvas => {
          const {data, width} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const heights = Array(width).fill(0);
          for (let i = 0; i < data.length; i += 4) heights[i / 4 % width] += data[i + 1] > data[i + 2] + 30;
          return heights;
        }"""
    )


def test_the_chart_among_two_thousand_commits(long_history, page):
    chart = page.get_by_role("slider")
    chart.scroll_into_view_if_needed()
    heights = bar_heights(page)
    usual = sorted(height for height in heights if height)[100]
    assert max(heights) > 30 * usual

    box = chart.bounding_box()
    x, y = box["x"] + heights.index(max(heights)), box["y"] + 60
    page.mouse.click(x - 3, y)
    expect(page.locator(".opened")).to_contain_text("v1234backfill")

    labels = page.locator(".flag button")
    assert texts(labels) == ["audited", "quarter-end", "before-migration"]
    assert len({label.bounding_box()["y"] for label in labels.all()}) == 3

    page.mouse.move(x - 20, y)
    page.mouse.down()
    page.mouse.move(x + 20, y)
    page.mouse.up()
    first, last = (int(chart.get_attribute(f"aria-value{end}")) for end in ("min", "max"))
    assert 1180 < first < 1234 < last < 1290
    assert listed(page, "")[0] == f"v{last}"

    for key in ("Escape", "l", "ArrowRight", "Enter"):
        chart.press(key)
    expect(page.locator(".opened")).to_contain_text("v1235loader")
    for key in ("Shift+ArrowLeft", "Shift+ArrowLeft", "Enter"):
        chart.press(key)
    assert listed(page, "") == ["v1235", "v1234", "v1233"]
    chart.press("ArrowRight")
    expect(chart).to_have_attribute(
        "aria-valuetext", re.compile("Version 1234, .* by backfill, 10,000 added")
    )

    # On a phone the chart is drawn anew, not shrunk, so its text keeps its size.
    chart.press("Escape")
    page.set_viewport_size(PHONE)
    canvas = page.locator(".timeline canvas")
    expect(canvas).to_have_attribute("width", re.compile(r"^3\d\d$"))
    assert canvas.evaluate("canvas => canvas.clientWidth / canvas.width") == 1
    assert canvas.evaluate("canvas => canvas.getContext('2d').font").startswith("12px")
    for label in ("audited", "quarter-end", "before-migration"):
        expect(page.get_by_role("button", name=label)).to_be_visible()
    assert not overflows(page)


def test_labels_that_do_not_fit_above_the_chart_are_listed(upriver, report, page):
    upriver.write("t", {"id": [1]})
    for name in "abcdef":
        upriver("tag", "add", "t", name)
    report("t")
    assert texts(page.locator(".timeline-list button")) == [f"v0 {name}" for name in "abcdef"]


def test_right_to_left_text_keeps_its_order(compare, page):
    before = {"id": [1], "word": [SHALOM], "phrase": [f"{SHALOM} {OLAM}!"], "words": [[SHALOM, OLAM]]}
    after = {"id": [1], "word": [OLAM], "phrase": [f"{SHALOM} {YAFE}!"], "words": [[SHALOM, OLAM, YAFE]]}
    compare(before, after, "-m", f"{SHALOM} API {OLAM}")
    word, phrase, words = page.locator(".diff-grid td").all()
    assert left_of(word, SHALOM) < left_of(word, "→") < left_of(word, OLAM)
    phrase, words, message = phrase.locator("ins"), words.locator("ins"), page.locator(".message").first
    assert left_of(phrase, "!") < left_of(phrase, YAFE) < left_of(phrase, SHALOM)
    assert left_of(words, SHALOM) < left_of(words, OLAM) < left_of(words, YAFE)
    assert left_of(message, OLAM) < left_of(message, "API") < left_of(message, SHALOM)


def test_predicates_and_messages_read_as_written(upriver, report, page):
    message = " ".join(f"reconciliation{i}" for i in range(100))
    upriver.write("t", {"id": [1], "name": ['say "hi"']})
    upriver("sql", "UPDATE t SET id = 2 WHERE name = 'say \"hi\"'", "-m", message)
    upriver(
        "sql", "MERGE INTO t USING (SELECT 2 AS id) s ON t.id = s.id WHEN MATCHED AND s.id > 1 THEN DELETE"
    )

    report("t")
    merge, update = texts(page.locator(".parameters"))[:2]
    assert update == "set id = 2 predicate name = 'say \"hi\"'"
    assert "s.id > 1" in merge
    assert not re.search(r'[\\"{\[]', merge)
    page.set_viewport_size(PHONE)
    shown = page.locator(".message .text").first
    expect(shown).to_have_text(message)
    lines_of_words = shown.evaluate(
        """({firstChild: node}) => [...node.data.matchAll(/\\S+/g)].map(({0: word, index}) => {
          const range = new Range();
          range.setStart(node, index);
          range.setEnd(node, index + word.length);
          return range.getClientRects().length;
        })"""
    )
    assert lines_of_words == [1] * 100
    assert not overflows(page)


def test_the_report_carries_the_licences_of_what_it_bundles(upriver):
    upriver.write("t", {"id": [1]})
    html = upriver("report", "t").stdout
    assert re.findall(r"^----\n\n(\S+) [\d.]+$", html, re.MULTILINE) == ["diff", "preact", "uplot"]
    assert html.count("Copyright (c)") == 3

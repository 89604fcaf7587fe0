"""`upriver ui` in headless Chromium, used as a person would use it."""

import csv
import os
import re
import shlex
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest
from playwright.sync_api import expect

from harness import Upriver
from interop.browser import LAPTOP, PHONE, accessibility_faults, overflows
from ui_client import serving

MARKUP = '<img src="/fetched" onerror="top.ran = 1"><script>top.ran = 1</script>&amp;'
ENDLESS = "SELECT count(*) FROM range(100000000000) WHERE id % 7 = 9 - length(string(id))"


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, label):
    """Part of a label could also match a heading, once that has loaded."""
    return page.get_by_label(label, exact=True)


def enter(page, label, text):
    field(page, label).fill(text)
    page.keyboard.press("Enter")


def run_query(page, sql):
    page.get_by_role("textbox", name="SQL").press("Control+a")
    page.keyboard.insert_text(sql)
    page.keyboard.press("Control+Enter")


def listed_versions(page):
    return page.locator(".commit-row .version-number")


def test_a_new_user_finds_and_undoes_the_bad_commit_of_the_demo(upriver, page):
    offer = shlex.split(upriver("demo", "t").stdout.splitlines()[-1])

    def orders():
        totals = "max(total) < 200, count(*), count_if(status = 'paid')"
        return upriver.sql(f"SELECT {totals} FROM delta.`./t/_lakehouse/orders`")

    [(is_sound, *counts)] = orders()
    assert offer[:2] == ["upriver", "ui"]
    assert not is_sound
    with serving(upriver, *offer[2:]) as server:
        page.goto(server.address)
        findings = page.get_by_role("region", name="What looks wrong")
        expect(page.get_by_text("No findings")).to_have_count(2)
        findings.get_by_role("link").click()
        expect(page.get_by_text("Normalise currency units")).to_be_visible()
        expect(page.get_by_text("This commit looks wrong")).to_be_visible()
        link(page, "Undo this commit…").click()
        expect(page.get_by_text(re.compile(r"It updates \d+ rows"))).to_be_visible()
        button(page, "Apply this plan").click()
        expect(page.get_by_text("The repair is committed")).to_be_visible()
        link(page, "Tables").click()
        expect(findings).to_contain_text("Nothing was found")
    assert orders() == [(True, *counts)]


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A server on two tables. `wide` has 40 columns, nested values, markup for text, a tag and a branch."""
    upriver = Upriver(tmp_path_factory.mktemp("wide"))
    measures = ", ".join(f"double(id * {n}) / 4 AS measure_{n}" for n in range(1, 35))
    select = f"""SELECT id, '{MARKUP}' AS `<i>note</i>`,
        named_struct('city', 'Lyon', 'zip', 69000 + id) AS address,
        array('a', 'שלום', string(id)) AS labels, map('size', id) AS extra, 'new' AS status, {measures}"""
    script = f"""CREATE TABLE wide TBLPROPERTIES ('upriver.key' = 'id') AS {select} FROM range(1500);
        CREATE TABLE plain AS SELECT 1 AS n; INSERT INTO wide {select} FROM range(1500, 1540)"""
    upriver("sql", script, env={"UPRIVER_USER": "anna"})
    bad = """UPDATE wide SET address.city = 'Paris', measure_30 = -1, labels = array('b', 'שלום', 'c')
        WHERE id % 6 = 0"""
    upriver("sql", bad, "-m", MARKUP, env={"UPRIVER_USER": "joanna"})
    upriver("tag", "add", "wide", "<b>close", "--at", 1)
    upriver("branch", "create", "wide", "fix")
    upriver("sql", "UPDATE wide SET status = 'held' WHERE id < 9", "--branch", "fix", "-m", "Hold the first")
    upriver(
        "sql", "UPDATE wide SET measure_30 = 5, status = 'paid' WHERE id = 6; DELETE FROM wide WHERE id = 1"
    )
    with serving(upriver, "--allow-changes") as server:
        yield server


SCREENS = {
    "lake": ("", "Back to version 0"),
    "history": ("history?table=default.wide&plot=sum(measure_30)", "sum(measure_30) ="),
    "commit": ("commit?table=default.wide&version=2&where=id<30", "Paris"),
    "compare": ("compare?table=default.wide&from=0&to=4&where=id<30", "Paris"),
    "row": ("row?table=default.wide&where=id+%3D+6", "3 changes"),
    "data": ("data?table=default.wide&at=1&where=id<8", "Lyon"),
    "sql": ("sql?sql=SELECT+address,+labels,+extra+FROM+wide+LIMIT+20", "Lyon"),
    "branches": ("branches?table=default.wide", "1 commit ahead"),
    "branch": ("branch?table=default.wide&branch=fix", "2 conflicts"),
    "repair": ("repair?table=default.wide&versions=2&onConflict=skip&where=id<30", "Paris"),
    "error": ("data?table=default.wide&at=99", "Try again"),
}


@pytest.mark.parametrize("screen", SCREENS)
def test_every_screen_is_accessible_fits_and_keeps_text_as_text(wide, page, screen):
    """With UPRIVER_SCREENSHOTS set to a folder, this leaves a picture of each there."""
    address, text = SCREENS[screen]
    page.goto(f"{wide.address}#/{address}")
    looks = [("laptop", LAPTOP, "light"), ("phone", PHONE, "dark")]
    if folder := os.environ.get("UPRIVER_SCREENSHOTS"):
        looks += [("laptop", LAPTOP, "dark"), ("phone", PHONE, "light")]
    for number, (device, size, theme) in enumerate(looks):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=theme)
        expect(page.locator("main")).to_contain_text(text)
        expect(page.locator(".working, [aria-busy=true]")).to_have_count(0)
        if folder:
            page.screenshot(path=Path(folder) / f"{screen}-{device}-{theme}.png")
        assert not overflows(page)
        assert number >= 2 or accessibility_faults(page) == []
    expect(page.locator("main img, main script")).to_have_count(0)
    assert page.evaluate("() => top.ran") is None


def test_commits_filter_and_each_view_survives_reload_and_back(wide, page):
    page.goto(wide.address)
    link(page, "default.wide").click()
    expect(listed_versions(page)).to_have_text(["v4", "v3", "v2", "v1", "v0"])
    enter(page, "User", "anna")
    expect(listed_versions(page)).to_have_text(["v1", "v0"])
    page.reload()
    expect(listed_versions(page)).to_have_text(["v1", "v0"])
    page.go_back()
    expect(field(page, "User")).to_have_value("")
    link(page, MARKUP).click()
    button(page, "Next").click()
    history = page.get_by_role("button", name=re.compile("History.* = 600$"))
    expect(history).to_be_visible()
    page.reload()
    history.click()
    expect(page.locator(".event .chip")).to_have_text(["Updated", "Inserted"])
    page.go_back()
    expect(history).to_be_visible()


def test_the_timeline_brushes_and_opens_commits_by_keyboard(wide, page):
    page.goto(f"{wide.address}#/history?table=default.wide")
    chart = page.get_by_role("slider")
    expect(page.locator(".timeline")).to_contain_text("<b>close")
    for key in ("Home", "ArrowRight", "Shift+ArrowRight", "Enter"):
        chart.press(key)
    expect(listed_versions(page)).to_have_text(["v2", "v1"])
    page.reload()
    expect(chart).to_have_attribute("aria-valuemin", "1")
    for key in ("End", "Enter"):
        chart.press(key)
    expect(page.get_by_role("heading", name="Version 2")).to_be_visible()
    expect(page.locator("main")).to_be_focused()


def test_data_scrolls_sorts_and_leads_to_a_rows_history(wide, page):
    page.goto(f"{wide.address}#/data?table=default.wide")
    enter(page, "As of", "<b>close")
    expect(link(page, "version 1")).to_be_visible()
    button(page, "id").click()
    expect(page.locator("th[aria-sort=ascending]")).to_be_visible()
    link(page, "Show more").click()
    expect(page.get_by_text("1,540 rows")).to_be_visible()
    page.get_by_role("region", name="Rows").evaluate("grid => grid.scrollTo(0, grid.scrollHeight)")
    button(page, "Open row 1537").click()
    assert page.locator("tbody tr").count() < 100
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    link(page, "Its history").click()
    expect(page.locator(".event .version-number")).to_have_text(["v2", "v1"])


def test_a_query_can_be_cancelled_keeps_its_hint_and_downloads_every_row(wide, page):
    page.goto(f"{wide.address}#/sql")
    run_query(page, ENDLESS)
    button(page, "Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("Cancelled")
    run_query(page, "SELECT staus FROM wide")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("did you mean.*status", re.IGNORECASE))
    run_query(page, "SELECT id, '=1+1' AS sum FROM wide VERSION AS OF 0 ORDER BY id")
    expect(page.get_by_text("The first 1,000 rows")).to_be_visible()
    with page.expect_download() as started:
        button(page, "CSV").click()
    with open(started.value.path(), encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [["id", "sum"], *([str(id), "'=1+1"] for id in range(1500))]


def test_without_the_token_the_page_says_what_to_do(wide, page):
    page.goto(wide.address.partition("?")[0])
    expect(page.get_by_role("alert")).to_contain_text("Open the address that upriver ui printed")


def test_a_repair_of_chosen_cells_on_a_table_that_another_engine_keeps_writing(upriver, page):
    path = upriver.folder / "stock"

    def append(*ids):
        deltalake.write_deltalake(path, pa.table({"id": ids, "a": ids, "b": ids}), mode="append")

    append(1, 2, 3)
    deltalake.DeltaTable(path).update({"a": "0", "b": "0"})
    with serving(upriver, path, "--allow-changes") as server:
        page.goto(server.address)
        expect(listed_versions(page)).to_have_text(["v1", "v0"])
        deltalake.DeltaTable(path).update({"a": "9"}, predicate="id = 3")
        expect(listed_versions(page)).to_have_text(["v2", "v1", "v0"])
        link(page, "UPDATE").last.click()
        button(page, "Use id").click()
        for name in ("the column a", "the row.* = 2", "the row.* = 3"):
            page.get_by_label(re.compile(f"Choose {name}$")).check()
        link(page, "Undo only these…").click()
        expect(page.get_by_role("list", name="Rows in conflict")).to_contain_text("id 3")
        expect(button(page, "Apply this plan")).to_have_count(0)
        button(page, "Keep the later changes").click()
        expect(page.get_by_text("It updates 1 row")).to_be_visible()

        append(4)
        expect(page.get_by_text("The table has a new commit")).to_be_visible()
        button(page, "Plan again").click()
        expect(page.get_by_text("That would be version 4")).to_be_visible()
        button(page, "Apply this plan").click()
        expect(page.get_by_text("The repair is committed as version 4")).to_be_visible()
    expect(page.get_by_role("alert").first).to_contain_text("The server does not answer")
    append(5)
    rows = pa.table(deltalake.DeltaTable(path).scan()).sort_by("id").to_pydict()
    assert rows == {"id": [1, 2, 3, 4, 5], "a": [0, 2, 9, 4, 5], "b": [0, 0, 0, 4, 5]}


@pytest.fixture
def damaged(upriver):
    """A server on `prices`, with no key. Version 6 spoils all 60 rows, and 7 changes row 3 again."""
    path = upriver.folder / "prices"
    for first in range(0, 60, 10):
        ids = range(first, first + 10)
        rows = pa.table({"id": ids, "price": [10 + id % 10 for id in ids], "stock": [1] * 10})
        deltalake.write_deltalake(path, rows, mode="append")
    deltalake.DeltaTable(path).update({"price": "price * 1000", "stock": "2"})
    deltalake.DeltaTable(path).update({"price": "7"}, predicate="id = 3")
    deltalake.write_deltalake(upriver.folder / "other", pa.table({"n": [1]}))
    with serving(upriver, "./*", "--allow-changes") as server:
        yield server


def open_prices(page, server):
    page.goto(server.address)
    page.get_by_role("region", name="What looks wrong").get_by_role("link", name="version 6").click()


def test_a_link_to_a_repair_keeps_to_what_its_view_shows(damaged, page):
    plan = page.locator(".plan")

    def expect_plan(text, options):
        expect(plan).to_contain_text(text)
        expect(plan.locator(".command code")).to_contain_text(options)
        page.go_back()

    open_prices(page, damaged)
    button(page, "Use id").click()
    field(page, "Only rows where").fill("id=9")
    link(page, "Undo this commit…").click()
    link(page, "Undo in the filtered rows…").click()
    expect_plan("It updates 1 row,", re.compile("revert .*--where '?id=9'?$"))

    link(page, "Compare").click()
    field(page, "From").fill("5")
    enter(page, "Only rows where", "id=9")
    link(page, "Undo in the filtered rows…").click()
    expect_plan("It updates 1 row,", re.compile("restore .*--where '?id=9'?$"))
    field(page, "Choose the column price").check()
    link(page, "Undo only these…").click()
    expect_plan("It updates 1 row,", "--columns price")
    button(page, "stock 1").click()
    link(page, "Undo stock in the filtered rows…").click()
    expect_plan("It updates 1 row,", "--columns stock")
    button(page, "1 updated").click()
    expect(page.get_by_role("link", name=re.compile("^Undo"))).to_have_count(0)
    link(page, "Show all changes, to undo them").click()

    link(page, "Undo in the filtered rows…").click()
    expect(plan).to_contain_text("It updates 1 row,")
    page.goto(page.url.replace("id%3D9", "id%3C9"))
    expect(plan).to_contain_text("changes 9 rows, but the view that you came from showed 1")


def test_a_repair_asks_for_a_key_keeps_what_was_typed_and_is_marked_as_partial(damaged, upriver, page):
    plan, apply = page.locator(".plan"), button(page, "Apply this plan")
    conflicts = page.locator(".conflicts")
    open_prices(page, damaged)
    expect(link(page, "Restore the whole table to before it…")).to_have_attribute("href", re.compile("to=5$"))
    link(page, "Undo this commit…").click()
    expect(conflicts).to_contain_text("Choose a key")
    expect(button(page, "Keep the later changes")).to_have_count(0)
    button(page, "Add the old rows beside the changed ones").click()
    expect(plan).to_contain_text("stays, beside the old row")

    field(page, "Message").fill("Wrong unit")
    expect(apply).to_be_disabled()
    expect(plan.get_by_role("alert")).to_contain_text("made before your edits")
    for mode in ("Go back to a version", "Undo some commits"):
        page.get_by_label(mode).check()
    conflicts.get_by_role("button", name="Use id").click()
    expect(button(page, "Override them")).to_have_attribute("aria-pressed", "false")
    field(page, "Only rows where").fill("id<10")
    button(page, "Keep the later changes").click()
    expect(plan).to_contain_text("It updates 10 rows")
    expect(field(page, "Only rows where")).to_have_value("id<10")
    apply.click()
    expect(page.get_by_text("The repair is committed as version 8")).to_be_visible()
    table = deltalake.DeltaTable(upriver.folder / "prices")
    prices = pa.table(table.scan()).sort_by("id")["price"].to_pylist()
    assert prices[:11] == [10, 11, 12, 7, 14, 15, 16, 17, 18, 19, 10_000]
    assert next(iter(table.history(1)))["userMetadata"] == "Wrong unit"

    link(page, "Tables").click()
    findings = page.get_by_role("region", name="What looks wrong")
    expect(findings).to_contain_text("Partly undone by version 8")
    findings.get_by_role("link", name="version 6").click()
    expect(page.get_by_text("version 8 has partly undone it")).to_be_visible()
    expect(page.get_by_text("Key: id")).to_be_visible()
    link(page, "History").click()
    marks = page.locator(".commit-row", has_text="v6").locator(".chip")
    expect(marks).to_have_text(["Partly undone by version 8"])
    table.restore(5)
    expect(marks).to_have_text(["Undone by version 9"])

    enter(page, "Until", page.locator(".commit-row", has_text="v9").locator(".exact-time").inner_text())
    expect(link(page, "Clear")).to_be_visible()
    expect(listed_versions(page).first).to_have_text("v9")

import copy
import shutil

import polars as pl
import pytest
from typer.testing import CliRunner

import whyodd
from whyodd import plot
from whyodd.cli import app
from whyodd.report.style import DARK, PAPER

sync_api = pytest.importorskip("playwright.sync_api")
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")

SHOWN = "#findings tbody tr:not([hidden])"


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens report.html. The test fails if the page then logs an error or asks for anything."""
    page, trouble = browser.new_page(offline=True), []
    path = tmp_path / "report.html"
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda asked: asked.url != path.as_uri() and trouble.append(asked.url))

    def visit(width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert trouble == []


def test_rows_can_be_chosen_sorted_searched_and_filtered(visit, detector, staff, tmp_path):
    whyodd.write_report(detector, staff, tmp_path / "report.html", top=12)
    page = visit()
    assert "of 240 rows are flagged" in page.inner_text("header")
    assert page.locator("[data-chart] .main-svg:first-child").count() == 3

    page.click("#findings th:has-text('staff_id')")
    ids = page.locator(f"{SHOWN} .id").all_inner_texts()
    assert len(ids) >= 12
    assert ids == sorted(ids)
    page.click("#findings th:has-text('staff_id')")
    assert page.locator(f"{SHOWN} .id").all_inner_texts() == ids[::-1]

    page.fill("#search", "e1020 INCOME")
    page.locator(SHOWN).click()
    assert page.inner_text("#title") == "staff_id E1020-Z, row 20"
    assert "income is soon" in page.inner_text("#reason")
    hints = page.evaluate("document.querySelector('#views .chart').data[1].hovertext")
    assert "income: soon" in hints[0]

    pattern = page.locator(".pattern").first
    pattern.click()
    assert page.locator(SHOWN).count() == int(pattern.inner_text().split()[0])
    pattern.click()
    assert page.locator(SHOWN).count() == len(ids)


def test_hostile_text_stays_text_on_a_narrow_screen(visit, staff, tmp_path):
    name, cell = '<a href="#x">age</a>', "</script><img src=x onerror=document.write(1)>{{7*7}}"
    table = staff.drop("diagnosis").rename({"age": name, "staff_id": '"><img src=y>'})
    table[10, name], table[10, "income"] = 900, cell
    detector = whyodd.Detector(id='"><img src=y>', label="is_outlier").fit(table)
    whyodd.write_report(detector, table, tmp_path / "report.html", name="<img src=z>")
    page = visit(width=360)
    page.locator(SHOWN, has_text="E1010").click()
    assert cell in page.inner_text("#reason")
    assert name in page.locator("#views svg text").all_text_contents()
    assert page.locator("main img, main a").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_page_with_no_rows(visit, detector, staff, tmp_path):
    strict = copy.copy(detector).set_params(false_alarms=1e-300)
    whyodd.write_report(strict, staff[40:], tmp_path / "report.html", top=0)
    assert "No row is flagged" in visit().inner_text("h1")


def test_a_subspace_is_drawn_in_3d(visit, detector, staff, tmp_path):
    figure = plot.subspace(detector, staff, 239, ["age", "income", "job"])
    figure.write_html(tmp_path / "report.html")
    page = visit()
    assert page.locator(".gl-container #scene").count() == 1
    assert page.locator(".heatmaplayer image").count() == 3


def test_a_comparison_overlays_its_curves(visit, staff, tmp_path):
    whyodd.compare(staff, "is_outlier", methods=["lof", "iforest"], report=tmp_path / "report.html")
    page = visit()
    assert page.locator("#results tbody tr").count() == 2
    assert page.locator("[data-chart=roc] .scatterlayer .trace").count() == 2
    assert "Local outlier factor" in page.inner_text("#results")


@pytest.fixture
def report(auditor, bills, tmp_path):
    whyodd.write_report(auditor, bills(), tmp_path / "report.html", top=0, name="january.csv")
    return tmp_path / "report.html"


def downloaded(page, kind):
    with page.expect_download() as download:
        page.click(f"#download-{kind}")
    assert download.value.suggested_filename == f"january-{kind}.csv"
    return download.value.path()


def test_marks_by_key_and_mouse_survive_a_reload_and_are_downloaded(visit, report, bills):
    page = visit()
    listed = [int(row.get_attribute("data-row")) for row in page.locator(SHOWN).all()]
    for key in ("p", "f", "ArrowUp", "u"):
        page.keyboard.press(key)
    page.click(".kind:has-text('weight') [data-mark=fine]")
    page.click(f"{SHOWN}[data-row='20'] [data-mark=problem]")
    page.reload()
    heavy = bills()["kind"].eq("heavy").arg_true()
    expected = {listed[0]: "problem"} | dict.fromkeys(heavy, "fine") | {20: "problem"}
    verdicts = pl.read_csv(downloaded(page, "verdicts"))
    assert dict(verdicts.select("row", "verdict").rows()) == expected
    assert verdicts["pattern"].is_null().all()  # one of its rows was a problem after all

    page.fill("#search", "row 20")
    findings = pl.read_csv(downloaded(page, "findings"))
    assert findings.select("bill_id", "verdict").rows() == [("B1-0020", "problem")]


def test_the_loop_from_a_scan_to_a_quieter_month(visit, auditor, bills, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bills().write_csv("january.csv")
    bills(2).write_csv("february.csv")
    auditor.save("model")

    def run(command):
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    run("scan january.csv --ignore kind --report report.html")
    page = visit()
    page.click(".pattern:has-text('weight')")
    page.keyboard.press("Shift+F")
    page.click(".kind:has-text('total') [data-mark=fine]")
    page.click(".kind:has-text('days') [data-mark=problem]")
    assert page.inner_text("#marked") == "18 of 18 marked, and 3 whole patterns"
    shutil.copy(downloaded(page, "verdicts"), "verdicts.csv")
    run("review january.csv --model model --verdicts verdicts.csv")
    run("score february.csv --model model --out later.csv --keep-columns")
    found = pl.read_csv("later.csv", infer_schema_length=None).filter("flagged")["kind"].to_list()
    assert [found.count(kind) for kind in ("heavy", "surcharge", "typo")] == [0, 0, 2]


def test_search_finds_what_people_type(visit, report, bills):
    page, table = visit(), bills()
    dear = table.filter(pl.col("total").str.contains(","), kind="surcharge").row(0, named=True)
    page.fill("#search", dear["total"].replace(",", "").removeprefix("$"))
    assert dear["bill_id"] in page.inner_text("#title")
    page.fill("#search", "evora")
    assert "Évora" in page.inner_text(SHOWN)
    page.fill("#search", "no such thing")
    assert page.is_visible("#nothing")
    assert page.inner_text("#title") == ""

    page.click(".pattern:has-text('weight')")
    page.fill("#search", dear["bill_id"])
    page.click("#elsewhere")
    assert dear["bill_id"] in page.inner_text("#title")

    page.goto("about:blank")
    page.go_back()
    sync_api.expect(page.locator(SHOWN)).to_have_count(1)

    page.fill("#search", "")
    page.click("#findings th:has-text('date')")
    days = [int(text.split("/")[0]) for text in page.locator("[title=date]").all_inner_texts()]
    assert days == sorted(days)


def test_a_phone_the_dark_and_paper(visit, report):
    page = visit(width=390)
    assert page.locator("#worst").bounding_box()["y"] < 300
    is_cut = "(all) => all.some((own) => own.scrollWidth > own.clientWidth + 1)"
    assert not page.eval_on_selector_all("html, .example", is_cut)

    page = visit()
    paper = "document.querySelector('[data-chart=scores]')._fullLayout.paper_bgcolor"
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(f"{paper} === '{DARK[PAPER]}'")
    page.emulate_media(media="print")
    page.wait_for_function(f"{paper} === '{PAPER}'")
    assert not page.eval_on_selector_all(".chart, .example", is_cut)


def test_with_scripts_off_the_page_says_why_it_has_no_charts(browser, report):
    page = browser.new_page(java_script_enabled=False)
    page.goto(report.as_uri())
    assert "Scripts are off" in page.inner_text("header")
    assert page.locator(SHOWN).first.is_visible()
    page.close()

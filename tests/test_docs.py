"""Runs the examples in the README and the docs, and follows their links."""

import re
from pathlib import Path

import arff
import polars as pl
import pytest
from typer.testing import CliRunner

import whyodd
from whyodd.cli import app
from whyodd.datasets import employees, machine_log

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def run(command):
    result = CliRunner().invoke(app, command.removeprefix("whyodd ").partition("  #")[0])
    assert result.exit_code == ("--fail-on-outliers" in command), result.output
    return result.stdout


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    staff = employees()
    for name, month in {"invoices": 1, "january": 1, "february": 2, "table": 1}.items():
        day = pl.date(2026, month, 1 + pl.int_range(pl.len()) * 11 % 28)
        staff.drop("is_outlier").with_columns(day=day).write_csv(f"{name}.csv")
    machine_log().drop("is_outlier").write_csv("pump.csv")
    Path("january-verdicts.csv").write_text("row,verdict\n239,problem\n17,fine\n")
    rows = staff.select("age", "is_outlier").cast(int).rows()
    names = [("age", "REAL"), ("class", "REAL")]
    Path("table.arff").write_text(arff.dumps({"relation": "t", "attributes": names, "data": rows}))


@pytest.mark.parametrize("page", [p for p in PAGES if "```" in p.read_text()], ids=lambda p: p.name)
def test_the_examples_run(page):
    names = {"whyodd": whyodd, "table": employees()}
    for code in blocks(page, ["python"]):
        if "spark" not in code:  # the Spark tests run that one
            exec(code, names)
    for script in blocks(page, ["sh", ""]):
        for command in re.findall(r"^whyodd .*", script, re.MULTILINE):
            run(command)


def test_the_readme_shows_what_the_demo_prints():
    [shown] = blocks(ROOT / "README.md", ["console"])
    command, *lines = shown.splitlines()
    printed = re.sub(r"[\d.,]+", "0", run(command.removeprefix("$ ")))
    # Figures differ a little from one processor to another.
    assert [
        line for line in lines if re.sub(r"[\d.,]+", "0", line.strip(" …")) not in printed
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]

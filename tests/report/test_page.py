import json
import re

import numpy as np
import polars as pl
import pytest

import whyodd
from whyodd.report import summary


def data_of(page):
    return json.loads(page.partition('id="data">')[2].partition("</script>")[0])


@pytest.fixture
def written(detector, tmp_path):
    """The page without Plotly's own code."""

    def written(table, detector=detector, **options):
        whyodd.write_report(detector, table, tmp_path / "report.html", **options)
        return (tmp_path / "report.html").read_text("utf-8").partition("<script>")[0]

    return written


def test_nothing_is_told_of_unlisted_rows_or_ignored_columns(written, detector, staff):
    page = written(staff, top=0)
    flagged = detector.predict(staff) == -1
    assert set(re.findall(r"E\d+-Z", page)) == set(staff.filter(flagged)["staff_id"])
    assert "private-" not in page
    assert "diagnosis" not in page


def test_the_page_cannot_tell_apart_unlisted_values_in_one_bin(written, detector, staff):
    usual = detector.outlier_score(staff).argmin()
    moved = staff.clone()
    moved[int(usual), "income"] = staff["income"][int(usual)].replace(".00", ".37")
    assert written(moved, top=0) == written(staff, top=0)


def test_rows_past_the_charts_budget_are_still_listed(written, staff, monkeypatch):
    monkeypatch.setattr(summary, "CHART_BYTES", 6000)
    few, many = (written(staff, top=top) for top in (20, 200))
    assert many.count("<tr tabindex") == 200
    assert data_of(few)["details"] == data_of(many)["details"]


def test_a_shift_is_noted(written, staff):
    assert "has shifted" in written(staff.with_columns(age=pl.col("age") + 500))


def test_other_methods_and_arrays_have_a_report(written):
    table = np.random.default_rng(0).random((100, 4))
    page = written(table, whyodd.Autoencoder(hidden=2, epochs=1).fit(table))
    assert "Signed error" in page
    assert "Depends on" not in page


def test_a_broken_product_is_drawn_against_what_was_expected(written, bills, auditor):
    page = written(bills(), auditor)
    assert "Actual against expected" in page
    assert "total above or below expected" in page


def test_a_listed_row_gives_away_only_its_context_and_the_cells_in_its_reason(
    written, bills, auditor
):
    table = bills()
    page, typo = written(table, auditor, top=0), table.filter(kind="typo").row(0, named=True)
    assert all(typo[name] in page for name in ("bill_id", "date", "vendor"))
    assert typo["total"] not in page


def test_a_finding_in_an_id_has_a_reason_and_no_axis(written, bills, auditor):
    table = bills(2)
    table[5, "bill_id"] = "lost"
    page = written(table, auditor, top=0)
    assert "bill_id is lost" in page
    assert '"title":"bill_id"' not in page

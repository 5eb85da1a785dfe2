import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from whyodd import ColumnError, write_report
from whyodd.checks.margins import Margins
from whyodd.engine import scan as scanning
from whyodd.engine.scan import scan_table
from whyodd.engine.tables import Table
from whyodd.files import Batch, Source
from whyodd.report import wording
from whyodd.scoring import ranking


def in_batches(table):
    def read():
        for start in range(0, len(table), 60):
            yield Batch(table.slice(start, 60), np.arange(start, start + 60) + 2)

    return Table(Source("table", read()))


@pytest.mark.parametrize("with_out", [False, True])
def test_batches_give_what_the_whole_table_gives(detector, staff, with_out):
    out, cells = [], []
    found = scan_table(
        detector.model(),
        in_batches(staff),
        top=8,
        label="is_outlier",  # which most batches hold no outlier of
        out=out.append if with_out else None,
        cells=cells.append,
    )
    whole = detector.explain(staff, all_rows=True).sort("score", descending=True)
    assert found.findings.table.drop("line", "score", "rows").equals(whole.head(8).drop("score"))
    assert (found.findings.table["line"] - found.findings.table["row"] == 2).all()
    assert found.ids == whole["staff_id"].head(8).to_list()
    assert found.flagged == found.grouped == whole["flagged"].sum()
    assert found.is_outlier.tolist() == staff["is_outlier"].to_list()
    assert pl.concat(cells).equals(detector.explain_cells(staff))
    assert not with_out or pl.concat(out)["row"].to_list() == list(range(240))


def test_a_report_lists_every_flagged_row_beyond_the_top(detector, staff):
    found = scan_table(detector.model(), Table(staff), top=1, for_report=True)
    assert len(found.listed.scores) == found.flagged >= 4


def test_a_flood_of_flags_is_written_whole_and_summarised_in_part(detector, staff, monkeypatch):
    monkeypatch.setattr(scanning, "GROUPED_ROWS", 100)
    cells = []
    found = scan_table(
        detector.model(), in_batches(staff.with_columns(age=900)), top=3, cells=cells.append
    )
    assert found.flagged == pl.concat(cells)["row"].n_unique() == 240
    assert wording.patterns_scope(found) == " in the first 120 flagged rows"
    assert "'age'" in found.shift


def test_a_label_without_outliers_has_no_ranking(detector, staff):
    table = staff.filter(detector.predict(staff) > 0).with_columns(is_outlier=False)
    found = scan_table(detector.model(), Table(table), top=0, label="is_outlier")
    assert wording.measures(found) == {"Labelled outliers": "0"}


@pytest.mark.parametrize("exact_rows", [10**6, 1000])
def test_a_ranking_agrees_with_scikit_learn(monkeypatch, exact_rows):
    monkeypatch.setattr(ranking, "EXACT_ROWS", exact_rows)
    rng = np.random.default_rng(0)
    is_outlier = rng.random(20_000) < 0.05
    scores = rng.exponential(1 + 2 * is_outlier)
    found = ranking.Ranking.of(scores, is_outlier)
    assert found.auc == pytest.approx(roc_auc_score(is_outlier, scores), abs=1e-4)
    exact = average_precision_score(is_outlier, scores)
    assert found.average_precision == pytest.approx(exact, abs=1e-4)
    assert found.roc.shape[1] < 700
    assert np.trapezoid(*found.roc[::-1]) == pytest.approx(found.auc, abs=0.005)


def test_a_blank_label_is_named_by_its_row_in_the_whole_table(detector, staff):
    table = staff.with_columns(pl.col("is_outlier").cast(pl.String))
    table[200, "is_outlier"] = None
    with pytest.raises(ColumnError, match="1 of 240 rows, first in row 200"):
        scan_table(detector.model(), in_batches(table), top=1, label="is_outlier")


def test_a_report_assesses_each_row_once(detector, staff, monkeypatch, tmp_path):
    sizes, assess = [], Margins.assess
    monkeypatch.setattr(
        Margins, "assess", lambda self, cells: sizes.append(len(cells)) or assess(self, cells)
    )
    write_report(detector, staff, tmp_path / "report.html")
    assert sizes == [len(staff)]

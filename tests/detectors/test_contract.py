"""What every detector promises, whatever its method."""

import copy

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import clone

import whyodd
from whyodd.datasets import employees
from whyodd.detectors import METHODS, detector_class

SPIKE, TEXT, CHILD = 7, 11, 239


@pytest.fixture(scope="module")
def table():
    """Numbers, currency, categories, a date, an id and blanks."""
    row = pl.int_range(pl.len())
    return employees().select(
        pl.format("{}", row + 100).str.zfill(6).alias("staff_id"),
        "sex",
        pl.when(row % 17 != 3).then("age").alias("age"),
        pl.when(row % 23 != 5).then("city").alias("city"),
        pl.when(row == SPIKE)
        .then(pl.lit("$9,000,000.00"))
        .when(row == TEXT)
        .then(pl.lit("ask HR"))
        .otherwise("income")
        .alias("income"),
        (pl.date(2020, 1, 1) + pl.duration(days=row * 37 % 900)).alias("hired"),
    )


@pytest.fixture(scope="module", params=METHODS)
def fitted(request, table):
    return detector_class(request.param)().fit(table)


def test_a_spike_and_text_among_numbers_rank_high(fitted, table):
    scores = fitted.outlier_score(table)
    assert np.isfinite(scores).all()
    assert {SPIKE, TEXT} <= set(np.argsort(-scores)[:8])


def test_the_findings_name_the_cell(fitted, table):
    findings = fitted.explain(table, all_rows=True)
    assert findings.columns == ["row", "staff_id", "score", "flagged", "columns", "reason"]
    assert findings["staff_id"][TEXT] == "000111"
    assert findings["flagged"][TEXT]
    assert findings["reason"][TEXT].startswith("income is ask HR; expected a number")
    assert "income" in findings["columns"][SPIKE]
    assert findings["reason"].null_count() == 0
    np.testing.assert_array_equal(findings["score"], fitted.outlier_score(table))


def test_cell_scores_follow_the_callers_columns(fitted, table):
    cells = fitted.cell_scores(table)
    assert not cells[:, 0].any(), "an id is not learned from"
    assert cells[table["age"].is_null().to_numpy(), 2].max() < 1, "an ordinary blank is no fault"
    assert cells[TEXT].argmax() == table.columns.index("income")
    turned = fitted.cell_scores(table.select(reversed(table.columns)))
    np.testing.assert_array_equal(turned, cells[:, ::-1])


def test_a_score_depends_only_on_its_row(fitted, table):
    scores = fitted.outlier_score(table)
    order = np.random.default_rng(0).permutation(len(table))
    np.testing.assert_allclose(fitted.outlier_score(table[order]), scores[order], rtol=1e-5)
    np.testing.assert_allclose(fitted.outlier_score(table[CHILD]), scores[[CHILD]], rtol=1e-5)
    assert fitted.outlier_score(table.clear()).shape == (0,)
    assert fitted.explain(table.clear()).is_empty()


def test_the_scikit_learn_methods_agree(fitted, table):
    flagged = fitted.explain(table)["flagged"].to_numpy()
    np.testing.assert_array_equal(fitted.predict(table), np.where(flagged, -1, 1))
    np.testing.assert_array_equal(fitted.decision_function(table) < 0, flagged)
    np.testing.assert_array_equal(fitted.score_samples(table), -fitted.outlier_score(table))


def test_one_seed_fixes_everything(fitted, table):
    np.random.seed(1)
    before = np.random.get_state()[1].copy()
    again = clone(fitted).fit(table.to_pandas())
    np.testing.assert_array_equal(again.outlier_score(table), fitted.outlier_score(table))
    np.testing.assert_array_equal(np.random.get_state()[1], before)


def test_a_saved_model_gives_the_same_findings(fitted, table, tmp_path):
    fitted.save(tmp_path / "model.whyodd")
    loaded = whyodd.load(tmp_path / "model.whyodd")
    assert type(loaded) is type(fitted)
    assert_frame_equal(loaded.explain(table), fitted.explain(table), check_exact=True)


def test_trusted_rows_give_few_false_alarms(fitted):
    normal, fresh = (employees(600, random_state=s).drop("is_outlier")[:-1] for s in (1, 2))
    detector = clone(fitted).set_params(trusted=True, false_alarms=0.02).fit(normal)
    assert np.mean(detector.predict(fresh) == -1) <= 0.05


def test_only_the_rate_acts_after_the_fit(fitted, table, tmp_path):
    others = {"trusted": True, "random_state": 5, "ignore": ["age"], "activation": "relu"}
    others |= {"hidden": 3, "scaling": "standard", "neighbours": 2, "least_deviation": 1}
    changed = copy.copy(fitted)
    changed.set_params(**{name: others[name] for name in others.keys() & fitted.get_params()})
    changed.save(tmp_path / "model")
    for detector in (changed, whyodd.load(tmp_path / "model")):
        np.testing.assert_array_equal(detector.outlier_score(table), fitted.outlier_score(table))

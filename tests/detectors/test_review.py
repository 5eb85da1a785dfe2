"""Verdicts in Python. `bills` has surcharges, heavy parcels and words among the days."""

import copy

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import whyodd


def rows_of(table, kind):
    return table["kind"].eq(kind).arg_true().to_list()


def flagged(detector, table):
    return set(np.flatnonzero(detector.predict(table) == -1).tolist())


def reviewed(detector, table, verdicts):
    return copy.copy(detector).review(table, verdicts)


def test_no_verdict_changes_no_score(auditor, bills):
    same = reviewed(auditor, bills(), {})
    assert np.array_equal(same.outlier_score(bills(2)), auditor.outlier_score(bills(2)))


@pytest.mark.parametrize("kind", ["surcharge", "heavy"])
def test_fine_quiets_that_kind_next_month_and_nothing_else(auditor, bills, kind):
    now, later = bills(), bills(2)
    taught = reviewed(auditor, now, dict.fromkeys(rows_of(now, kind)[:3], False))
    before = flagged(auditor, later)
    assert set(rows_of(later, kind)) < before
    assert flagged(taught, later) == before - set(rows_of(later, kind))


def test_a_far_worse_case_the_other_side_and_a_second_fault_are_still_flagged(auditor, bills):
    now, later = bills(), bills(2)
    fine = rows_of(now, "surcharge")[:3] + rows_of(now, "heavy")[:3]
    taught = reviewed(auditor, now, dict.fromkeys(fine, False))
    later[1, "weight"], later[20, "days"] = 9000, "never"
    for row, times in (2, 2), (3, 0.88):
        later[row, "total"] = f"${times * later[row, 'units'] * later[row, 'price']:,.2f}"
    assert {1, 2, 3, 20} <= flagged(taught, later)
    assert taught.explain(later)["columns"][20].to_list() == ["days"]


def test_one_new_level_is_fine_alone_and_three_are_for_all(auditor, bills):
    now, later = bills(), bills(2)
    now[1, "vendor"], now[2, "vendor"], now[3, "vendor"] = "Fjord", "Gale", "Hoyt"
    later[1, "vendor"], later[2, "vendor"] = "Fjord", "Ibis"
    assert flagged(reviewed(auditor, now, {1: False}), later) & {1, 2} == {2}
    assert not flagged(reviewed(auditor, now, dict.fromkeys([1, 2, 3], False)), later) & {1, 2}


def test_a_problem_of_the_same_kind_and_size_keeps_it_flagged(auditor, bills):
    now, later = bills(), bills(2)
    lightest, *others = sorted(rows_of(now, "heavy"), key=lambda row: now[row, "weight"])
    taught = reviewed(auditor, now, {lightest: True} | dict.fromkeys(others, False))
    assert flagged(taught, now) & {lightest, *others} == {lightest}
    heaviest = later["weight"].arg_max()
    assert heaviest in flagged(taught, later)


def test_problem_lifts_similar_rows_that_no_check_objects_to(auditor, bills):
    now, later = bills(), bills(2)
    is_fraud = (pl.col("vendor") == "Acme") & (pl.col("price") > 165)
    known, hidden = (t.select(is_fraud).to_series().arg_true().to_list() for t in (now, later))
    taught = reviewed(auditor, now, dict.fromkeys(known[:8], True))
    lifted = flagged(taught, later) - flagged(auditor, later)
    assert len(set(hidden) - flagged(taught, later)) <= len(hidden) / 4
    assert len(lifted) < 3 * len(hidden)
    reason = taught.explain(later)["reason"][min(lifted & set(hidden))]
    assert reason.startswith("similar to rows that were marked as problems")
    assert "vendor is Acme" in reason


def test_problems_that_a_check_explains_flag_no_clean_row(auditor, bills):
    now, later = bills(), bills(2)
    taught = reviewed(auditor, now, dict.fromkeys(flagged(auditor, now), True))
    assert flagged(taught, later) == flagged(auditor, later)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([5, 10, 20, 30]), st.booleans()), min_size=2, max_size=4))
def test_only_each_rows_last_verdict_counts_in_any_order(auditor, bills, verdicts):
    table, stepwise = bills(), copy.copy(auditor)
    for row, verdict in verdicts:
        stepwise.review(table, {row: verdict})
    at_once = reviewed(auditor, table, dict(sorted(dict(verdicts).items())))
    assert stepwise.outlier_score(table) == pytest.approx(at_once.outlier_score(table), abs=0.01)


def test_the_model_file_keeps_what_was_learned_and_no_row(auditor, bills, tmp_path):
    now, later = bills(), bills(2)
    taught = reviewed(auditor, now, {10: True, 20: False, 170: False})
    taught.save(tmp_path / "model")
    loaded = whyodd.load(tmp_path / "model")
    assert np.array_equal(loaded.outlier_score(later), taught.outlier_score(later))
    assert loaded.explain(later[:0]).is_empty()
    held = (tmp_path / "model").read_bytes()
    secrets = "B1-0010", "B1-0020", "soon", now[10, "total"][1:]
    assert not [text for text in secrets if text.encode() in held]


def test_a_published_method_learns_from_an_array():
    table = np.random.default_rng(0).normal(size=(300, 4))
    detector = whyodd.Autoencoder(hidden=2, epochs=1, trusted=True).fit(table)
    table[:4, 0] = 30
    assert {0, 1, 2, 3} <= flagged(detector, table)
    assert not flagged(detector.review(table, {0: False, 1: False}), table) & {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("verdicts", "message"),
    [
        ({600: True}, "from 0 to 599"),
        ({-1: True}, "row -1"),
        ({"B1-0001": True}, "positions"),
        ({1: "fine"}, "cannot be 'fine'"),
        ({1: float("nan")}, "cannot be nan"),
        ([True, False], "Give a dict"),
    ],
)
def test_bad_verdicts_are_refused(auditor, bills, verdicts, message):
    with pytest.raises(whyodd.WhyoddError, match=message):
        reviewed(auditor, bills(), verdicts)


def pump(seed, faults=()):
    """A log in which each fault moves one sensor by so much for 40 rows."""
    rng, rows = np.random.default_rng(seed), 2000
    sensors = {
        name: 50 + lfilter([1], [1, -0.7], rng.normal(size=rows))
        for name in ("flow", "heat", "load")
    }
    for name, start, size in faults:
        sensors[name][start : start + 40] += size
    start = np.datetime64("2026-01-01", "ms") + np.timedelta64(2 * seed, "D")
    return pl.DataFrame({"time": start + np.arange(rows) * np.timedelta64(1, "m"), **sensors})


def test_a_verdict_on_any_row_of_an_episode_counts_for_it():
    detector = whyodd.Detector(time="time", trusted=True).fit(pump(0))
    now = pump(1, [("flow", 300, 15), ("flow", 900, 18), ("heat", 1500, 15)])
    later = pump(
        2, [("flow", 200, 17), ("heat", 700, 15), ("flow", 1200, 150), ("flow", 1700, -17)]
    )

    def starts():
        return [round(row, -2) for row in detector.episodes(later)["first_row"]]

    assert starts() == [200, 700, 1200, 1700]
    detector.review(now, {305: True, 930: False}).review(now, {333: False})
    assert len(detector.model().feedback.verdicts) == 2
    assert starts() == [700, 1200, 1700]
    assert detector.episodes(now)["first_row"].min() > 1000

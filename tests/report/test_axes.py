import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whyodd.columns import Schema
from whyodd.report.axes import LEFT_OUT, Axis, readings
from whyodd.report.style import shortened

rng = np.random.default_rng(0)
DAYS = [f"2026-01-{day:02}" for day in rng.integers(1, 29, 500)]


def axis_of(cells, marked, fitted=None):
    column = Schema.infer(pl.DataFrame({"x": cells if fitted is None else fitted})).used[0]
    return Axis.of(
        column, readings(column, pl.Series(cells)), readings(column, pl.Series([marked]))
    )


def tick_at_mark(axis):
    return axis.ticks[axis.marked[0]]


@pytest.mark.parametrize(
    ("cells", "marked", "tick"),
    [
        (rng.normal(50, 10, 500), 1e300, "higher"),
        (rng.normal(50, 10, 500), -np.inf, "not a number"),
        (rng.normal(50, 10, 500), np.nan, "blank"),
        (rng.lognormal(3, 2, 500), -5.0, "lower"),
        (10 ** rng.uniform(-200, 200, 500), 0.0, "lower"),
        (rng.integers(1, 4, 500), 2, "2"),
        (rng.integers(1, 4, 500), 5, "5"),
        ([7] * 500, 8, "higher"),
        (["on"] * 500, "off", "other"),
        (DAYS, "2015-01-01", "earlier"),
        ([f"{hour:02}:30" for hour in rng.integers(8, 12, 500)], "23:00", "higher"),
        (rng.choice(["a", "b"], 500), "new", "other"),
        ([f"level {n:02}" for n in range(50)] * 10, "level 49", "level 49"),
    ],
)
def test_a_marked_row_has_a_named_place_on_a_short_axis(cells, marked, tick):
    axis = axis_of(cells, marked)
    assert tick_at_mark(axis) == tick
    assert axis.size < 50
    assert axis.crowd.min() >= 0


def test_ticks_are_round_and_in_the_users_style():
    axis = axis_of([f"${amount:,.2f}" for amount in rng.uniform(1234, 9876, 500)], "$5,000.00")
    assert all(text.startswith("$") and text.endswith("00") for text in axis.ticks.values())


def test_a_skewed_column_is_spread_over_its_bins():
    assert np.bincount(axis_of(rng.lognormal(3, 2, 500), 1.0).crowd).max() < 150


def test_blank_rows_are_drawn_only_beside_a_blank_marked_row():
    cells = [None, *rng.normal(size=99)]
    assert axis_of(cells, 0.5).crowd[0] == LEFT_OUT
    axis = axis_of(cells, np.nan)
    assert axis.crowd[0] == axis.marked[0]


def test_dates_after_the_fitted_period_are_drawn():
    later = [day.replace("-01-", "-02-") for day in DAYS]
    assert any("2026-02" in text for text in axis_of(later, later[0], DAYS).ticks.values())


def test_text_among_numbers_lies_apart_from_the_blanks():
    axis = axis_of([None, *map(str, rng.normal(size=99))], "soon")
    assert tick_at_mark(axis) == "not a number"
    assert axis.crowd[0] == LEFT_OUT


def test_a_break_parts_a_far_value_from_the_rest_and_a_log_scale_is_known():
    far, skewed = axis_of(rng.normal(50, 10, 500), 1e6), axis_of(rng.lognormal(3, 2, 500), 20.0)
    assert far.crowd.max() < far.breaks[0] < far.marked[0]
    assert (far.is_log, skewed.is_log) == (False, True)


@given(st.lists(st.text("ab_", max_size=3), min_size=2, max_size=5, unique=True))
def test_long_names_that_differ_in_one_place_stay_apart(middles):
    short = shortened([f"a_very_long_sensor_name_{part}." + "x" * 20 for part in middles], 16)
    assert len(set(short)) == len(middles)
    assert max(map(len, short)) <= 16

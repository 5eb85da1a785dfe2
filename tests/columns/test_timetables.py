"""Times of day that are written as plain numbers, and the parts of a date beside a log's time."""

import numpy as np
import polars as pl
import pytest

from whyodd import Detector, load
from whyodd.columns import Kind, Schema


@pytest.fixture
def arrivals(rng):
    """From 07:00 until after midnight, as 700 to 2359 and then 0 to 19."""
    minutes = rng.integers(7 * 60, 24 * 60 + 20, 3000) % 1440
    return pl.Series("arrival", minutes // 60 * 100 + minutes % 60)


@pytest.mark.parametrize(
    "spell", [pl.first(), pl.first() * 1.0, pl.first().cast(pl.String).str.zfill(4)]
)
def test_a_time_after_midnight_is_no_slip_of_the_unit(arrivals, spell, tmp_path):
    arrivals[7] = 1275
    table = arrivals.to_frame().select(spell)
    Detector().fit(table).save(tmp_path / "model")
    [(row, reason)] = (
        load(tmp_path / "model").explain(table).filter("flagged")["row", "reason"].rows()
    )
    assert (row, reason) == (7, "arrival is 1275; expected a time")


def test_other_whole_numbers_stay_numbers(rng):
    table = pl.DataFrame(
        {
            "count": rng.integers(0, 2400, 3000),
            "price": 50 * rng.integers(0, 48, 3000),
            "age": rng.integers(0, 60, 3000),
            "room": 100 * rng.integers(1, 9, 3000) + rng.integers(1, 41, 3000),
        }
    )
    assert {column.kind for column in Schema.infer(table).columns} == {Kind.NUMBER}


def test_a_new_month_is_no_fault_of_a_log(rng):
    hours = np.arange(24 * 360)
    table = pl.DataFrame(
        {
            "time": np.datetime64("2026-01-01", "ms") + 3_600_000 * hours,
            "heat": (5 * np.sin(2 * np.pi * hours / 24) + rng.normal(size=len(hours))).round(1),
        }
    ).with_columns(Month=pl.col("time").dt.month(), day=pl.col("time").dt.day())
    detector = Detector().fit(table)
    assert detector.episodes(table).is_empty()


def test_no_reason_expects_a_time_past_the_end_of_the_day(scan, rng):
    planned, delay = rng.integers(8 * 60, 20 * 60, 2000), rng.integers(0, 90, 2000)
    planned[5], delay[5] = 19 * 60, 11 * 60

    def clock(minutes):
        return [f"{own // 60 % 24:02}:{own % 60:02}" for own in minutes]

    reasons = scan({"planned": clock(planned), "delay": delay, "actual": clock(planned + delay)})
    assert "23:59" not in reasons[5]


def test_a_column_is_whole_whatever_its_spread():
    table = pl.DataFrame({f"up to {top}": np.arange(1000) % top for top in range(5, 90)})
    assert all(column.is_whole for column in Schema.infer(table).columns)

"""An episode says nothing of a sensor that is not so."""

import re

import numpy as np
import polars as pl

from whyodd import Detector, plot


def test_neither_an_episode_nor_its_chart_expects_a_negative_count(rng):
    errors = rng.poisson(1, 3000)
    errors[2500] = 60
    table = pl.DataFrame(
        {"time": np.datetime64("2026-01-01", "ms") + 60_000 * np.arange(3000), "errors": errors}
    )
    detector = Detector(time="time").fit(table[:2000])
    assert "errors reached 60; expected 0 to 4" in detector.episodes(table)["reason"].to_list()
    place = detector.episodes(table)["score"].arg_max()
    lower_edge = plot.timeline(detector, table, place).data[0].y
    assert min(lower_edge) == 0


def test_one_wild_reading_is_not_blamed_on_the_sensors_that_follow_it(rng):
    wind = np.convolve(rng.normal(size=3019), np.ones(20), "valid") + rng.normal(0, 1, 3000)
    chill = np.roll(wind, 1) + rng.normal(0, 3, 3000)
    wind[2500] = 2000
    time = np.datetime64("2026-01-01", "ms") + 60_000 * np.arange(3000)
    table = pl.DataFrame({"time": time, "wind": wind.round(1), "chill": chill.round(1)})
    worst = (
        Detector(time="time").fit(table[:2000]).episodes(table).sort("score").row(-1, named=True)
    )
    assert worst["reason"].startswith("wind reached 2000.0")
    assert "forecast" not in worst["reason"]


def gauge_log(rng, is_astir):
    """An hourly log with one sensor that has a daily cycle, and one that rests at 0."""
    hours = np.arange(4000)
    return pl.DataFrame(
        {
            "time": np.datetime64("2026-01-01", "ms") + 3_600_000 * hours,
            "air": (10 + 5 * np.sin(2 * np.pi * hours / 24) + rng.normal(0, 0.5, 4000)).round(1),
            "gauge": (is_astir * rng.exponential(2, 4000)).round(1),
        }
    )


def test_a_shower_is_no_fault_of_a_rain_gauge(rng):
    is_raining = np.repeat(rng.random(500) < 0.06, 8)
    table = gauge_log(rng, is_raining)
    findings = Detector(time="time").fit(table).explain(table)
    assert findings["flagged"].sum() < 0.1 * is_raining.sum()


def test_a_short_bias_is_told_at_its_own_size_and_length(rng):
    table = pl.DataFrame(rng.normal(20, 0.3, (4000, 8)).round(2), list("abcdefgh")).with_columns(
        pl.col("a") + 2 * pl.int_range(4000).is_between(3000, 3030),
        time=np.datetime64("2026-01-01", "ms") + 60_000 * np.arange(4000),
    )
    [reason] = Detector(time="time").fit(table[:2500]).episodes(table[2500:])["reason"]
    mean, minutes = re.match(r"a averaged ([\d.]+) for (\d+) minutes", reason).groups()
    assert abs(float(mean) - 22) < 0.25 and 28 <= int(minutes) <= 34


def test_one_long_burst_of_a_resting_sensor_is_a_fault(rng):
    hours = np.arange(4000)
    table = gauge_log(rng, (hours >= 3000) & (hours < 3200))
    assert (Detector().fit(table).predict(table)[3000:3200] < 0).mean() > 0.7

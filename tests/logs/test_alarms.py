"""Flags start and end with their fault, and what a working machine does raises none."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyodd import Detector
from whyodd.series.memory import Batch

VIBRATION = pl.col("vibration")


def flags(table, fit_rows=None, **options):
    return np.flatnonzero(Detector(**options).fit(table[:fit_rows]).predict(table) < 0)


@pytest.mark.parametrize(("size", "rows"), [(3, 30), (2, 1), (100, 1), (1, 200)])
def test_flags_and_the_episode_end_with_the_fault(watcher, clean, spoil, size, rows):
    table = spoil(clean, "vibration", 3200, 3199 + rows, VIBRATION + size)
    flagged = np.flatnonzero(watcher.predict(table) < 0)
    assert 3200 <= flagged[0] <= 3203 and (flagged > 3199 + rows).sum() <= 3
    episode = watcher.episodes(table).select("first_row", "last_row", "kind", "where")
    assert episode.rows() == [(3200, 3199 + rows, "level", None)]


@pytest.mark.parametrize("value", [3.01, 3.0, 0.0])
def test_a_stuck_sensor_stays_a_fault(watcher, clean, spoil, value):
    episodes = watcher.episodes(spoil(clean, "vibration", 2000, 4032, value))
    assert episodes.select("first_row", "last_row", "kind").rows() == [(2000, 4031, "frozen")]


@pytest.mark.parametrize(("size", "is_plausible"), [(1, True), (30, False)])
def test_only_a_plausible_level_becomes_normal(watcher, clean, spoil, size, is_plausible):
    table = spoil(clean, "vibration", 2000, 4032, VIBRATION + size)
    [(last, reason)] = watcher.episodes(table).select("last_row", "reason").rows()
    assert (last < 2700) == ("counts as normal" in reason) == is_plausible


def test_an_outage_starts_with_the_last_row_before_it(watcher, clean):
    episode = watcher.episodes(pl.concat([clean[:3000], clean[3048:]])).row(0, named=True)
    assert (episode["start"], episode["end"]) == (clean[2999, "time"], clean[3048, "time"])
    assert episode["kind"] == "gap"


def test_one_wrong_time_flags_one_row(watcher, clean, spoil):
    table = spoil(clean, "time", 3000, 3000, pl.col("time") - dt.timedelta(days=2))
    assert np.flatnonzero(watcher.predict(table) < 0).tolist() == [3000]


def test_an_export_with_fewer_decimals_is_no_fault(clean, rng):
    table = clean.with_columns(pressure=rng.normal(2.9764, 0.001, 4032).round(6))
    later = table[2880:].with_columns(pl.col("pressure").round(2), pl.col("room").round(1))
    assert (Detector().fit(table[:2880]).predict(later) < 0).sum() <= 3


def test_zeros_at_night_are_no_fault_but_a_hold_by_day_is(clean, rng):
    sun = np.sin(2 * np.pi * (np.arange(4032) / 288 - 0.25)).clip(0)
    power = (sun * rng.normal(100, 5, 4032)).round(1)
    power[3300:3325] = power[3300]
    table = clean.select("time", power=power)
    episodes = Detector().fit(table).episodes(table)
    assert episodes.select("first_row", "last_row", "kind").rows() == [(3300, 3324, "frozen")]


def test_angles_wrap_and_counters_reset_on_their_schedule(clean, rng, spoil):
    table = clean.select(
        "time",
        heading=(rng.normal(0, 6, 4032).cumsum() % 360).round(1),
        today=(pl.col("load").cum_sum().over(pl.col("time").dt.date()) / 12).round(1),
    )
    table = spoil(table, "today", 3300, 3455, pl.col("today") - table[3300, "today"])
    episodes = Detector().fit(table[:2880]).episodes(table)
    assert episodes.select("first_row", "last_row").rows() == [(3300, 3300)]


@pytest.mark.parametrize("start", ["2026-03-08", "2026-10-04"])
@pytest.mark.parametrize("written", ["with a zone", "with offsets", "as local time"])
def test_cycles_follow_the_local_clock(rng, start, written):
    times = pd.date_range(start, periods=1400, freq="30min", tz="Europe/Berlin")
    load = 100 + 80 * ((times.hour >= 8) & (times.hour < 18)) + rng.normal(0, 3, 1400)
    spellings = {"with offsets": times.astype(str), "as local time": times.tz_localize(None)}
    table = pd.DataFrame({"time": spellings.get(written, times), "load": load.round(3)})
    assert len(flags(table, 950, time="time")) == 0


def test_daily_figures_have_their_calendar_and_their_growth(rng):
    days = pd.date_range("2022-01-01", periods=1100)
    calendar = np.where(days.day_of_week > 4, 1.5, 1) * np.where(days.month == 12, 1.6, 1)
    sales = (1000 + np.arange(1100)) * calendar * np.where(days.day == 15, 2, 1)
    sales *= rng.lognormal(0, 0.05, 1100)
    sales[600] *= 3
    flagged = flags(pd.DataFrame({"day": days, "sales": sales.round(2)}))
    assert 600 in flagged and len(flagged) <= 3


def test_a_wave_of_an_epidemic_is_no_fault(rng):
    cases = rng.poisson(20 + 3000 * np.exp(-np.square((np.arange(700) - 450) / 35)))
    cases[440] *= 10
    table = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=700), "cases": cases})
    assert flags(table).tolist() == [440]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(machines=st.lists(st.integers(0, 3), min_size=2, max_size=30), cut=st.integers(1, 29))
def test_machines_that_are_followed_together_never_mix(machines, cut):
    table = pl.DataFrame({"machine": machines}).with_columns(value=pl.int_range(pl.len()) + 1.0)
    table = table.with_columns(
        sum=pl.col("value").rolling_sum(3, min_samples=1).over("machine"),
        total=pl.col("value").cum_sum().over("machine"),
        before=pl.col("value").shift(fill_value=0).over("machine"),
    )
    memory = {}
    for piece in filter(len, (table[:cut], table[cut:])):
        piece = piece.sort("machine", maintain_order=True)
        batch, values = Batch(piece["machine"].to_numpy(), memory), piece["value"].to_numpy()
        assert 3 * batch.sums("a", values, 3).mean(3) == pytest.approx(piece["sum"].to_numpy())
        assert batch.total("b", values).tolist() == piece["total"].to_list()
        assert batch.before("c", values, default=0).tolist() == piece["before"].to_list()

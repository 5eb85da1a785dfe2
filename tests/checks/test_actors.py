"""Rows that are ordinary one by one, and odd together for their host or vendor."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import whyodd
from whyodd.actors import activity
from whyodd.actors.deviations import poisson_rate, poisson_variance
from whyodd.engine import tables

START, HOUR = np.datetime64("2026-01-01", "ms"), 3600


def at(seconds):
    return START + (1000 * np.asarray(seconds)).astype("timedelta64[ms]")


def traffic(seed=0, first_day=0, rows=12_000):
    """Three days of connections by 24 hosts. Those with an odd number keep office hours."""
    rng = np.random.default_rng(seed)
    host, server = rng.integers(24, size=rows), rng.zipf(1.4, rows) % 150
    hours = np.where(host % 2, rng.uniform(9, 18, rows), rng.uniform(0, 24, rows))
    seconds = (HOUR * (hours + 24 * (first_day + rng.integers(3, size=rows)))).round()
    sources, targets = [f"10.0.0.{n}" for n in host], [f"198.51.100.{n}" for n in server]
    return pl.DataFrame({"time": at(seconds), "source": sources, "target": targets}).sort("time")


def planted(table, seconds, **cells):
    """The table with further rows, in time order; and which rows those are."""
    extra = table[: len(seconds)].with_columns(time=at(seconds))
    extra = extra.with_columns(
        pl.Series(name, np.resize(v, len(extra))) for name, v in cells.items()
    )
    both = pl.concat([table, extra]).with_columns(is_extra=pl.int_range(pl.len()) >= len(table))
    both = both.sort("time", maintain_order=True)
    return both.drop("is_extra"), both["is_extra"].to_numpy()


def one_episode(table, is_extra, fit=None, share=0.9):
    detector = whyodd.Detector().fit(table if fit is None else fit)
    flags = detector.explain(table)["flagged"].to_numpy()
    assert flags[is_extra].mean() >= share
    assert flags[~is_extra].mean() < 0.005
    [episode] = detector.episodes(table).drop_nulls("where").to_dicts()
    return episode


@pytest.fixture(scope="module")
def burst():
    seconds = 35 * HOUR + 20 + np.arange(240) / 3
    return planted(traffic(), seconds, source="10.0.0.8", target="198.51.100.3")


@pytest.fixture(scope="module")
def fitted():
    return whyodd.Detector().fit(traffic())


@pytest.mark.parametrize("seed", [1, 2])
def test_clean_traffic_has_no_episode_now_or_later(fitted, seed):
    table = traffic(seed)
    assert whyodd.Detector().fit(table).episodes(table).is_empty()
    assert fitted.episodes(traffic(seed, first_day=3)).drop_nulls("where").is_empty()


def test_a_burst_is_told_once_and_can_be_counted(burst):
    table, is_extra = burst
    episode = one_episode(table, is_extra)
    assert episode["kind"] == "burst"
    assert episode["where"].startswith("source is 10.0.0.8")
    inside = table.filter(pl.col("time").is_between(episode["start"], episode["end"]))
    assert 240 <= episode["rows"] <= len(inside.filter(source="10.0.0.8"))
    assert f"has {episode['rows']} rows in " in episode["reason"]


def test_slices_make_no_difference(burst, fitted, monkeypatch):
    whole = fitted.explain(burst[0]), fitted.episodes(burst[0])
    monkeypatch.setattr(tables, "SLICE_CELLS", 1 << 12)
    assert_frame_equal(fitted.explain(burst[0]), whole[0])
    assert_frame_equal(fitted.episodes(burst[0]), whole[1])


def test_of_too_long_a_table_the_latest_rows_are_totalled(burst, fitted, monkeypatch, caplog):
    monkeypatch.setattr(activity, "MOST_ENTRIES", 8000)
    table = burst[0].sample(fraction=1, shuffle=True, seed=0)
    whole = fitted.episodes(table).drop_nulls("where")
    assert "10.0.0.8" in whole["where"].item()
    assert caplog.messages[0].startswith("Only the rows since 2026-01-0")
    monkeypatch.setattr(tables, "SLICE_CELLS", 1 << 12)
    assert_frame_equal(fitted.episodes(table).drop_nulls("where"), whole)


@pytest.mark.parametrize("has_numbers", [False, True])
def test_the_time_and_the_actor_can_be_named(burst, rng, has_numbers):
    table = burst[0].rename({"source": "a", "target": "b"}).select("time", "b", "a")
    table = table.with_columns(size=rng.lognormal(size=len(table))) if has_numbers else table
    found = whyodd.Detector(time="time", by="a").fit(table).episodes(table)
    assert found["where"].item().startswith("a is 10.0.0.8")


def test_without_the_time_there_is_no_burst(burst):
    assert whyodd.Detector(time=False).fit(burst[0]).episodes(burst[0]).is_empty()


def test_many_targets(rng):
    targets = [f"198.51.100.{n}" for n in range(100)]
    seconds = 58 * HOUR + rng.integers(1800, size=100)
    episode = one_episode(*planted(traffic(), seconds, source="10.0.0.12", target=targets))
    assert (episode["kind"], episode["where"]) == ("spread", "source is 10.0.0.12")


def test_a_call_on_the_clock_is_odd_unless_the_fit_knew_it(rng):
    seconds = 700 + 900 * np.arange(280) + rng.integers(-20, 20, 280)
    pair = {"source": "10.0.0.14", "target": "198.51.100.149"}
    table, is_extra = planted(traffic(), seconds, **pair)
    episode = one_episode(table, is_extra)
    assert episode["kind"] == "rhythm"
    assert "one every 15 minutes" in episode["reason"]
    later, _ = planted(traffic(1, first_day=3), 72 * HOUR + seconds, **pair)
    assert whyodd.Detector().fit(table).episodes(later).drop_nulls("where").is_empty()


def test_two_hosts_that_call_each_other_on_the_clock_are_quiet():
    seconds, hosts = 700 + 450 * np.arange(560), ["10.0.0.14", "10.0.0.16"]
    table, _ = planted(traffic(), seconds, source=hosts, target=hosts[::-1])
    assert "rhythm" not in whyodd.Detector().fit(table).episodes(table)["kind"]


def test_an_office_host_at_night_in_one_later_day():
    day = traffic(1, first_day=3).filter(pl.col("time") < dt.datetime(2026, 1, 5))
    table, is_extra = planted(day, 75 * HOUR + np.array([5, 900]), source="10.0.0.1")
    episode = one_episode(table, is_extra, fit=traffic())
    assert episode["reason"] == (
        "source 10.0.0.1 has 2 rows in the hour from 03:00; "
        "it is otherwise not active from 18:00 to 08:59"
    )


def test_a_busy_host_falls_silent(fitted):
    is_host = pl.col("source") == "10.0.0.4"
    table = traffic().filter(~is_host | (pl.col("time") < dt.datetime(2026, 1, 3)))
    [episode] = whyodd.Detector().fit(table).episodes(table).to_dicts()
    assert (episode["kind"], episode["where"]) == ("silence", "source is 10.0.0.4")
    assert (episode["first_row"], episode["rows"]) == (None, 0)
    later = fitted.episodes(traffic(1, first_day=3).filter(~is_host)).drop_nulls("where")
    assert later["kind"].to_list() == ["silence"]


def test_a_monitor_sees_a_burst_as_it_comes(burst, fitted):
    table = burst[0].with_columns(pl.col("time") + dt.timedelta(days=3))[:7000]
    monitor = fitted.monitor()
    flags = pl.concat([monitor.explain(piece) for piece in table.iter_slices(1000)])["flagged"]
    assert flags.to_numpy()[burst[1][:7000]].mean() > 0.9
    assert "10.0.0.8" in monitor.episodes().drop_nulls("where")["where"].item()


@pytest.mark.parametrize("by", ["reason", "first_row"])
def test_a_verdict_quiets_an_episode_and_no_other_hosts(burst, by):
    table, _ = burst
    detector = whyodd.Detector().fit(table)
    detector.review(table, {detector.episodes(table)[by].item(): False})
    assert detector.episodes(table).is_empty()
    assert detector.explain(table)["flagged"].sum() < 20
    other, _ = planted(traffic(), np.full(200, 59 * HOUR), source="10.0.0.9")
    assert detector.episodes(other)["where"].to_list() == ["source is 10.0.0.9"]


def test_the_model_names_no_host_and_judges_alike(burst, fitted, tmp_path):
    fitted.save(path := tmp_path / "model")
    assert b"10.0.0." not in path.read_bytes()
    later = burst[0].with_columns(pl.col("time") + dt.timedelta(days=3))
    assert_frame_equal(whyodd.load(path).episodes(later), fitted.episodes(later))


def test_the_logarithm_of_a_poisson_count(rng):
    for rate in (0.3, 4, 200):
        counts = rng.poisson(rate, 200_000)
        logs = np.log(counts[counts > 0])
        assert poisson_rate(logs.mean()) == pytest.approx(rate, rel=0.03)
        assert poisson_variance(logs.mean()) == pytest.approx(logs.var(), rel=0.05)

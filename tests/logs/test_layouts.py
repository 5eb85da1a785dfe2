"""Logs as they come: one reading a line, with the time in an index, overlapping or shuffled."""

import numpy as np
import polars as pl
import pytest

import whyodd
from whyodd import Detector

TIME = pl.col("time")


@pytest.fixture(scope="module")
def lines(faulty):
    table = faulty.unpivot(index="time", variable_name="tag")
    jitter = np.random.default_rng(0).integers(0, 20, len(table)).astype("timedelta64[s]")
    return table.with_columns(TIME + pl.Series(jitter.astype("timedelta64[ms]"))).sort("time")


@pytest.fixture(scope="module")
def historian(lines):
    return Detector().fit(lines)


@pytest.mark.parametrize("order", [["time"], ["tag", "time"]])
def test_one_reading_a_line_is_judged_as_the_wide_table(historian, lines, faulty, order):
    found, wide = historian.episodes(lines.sort(order)), Detector().fit(faulty).episodes(faulty)
    assert found["columns"].list.first().to_list() == ["vibration", "current", "room"]
    assert found["kind"].equals(wide["kind"])
    assert (found["start"] - wide["start"]).dt.total_minutes().abs().max() <= 10


def test_only_the_lines_of_the_sensor_at_fault_are_flagged(historian, lines, tmp_path):
    historian.save(tmp_path / "model")
    flagged = lines.filter(whyodd.load(tmp_path / "model").predict(lines) < 0)
    assert set(flagged.filter(TIME.dt.day() == 11)["tag"]) == {"vibration"}


def test_a_monitor_of_lines_gives_the_scores_of_one_run(historian, lines):
    monitor, later = historian.monitor(), lines[14_000:18_000]
    scores = pl.concat([monitor.explain(piece) for piece in later.iter_slices(1500)])["score"]
    assert scores.to_numpy() == pytest.approx(historian.outlier_score(later), abs=1e-2)


def test_a_tag_that_pauses_or_stops_is_an_episode(historian, lines):
    pauses = (pl.col("tag") == "room") & (TIME.dt.day() == 3)
    stops = (pl.col("tag") == "load") & (TIME.dt.day() > 6)
    episodes = historian.episodes(lines[:11_000].filter(~pauses & ~stops))
    assert episodes["columns"].to_list() == [["room"], ["load"]]
    assert episodes["kind"].to_list() == ["silence", "silence"]


def test_the_time_may_be_the_index(faulty):
    table = faulty[2200:3200].to_pandas().set_index("time")
    detector = Detector().fit(table)
    assert detector.episodes(table)["kind"].tolist() == ["frozen"]
    assert detector.cell_scores(table).shape == table.shape


def test_an_index_that_makes_no_log_stays_out(faulty, rng):
    table = faulty[:300].select("time", a=rng.normal(size=300), b=rng.normal(size=300)).to_pandas()
    assert Detector().fit(table.set_index("time")).feature_names_in_.tolist() == ["a", "b"]


def test_exports_that_overlap_hide_no_fault(faulty):
    table = pl.concat([faulty[:2288], faulty[2000:3200]])
    assert "frozen" in Detector().fit(table).episodes(table)["kind"]


def test_a_shuffled_log_gets_a_hint(clean):
    shuffled = clean[:500].sample(fraction=1, shuffle=True, seed=0)
    assert "--time (time=) 'time'" in Detector().fit(shuffled).schema_.notes[-1]
    assert not Detector(time=False).fit(shuffled).schema_.notes


def test_a_metric_that_was_flat_is_a_log_when_told(clean):
    table = clean[:600].select("time", errors=40.0 * pl.int_range(600).is_between(500, 504))
    episodes = Detector(time="time").fit(table[:400]).episodes(table)
    assert episodes.select("first_row", "last_row").rows() == [(500, 504)]

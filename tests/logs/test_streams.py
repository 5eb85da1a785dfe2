"""A log's scores do not depend on how its rows arrive."""

import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import whyodd
from whyodd.engine import tables
from whyodd.findings import episodes


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(cuts=st.lists(st.integers(0, 1500), max_size=5))
def test_any_pieces_score_as_the_whole_and_never_by_later_rows(watcher, faulty, cuts):
    table, monitor, edges = faulty.tail(1500), watcher.monitor(), [0, *sorted(cuts)]
    parts = [monitor.explain(table[a:b]) for a, b in zip(edges, [*edges[1:], 1400], strict=True)]
    found = pl.concat(parts)
    whole = watcher.explain(table).head(len(found))
    assert_frame_equal(found.select("row", "score"), whole.select("row", "score"), abs_tol=1e-2)


def test_a_monitor_stops_growing(watcher, clean, monkeypatch):
    monkeypatch.setattr("whyodd.engine.monitor.REMEMBERED", 500)
    monitor, sizes = watcher.monitor(), []
    for part in clean.head(4000).iter_slices(1000):
        monitor.explain(part)
        sizes.append(len(pickle.dumps(monitor)))
    assert max(sizes) - min(sizes) < 1000


def test_batch_edges_and_direction_change_nothing(watcher, faulty, monkeypatch):
    scores, whole = watcher.outlier_score(faulty), watcher.episodes(faulty)
    monkeypatch.setattr(tables, "SLICE_CELLS", 1)
    monkeypatch.setattr(episodes, "HELD_ROWS", 10)
    assert_frame_equal(watcher.episodes(faulty), whole, abs_tol=1e-2)
    assert watcher.outlier_score(faulty.reverse())[::-1] == pytest.approx(scores, abs=1e-2)
    same = "start", "end", "rows", "reason"
    assert_frame_equal(watcher.episodes(faulty.reverse()).select(same), whole.select(same))


def test_a_long_log_is_sampled_in_stretches(monkeypatch):
    monkeypatch.setattr(tables, "SAMPLE_ROWS", 5000)
    table = whyodd.datasets.machine_log(60)
    flags = whyodd.Detector(label="is_outlier").fit(table).predict(table) < 0
    assert flags[table["is_outlier"].to_numpy()].mean() > 0.8
    assert flags[:-1100].sum() <= 10


def fleet(rng, machines, rows, minutes):
    """Each machine has a level of its own, and all share a daily cycle."""
    step, machine = np.divmod(np.arange(machines * rows), machines)
    cycle = np.sin(2 * np.pi * step * minutes / 1440)
    sensors = {
        name: (rng.normal(20, 1, machines)[machine] + rng.normal(cycle, 0.3)).round(3)
        for name in ("heat", "load", "flow")
    }
    time = np.datetime64("2026-01-01", "ms") + 60_000 * minutes * step
    return pl.DataFrame({"time": time, "machine": [f"pump {n}" for n in machine], **sensors})


def test_the_sample_of_a_large_fleet_tells_a_level_from_the_cycle(monkeypatch, rng):
    monkeypatch.setattr(tables, "SAMPLE_ROWS", 8000)
    table = fleet(rng, machines=30, rows=3000, minutes=1)
    detector = whyodd.Detector().fit(table)
    assert detector.episodes(table)["rows"].sum() < 0.005 * len(table)


@pytest.mark.parametrize("by", [None, "machine"])
def test_a_fleet_is_a_log_however_few_rows_of_a_machine_are_sampled(monkeypatch, rng, by):
    monkeypatch.setattr(tables, "SAMPLE_ROWS", 1500)
    table = fleet(rng, machines=200, rows=100, minutes=60)
    assert "machine" in whyodd.Detector(by=by).fit(table).episodes(table[:2000])


def test_a_fleet_scores_alike_in_short_slices(monkeypatch, rng):
    table = fleet(rng, machines=5, rows=700, minutes=60)
    detector = whyodd.Detector().fit(table)
    whole = detector.outlier_score(table)
    monkeypatch.setattr(tables, "SLICE_CELLS", 1)
    assert detector.outlier_score(table) == pytest.approx(whole, abs=1e-2)


def test_a_saved_model_judges_alike_and_a_sensor_may_be_dropped(watcher, faulty, tmp_path):
    watcher.save(tmp_path / "model")
    loaded = whyodd.load(tmp_path / "model")
    assert np.array_equal(loaded.outlier_score(faulty), watcher.outlier_score(faulty))
    fewer = loaded.episodes(faulty.drop("vibration"), without=["vibration"])
    assert [names[0] for names in fewer["columns"]] == ["current", "room"]


def test_wild_and_missing_cells_get_finite_scores(watcher, clean, spoil):
    table = spoil(clean.head(900), "vibration", 100, 100, 1e30)
    table = spoil(spoil(table, "time", 500, 500, None), "load", 600, 600, float("inf"))
    scores = watcher.outlier_score(table)
    assert np.isfinite(scores).all() and (scores[[100, 500, 600]] > 3).all()
    assert (scores[700:] < 3).all()
    assert watcher.episodes(table)["first_row"].to_list() == [100, 600, 500]  # 500 has no time
    assert watcher.episodes(table.head(0)).is_empty() and watcher.outlier_score(table[:1]) < 3


def test_a_reviewed_model_is_monitored_as_in_a_whole_run(faulty):
    detector = whyodd.Detector().fit(faulty[:2880])
    detector.review(faulty, {3040: False, 3832: True})
    monitor = detector.monitor()
    pieces = pl.concat([monitor.explain(piece) for piece in faulty.iter_slices(700)])
    assert pieces["flagged"].equals(detector.explain(faulty)["flagged"])

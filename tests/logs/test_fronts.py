import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import whyodd
from whyodd import plot
from whyodd.cli.commands import app
from whyodd.report.timeline import SPANS, Curve


def test_the_command_lists_and_writes_episodes(faulty, tmp_path):
    faulty.write_csv(path := tmp_path / "log.csv")
    done = CliRunner().invoke(app, ["scan", str(path), "--episodes", str(tmp_path / "e.csv")])
    assert "a log in time order" in done.output and "3 episodes" in done.output
    assert "vibration stayed at 3.01" in done.output
    written = pl.read_csv(tmp_path / "e.csv")
    assert written.columns[:4] == ["first_row", "last_row", "start", "end"] and len(written) == 3


def test_a_timeline_marks_episodes_and_draws_the_band(watcher, faulty):
    overview = plot.timeline(watcher, faulty)
    assert len(overview.data[0].x) < len(faulty) and len(overview.data[1].x) == 3
    assert max(overview.data[0].y) == pytest.approx(watcher.outlier_score(faulty).max(), rel=0.01)
    low, high, line = (np.array(own.y) for own in plot.timeline(watcher, faulty, 0).data[:3])
    assert ((low < line) & (line < high)).mean() > 0.9 and (line == 3.01).sum() > 30
    with pytest.raises(whyodd.WhyoddError, match="no episode 3"):
        plot.timeline(watcher, faulty, 3)


def test_thinning_keeps_the_peaks(rng):
    measures = rng.normal(size=100_000)
    measures[[123, 77_777]] = 50, -50
    thin = Curve(np.arange(100_000.0), measures, measures * 0, measures * 0).thinned(0, 100_000)
    assert len(thin.times) == 2 * SPANS and {123, 77_777} <= set(thin.times)


def test_a_report_keeps_a_sensors_name_as_text(faulty, tmp_path):
    table = faulty.slice(2200, 1000).rename({"vibration": "<img src=x>"})
    whyodd.write_report(whyodd.Detector().fit(table), table, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "&lt;img src=x&gt; stayed at 3.01" in page and "<img src=x>" not in page


def test_a_running_number_may_be_the_time(faulty):
    table = faulty.slice(2000, 1200).select("vibration", cycle=pl.int_range(1200))
    episodes = whyodd.Detector(time="cycle").fit(table).episodes(table)
    assert episodes["start"].item() == episodes["first_row"].item()
    assert "stayed at 3.01 for 95 counts" in episodes["reason"].item()

"""A count is never expected to be negative."""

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

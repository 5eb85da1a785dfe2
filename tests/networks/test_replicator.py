import jax
import numpy as np
import pytest

from whyodd.networks import replicator
from whyodd.networks.training import Plan


def test_the_staircase_matches_its_formula():
    inputs, risers = np.linspace(-0.5, 1.5, 101), np.array([0.25, 0.5, 0.75])
    expected = 1 / 2 + sum(np.tanh(100 * (inputs - j / 4)) for j in (1, 2, 3)) / (2 * 3)
    assert replicator.staircase(inputs, risers, 100) == pytest.approx(expected, abs=1e-5)


def test_clusters_are_rebuilt_through_the_stairs_and_scored_by_mean_squared_error():
    rng = np.random.default_rng(0)
    centres = np.tile(rng.normal(size=(5, 4)), (40, 1))
    rows = np.float32(centres + rng.normal(0, 0.05, centres.shape))
    layout = {"mean": rows.mean(0), "importance": np.ones(4, np.float32)}
    settings = {"hidden": 16, "middle": 3, "levels": 4, "steepness": 100}
    weights = replicator.fit(rows, layout, Plan(500, 32, 0.01, anneal=True), rng, **settings)
    found = jax.device_get(replicator.assess(weights | layout, rows))
    assert found.row_errors.mean() < 0.1 * rows.var(0).mean()
    assert found.row_errors == pytest.approx(((rows - found.rebuilt) ** 2).mean(1), rel=1e-4)

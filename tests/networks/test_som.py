import jax
import numpy as np
import pytest

from whyodd.networks import som
from whyodd.networks.training import Plan, Step

PLACES = np.float32([(x, y) for x in range(3) for y in range(3)])
APART = ((PLACES[:, None] - PLACES) ** 2).sum(2)
LAYOUT = {"mean": np.zeros(2, np.float32), "importance": np.ones(2, np.float32)}


def test_the_best_unit_is_the_nearest_by_the_entries_present():
    units, rows = np.float32(np.random.default_rng(0).normal(size=(2, 30, 2)))
    rows[::3, 0] = np.nan
    nearest = np.nansum((rows[:, None] - units) ** 2, axis=2).argmin(1)
    assert som.best_units(units, LAYOUT, rows).tolist() == nearest.tolist()


def test_the_gradient_is_kohonens_rule():
    row, fixed = np.float32([[1.2, 0.9]]), LAYOUT | {"apart": APART, "radii": np.float32([4, 1])}
    gradient = jax.jit(jax.grad(som.loss))({"units": PLACES}, fixed, row, Step(None, 0.5))["units"]
    pull = np.exp(-APART[4] / (2 * 2**2))  # unit 4 wins, and halfway the radius is 2
    assert -gradient == pytest.approx(pull[:, None] * (row - PLACES), abs=1e-5)


def test_an_outlier_that_captured_a_unit_is_still_found_and_explained():
    units = np.vstack([PLACES[:-1], [[2, 12]]])
    weights = LAYOUT | {"units": units} | som.surroundings(units, APART, LAYOUT["importance"])
    found = som.assess(weights, np.float32([[2, 12], [0, -0.5]]))
    assert found.row_errors.tolist() == pytest.approx([11, 0.5 + 1])
    assert found.errors[0].tolist() == [1, 121]


def test_the_map_unfolds_in_order():
    rng = np.random.default_rng(0)
    rows, plan = rng.uniform(-1, 1, (500, 2)).astype(np.float32), Plan(300, 64, 0.05, anneal=True)
    units = som.fit(rows, LAYOUT, plan, rng, side=3, radius=0.5)["units"]
    distances = np.linalg.norm(units[:, None] - units, axis=2)
    assert np.corrcoef(distances.ravel(), np.sqrt(APART).ravel())[0, 1] > 0.95

import numpy as np
import pytest
from scipy.special import expit

from whyodd.networks.autoencoder import Network, width_rule
from whyodd.networks.layers import glorot_layers, settled

rng = np.random.default_rng(0)
ROWS = rng.random((6, 5), np.float32)
LAYOUT = {"mean": np.full(5, 0.5), "importance": np.ones(5)}
WEIGHTS = glorot_layers("layer", (5, 3, 5), rng)
REBUILT = expit(np.maximum(ROWS @ WEIGHTS["layer0.weight"], 0) @ WEIGHTS["layer1.weight"])


def test_glorot_weights_fill_their_range():
    weights = glorot_layers("layer", (100, 80), np.random.default_rng(0))["layer0.weight"]
    assert np.abs(weights).max() == pytest.approx((6 / 180) ** 0.5, rel=1e-3)


def test_the_row_error_is_the_distance_to_the_reconstruction():
    found = Network((3,), "relu", "bce", bounded=True).assess(WEIGHTS | LAYOUT, ROWS)
    assert found.rebuilt == pytest.approx(REBUILT, rel=1e-5)
    assert found.row_errors == pytest.approx(np.linalg.norm(ROWS - REBUILT, axis=1), rel=1e-5)


def test_the_losses_match_their_formulas():
    entropy = -(ROWS * np.log(REBUILT) + (1 - ROWS) * np.log(1 - REBUILT))
    for loss, expected in {"bce": entropy, "mse": (ROWS - REBUILT) ** 2}.items():
        network = Network((3,), "relu", loss, bounded=True)
        assert network(WEIGHTS, LAYOUT, ROWS, None) == pytest.approx(expected.mean(), rel=1e-5)


def test_trimming_leaves_out_the_worst_rows():
    kept = np.sort(((ROWS - REBUILT) ** 2).sum(1))[:-2]
    network = Network((3,), "relu", "mse", bounded=True, trimmed=2)
    assert network(WEIGHTS, LAYOUT, ROWS, None) == pytest.approx(kept.sum() / ROWS.size, rel=1e-5)


def test_a_missing_entry_settles_on_what_the_others_imply():
    def rebuild(inputs):  # onto the line where all five are equal
        return inputs @ np.full((5, 5), 0.2)

    entries = np.float32([[3, 3, np.nan, 3, 3], [1, 2, 3, 4, 5]])
    assert settled(rebuild, LAYOUT, entries) == pytest.approx(np.nan_to_num(entries, nan=3), 1e-4)


@pytest.mark.parametrize("shape", [(500, 12), (40, 60)])
def test_the_width_rule_counts_the_factors_despite_gaps_and_constants(shape):
    rng = np.random.default_rng(0)
    entries = np.tile(rng.normal(size=(shape[0], 3)), shape[1] // 3)
    entries[rng.random(shape) < 0.01] = np.nan
    entries[:, :2] = 1, np.nan
    assert width_rule(entries) == 3


def test_the_width_rule_always_leaves_a_bottleneck():
    assert width_rule(np.random.default_rng(0).normal(size=(1000, 6))) == 5
    assert width_rule(np.ones((10, 1))) == 1

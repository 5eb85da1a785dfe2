from itertools import product

import jax
import numpy as np
import pytest
from scipy.special import expit, logsumexp

from whyodd.networks import boltzmann
from whyodd.networks.training import Step

rng = np.random.default_rng(0)
W, B, C, ROWS = (rng.normal(size=shape) for shape in [(4, 3), 4, 3, (5, 4)])
WEIGHTS = {"hidden.weight": W, "hidden.bias": C, "visible.bias": B}
LAYOUT = {"mean": np.zeros(4), "importance": np.ones(4)}
STEP = Step(jax.random.key(0), 0)
gradient = jax.jit(jax.grad(boltzmann.loss))


def test_free_energy_sums_over_every_hidden_state():
    states = np.array(list(product([0, 1], repeat=3)))
    energies = ((ROWS - B) ** 2).sum(1)[:, None] / 2 - states @ C - ROWS @ W @ states.T
    found = boltzmann.assess(WEIGHTS | LAYOUT, ROWS).row_errors
    assert found == pytest.approx(-logsumexp(-energies, axis=1), abs=1e-4)


def test_the_gradient_is_contrastive_divergence():
    hidden = np.array(jax.random.bernoulli(STEP.key, expit(ROWS @ W + C)))
    dreamt = hidden @ W.T + B
    rule = (ROWS.T @ expit(ROWS @ W + C) - dreamt.T @ expit(dreamt @ W + C)) / len(ROWS)
    assert -gradient(WEIGHTS, LAYOUT, ROWS, STEP)["hidden.weight"] == pytest.approx(rule, abs=1e-4)


def test_nothing_is_learned_from_a_missing_entry():
    found = gradient(WEIGHTS, LAYOUT, ROWS * [np.nan, 1, 1, 1], STEP)
    assert found["hidden.weight"][0] == pytest.approx(np.zeros(3), abs=1e-6)
    assert found["visible.bias"][0] == pytest.approx(0, abs=1e-6)

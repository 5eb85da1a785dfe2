import jax
import numpy as np
import pytest
from scipy import special, stats

from whyodd.networks import vae
from whyodd.networks.training import Plan, Step

# A number, a two-valued category and a category of three levels.
LAYOUT = {
    "mean": np.zeros(5, np.float32),
    "importance": np.ones(5, np.float32),
    "column": np.array([0, 1, 2, 2, 2]),
    "level": np.array([-1, 1, 0, 1, 2]),
}
ROWS = np.float32([[0.3, 1, 0, 1, 0], [-2, 0, 0, 0, 1]])
SETTINGS = {"hidden": 6, "latent": 2, "samples": 5, "least_deviation": 0.2}
WEIGHTS = LAYOUT | vae.fit(ROWS, LAYOUT, Plan(0, 2, 0), np.random.default_rng(0), **SETTINGS)


def through(name, inputs):
    hidden = np.tanh(inputs @ WEIGHTS[f"{name}0.weight"])
    return np.split(hidden @ WEIGHTS[f"{name}1.weight"], 2)


def surprise(row, noise):
    centre, log_spread = through("encoder", row)
    location, spread = through("decoder", centre + np.exp(log_spread) * noise)
    number = stats.norm.logpdf(row[0], location[0], 0.2 + np.logaddexp(0, spread[0]))
    two_valued = stats.bernoulli.logpmf(row[1], special.expit(location[1]))
    level = special.log_softmax(location[2:]) @ row[2:]
    return stats.norm.logpdf(0, 0, 0.2) - number - two_valued - level


def test_the_score_is_minus_the_mean_log_likelihood_without_the_divergence():
    expected = [np.mean([surprise(row, noise) for noise in WEIGHTS["noise"]]) for row in ROWS]
    assert vae.assess(WEIGHTS, ROWS).row_errors == pytest.approx(np.array(expected), rel=1e-4)


def test_the_loss_adds_the_divergence_from_the_prior():
    key = jax.random.key(0)
    noise = np.array(jax.random.normal(key, (1, 2)))[0]
    centre, log_spread = through("encoder", ROWS[0])
    codes = map(stats.norm, centre, np.exp(log_spread))
    divergence = sum(-code.entropy() - code.expect(stats.norm.logpdf) for code in codes)
    loss = jax.jit(vae.loss)({}, WEIGHTS, ROWS[:1], Step(key, 0))
    assert loss == pytest.approx(surprise(ROWS[0], noise) + divergence, rel=1e-4)

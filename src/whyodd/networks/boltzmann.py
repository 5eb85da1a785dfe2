"""A restricted Boltzmann machine: Gaussian visible units of variance 1, binary hidden units.

A row's free energy is minus the log of its probability, up to a constant.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from whyodd.networks import Weights
from whyodd.networks.layers import Outputs, affine, masked, settled, squared_errors
from whyodd.networks.training import Plan, Step, train


@jax.jit
def free_energy(weights: Weights, visible: jax.Array) -> jax.Array:
    """(rows, width) -> (rows,), with the hidden units summed out."""
    hidden = jax.nn.softplus(affine(weights, "hidden", visible))  # (rows, hidden)
    return ((visible - weights["visible.bias"]) ** 2).sum(1) / 2 - hidden.sum(1)


def hidden_means(weights: Weights, visible: jax.Array) -> jax.Array:
    return jax.nn.sigmoid(affine(weights, "hidden", visible))


def visible_means(weights: Weights, hidden: jax.Array) -> jax.Array:
    return hidden @ weights["hidden.weight"].T + weights["visible.bias"]


def rebuild(weights: Weights, visible: jax.Array) -> jax.Array:
    return visible_means(weights, hidden_means(weights, visible))


def loss(weights: Weights, layout: Weights, batch: jax.Array, step: Step) -> jax.Array:
    """Its gradient is contrastive divergence, with one Gibbs step."""
    visible, importance = masked(layout, batch)
    hidden = jax.random.bernoulli(step.key, hidden_means(weights, visible))
    # A missing entry is the same on both sides, so that nothing is learned from it.
    dreamt = jnp.where(importance > 0, visible_means(weights, hidden), visible)
    dreamt = jax.lax.stop_gradient(dreamt)
    return (free_energy(weights, visible) - free_energy(weights, dreamt)).mean()


def fit(
    entries: np.ndarray, layout: Weights, plan: Plan, rng: np.random.Generator, *, hidden: int
) -> Weights:
    real = layout["importance"][:, None] > 0
    weights = {
        "hidden.weight": real * rng.normal(0, 0.01, (len(real), hidden)),
        "hidden.bias": np.zeros(hidden),
        "visible.bias": layout["mean"],
    }
    weights = train(loss, weights, layout, entries, plan, rng)
    # Free energy has no natural zero, so the lowest in a sample of rows serves as one.
    sample = entries[rng.integers(len(entries), size=1024)]
    energies = free_energy(weights, np.where(np.isnan(sample), layout["mean"], sample))
    return weights | {"low_energy": np.asarray(energies).min(keepdims=True)}


@jax.jit
def assess(weights: Weights, entries: jax.Array) -> Outputs:
    """A row's error is its free energy."""
    visible = settled(partial(rebuild, weights), weights, entries)
    rebuilt = rebuild(weights, visible)
    errors = squared_errors(weights, entries, rebuilt)
    return Outputs(free_energy(weights, visible), errors, rebuilt)

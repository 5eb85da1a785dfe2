"""The replicator network of Hawkins, He, Williams and Baxter (2002).

Its middle layer is a staircase, so each row is rebuilt from one of a few cells of a grid.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from whyodd.networks import Weights
from whyodd.networks.layers import Outputs, affine, glorot_layers, masked, settled, squared_errors
from whyodd.networks.training import Plan, Step, train

FIRST_STEEPNESS = 3.0  # a staircase this gentle is a smooth slope


def staircase(inputs: jax.Array, risers: jax.Array, steepness: jax.Array) -> jax.Array:
    """Climbs from 0 to 1 in equal steps, one at each of `risers`.

    >>> heights = staircase(jnp.array([0, 0.375, 1]), jnp.array([0.25, 0.5, 0.75]), 100)
    >>> [round(height, 2) for height in heights.tolist()]
    [0.0, 0.33, 1.0]
    """
    return 0.5 + jnp.tanh(steepness * (inputs[..., None] - risers)).mean(-1) / 2


def rebuild(weights: Weights, inputs: jax.Array) -> jax.Array:
    outer = jnp.tanh(affine(weights, "layer0", inputs))  # (rows, hidden)
    middle = 0.5 + affine(weights, "layer1", outer) / 4  # (rows, middle), starting on the stairs
    cell = staircase(middle, weights["risers"], weights["steepness"])
    outer = jnp.tanh(affine(weights, "layer2", 2 * cell - 1))  # (rows, hidden)
    return affine(weights, "layer3", outer)  # (rows, width)


def loss(weights: Weights, fixed: Weights, batch: jax.Array, step: Step) -> jax.Array:
    # Flat treads pass no gradient, so the staircase starts as a slope and steepens.
    steepness = FIRST_STEEPNESS * (fixed["steepness"] / FIRST_STEEPNESS) ** step.progress
    rebuilt = rebuild(weights | fixed | {"steepness": steepness}, masked(fixed, batch)[0])
    return squared_errors(fixed, batch, rebuilt).mean()


def fit(
    entries: np.ndarray,
    layout: Weights,
    plan: Plan,
    rng: np.random.Generator,
    *,
    hidden: int,
    middle: int,
    levels: int,
    steepness: float,
) -> Weights:
    width = entries.shape[1]
    stairs = {
        "risers": np.arange(1, levels, dtype=np.float32) / levels,
        "steepness": np.array([steepness], np.float32),
    }
    weights = glorot_layers("layer", (width, hidden, middle, hidden, width), rng)
    return stairs | train(loss, weights, layout | stairs, entries, plan, rng)


@jax.jit
def assess(weights: Weights, entries: jax.Array) -> Outputs:
    """A row's error is the mean of its squared errors."""
    rebuilt = rebuild(weights, settled(partial(rebuild, weights), weights, entries))
    errors = squared_errors(weights, entries, rebuilt)
    return Outputs(errors.sum(1) / weights["importance"].sum(), errors, rebuilt)

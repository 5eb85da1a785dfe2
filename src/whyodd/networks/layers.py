"""What the dense networks share: layers, and the treatment of entries that are missing.

They all take rows as `entries` (rows, width), NaN where missing, and a `layout` of fixed arrays
(width,): `mean`, `importance` (the factor on an entry's error; 0 for padding), `column` (which
entries belong together) and `level` (-1 for a number).
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from whyodd.networks import Weights

SETTLING_ROUNDS = 8


class Outputs(NamedTuple):
    row_errors: jax.Array  # (rows,)
    errors: jax.Array  # (rows, width)
    rebuilt: jax.Array  # (rows, width)


def glorot_layers(name: str, sizes: Sequence[int], rng: np.random.Generator) -> Weights:
    """Layers `name0`, `name1`, ... with Glorot-uniform weights and zero biases."""
    weights = {}
    for number, shape in enumerate(pairwise(sizes)):
        limit = np.sqrt(6 / sum(shape))
        weights[f"{name}{number}.weight"] = rng.uniform(-limit, limit, shape)
        weights[f"{name}{number}.bias"] = np.zeros(shape[1])
    return weights


def affine(weights: Weights, layer: str, inputs: jax.Array) -> jax.Array:
    return inputs @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"]


def masked(layout: Weights, entries: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The inputs for a network, and the factor on each entry's error: 0 if it is missing."""
    missing = jnp.isnan(entries)
    return jnp.where(missing, layout["mean"], entries), jnp.where(missing, 0, layout["importance"])


def settled(
    rebuild: Callable[[jax.Array], jax.Array], layout: Weights, entries: jax.Array
) -> jax.Array:
    """Let each missing entry drift to what the rest of its row implies.

    Held at any fixed value, it would conflict with related entries and make its row look odd.
    """
    missing = jnp.isnan(entries)
    return jax.lax.fori_loop(
        0,
        SETTLING_ROUNDS * missing.any(),
        lambda _, inputs: jnp.where(missing, rebuild(inputs), entries),
        masked(layout, entries)[0],
    )


def squared_errors(layout: Weights, entries: jax.Array, rebuilt: jax.Array) -> jax.Array:
    """(rows, width), with 0 for a missing entry.

    >>> layout = {"mean": 0, "importance": 1}
    >>> squared_errors(layout, jnp.array([1, 3, jnp.nan]), jnp.ones(3)).tolist()
    [0.0, 4.0, 0.0]
    """
    targets, importance = masked(layout, entries)
    return importance * (targets - rebuilt) ** 2

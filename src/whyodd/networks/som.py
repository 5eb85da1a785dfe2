"""A self-organising map, read for outliers as Muñoz and Muruzábal (1998) read it.

An outlier lies far from every unit, or it has captured a unit that lies far from its neighbours.
"""

import jax
import jax.numpy as jnp
import numpy as np

from whyodd.networks import Weights
from whyodd.networks.layers import Outputs, masked, squared_errors
from whyodd.networks.training import Plan, Step, train


def best_units(units: jax.Array, layout: Weights, entries: jax.Array) -> jax.Array:
    """The nearest unit to each row (rows,), by the entries that the row has."""
    inputs, importance = masked(layout, entries)
    return (importance @ units.T**2 - 2 * (importance * inputs) @ units.T).argmin(1)


def loss(weights: Weights, fixed: Weights, batch: jax.Array, step: Step) -> jax.Array:
    """Its gradient is Kohonen's rule: a unit moves to the mean of the rows won around it."""
    units = weights["units"]  # (units, width)
    inputs, importance = masked(fixed, batch)  # (rows, width)
    first, last = fixed["radii"]
    radius = first * (last / first) ** step.progress
    pull = jnp.exp(-fixed["apart"] / (2 * radius**2))[best_units(units, fixed, batch)]
    mass, moment = pull.T @ importance, pull.T @ (importance * inputs)  # (units, width)
    return (mass * units**2 / 2 - moment * units).sum() / len(batch)


def fit(
    entries: np.ndarray,
    layout: Weights,
    plan: Plan,
    rng: np.random.Generator,
    *,
    side: int,
    radius: float,
) -> Weights:
    places = np.indices((side, side)).reshape(2, -1).T  # (units, 2)
    apart = ((places[:, None] - places) ** 2).sum(2)  # (units, units), squared, on the grid
    radii = np.array([max(side / 2, radius), radius], np.float32)
    grid = {"apart": apart.astype(np.float32), "radii": radii}
    start = layout["mean"] + rng.normal(0, 0.01, (side**2, entries.shape[1]))
    units = train(loss, {"units": start}, layout | grid, entries, plan, rng)["units"]
    return {"units": units} | surroundings(units, apart, layout["importance"])


def surroundings(units: np.ndarray, apart: np.ndarray, importance: np.ndarray) -> Weights:
    """For each unit, its median distance to the up to 8 units around it, and their median."""
    isolation, typical = [], []
    for unit, distances in zip(units, apart, strict=True):
        around = units[(distances > 0) & (distances <= 2)]
        isolation.append(np.median(np.sqrt((around - unit) ** 2 @ importance)))
        typical.append(np.median(around, axis=0))
    return {"isolation": np.array(isolation), "typical": np.array(typical)}


@jax.jit
def assess(weights: Weights, entries: jax.Array) -> Outputs:
    """A row's error is its distance to its best unit, plus that unit's isolation."""
    best = best_units(weights["units"], weights, entries)
    distance = jnp.sqrt(squared_errors(weights, entries, weights["units"][best]).sum(1))
    # A captured unit looks like its outlier, so the units around it say what was expected.
    expected = weights["typical"][best]
    errors = squared_errors(weights, entries, expected)
    return Outputs(distance + weights["isolation"][best], errors, expected)

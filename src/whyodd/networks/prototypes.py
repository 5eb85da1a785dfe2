"""The row autoencoder's network: an ensemble of winner-take-all autoencoders.

Each member encodes a row as the nearest of its prototypes, and decodes it as that prototype. A
prototype is the average of a few neighbouring rows. Points are (features, rows), centred, with NaN
where a cell is missing.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np


class Shape(NamedTuple):
    members: int
    prototypes: int  # of each member
    averaged: int  # rows in a prototype


COARSE = Shape(24, 16, 8)  # few prototypes are seldom spent on a cluster of outliers
FINE = Shape(1, 1024, 5)  # where every row is normal, one member can follow the data closely
TRIMMED = 0.22  # the share of rows, farthest out, that are not in the crowd


class Prototypes(NamedTuple):
    points: np.ndarray  # (members, prototypes, features)
    usual_errors: np.ndarray  # (features,), squared

    @classmethod
    def fit(cls, points: np.ndarray, shape: Shape, rng: np.random.Generator) -> Self:
        known, filled = _split(points)
        rows, count = known.shape[1], shape.members * shape.prototypes
        seeds, averaged = rng.permutation(rows)[:count], min(shape.averaged, rows)
        nearest = np.argpartition(_squares_from(seeds, known, filled), averaged - 1)[:, :averaged]
        taken = np.zeros((len(seeds), rows), np.float32)
        np.put_along_axis(taken, nearest, 1, 1)
        present = np.maximum(taken @ known.T, 1)
        averages = taken @ filled.T / present
        scatter = taken @ np.square(filled).T / present - np.square(averages)
        chosen = averages[np.arange(count) % len(seeds)]
        return cls(chosen.reshape(shape.members, shape.prototypes, -1), scatter.mean(0).clip(0))

    def distance(self, points: jax.Array) -> jax.Array:
        """The mean over members of the distance (rows,) from a row to its reconstruction."""
        squares = self._nearest(points, jnp.min) + jnp.nansum(jnp.square(points), 0)
        return jnp.sqrt(jnp.maximum(squares, 0)).mean(0)

    def errors(self, points: jax.Array) -> jax.Array:
        """Each feature's squared error (features, rows), or 0 if it is missing."""
        few = self._replace(points=self.points[:4])  # enough to say where the error lies
        rebuilt = jax.vmap(lambda own, places: own[places])(
            few.points, few._nearest(points, jnp.argmin)
        )
        squares = sum(jnp.square(member - points.T) for member in rebuilt)  # (rows, features)
        return jnp.nan_to_num(jnp.transpose(squares) / len(rebuilt))

    def _nearest(self, points: jax.Array, pick: Callable[..., jax.Array]) -> jax.Array:
        """`pick` among each member's squared distances, less the row's own squared length."""
        missing, squares = jnp.isnan(points), jnp.square(self.points)

        def search(any_missing: bool) -> jax.Array:
            gaps = squares.sum(2, keepdims=True) - 2 * self.points @ jnp.where(missing, 0, points)
            if any_missing:
                # A missing cell counts as an ordinary one. Left out, it would flatter its row.
                gaps += (self.usual_errors - squares) @ missing.astype(gaps.dtype)
            return pick(gaps, axis=1)  # (members, prototypes, rows) -> (members, rows)

        return jax.lax.cond(missing.any(), partial(search, True), partial(search, False))


def crowd(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which rows are in the thick of the table: near to some of any few other such rows."""
    known, filled = _split(points)
    inside = np.ones(points.shape[1], bool)
    for _ in range(2):
        seeds = rng.choice(np.flatnonzero(inside), 256)
        squares = _squares_from(seeds, known, filled)
        squares[np.arange(256), seeds] = np.inf
        distance = np.sqrt(squares.reshape(8, 32, -1).min(0).clip(0)).mean(0)
        inside = distance <= np.sort(distance)[int((1 - TRIMMED) * len(distance))]
    return inside


def emphasis(points: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """A factor (features, 1) that grows with how much a feature sets the other rows apart."""
    if inside.all():
        return np.ones((len(points), 1), np.float32)
    filled = _split(points)[1]
    squares = np.square(filled - filled[:, inside].mean(1, keepdims=True))
    outer, inner = (squares[:, rows].mean(1, keepdims=True) + 0.2 for rows in (~inside, inside))
    return (outer / inner) ** 0.6


def _split(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = ~np.isnan(points)
    return known.astype(np.float32), np.where(known, points, np.float32(0))


def _squares_from(seeds: np.ndarray, known: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """Squared distances (seeds, rows) on each seed's features; for a blank, the expected one."""
    centres = filled[:, seeds].T
    squares = known[:, seeds].T @ (np.square(filled) + 1 - known) - 2 * centres @ filled
    return squares + np.square(centres).sum(1, keepdims=True)

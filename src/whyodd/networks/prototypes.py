"""The row autoencoder's network: an ensemble of winner-take-all autoencoders.

Each member encodes a row as the nearest of its prototypes, and decodes it as that prototype. A
prototype is the average of a few neighbouring rows. Points are (features, rows), centred, with NaN
where a cell is missing.
"""

from typing import NamedTuple, Self

import numpy as np

from whyodd.networks.chunks import Array, namespace, product


class Shape(NamedTuple):
    members: int
    prototypes: int  # of each member
    averaged: int  # rows in a prototype


# All three were chosen on the benchmark suites.
COARSE = Shape(24, 16, 8)  # few prototypes are seldom spent on a cluster of outliers
FINE = Shape(1, 1024, 5)  # where every row is normal, one member can follow the data closely
TRIMMED = 0.22  # the share of rows, farthest out, that are no inliers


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

    def distance(self, points: Array, has_blanks: bool) -> Array:
        """The mean over members of the distance (rows,) from a row to its reconstruction."""
        xp, known = namespace(points), _zeroed(points) if has_blanks else points
        squares = self._gaps(points, has_blanks).min(0) + xp.square(known).sum(0)
        return xp.sqrt(xp.maximum(squares, 0)).mean(0)

    def errors(self, points: Array, has_blanks: bool) -> Array:
        """Each feature's squared error (features, rows), or 0 if it is missing."""
        # A few members are enough to say where the error lies.
        xp, few = namespace(points), self._replace(points=self.points[:4])
        nearest = few._gaps(points, has_blanks).argmin(0)  # (members, rows)
        members, count, features = few.points.shape
        is_taken = (nearest[:, None] == xp.arange(count)[:, None]).reshape(members * count, -1)
        each = few.points.reshape(-1, features).T
        # The mean square of the members' misses, from the means of their prototypes and squares.
        both = product(xp.vstack([each, each**2]) / members, is_taken.astype(np.float32))
        return xp.fmax(both[features:] + points * (points - 2 * both[:features]), 0)

    def _gaps(self, points: Array, has_blanks: bool) -> Array:
        """Squared distances (prototypes, members, rows), less the row's own squared length."""
        xp, (members, _, features) = namespace(points), self.points.shape
        prototypes = self.points.transpose(1, 0, 2).reshape(-1, features)
        gaps = product(-2 * prototypes, _zeroed(points) if has_blanks else points)
        gaps += xp.square(prototypes).sum(1, keepdims=True)
        if has_blanks:
            # A missing cell counts as an ordinary one. Left out, it would flatter its row.
            is_blank = xp.isnan(points).astype(np.float32)
            gaps += product(self.usual_errors - xp.square(prototypes), is_blank)
        return gaps.reshape(-1, members, points.shape[1])


def find_inliers(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rows that lie nearest to random groups of 32 other inliers, found in two rounds."""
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
    return (~np.isnan(points)).astype(np.float32), _zeroed(points)


def _zeroed(points: Array) -> Array:
    xp = namespace(points)
    return xp.where(xp.isnan(points), 0, points)


def _squares_from(seeds: np.ndarray, known: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """Squared distances (seeds, rows) on each seed's features; for a blank, the expected one."""
    centres = filled[:, seeds].T
    squares = known[:, seeds].T @ (np.square(filled) + 1 - known) - 2 * centres @ filled
    return squares + np.square(centres).sum(1, keepdims=True)

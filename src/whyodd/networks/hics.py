"""HiCS (Keller, Müller and Böhm, 2012): local outlier factors in subspaces of high contrast.

`values` is (columns, rows) throughout, NaN where missing. A subspace is a sorted tuple of columns.
"""

from collections import defaultdict
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from whyodd.networks import Weights
from whyodd.progress import track

Subspace = tuple[int, ...]
LEAST_REACH = 0.01  # in standard deviations; without it, duplicates have an infinite density


def ranks_of(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each column as a permutation. Ties and missing cells fall at random, so show no contrast."""
    ranks = np.empty(values.shape, np.int32)
    for number, column in enumerate(values):
        places, missing = rng.permutation(len(column)), np.isnan(column)
        read = rng.permutation(np.flatnonzero(~missing))
        ranks[number, missing] = places[len(read) :]
        ranks[number, read[np.argsort(column[read], kind="stable")]] = np.sort(places[: len(read)])
    return ranks


def deviations(ranks: np.ndarray, inside: np.ndarray, rows: int) -> np.ndarray:
    """Kolmogorov-Smirnov distances (slices,) between all `rows` ranks and those `inside` a slice.

    `ranks` and `inside` are (slices, any length). An empty slice has a distance of 0.
    """
    ordered = np.sort(np.where(inside, ranks, rows), axis=1)  # those inside come first
    count = np.maximum(inside.sum(1, keepdims=True), 1).astype(np.float32)
    ahead = np.arange(ranks.shape[1], dtype=np.float32) / count - ordered / np.float32(rows)
    gaps = np.maximum(-ahead, ahead + 1 / count - 1 / rows)  # just before and at each rank
    return gaps.max(1, where=ordered < rows, initial=0)


def contrast(
    ranks: np.ndarray,
    order: np.ndarray,
    subspace: Subspace,
    slices: int,
    share: float,
    rng: np.random.Generator,
) -> float:
    """How far one column's distribution moves, on average, in a random slice of the others.

    `order` is the inverse of `ranks`: each column's row numbers, from its least value up.
    """
    rows = ranks.shape[1]
    length = int(np.ceil(rows * share ** (1 / len(subspace))))
    tested, first, *others = rng.permuted(np.tile(subspace, (slices, 1)), axis=1).T[..., None]
    starts = rng.integers(rows - length + 1, size=(len(subspace) - 1, slices, 1))
    members = order.take(first * rows + starts[0] + np.arange(length))  # (slices, length)
    inside = np.ones(members.shape, bool)
    for column, start in zip(others, starts[1:], strict=True):
        rank = ranks.take(column * rows + members)
        inside &= (rank >= start) & (rank < start + length)
    return float(deviations(ranks.take(tested * rows + members), inside, rows).mean())


def grown(subspaces: list[Subspace]) -> list[Subspace]:
    """Join the subspaces that differ in their last column only, as Apriori does.

    >>> grown([(0, 1), (0, 2), (1, 3)])
    [(0, 1, 2)]
    """
    endings = defaultdict(list)
    for subspace in sorted(subspaces):
        endings[subspace[:-1]].append(subspace[-1])
    return [start + pair for start, ends in endings.items() for pair in combinations(ends, 2)]


def unbeaten(contrasts: dict[Subspace, float]) -> list[Subspace]:
    """Best first, without those that have less contrast than with one more column."""
    beaten = {
        part
        for subspace, value in contrasts.items()
        for part in combinations(subspace, len(subspace) - 1)
        if contrasts.get(part, np.inf) < value
    }
    return sorted(contrasts.keys() - beaten, key=lambda subspace: (-contrasts[subspace], subspace))


def search(
    values: np.ndarray, rng: np.random.Generator, *, slices: int, share: float, candidates: int
) -> list[Subspace]:
    """Subspaces by falling contrast, grown from pairs, keeping `candidates` of each size."""
    ranks = ranks_of(values, rng)
    order = ranks.argsort(1)
    contrasts: dict[Subspace, float] = {}
    level: list[Subspace] = list(combinations(range(len(values)), 2))
    while level:
        tracked = track(level, f"Subspaces of {len(level[0])} columns", len(level))
        found = {space: contrast(ranks, order, space, slices, share, rng) for space in tracked}
        best = sorted(found, key=found.__getitem__, reverse=True)[:candidates]
        contrasts |= {subspace: found[subspace] for subspace in best}
        level = grown(best)
    return unbeaten(contrasts) or [(0,)]


def nearest(
    reference: np.ndarray, values: np.ndarray, neighbours: int
) -> tuple[np.ndarray, np.ndarray]:
    """Distances to, and positions of, the nearest complete reference rows: (rows, neighbours).

    One reference row at distance 0 is taken to be the row itself, and is passed over.
    """
    complete = np.flatnonzero(~np.isnan(reference).any(0))
    distinct, copies = np.unique(values.T, axis=0, return_inverse=True)  # ties slow a tree down
    distances, found = KDTree(reference.T[complete]).query(distinct, neighbours + 1)
    kept = np.arange(neighbours) + (distances[:, :1] == 0)
    distances, found = (np.take_along_axis(array, kept, 1)[copies] for array in (distances, found))
    return distances, complete[found]


def mean_reach(distances: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The inverse of each row's local density, from its neighbours' distances and radii."""
    return np.maximum(np.maximum(distances, radii).mean(1), LEAST_REACH)


def _radii(points: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The distance to each row's farthest neighbour.

    A block of equal rows would have a radius of 0, and make every row near it look odd. So its
    neighbours are counted among distinct rows, as the factor's authors advise. But a larger block
    must still be denser: among categories, nothing else tells a rare row from a common one.
    """
    distinct, block, copies = np.unique(points, axis=1, return_inverse=True, return_counts=True)
    radii, neighbours = distances[:, -1].copy(), min(distances.shape[1], distinct.shape[1] - 1)
    if neighbours and (in_block := radii == 0).any():
        radii[in_block] = nearest(distinct, points[:, in_block], neighbours)[0][:, -1]
        radii[in_block] *= np.sqrt(distances.shape[1] / copies[block.ravel()[in_block]])
    return radii


def fit(values: np.ndarray, subspaces: list[Subspace], neighbours: int) -> Weights:
    """Keep the rows, and for each subspace each row's radius and reach: (subspaces, rows)."""
    read = ~np.isnan(values)
    deviation = np.ma.masked_invalid(values.astype(np.float64)).std(1, keepdims=True).filled(0)
    scale = np.where(deviation > 0, deviation, 1)
    members = np.zeros((len(subspaces), len(values)), bool)
    radius, reach = np.zeros((2, len(subspaces), values.shape[1]))
    for number, subspace in enumerate(subspaces):
        columns = list(subspace)
        complete = read[columns].all(0)
        if complete.sum() > neighbours:
            points = values[columns] / scale[columns]
            distances, found = nearest(points, points[:, complete], neighbours)
            members[number, columns] = True
            radius[number, complete] = _radii(points[:, complete], distances)
            reach[number, complete] = mean_reach(distances, radius[number, found])
    usable = members.any(1)
    return {
        "rows": values,
        "scale": scale,
        "neighbours": np.array([neighbours]),
        "members": members[usable],
        "radius": radius[usable],
        "reach": reach[usable],
    }


def assess(weights: Weights, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's mean factor (rows,), and each cell's blame (columns, rows).

    A cell's blame is how much higher the factor is in subspaces with its column than without.
    A row has the factor of an ordinary row, 1, in a subspace where it misses a cell.
    """
    reference, points = weights["rows"] / weights["scale"], values / weights["scale"]
    excess, by_column = np.zeros(values.shape[1]), np.zeros(values.shape)  # sums of factor - 1
    subspaces = zip(weights["members"], weights["radius"], weights["reach"], strict=True)
    for columns, radius, reach in subspaces:
        complete = np.flatnonzero(~np.isnan(points[columns]).any(0))
        cells = np.ix_(columns, complete)
        distances, found = nearest(reference[columns], points[cells], weights["neighbours"].item())
        factors = mean_reach(distances, radius[found]) * (1 / reach[found]).mean(1)
        excess[complete] += factors - 1
        by_column[cells] += factors - 1
    total, used = len(weights["members"]), weights["members"].sum(0)[:, None]
    without = np.maximum(excess - by_column, 0) / np.maximum(total - used, 1)
    return 1 + excess / max(total, 1), np.maximum(by_column / np.maximum(used, 1) - without, 0)

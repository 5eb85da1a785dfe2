"""Which columns tell about which. This sets the column autoencoder's shape.

Each variable is described by a few uncorrelated features of unit variance. Between independent
variables, the squared sums of products of features then follow a chi-square law.
"""

from itertools import combinations

import numpy as np
import scipy

from whyodd.networks import MOST_FEATURES

PARENTS = 8
WAVES = 4  # features of a number: cosines of its rank
REDUNDANCY = 0.7  # the appeal that a copy of a chosen parent loses; chosen on the benchmark suites

# Groups of three or four that show in no pair are sought among the least linked variables.
GROUP_SEARCH = {3: 256, 4: 32}  # size: the most variables searched
GROUP_ROWS = 320


def parents(
    values: np.ndarray, is_category: np.ndarray, column: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The variables (variables, PARENTS) that tell most about each one; -1 is none.

    Variables of one `column` never explain each other. Also says whether any of the links come
    from a group that shows in no pair.
    """
    most = max(MOST_FEATURES // len(values), 2)
    features = [_features(*variable)[:most] for variable in zip(values, is_category, strict=True)]
    strength, overlap = _test_pairs(features)
    siblings = column[:, None] == column
    strength[siblings] = -np.inf
    cut = max(3, scipy.special.ndtri(1 - 0.15 / len(values)))

    linked = strength > cut + 0.5
    in_groups = False
    for size, most_searched in GROUP_SEARCH.items():
        links = linked.sum(1)
        lonely = np.argsort(links, kind="stable")[:most_searched]
        lonely = lonely[links[lonely] <= PARENTS - size]
        for group, score in _test_groups([features[variable] for variable in lonely], size):
            pairs = np.ix_(lonely[group], lonely[group])
            if siblings[pairs].sum() == size and not linked[pairs].any():
                strength[pairs] = np.where(siblings[pairs], -np.inf, score)
                linked[pairs], in_groups = ~siblings[pairs], True

    # A weak link gains up to 3 deviations, one for each neighbour that its two ends share.
    strongest = np.argsort(-strength, 1)[:, :PARENTS]
    shared = np.zeros(linked.shape, np.int8)
    for near in strongest.T:
        shared += linked[near] & np.take_along_axis(linked, near[:, None], 1)
    strength += np.minimum(shared, 3) * (strength > 0.5)
    return _choose(strength, overlap, cut), in_groups


def _features(values: np.ndarray, is_category: bool) -> np.ndarray:
    """(features, rows), 0 where the value is missing."""
    known = ~np.isnan(values)
    _, codes, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    features = np.zeros((1, len(values)), np.float32)
    if len(counts) > 1:
        shares = counts / counts.sum()
        if is_category or len(counts) <= WAVES + 1:
            raw = np.eye(len(counts))[:, :-1]
        else:
            raw = np.cos(np.pi * np.outer(np.cumsum(shares) - shares / 2, np.arange(1, WAVES + 1)))
        root = np.sqrt(shares)[:, None]
        basis = np.linalg.qr(np.column_stack([np.ones(len(raw)), raw]) * root)[0][:, 1:] / root
        features = np.zeros((basis.shape[1], len(values)), np.float32)
        features[:, known] = basis[codes].T
    return features


def _as_normal(chi_square: np.ndarray, freedom: np.ndarray | int) -> np.ndarray:
    """A chi-square statistic in standard deviations of a normal law (Wilson-Hilferty)."""
    variance = np.float32(2 / 9) / freedom
    return (np.cbrt(chi_square / freedom) - 1 + variance) / np.sqrt(variance)


def _test_pairs(features: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, the strength of its dependence and its largest squared correlation."""
    sizes = np.array([len(lines) for lines in features])
    starts, stacked = np.cumsum(sizes) - sizes, np.concatenate(features)
    rows = stacked.shape[1]
    strength, overlap = np.zeros((2, len(features), len(features)), np.float32)
    for first in range(0, len(features), 256):
        block, rest = slice(first, first + 256), slice(first, None)
        squares = np.square(np.concatenate(features[block]) @ stacked[starts[first] :].T) / rows
        down, across = starts[block] - starts[first], starts[rest] - starts[first]
        total, largest = (
            join.reduceat(join.reduceat(squares, down, 0), across, 1)
            for join in (np.add, np.maximum)
        )
        freedom = np.outer(sizes[block], sizes[rest]).astype(np.float32)
        for table, part in (strength, _as_normal(total, freedom)), (overlap, largest / rows):
            table[block, rest], table[rest, block] = part, part.T
    return strength, overlap.clip(max=1)


def _test_groups(features: list[np.ndarray], size: int) -> list[tuple[np.ndarray, float]]:
    """Groups in which the products of a pair go with a third variable or with another pair."""
    if len(features) < size:
        return []
    rows = min(GROUP_ROWS, features[0].shape[1])
    singles = np.zeros((2, len(features), rows), np.float32)
    for variable, lines in enumerate(features):
        # A rare level's feature is too spiky for this test.
        lines = lines[:2, :rows]
        singles[: len(lines), variable] = lines * (np.abs(lines).max(1, keepdims=True) < 2.5)

    def products(pairs: np.ndarray) -> np.ndarray:
        lines = (singles[:, None, pairs[:, 0]] * singles[:, pairs[:, 1]]).reshape(4, -1, rows)
        lines -= lines.mean(2, keepdims=True)
        return lines / np.sqrt(np.einsum("fpr,fpr->fp", lines, lines) / rows + 0.1)[..., None]

    pairs = np.array(list(combinations(range(len(features)), 2)))
    ends, end_lines = np.arange(len(features))[:, None], singles
    if size == 4:
        ends, end_lines = pairs, products(pairs)
    found = []
    for block in np.array_split(pairs[np.argsort(pairs[:, 1])], len(pairs) // 256 + 1):
        later = ends[:, 0] > block[0, 1]
        sums = products(block).reshape(-1, rows) @ end_lines[:, later].reshape(-1, rows).T
        shape = 4, len(block), len(end_lines), later.sum()
        score = _as_normal(np.square(sums).reshape(shape).sum((0, 2)) / rows, 2**size)
        for pair, end in np.argwhere((score > 6) & (block[:, 1:] < ends[later, 0])):
            found.append((np.append(block[pair], ends[later][end]), float(score[pair, end])))
    return sorted(found, key=lambda group: -group[1])[: len(features)]


def _choose(strength: np.ndarray, overlap: np.ndarray, cut: float) -> np.ndarray:
    """The strongest links first. A parent makes those that repeat it less attractive."""
    each, chosen = np.arange(len(strength)), []
    appeal = np.where(strength > cut, strength, 0)
    for _ in range(PARENTS):
        best = appeal.argmax(1)
        chosen.append(np.where(appeal[each, best] > 0, best, -1))
        appeal *= 1 - REDUNDANCY * overlap[best]
        appeal[each, best] = 0
    return np.stack(chosen, 1)

"""Has each row judged by a model that did not learn from it.

A model flatters the rows that it trained on, the more so the fewer there are. So a short table
gets several models, each blind to one fold of it. A row's fold is a hash of its values, which
keeps its score the same at fit and ever after.
"""

from collections.abc import Callable, Iterator

import numpy as np

from whyodd.networks.chunks import Results, joined

FOLDS = 4


def fold_of(values: np.ndarray, folds: int) -> np.ndarray:
    return (row_hashes(values) >> np.uint64(40)) % np.uint64(folds)


def copies(values: np.ndarray) -> np.ndarray:
    """How often each row occurs."""
    _, kind, counts = np.unique(row_hashes(values), return_inverse=True, return_counts=True)
    return counts[kind]


def train_masks(values: np.ndarray) -> Iterator[np.ndarray]:
    """For each model, which rows it may learn from."""
    fold, repeated = fold_of(values, FOLDS), copies(values) >= 3  # every model learns such rows
    for blind in range(FOLDS):
        mask = (fold != blind) | repeated
        yield mask if mask.mean() >= 0.5 else np.ones_like(mask)


def by_fold(judge: Callable[[int, np.ndarray], Results], values: np.ndarray, folds: int) -> Results:
    """`judge(fold, its values)` for every fold, with the rows (the last axis) back in order."""
    if folds == 1 or not values.shape[1]:
        return judge(0, values)
    fold = fold_of(values, folds)
    parts = [judge(int(each), values.compress(fold == each, 1)) for each in np.unique(fold)]
    back = np.argsort(np.argsort(fold, kind="stable"))
    return tuple(array.take(back, -1) for array in joined(parts, len(back)))


def row_hashes(values: np.ndarray) -> np.ndarray:
    """(columns, rows) -> (rows,) uint64. Saved models rely on these very numbers."""
    # Coarse steps, so that the last digits, which differ between file formats, seldom matter.
    steps = np.floor(np.fmax(np.fmin(values, 1e6), -1e6) * np.float32(251.3) + np.float32(0.37))
    mixers = np.arange(1, len(values) + 1, dtype=np.uint64) ** 3 * np.uint64(0x9E3779B97F4A7C15)
    hashes = np.einsum("c,cr->r", mixers | np.uint64(1), steps.astype(np.int64).view(np.uint64))
    return (hashes ^ hashes >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)

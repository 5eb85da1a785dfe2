"""Neighbouring rows resemble each other, so whatever is held out is a whole block of time."""

from itertools import pairwise

import numpy as np

FOLDS = 5


def blocks(rows: int, count: int = FOLDS) -> list[slice]:
    edges = np.unique(np.linspace(0, rows, count + 1).astype(int)).tolist()
    return [slice(start, end) for start, end in pairwise(edges)]


def block_means(values: np.ndarray, count: int) -> np.ndarray:
    """(..., rows) -> (..., count)"""
    return np.stack([values[..., block].mean(-1) for block in blocks(values.shape[-1], count)], -1)


def ridge(inputs: np.ndarray, targets: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """Weights (targets, inputs), and each block's targets as the other blocks predict them."""
    inputs = inputs.astype(np.float64)
    parts = blocks(inputs.shape[1])
    squares = [inputs[:, part] @ inputs[:, part].T for part in parts]
    products = [inputs[:, part] @ targets[:, part].T for part in parts]
    square, product = sum(squares, penalty * np.eye(len(inputs))), np.sum(products, 0)
    held_out = [
        np.linalg.solve(square - its_square, product - its_product).T @ inputs[:, part]
        for part, its_square, its_product in zip(parts, squares, products, strict=True)
    ]
    return np.linalg.solve(square, product).T, np.hstack(held_out)


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """(..., rows) -> (..., 1), and 0 where all are NaN."""
    known = np.isfinite(values).sum(-1, keepdims=True)
    return np.nansum(values, -1, keepdims=True) / np.maximum(known, 1)


def zeroed(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), 0, values)

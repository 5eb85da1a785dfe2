"""Runs a network on any number of rows, a chunk at a time.

The default's networks are written once, against the array API that NumPy and JAX share. NumPy runs
them at once. JAX runs them four times as fast, but first takes seconds to import and to compile,
so it is kept for long tables.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np

from whyodd.networks.shapes import pad, padded_size

Array = Any
"""NumPy's or JAX's. `namespace` says which."""
Results = tuple[np.ndarray, ...]

LONG = 10_000_000  # cells, from which compiling pays
CHUNK_CELLS = 16_384  # a chunk's hidden layers then stay in the processor's cache
CHUNK_ROWS = 32, 512

_is_compiled = ContextVar("is_compiled", default=False)


def namespace(array: Array) -> Any:
    """`numpy` or `jax.numpy`."""
    return array.__array_namespace__()


def product(weights: Array, inputs: Array) -> Array:
    """`weights @ inputs`, the same for a row wherever it stands.

    BLAS adds in another order at the edges of a matrix. In double precision that leaves no trace.
    """
    if namespace(inputs) is np:
        return np.matmul(weights, inputs, dtype=np.float64).astype(np.float32)
    return weights @ inputs


@contextmanager
def sized_for(cells: int) -> Iterator[None]:
    """The work inside is part of a job that takes as long as scoring so many cells."""
    token = _is_compiled.set(_is_compiled.get() or cells >= LONG)
    try:
        yield
    finally:
        _is_compiled.reset(token)


def is_compiled() -> bool:
    return _is_compiled.get()


def prepared(function: Callable[..., Any], fixed: Any) -> Callable[..., Any]:
    """`function` with its first argument given, for many calls."""
    if is_compiled():
        from whyodd.networks import compiled

        return compiled.prepared(function, fixed)
    return partial(function, fixed)


def in_chunks(function: Callable[..., Any], weights: Any, array: np.ndarray) -> Results:
    """The arrays that `function(weights, array)` gives. Rows lie on the last axis of each.

    A row's result does not depend on which rows come with it.
    """
    if is_compiled():
        from whyodd.networks import compiled

        return compiled.in_chunks(function, weights, array)
    rows, size = array.shape[1], chunk_rows(array, CHUNK_CELLS)
    array = pad(array, max(rows + rows % 2, 2), 1)  # NumPy sums a lone row in another order
    starts = range(0, array.shape[1], size)
    return joined([function(weights, array[:, start : start + size]) for start in starts], rows)


def chunk_rows(array: np.ndarray, cells: int) -> int:
    return int(np.clip(cells // padded_size(len(array)), *CHUNK_ROWS))


def joined(parts: list[Results], rows: int) -> Results:
    """The first `rows` rows of some consecutive results."""
    if len(parts) == 1:
        return tuple(np.asarray(array)[..., :rows] for array in parts[0])
    return tuple(np.concatenate(arrays, -1)[..., :rows] for arrays in zip(*parts, strict=True))

"""Runs a network on any number of rows, a chunk at a time.

The default's networks are written once, against the array API that NumPy and JAX share. NumPy runs
them at once. JAX runs them three times as fast, but first takes seconds to import and to compile,
so it is kept for long tables.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from whyodd.networks.shapes import pad, padded_size

Array = Any
"""NumPy's or JAX's. `namespace` says which."""
Results = tuple[np.ndarray, ...]

LONG = 1 << 24  # cells, from which compiling pays
CHUNK_CELLS = 16_384  # a chunk's hidden layers then stay in the processor's cache
TILE = 32  # rows. A matrix product may round the rows of an incomplete tile differently

_is_compiled = ContextVar("is_compiled", default=False)


def namespace(array: Array) -> Any:
    """`numpy` or `jax.numpy`."""
    return array.__array_namespace__()


@contextmanager
def sized_for(cells: int) -> Iterator[None]:
    """The work inside is part of that on a table of so many cells."""
    token = _is_compiled.set(cells >= LONG)
    try:
        yield
    finally:
        _is_compiled.reset(token)


def in_chunks(function: Callable[..., Any], weights: Any, array: np.ndarray) -> Results:
    """The arrays that `function(weights, array)` gives. Rows lie on the last axis of each.

    A row's result does not depend on which rows come with it.
    """
    if _is_compiled.get():
        from whyodd.networks import compiled

        return compiled.in_chunks(function, weights, array)
    rows, size = array.shape[1], chunk_rows(array)
    array = pad(array, max(-(-rows // TILE), 1) * TILE, 1)
    starts = range(0, array.shape[1], size)
    return joined([function(weights, array[:, start : start + size]) for start in starts], rows)


def chunk_rows(array: np.ndarray) -> int:
    return int(np.clip(CHUNK_CELLS // padded_size(len(array)), TILE, 1024))


def joined(parts: list[Results], rows: int) -> Results:
    """The first `rows` rows of some consecutive results."""
    if len(parts) == 1:
        return tuple(np.asarray(array)[..., :rows] for array in parts[0])
    return tuple(np.concatenate(arrays, -1)[..., :rows] for arrays in zip(*parts, strict=True))

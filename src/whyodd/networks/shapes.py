"""JAX compiles once for each shape, so arrays are padded to a few sizes and scored in chunks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

CHUNK_CELLS = 16_384  # a chunk's hidden layers then stay in the processor's cache
CHUNK_ROWS = (16, 1024)
CHUNKS_A_CALL = 16
FEW_ROWS = 4

_is_prompt = ContextVar("is_prompt", default=False)


@contextmanager
def promptly() -> Iterator[None]:
    """Gives a few rows a small program of their own, which is worth compiling for many calls."""
    token = _is_prompt.set(True)
    try:
        yield
    finally:
        _is_prompt.reset(token)


def padded_size(size: int, per_doubling: int = 1) -> int:
    """The least of 4, 8, 16, ... that holds `size`, with `per_doubling` even steps between."""
    step = max((1 << max(size - 1, 1).bit_length() - 1) // per_doubling, 4)
    return max(-(-size // step), 1) * step


def pad(array: np.ndarray, size: int, axis: int = 0, fill: float = 0) -> np.ndarray:
    if array.shape[axis] == size:
        return array
    shape = list(array.shape)
    shape[axis] = size - array.shape[axis]
    return np.concatenate([array, np.full(shape, fill, array.dtype)], axis)


def _all(results: Any) -> Any:
    return results


def in_chunks(
    function: Callable[..., Any], weights: Any, array: np.ndarray, keep: Callable[[Any], Any] = _all
) -> Any:
    """Apply `function(weights, array)` to any number of rows, and gather what `keep` picks.

    Rows lie on the last axis of every array, going in and coming out. One compiled program serves
    any number of them, so a row's result does not depend on which rows come with it. `function` is
    a key of the compilation cache, and must not be made anew for each call.
    """
    rows = array.shape[-1]
    size = int(np.clip(CHUNK_CELLS // padded_size(int(np.prod(array.shape[:-1]))), *CHUNK_ROWS))
    size = FEW_ROWS if _is_prompt.get() and rows <= FEW_ROWS * CHUNKS_A_CALL else size
    results = []
    with jax.default_matmul_precision("highest"):  # a GPU would otherwise round to 10 bits
        for start in range(0, max(rows, 1), size * CHUNKS_A_CALL):
            part = array[..., start : start + size * CHUNKS_A_CALL]
            chunks = np.int32(-(-part.shape[-1] // size))
            results.append(
                keep(_run(function, weights, pad(part, size * CHUNKS_A_CALL, -1), chunks))
            )
    return jax.tree.map(lambda *parts: np.concatenate(parts, -1)[..., :rows], *results)


@partial(jax.jit, static_argnums=0)
def _run(function: Callable[..., Any], weights: Any, array: jax.Array, chunks: jax.Array) -> Any:
    size = array.shape[-1] // CHUNKS_A_CALL
    of_chunk = jax.jit(function)  # traced once, for both uses below

    def step(chunk: jax.Array, results: Any) -> Any:
        new = of_chunk(weights, jax.lax.dynamic_slice_in_dim(array, chunk * size, size, -1))
        put = partial(jax.lax.dynamic_update_slice_in_dim, start_index=chunk * size, axis=-1)
        return jax.tree.map(put, results, new)

    shapes = jax.eval_shape(of_chunk, weights, array[..., :size])
    empty = jax.tree.map(lambda s: jnp.zeros((*s.shape[:-1], array.shape[-1]), s.dtype), shapes)
    return jax.lax.fori_loop(0, chunks, step, empty)


def padded_columns(values: np.ndarray) -> np.ndarray:
    """With blank columns added, so that tables of about one width share their compiled code."""
    return pad(values, padded_size(len(values), 8), fill=np.nan)


def present(ordered: np.ndarray) -> np.ndarray:
    """A sorted column without the NaN at its end."""
    return ordered[: np.searchsorted(ordered, np.float32(np.inf))]

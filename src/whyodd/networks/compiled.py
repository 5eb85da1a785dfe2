"""What `chunks` does, compiled by JAX. One program serves any number of rows.

A `function` is a key of the compilation cache, and must not be made anew for each call.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from whyodd.networks.chunks import Results, chunk_rows, joined
from whyodd.networks.shapes import pad, padded_size

CHUNK_CELLS, CALL_CELLS = 4096, 1 << 20
# Slices of a table already run side by side, and threads within a chunk only wait for each other.
_ONE_THREAD = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_multi_thread_eigen": False,
}


def full_precision() -> AbstractContextManager[Any]:
    """A GPU would otherwise round the factors of a matrix product to 10 bits."""
    return jax.default_matmul_precision("highest")


def prepared(function: Callable[..., Any], fixed: Any) -> Callable[..., Any]:
    return partial(_call, function, jax.device_put(fixed))


@partial(jax.jit, static_argnums=0, compiler_options=_ONE_THREAD)
def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    with full_precision():
        return function(*arguments)


def in_chunks(function: Callable[..., Any], weights: Any, array: np.ndarray) -> Results:
    rows, size = array.shape[1], chunk_rows(array, CHUNK_CELLS)
    most = max(CALL_CELLS // padded_size(len(array)), size)
    parts = []
    with full_precision():
        for start in range(0, max(rows, 1), most):
            part = array[:, start : start + most]
            chunks = np.int32(-(-part.shape[1] // size))
            parts.append(_run(function, size, weights, pad(part, most, 1), chunks))
    return joined(parts, rows)


@partial(jax.jit, static_argnums=(0, 1), compiler_options=_ONE_THREAD)
def _run(
    function: Callable[..., Any], size: int, weights: Any, array: jax.Array, chunks: jax.Array
) -> Any:
    of_chunk = jax.jit(function)  # traced once, for both uses below

    def step(chunk: jax.Array, results: Any) -> Any:
        new = of_chunk(weights, jax.lax.dynamic_slice_in_dim(array, chunk * size, size, -1))
        put = partial(jax.lax.dynamic_update_slice_in_dim, start_index=chunk * size, axis=-1)
        return jax.tree.map(put, results, new)

    shapes = jax.eval_shape(of_chunk, weights, array[..., :size])
    empty = jax.tree.map(lambda s: jnp.zeros((*s.shape[:-1], array.shape[-1]), s.dtype), shapes)
    return jax.lax.fori_loop(0, chunks, step, empty)

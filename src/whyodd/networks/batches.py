"""The order in which a network sees its training rows."""

from collections.abc import Iterator

import numpy as np


def shuffled(rows: int, shape: tuple[int, ...], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Arrays of row numbers that run through one permutation after another."""
    size, queue = int(np.prod(shape)), np.empty(0, np.int32)
    while True:
        if len(queue) < size:
            epochs = -(-(size - len(queue)) // rows)
            fresh = rng.permuted(np.tile(np.arange(rows, dtype=np.int32), (epochs, 1)), axis=1)
            queue = np.append(queue, fresh)
        batch, queue = queue[:size], queue[size:]
        yield batch.reshape(shape)

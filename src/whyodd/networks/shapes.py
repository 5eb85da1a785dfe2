"""Arrays are padded to a few sizes, so that tables of about one width share their compiled code."""

import numpy as np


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


def padded_columns(values: np.ndarray) -> np.ndarray:
    """With blank columns added."""
    return pad(values, padded_size(len(values), 8), fill=np.nan)


def present(ordered: np.ndarray) -> np.ndarray:
    """A sorted column without the NaN at its end."""
    return ordered[: np.searchsorted(ordered, np.float32(np.inf))]

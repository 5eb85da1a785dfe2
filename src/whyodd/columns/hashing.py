"""Hashes of text, and the short ones that a model may keep.

A whole hash tells a value from every other, so a number or a short code can be worked out from it.
A short one tells it only from the other values of its column: countless values share it.
"""

import numpy as np
import polars as pl

WHOLE = 64  # bits
SPARE_BITS = 16  # a value that was never seen passes for a known one once in 2**16 times
_LONGEST = 256  # bytes of a cell that count towards its key, beside its length
_MANY_KEYS = 10_000
_WEIGHTS = np.cumprod(np.full(_LONGEST, 0x9E3779B97F4A7C15, np.uint64))


def text_keys(text: pl.Series) -> np.ndarray:
    """Of `keys.folded` text. Other programs drop the zeros of 007, so they do not count."""
    if text.str.starts_with("0").any():
        text = text.str.replace(r"^0+([0-9]+)$", "$1")
    cells = text.fill_null("").rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    if not len(cells) or not (data := cells.buffers()[2]):
        return np.zeros(len(cells), np.uint64)
    starts = np.frombuffer(cells.buffers()[1], np.int64)[cells.offset :][: len(cells) + 1]
    letters, lengths = np.frombuffer(data, np.uint8), np.diff(starts)
    sums, rows = lengths.astype(np.uint64), np.arange(len(cells))
    for place in range(min(lengths.max(), _LONGEST)):
        rows = rows[lengths[rows] > place]
        sums[rows] += letters[starts[rows] + place] * _WEIGHTS[place]
    return mixed(sums)


def mixed(numbers: np.ndarray) -> np.ndarray:
    """Scrambles uint64 numbers one to one. 0 stays 0."""
    numbers = (numbers ^ numbers >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return numbers ^ numbers >> np.uint64(29)


def bits_for(values: int) -> int:
    """How long the short hashes of so many distinct values are."""
    return int(values).bit_length() + SPARE_BITS


def shortened(keys: np.ndarray, bits: int) -> np.ndarray:
    """The leading `bits` of each key, followed by zeros. Sorted keys stay sorted."""
    dropped = np.uint64(WHOLE - bits)
    return keys >> dropped << dropped


def look_up(known: np.ndarray, keys: np.ndarray, bits: int = WHOLE) -> np.ndarray:
    """Each key's place in the sorted `known` ones, which were shortened to `bits`; or -1."""
    if not len(known):
        return np.full(len(keys), -1)
    keys = keys if bits == WHOLE else shortened(keys, bits)
    if len(keys) > max(len(known), _MANY_KEYS) and keys.ndim == 1 and keys.dtype == known.dtype:
        from pyarrow.compute import index_in  # for so many keys, a hash table beats a search

        # Through Polars, since PyArrow's own conversions would import pandas.
        found = index_in(pl.Series(keys).to_arrow(), pl.Series(known).to_arrow())
        return pl.Series(found).fill_null(-1).to_numpy().astype(np.intp)
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[places] == keys, places, -1)

"""How often each value goes with each key, counted over a whole table."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl


@dataclass(frozen=True, eq=False)
class Tallies:
    """Frames of `key`, `value` and `rows`. Those of several batches add up."""

    frames: list[pl.DataFrame]

    @classmethod
    def of(cls, pairs: list[tuple[np.ndarray, np.ndarray]]) -> Self:
        """From keys and values (rows,). A key of 0 is a blank, and is left out."""
        frames = (pl.DataFrame({"key": keys, "value": values}) for keys, values in pairs)
        known = (frame.filter(pl.col("key") != 0) for frame in frames)
        return cls([frame.group_by("key", "value").len("rows") for frame in known])

    def __add__(self, other: Self) -> "Tallies":
        both = map(pl.concat, zip(self.frames, other.frames, strict=True))
        return Tallies([frame.group_by("key", "value").sum() for frame in both])

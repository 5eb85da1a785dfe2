"""How the table at hand spells the values that a model knows only by their hashes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from whyodd.columns.keys import as_text


@dataclass(frozen=True, eq=False)
class Spellings:
    """A frame of `hash`, `cell` and `rows`. Those of several slices add up."""

    frame: pl.DataFrame

    @classmethod
    def of(cls, hashes: np.ndarray, cells: pl.Series) -> Self:
        frame = pl.DataFrame({"hash": hashes, "cell": cells}).group_by("hash", "cell").len("rows")
        return cls(frame.with_columns(cell=as_text(frame["cell"])))

    def __add__(self, other: Self) -> "Spellings":
        return Spellings(pl.concat([self.frame, other.frame]).group_by("hash", "cell").sum())

    @cached_property
    def names(self) -> dict[int, str]:
        """The commonest spelling of each hash."""
        return dict(self.frame.sort("rows", "cell").select("hash", "cell").rows())

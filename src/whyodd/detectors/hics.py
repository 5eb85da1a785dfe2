"""HiCS: local outlier factors in subspaces of high contrast."""

import logging
from dataclasses import dataclass

import numpy as np

from whyodd.checks.published import LocalOutliers
from whyodd.checks.training import Training
from whyodd.detectors.base import BaseDetector
from whyodd.engine.fitting import Published
from whyodd.errors import ColumnError
from whyodd.networks import hics
from whyodd.settings import amount, count

MOST_COLUMNS = 300
SLOW_COLUMNS = 50
SLOW_ROWS = 10_000


@dataclass(kw_only=True, eq=False, repr=False)
class HiCS(BaseDetector):
    """Scores a row by its mean local outlier factor in the subspaces of highest contrast.

    A fitted model, and so its file, holds the reference rows themselves.

    Parameters
    ----------
    slices, slice_share
        The random slices that measure a subspace's contrast, and how thin they are.
    candidates, subspaces
        The subspaces kept of each size during the search, and those used at its end.
    neighbours
        The neighbours in a local outlier factor.
    reference_rows
        A longer table is sampled down to this many rows.

    Examples
    --------
    >>> from whyodd.datasets import hidden_outliers
    >>> table = hidden_outliers(300, subspaces=1, relation="xor", noise_columns=2)
    >>> HiCS(ignore=["is_outlier", "odd_columns"]).fit(table).subspaces_[0]
    ('x0', 'x1', 'x2')
    """

    slices: int = 50
    slice_share: float = 0.1
    candidates: int = 400
    subspaces: int = 100
    neighbours: int = 10
    reference_rows: int = 1000

    @property
    def subspaces_(self) -> list[tuple[str, ...]]:
        """The columns of each subspace in use, highest contrast first."""
        names = np.array([column.name for column in self.schema_.used], object)
        members = self.model().check(LocalOutliers).weights["members"]
        return [tuple(names[is_member]) for is_member in members]

    def published(self) -> Published:
        return Published("hics", self._fit_check)

    def _fit_check(self, training: Training, rng: np.random.Generator) -> LocalOutliers:
        cells = training.cells
        slices, share = count("slices", self.slices), amount("slice_share", self.slice_share, 1)
        candidates, used = count("candidates", self.candidates), count("subspaces", self.subspaces)
        rows = min(count("reference_rows", self.reference_rows, least=2), len(cells))
        neighbours = min(count("neighbours", self.neighbours), rows - 1)
        _announce_cost(len(cells.values), len(cells))
        values = cells.take(slice(rows)).values
        found = hics.search(values, rng, slices=slices, share=share, candidates=candidates)
        return LocalOutliers(hics.fit(values, found[:used], neighbours))


def _announce_cost(columns: int, rows: int) -> None:
    if columns > MOST_COLUMNS:
        raise ColumnError(
            f"HiCS tests every pair of columns, so it takes at most {MOST_COLUMNS}, and this table "
            f"has {columns:,}. Leave some out with --ignore (ignore=), or use the default method."
        )
    if columns > SLOW_COLUMNS or rows > SLOW_ROWS:
        logging.getLogger("whyodd").warning(
            "HiCS is slow on a table of this size: it tests %s pairs of columns, then takes about "
            "a minute for every 100,000 rows that it scores. The default method is far faster.",
            f"{columns * (columns - 1) // 2:,}",
        )

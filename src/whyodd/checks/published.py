"""The published methods, as checks. Each gives a row one error, and splits it by column."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from whyodd.checks.check import Check, Evidence, Expectation, Expectations, Measure
from whyodd.columns import Cells
from whyodd.columns.encoding import Encoding
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.networks import Weights
from whyodd.networks.chunks import Array, Results
from whyodd.networks.shapes import pad, padded_size

if TYPE_CHECKING:  # JAX is slow to import, and opening a default model must not need it
    from whyodd.networks.autoencoder import Network

SLAB_ENTRIES = 1 << 22  # encoded at once: a one-hot table is many times its cells


@dataclass(frozen=True, eq=False)
class Reconstruction(Check):
    """A network that sees a row as one vector of entries, and rebuilds it."""

    method: str  # its module in `networks`
    encoding: Encoding
    weights: Weights
    activation: str = ""  # these two are a plain autoencoder's; see its `Network`
    bounded: bool = False

    def assess(self, cells: Cells) -> Evidence:
        parts = [(rows, self.encoding.by_column(each)) for rows, each, _ in self._outputs(cells)]
        row_errors, cell_errors = map(np.hstack, zip(*parts, strict=True))
        cell_errors[np.isnan(cells.values)] = 0
        signal = Measure("error", self._on_tail_scale(row_errors.astype(np.float64)))
        return Evidence(signals=(signal,), row_errors=row_errors, cell_errors=cell_errors)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        rebuilt = self.rebuilt(cells)
        found: Expectations = []
        for column, row in places:
            value, grid = rebuilt[column, row], usual.quantiles[column]
            value = float(np.clip(value, *grid[[0, -1]]) if np.isfinite(grid[0]) else value)
            expected = Expectation(((value, value),), kind="error")
            found.append(expected if np.isfinite(value) else None)
        return found

    def rebuilt(self, cells: Cells) -> np.ndarray:
        """What the network expects in each cell, shaped and scaled as `cells.values`."""
        return np.hstack([self.encoding.decode(rebuilt) for *_, rebuilt in self._outputs(cells)])

    def signed_errors(self, cells: Cells) -> np.ndarray:
        """Each entry less its reconstruction (rows, entries); NaN where a cell has no reading."""
        rebuilt = np.hstack([rebuilt for *_, rebuilt in self._outputs(cells)])
        return (np.hstack(list(self.slabs(cells))) - rebuilt).T

    @property
    def network(self) -> "Network":
        hidden = tuple(self.weights["hidden"].tolist())
        return _shared_network(hidden, self.activation, self.bounded)

    def apply(self, function: Callable[..., Any], array: np.ndarray) -> Results:
        """The network's `function` of rows, on and to arrays with rows on the last axis."""
        from whyodd.networks import compiled

        return compiled.in_chunks(_rows_last(function), self.weights, array)

    def slabs(self, cells: Cells) -> Iterator[np.ndarray]:
        """The padded entries (width, rows) of one run of rows after another."""
        width = len(self.weights["mean"])
        rows = padded_size(SLAB_ENTRIES // width)
        for start in range(0, max(len(cells), 1), rows):
            yield pad(self.encoding.encode(cells.values[:, start : start + rows]), width)

    def _outputs(self, cells: Cells) -> Iterator[Results]:
        """For each slab, the fields of `layers.Outputs`."""
        is_plain = self.method == "autoencoder"
        home = self.network if is_plain else import_module(f"whyodd.networks.{self.method}")
        return (self.apply(home.assess, slab) for slab in self.slabs(cells))

    def _on_tail_scale(self, errors: np.ndarray) -> np.ndarray:
        """Row errors on a scale where their tail is about exponential. Logs suit distances."""
        if "low_energy" in self.weights:  # a free energy may be negative
            return np.arcsinh(errors - self.weights["low_energy"])
        return np.log(errors + 1e-12)


@dataclass(frozen=True, eq=False)
class LocalOutliers(Check):
    """HiCS. It holds the reference rows themselves."""

    weights: Weights

    def assess(self, cells: Cells) -> Evidence:
        from whyodd.networks import hics  # SciPy's trees are slow to import

        row_errors, cell_errors = hics.assess(self.weights, cells.values)
        signal = Measure("error", np.log(row_errors + 1e-12))
        return Evidence(signals=(signal,), row_errors=row_errors, cell_errors=cell_errors)


@cache  # compiled methods are found again by their object, so equal networks share one
def _shared_network(hidden: tuple[int, ...], activation: str, bounded: bool) -> "Network":
    from whyodd.networks.autoencoder import Network

    return Network(hidden, activation, "mse", bounded)


@cache
def _rows_last(function: Callable[..., Any]) -> Callable[..., Any]:
    def turned(weights: Weights, array: Array) -> tuple[Array, ...]:
        results = function(weights, array.T)
        return tuple(part.T for part in (results if isinstance(results, tuple) else [results]))

    return turned

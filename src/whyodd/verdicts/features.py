"""A row as a vector of fixed length, such that like rows have like vectors.

These are random features (Rahimi and Recht, 2007). One half is a projection, which tells how far
two rows agree column by column, and in what the checks have against them. The other is the cosine
of a projection, which is alike only if the rows agree in many columns at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.scoring.assessment import Assessment
from whyodd.verdicts.bins import Bins, binned

HALF = 384
MOST_COLUMNS, CHUNK_ROWS = 1000, 2048
TREND = np.repeat([0.6, 0.9], HALF)  # the part of a number's variance that is a straight line
EVIDENCE_WEIGHT = 0.5  # beside that of the cells


@dataclass(frozen=True, eq=False)
class RowFeatures:
    bins: tuple[Bins, ...]
    # The evidence: each of these signals, then the part of the blame on each of these columns.
    signals: tuple[str, ...]
    blamed: tuple[str, ...]
    centres: np.ndarray  # of those, in ordinary rows
    scales: np.ndarray

    @classmethod
    def fit(cls, usual: ReferenceQuantiles, sample: Assessment) -> Self:
        blanks = np.isnan(sample.cells.values).mean(1)
        used = list(zip(usual.columns, usual.quantiles, blanks, strict=False))[:MOST_COLUMNS]
        blamed = tuple(column.name for column in usual.columns[:MOST_COLUMNS])
        signals = tuple(_signals(sample))
        evidence = _evidence(sample, signals, blamed)
        scales = np.ones(len(evidence))
        scales[: len(signals)] = (evidence[: len(signals)].std(1) + 0.05) * 2 * len(signals) ** 0.5
        bins = tuple(Bins.fit(*column) for column in used)
        return cls(bins, signals, blamed, evidence.mean(1), scales)

    def chunks(self, rows: Assessment) -> Iterator[np.ndarray]:
        """(rows, 2 * HALF), some rows at a time."""
        of_bins, of_evidence, phases = self._projections
        codes = binned(self.bins, rows.cells).T
        starts = np.cumsum([0, *(len(bins.shares) for bins in self.bins)])[:-1]
        evidence = (_evidence(rows, self.signals, self.blamed).T - self.centres) / self.scales
        evidence = evidence.clip(-1, 1).astype(np.float32)
        for first in range(0, max(len(codes), 1), CHUNK_ROWS):
            chunk = codes[first : first + CHUNK_ROWS]
            ends = np.arange(len(chunk) + 1) * len(starts)
            entries = (
                (chunk >= 0).astype(np.float32).ravel(),
                (chunk.clip(0) + starts).ravel(),
                ends,
            )
            vectors = scipy.sparse.csr_array(entries, (len(chunk), len(of_bins))) @ of_bins
            vectors[:, :HALF] += evidence[first : first + CHUNK_ROWS] @ of_evidence
            vectors[:, HALF:] = np.cos(vectors[:, HALF:] + phases) * np.float32(2**0.5)
            yield vectors / np.float32(HALF**0.5)

    def __call__(self, rows: Assessment) -> np.ndarray:
        return np.vstack(list(self.chunks(rows)), dtype=np.float64)

    @cached_property
    def _projections(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # A generator's raw bits, unlike its distributions, are the same in every NumPy release.
        source = np.random.PCG64(0)

        def signs(rows: int) -> np.ndarray:
            bits = np.unpackbits(source.random_raw(rows * HALF // 32).astype("<u8").view(np.uint8))
            return bits.reshape(rows, 2 * HALF).astype(np.float32) * 2 - 1

        paths = [_paths(bins, signs(len(bins.shares) + 1)) for bins in self.bins]
        variance = sum(
            bins.shares @ (path**2).mean(1) for bins, path in zip(self.bins, paths, strict=True)
        )
        of_bins = np.vstack(paths, dtype=np.float32) / np.float32(np.sqrt(variance))
        of_evidence = signs(len(self.centres))[:, :HALF] * np.float32(EVIDENCE_WEIGHT)
        return of_bins, of_evidence, np.linspace(0, np.pi, HALF, dtype=np.float32)


def _paths(bins: Bins, noise: np.ndarray) -> np.ndarray:
    """Random functions (bins, features) of a column, from `noise` with one row more."""
    # To share a rare level, or a rare blank, says more than to share a common one.
    paths = noise[:-1] * (0.6 / (bins.shares * (1 - bins.shares) + 0.02) ** 0.35)[:, None]
    if len(bins.edges):  # neighbouring bins get like values
        at = bins.positions[:, None]
        wander = np.linalg.cholesky(np.exp(-np.abs(at - at.T))) @ noise[:-2]
        paths[:-1] = wander * np.sqrt(1 - TREND) + at * noise[-1] * np.sqrt(TREND)
    return paths - bins.shares @ paths


def _signals(rows: Assessment) -> dict[str, np.ndarray]:
    """Each measure of whole rows that any check gives."""
    totals: dict[str, np.ndarray] = {}
    for part in rows.evidence:
        measures = {"distance": part.distance, "conflict": part.conflict}
        for name, values in (
            measures | {signal.name: signal.values for signal in part.signals}
        ).items():
            if values is not None:
                totals[name] = totals.get(name, 0) + values
    return totals


def _evidence(rows: Assessment, signals: tuple[str, ...], blamed: tuple[str, ...]) -> np.ndarray:
    """(signals + blamed, rows). What a refitted model no longer gives is 0."""
    none, totals = np.zeros(len(rows.scores)), _signals(rows)
    blame = np.sqrt(rows.cell_scores / (rows.cell_scores.sum(0) + 1e-6))
    by_name = dict(zip((column.name for column in rows.cells.columns), blame, strict=True))
    lines = [np.arcsinh(totals.get(name, none)) for name in signals]
    return np.nan_to_num(
        [*lines, *(by_name.get(name, none) for name in blamed)], posinf=0, neginf=0
    )

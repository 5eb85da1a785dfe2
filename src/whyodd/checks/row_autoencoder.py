"""Rows that lie far from most others. See `networks.prototypes`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import NamedTuple, Self

import numpy as np

from whyodd.checks.check import Check, Evidence
from whyodd.checks.training import STRUCTURE_ROWS, Training
from whyodd.columns import Cells
from whyodd.networks import folds, prototypes
from whyodd.networks.chunks import Array, Results, in_chunks, namespace, product
from whyodd.networks.features import Features
from whyodd.networks.prototypes import COARSE, FINE, Prototypes
from whyodd.networks.shapes import padded_columns
from whyodd.networks.whitening import Whitening
from whyodd.stored import stored_as


class Inliers(NamedTuple):
    """Where the normal rows lie. Trusted ones get prototypes in a whitened view too."""

    features: Features
    prototypes: Prototypes
    whitening: Whitening | None = None
    whitened: Prototypes | None = None

    def apply(self, function: Callable[..., Results], values: np.ndarray) -> Results:
        """A blank doubles the work, so rows without any get a program of their own."""
        has_blanks = np.isnan(values[self.features.column[self.features.weight[:, 0] > 0]]).any()
        return in_chunks(_with_blanks(function, bool(has_blanks)), self, padded_columns(values))


@stored_as(inliers="crowd")
@dataclass(frozen=True, eq=False)
class RowAutoencoder(Check):
    inliers: Inliers
    typical: float = 1.0  # the median row's distance

    @classmethod
    def fit(cls, training: Training) -> Self:
        values = training.values[:, :STRUCTURE_ROWS]
        features = Features.fit(training.ordered, training.levels, training.drifts)
        fit = _fit_closely if training.trusted else _fit_trimmed
        inliers = fit(features, values, training.rng("row autoencoder"))
        return cls(inliers, float(np.median(inliers.apply(_distance, values))) + 0.1)

    def assess(self, cells: Cells) -> Evidence:
        return self._evidence(*self.inliers.apply(_distance, cells.values))

    def assess_held_out(self, training: Training) -> Evidence:
        masks = training.train_masks
        if not training.trusted or len(masks) == 1:
            return self.assess(training.held_out)

        # Fine prototypes flatter their own rows, so each fold gets some that are blind to it.
        def measure(fold: int, part: np.ndarray) -> Results:
            others = training.values[:, masks[fold]][:, :STRUCTURE_ROWS]
            inliers = _fit_closely(self.inliers.features, others, training.rng("row autoencoder"))
            return inliers.apply(_distance, part)

        return self._evidence(*folds.by_fold(measure, training.values, len(masks)))

    def errors(self, cells: Cells, evidence: Evidence) -> np.ndarray:
        [errors] = self.inliers.apply(_errors, cells.values)
        if _has_many_levels(self.inliers, padded_columns(cells.values[:, :1])):
            errors = errors[: len(cells.values)].copy()
        else:
            errors = self._by_column(errors, len(cells.values))
        assert evidence.distance is not None
        # A fraction of a nat in all, so that it only decides where no other check objects.
        errors *= np.logaddexp(0, evidence.distance) / 3 / (errors.sum(0) + np.float32(1e-12))
        return errors

    def _by_column(self, by_feature: np.ndarray, width: int) -> np.ndarray:
        starts = np.unique(self.inliers.features.column, return_index=True)[1]
        sizes = np.diff(starts, append=len(by_feature))
        errors = by_feature[starts[:width]]
        # A column's features are added in one order, however many rows there are.
        for column in np.flatnonzero(sizes[:width] > 1):
            errors[column] = reduce(np.add, by_feature[starts[column] :][: sizes[column]])
        return errors

    def _evidence(self, distances: np.ndarray) -> Evidence:
        return Evidence(distance=np.log(distances / np.float32(self.typical) + np.float32(0.1)))


def _fit_trimmed(features: Features, values: np.ndarray, rng: np.random.Generator) -> Inliers:
    """Only the dense part of the table is learned, so that a cluster of outliers is not."""
    points = features.encode(values)
    inside = prototypes.find_inliers(points, rng)
    emphasis = prototypes.emphasis(points, inside)
    features = features._replace(weight=features.weight * emphasis)
    return Inliers(features, Prototypes.fit(points[:, inside] * emphasis, COARSE, rng))


def _fit_closely(features: Features, values: np.ndarray, rng: np.random.Generator) -> Inliers:
    points = features.encode(values)
    whitening = Whitening.fit(points, rng)
    plain, whitened = (Prototypes.fit(p, FINE, rng) for p in (points, whitening.apply(points)))
    return Inliers(features, plain, whitening, whitened)


def _distance(inliers: Inliers, values: Array, has_blanks: bool) -> tuple[Array]:
    points = inliers.features.encode(values)
    distance = inliers.prototypes.distance(points, has_blanks) + 0.01
    if inliers.whitening is None or inliers.whitened is None:
        return (distance,)
    whitened = inliers.whitened.distance(inliers.whitening.apply(points), has_blanks) + 0.01
    return (distance ** (2 / 3) * whitened ** (1 / 3),)


def _errors(inliers: Inliers, values: Array, has_blanks: bool) -> tuple[Array]:
    """Of each feature; or, where that is far less to hand back, of each column."""
    errors = inliers.prototypes.errors(inliers.features.encode(values), has_blanks)
    if not _has_many_levels(inliers, values):
        return (errors,)
    is_of_column = namespace(values).arange(len(values))[:, None] == inliers.features.column
    return (product(is_of_column.astype(np.float32), errors),)


def _has_many_levels(inliers: Inliers, values: Array) -> bool:
    return len(inliers.features.column) > 4 * len(values)


@cache  # compiled code is found again by its function
def _with_blanks(function: Callable[..., Results], has_blanks: bool) -> Callable[..., Results]:
    return partial(function, has_blanks=has_blanks)

"""The self-organising map."""

from dataclasses import dataclass

import numpy as np

from whyodd.detectors.dense import DenseDetector
from whyodd.networks import Weights, som
from whyodd.settings import amount, count


@dataclass(kw_only=True, eq=False, repr=False)
class SelfOrganizingMap(DenseDetector):
    """Scores a row by its distance to its best unit, plus that unit's to the units around it.

    Parameters
    ----------
    side
        The map is a square of `side` by `side` units.
    radius
        How far a row pulls units along the grid at the end of training. It starts at side / 2.
    epochs, batch_size, learning_rate
        Unset, 300 batches with Adam, at a rate that falls from 0.05.

    Examples
    --------
    >>> table = np.random.default_rng(0).normal(size=(300, 3))
    >>> table[7, 1] = 9
    >>> int(SelfOrganizingMap().fit(table).outlier_score(table).argmax())
    7
    """

    METHOD = "som"

    side: int = 10
    radius: float = 1.0

    def _train(self, entries: np.ndarray, layout: Weights, rng: np.random.Generator) -> Weights:
        plan = self._plan(len(entries), steps=300, learning_rate=0.05, anneal=True)
        side, radius = count("side", self.side, least=2), amount("radius", self.radius)
        return som.fit(entries, layout, plan, rng, side=side, radius=radius)

"""The replicator neural network."""

from dataclasses import dataclass

import numpy as np

from whyodd.detectors.dense import DenseDetector
from whyodd.networks import Weights, replicator
from whyodd.settings import amount, count


@dataclass(kw_only=True, eq=False, repr=False)
class Replicator(DenseDetector):
    """Scores a row by its mean squared error, rebuilt through a staircase layer.

    Parameters
    ----------
    hidden, middle
        The widths of the two tanh layers, and of the staircase layer between them.
    levels, steepness
        The number of treads of the staircase, and how sharply it climbs between them.
    epochs, batch_size, learning_rate
        Unset, 300 batches with Adam at 0.001.

    Examples
    --------
    >>> table = np.random.default_rng(0).normal(size=(300, 3))
    >>> table[7, 1] = 9
    >>> int(Replicator().fit(table).outlier_score(table).argmax())
    7
    """

    METHOD = "replicator"

    hidden: int = 32
    middle: int = 3
    levels: int = 4
    steepness: float = 100.0

    def _train(self, entries: np.ndarray, layout: Weights, rng: np.random.Generator) -> Weights:
        return replicator.fit(
            entries,
            layout,
            self._plan(len(entries), steps=300, learning_rate=0.001),
            rng,
            hidden=count("hidden", self.hidden),
            middle=count("middle", self.middle),
            levels=count("levels", self.levels, least=2),
            steepness=amount("steepness", self.steepness),
        )

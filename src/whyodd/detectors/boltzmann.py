"""The restricted Boltzmann machine."""

from dataclasses import dataclass

import numpy as np

from whyodd.detectors.dense import DenseDetector
from whyodd.networks import Weights, boltzmann
from whyodd.settings import count


@dataclass(kw_only=True, eq=False, repr=False)
class BoltzmannMachine(DenseDetector):
    """Scores a row by its free energy, which may be negative.

    Parameters
    ----------
    hidden
        The number of binary hidden units.
    epochs, batch_size, learning_rate
        Unset, 300 batches with Adam at 0.003.

    Examples
    --------
    >>> table = np.random.default_rng(0).normal(size=(300, 3))
    >>> table[7, 1] = 9
    >>> int(BoltzmannMachine().fit(table).outlier_score(table).argmax())
    7
    """

    METHOD = "boltzmann"

    hidden: int = 8

    def _train(self, entries: np.ndarray, layout: Weights, rng: np.random.Generator) -> Weights:
        plan = self._plan(len(entries), steps=300, learning_rate=0.003)
        return boltzmann.fit(entries, layout, plan, rng, hidden=count("hidden", self.hidden))

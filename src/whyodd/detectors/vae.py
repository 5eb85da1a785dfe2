"""The variational autoencoder."""

from dataclasses import dataclass

import numpy as np

from whyodd.detectors.dense import DenseDetector
from whyodd.networks import Weights, vae
from whyodd.settings import amount, count


@dataclass(kw_only=True, eq=False, repr=False)
class VariationalAutoencoder(DenseDetector):
    """Scores a row by minus its log-likelihood, averaged over codes drawn for it.

    Parameters
    ----------
    hidden, latent
        The width of the hidden layer in the encoder and in the decoder, and of the code.
    samples
        Codes drawn for each row. The noise is drawn once, at fit, so scores are repeatable.
    least_deviation
        The least spread that the decoder may predict for a number, in standard deviations.
    epochs, batch_size, learning_rate
        Unset, 300 batches with Adam at 0.003.

    Examples
    --------
    >>> table = np.random.default_rng(0).normal(size=(300, 3))
    >>> table[7, 1] = 9
    >>> int(VariationalAutoencoder().fit(table).outlier_score(table).argmax())
    7
    """

    METHOD = "vae"

    hidden: int = 32
    latent: int = 4
    samples: int = 16
    least_deviation: float = 0.2

    def _train(self, entries: np.ndarray, layout: Weights, rng: np.random.Generator) -> Weights:
        return vae.fit(
            entries,
            layout,
            self._plan(len(entries), steps=300, learning_rate=0.003),
            rng,
            hidden=count("hidden", self.hidden),
            latent=count("latent", self.latent),
            samples=count("samples", self.samples),
            least_deviation=amount("least_deviation", self.least_deviation),
        )

"""The plain autoencoder, with every setting that the published recipes turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whyodd.checks.published import Reconstruction
from whyodd.checks.training import Training
from whyodd.columns.encoding import CATEGORIES, SCALINGS, Encoding
from whyodd.detectors.dense import DenseDetector
from whyodd.errors import WhyoddError
from whyodd.networks import Weights
from whyodd.networks.autoencoder import ACTIVATIONS, LOSSES, Network, steps_rule, width_rule
from whyodd.networks.training import OPTIMISERS
from whyodd.settings import amount, count, one_of

RATES = {"adadelta": 1.0, "sgd": 1.0}  # the other optimizers start from 0.01


@dataclass(kw_only=True, eq=False, repr=False)
class Autoencoder(DenseDetector):
    """Scores a row by the Euclidean distance between its entries and their reconstruction.

    Parameters
    ----------
    hidden
        The widths of the hidden layers. Unset, one layer as wide as the correlations call for.
    activation, loss, optimizer
        "tanh", "relu", "sigmoid" or "linear"; "mse" or "bce"; "adam", "adadelta", "adamw",
        "rmsprop" or "sgd".
    epochs, batch_size, learning_rate
        Unset, 550 to 2,000 batches by the code's width, at a rate that suits the optimizer.
    scaling, categories
        "minmax", "standard" or "decimal"; "raw", "mean" or "soft". See `Encoding.fit`.
    outlier_share
        The share of outliers that you expect, if you know it. That share of each batch is left
        out of the loss, and a large share shortens training.

    Examples
    --------
    >>> from whyodd.datasets import employees
    >>> table = employees().drop("is_outlier")
    >>> detector = Autoencoder(hidden=(4, 2, 4), categories="soft", epochs=300).fit(table)
    >>> table.row(detector.outlier_score(table).argmax(), named=True)["age"]
    9
    >>> detector.encode(table).shape, detector.reconstruct(table).shape
    ((240, 2), (240, 9))
    """

    METHOD = "autoencoder"

    hidden: Sequence[int] | int | None = None
    activation: str = "tanh"
    loss: str = "mse"
    optimizer: str = "adam"
    scaling: str = "minmax"
    categories: str = "raw"
    outlier_share: float | None = None

    def _check_of(self, encoding: Encoding, weights: Weights) -> Reconstruction:
        bounded = self.scaling != "standard"
        return Reconstruction(self.METHOD, encoding, weights, self.activation, bounded)

    def _fit_encoding(self, training: Training) -> Encoding:
        scaling = one_of("scaling", self.scaling, SCALINGS)
        categories = one_of("categories", self.categories, CATEGORIES)
        return Encoding.fit(training.columns, training.cells.values, scaling, categories)

    def _padded_width(self, width: int) -> int:
        return width  # the hidden layers differ from table to table, so padding would spare nothing

    def _train(self, entries: np.ndarray, layout: Weights, rng: np.random.Generator) -> Weights:
        activation = one_of("activation", self.activation, ACTIVATIONS)
        optimizer = one_of("optimizer", self.optimizer, OPTIMISERS)
        bounded = self.scaling != "standard"
        if one_of("loss", self.loss, LOSSES) == "bce" and not bounded:
            raise WhyoddError("loss='bce' needs entries from 0 to 1. Give scaling='minmax'.")
        share = amount("outlier_share", self.outlier_share, 0.5) if self.outlier_share else 0
        hidden = self._given_widths() or (width_rule(entries),)
        steps, rate = steps_rule(min(hidden), share), RATES.get(optimizer, 0.01)
        plan = self._plan(len(entries), steps, rate, optimiser=optimizer, block=250)
        trimmed = min(int(np.ceil(share * plan.batch_size)), plan.batch_size - 1)
        network = Network(hidden, activation, self.loss, bounded, trimmed)
        return network.fit(entries, layout, plan, rng) | {"hidden": np.array(hidden)}

    def _given_widths(self) -> tuple[int, ...]:
        if self.hidden is None:
            return ()
        widths = np.ravel(np.array(self.hidden, object)).tolist() or [self.hidden]
        return tuple(count("A width in hidden", width) for width in widths)

    @property
    def hidden_(self) -> tuple[int, ...]:
        """The widths of the hidden layers as fitted."""
        return self._check.network.hidden

    @property
    def entry_names_(self) -> list[str]:
        """What each entry of `reconstruct` stands for: "age", or "city=Riga" for a level."""
        return self._check.encoding.names(self.schema_.used)

    @property
    def _check(self) -> Reconstruction:
        return self.model().check(Reconstruction)

    def encode(self, X: Any) -> np.ndarray:
        """Each row's code (rows, units): the output of the narrowest hidden layer."""
        check, slabs = self._check, self._check.slabs(self._parse(X))
        return np.hstack([check.apply(check.network.codes, slab)[0] for slab in slabs]).T

    def decode(self, codes: Any) -> np.ndarray:
        """The entries (rows, entries) that `codes` (rows, units) stand for."""
        codes, units = np.asarray(codes, np.float32), min(self.hidden_)
        if codes.ndim != 2 or codes.shape[1] != units:
            raise WhyoddError(f"The codes have shape {codes.shape}. Give (rows, {units}).")
        return self._check.apply(self._check.network.decode, codes.T)[0].T

    def reconstruct(self, X: Any) -> np.ndarray:
        """Each row as the network rebuilds it (rows, entries), on the scale of its inputs."""
        return self.decode(self.encode(X))

    def signed_errors(self, X: Any) -> np.ndarray:
        """Each entry less its reconstruction (rows, entries); NaN where a cell has no reading."""
        return self._check.signed_errors(self._parse(X))

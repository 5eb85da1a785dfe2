"""What the detectors share that see a row as one vector of entries."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from whyodd.checks.published import Reconstruction
from whyodd.checks.training import Training
from whyodd.columns.encoding import Encoding
from whyodd.detectors.base import BaseDetector
from whyodd.engine.fitting import Published
from whyodd.errors import WhyoddError
from whyodd.networks import Weights
from whyodd.networks.shapes import pad, padded_size
from whyodd.networks.training import Plan
from whyodd.settings import amount, count

TRAINING_ENTRIES = 1 << 25  # of a table with more, only some rows are learned from


@dataclass(kw_only=True, eq=False, repr=False)
class DenseDetector(BaseDetector, ABC):
    METHOD: ClassVar[str]

    epochs: int | None = None
    batch_size: int = 64
    learning_rate: float | None = None

    @abstractmethod
    def _train(self, entries: np.ndarray, layout: Weights, rng: np.random.Generator) -> Weights:
        """Fit the model to `entries` (rows, width). See `whyodd.networks.layers` for `layout`."""

    def published(self) -> Published:
        return Published(self.METHOD, self._fit_check)

    def _fit_encoding(self, training: Training) -> Encoding:
        return Encoding.fit(training.columns, training.cells.values, "standard", "raw")

    def _padded_width(self, width: int) -> int:
        return padded_size(width, 1 if width <= 64 else 4)

    def _plan(self, rows: int, steps: int, learning_rate: float, **rest: Any) -> Plan:
        """The user's settings, with the method's own `steps` and rate for those left unset."""
        batch_size = count("batch_size", self.batch_size)
        if self.epochs is not None:
            steps = -(-count("epochs", self.epochs, least=0) * rows // batch_size)
        if self.learning_rate is not None:
            learning_rate = amount("learning_rate", self.learning_rate)
        return Plan(steps, batch_size, learning_rate, **rest)

    def _fit_check(self, training: Training, rng: np.random.Generator) -> Reconstruction:
        encoding, cells = self._fit_encoding(training), training.cells
        width = self._padded_width(len(encoding.column))
        entries = pad(encoding.encode(cells.values[:, : TRAINING_ENTRIES // width]), width)
        layout = {
            "mean": np.nansum(entries, 1) / np.isfinite(entries).sum(1, np.float32).clip(1),
            "importance": pad(encoding.importance, width),
            "column": pad(encoding.column, width, fill=width - 1),
            "level": pad(encoding.level, width, fill=-1),
        }
        weights = self._train(np.ascontiguousarray(entries.T), layout, rng)
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise WhyoddError("Training diverged. Give a lower learning_rate.")
        return self._check_of(encoding, weights | layout)

    def _check_of(self, encoding: Encoding, weights: Weights) -> Reconstruction:
        return Reconstruction(self.METHOD, encoding, weights)

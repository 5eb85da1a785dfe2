"""Trains the column network, by AdamW on the cross-entropy of each cell's bins.

The gradient is written out, so that NumPy can follow it. Training is short, and JAX would spend as
long on compiling it.
"""

import numpy as np
import scipy

from whyodd.networks import Weights
from whyodd.networks.batches import shuffled
from whyodd.networks.column_network import Wiring, encode, hidden_layer, logits_of

BATCH = 64
RATE, DECAY = 0.02, 0.1  # the rate falls in a line, to zero at the last step
MEMORY = 0.9, 0.99  # of Adam's two moments


def train(
    network: Weights, wiring: Wiring, values: np.ndarray, steps: int, rng: np.random.Generator
) -> Weights:
    rows = values.T.take(wiring.slots.column, 1)  # (rows, slots)
    # The last third of a batch has inputs hidden at random, from none up to nearly all. So the
    # network stays right when cells are missing, and can say what a few parents alone imply.
    dropout = np.maximum(np.linspace(-1.7, 0.9, BATCH, dtype=np.float32), wiring.dropout)
    optimiser, gradient = AdamW(network), Gradient(wiring)
    for step, batch in zip(range(steps), shuffled(len(rows), (BATCH,), rng), strict=False):
        bins = wiring.slots.soft_bins(np.ascontiguousarray(rows[batch].T))
        is_shown = rng.random(dropout.shape, np.float32) >= dropout
        optimiser.step(gradient(optimiser.weights, bins, is_shown), RATE * (1 - step / steps))
    return optimiser.weights


class Gradient:
    """Of the cross-entropy, summed over slots and averaged over rows."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring, parents = wiring, wiring.parents.ravel()
        # Adds up, for each slot, all the places at which it is a parent.
        entries = wiring.parent_mask.ravel(), (parents, np.arange(len(parents)))
        self.to_parents = scipy.sparse.csr_array(entries, (len(wiring.parents), len(parents)))

    def __call__(self, network: Weights, bins: np.ndarray, is_shown: np.ndarray) -> Weights:
        """`bins` is (slots, BINS, rows). Only the cells that are shown (slots, rows) are inputs."""
        slots, _, rows = bins.shape
        inputs = bins * is_shown[:, None].astype(np.float32)
        codes = encode(network, self.wiring, inputs)
        hidden = hidden_layer(network, codes)
        odds = np.exp(logits_of(network, self.wiring.prior, hidden))
        # Each `at_` is the gradient at that layer. A missing cell has no bins, and so gives none.
        at_logits = (odds * (bins.sum(1) / odds.sum(1))[:, None] - bins) / np.float32(rows)
        at_hidden = (network["output"].mT @ at_logits) * (hidden > 0)
        at_places = (network["hidden"].mT @ at_hidden).reshape(self.wiring.parents.size, -1)
        at_codes = (self.to_parents @ at_places).reshape(slots, -1, rows)
        return {
            "code": at_codes @ inputs.mT,
            "hidden": at_hidden @ codes.reshape(slots, -1, rows).mT,
            "bias": at_hidden @ np.ones((rows, 1), np.float32),
            "output": at_logits @ hidden.mT,
        }


class AdamW:
    """Loshchilov and Hutter (2019). The weights are views of one vector, which a step changes."""

    def __init__(self, start: Weights) -> None:
        self._vector = np.concatenate([*start.values()], None, dtype=np.float32)
        parts = np.split(self._vector, np.cumsum([array.size for array in start.values()])[:-1])
        self.weights = {
            name: part.reshape(start[name].shape) for name, part in zip(start, parts, strict=True)
        }
        self._moments, self._steps = np.zeros((2, len(self._vector)), np.float32), 0

    def step(self, gradient: Weights, rate: float) -> None:
        slope = np.concatenate([gradient[name] for name in self.weights], None)
        self._steps += 1
        for moment, memory, new in zip(self._moments, MEMORY, (slope, slope**2), strict=True):
            # A mean that forgets, and gives no weight to the zeros that it started from.
            moment += (new - moment) * ((1 - memory) / (1 - memory**self._steps))
        mean, square = self._moments
        self._vector *= 1 - rate * DECAY
        self._vector -= rate * mean / (np.sqrt(square) + 1e-8)

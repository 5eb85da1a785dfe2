"""Trains the column network, by AdamW on the cross-entropy of each cell's bins.

The gradient is written out, so that NumPy can follow it as well as JAX. See `chunks`.
"""

from operator import matmul
from typing import NamedTuple, Self

import numpy as np
import scipy

from whyodd.networks import Weights
from whyodd.networks.batches import shuffled
from whyodd.networks.chunks import Array, namespace, prepared
from whyodd.networks.column_network import (
    DependencyGraph,
    encode,
    hidden_layer,
    logits_of,
    over_bins,
)

BATCH = 64
RATE, DECAY = 0.02, 0.1  # the rate falls in a line, to zero at the last step
BETAS = 0.9, 0.99


class AdamW(NamedTuple):
    """Loshchilov and Hutter (2019)."""

    weights: Weights
    means: Weights
    squares: Weights
    steps: Array

    @classmethod
    def start(cls, weights: Weights) -> Self:
        weights = {name: array.astype(np.float32) for name, array in weights.items()}
        zeros = {name: np.zeros_like(array) for name, array in weights.items()}
        return cls(weights, zeros, zeros, np.float32(0))

    def stepped(self, slopes: Weights, rate: Array) -> "AdamW":
        new = AdamW({}, {}, {}, self.steps + 1)
        # Adam's bias correction, as the weight of the new gradient in each running mean.
        first, second = ((1 - beta) / (1 - beta**new.steps) for beta in BETAS)
        for name, slope in slopes.items():
            mean = new.means[name] = (1 - first) * self.means[name] + first * slope
            square = new.squares[name] = (1 - second) * self.squares[name] + second * slope**2
            step = rate * mean / (square**0.5 + 1e-8)
            new.weights[name] = (1 - rate * DECAY) * self.weights[name] - step
        return new


def train(
    network: Weights, graph: DependencyGraph, values: Array, steps: int, rng: np.random.Generator
) -> Weights:
    rows = values.T.take(graph.slots.column, 1)  # (rows, slots)
    # The last third of a batch has inputs hidden at random, from none up to nearly all. So the
    # network stays right when cells are missing, and can say what a few parents alone imply.
    dropout = np.maximum(np.linspace(-1.7, 0.9, BATCH, dtype=np.float32), graph.dropout)
    state = AdamW.start(network)
    # Training needs no `slots_of`, and each shape of it would be compiled anew.
    descend = prepared(_descend, graph._replace(slots_of=np.zeros(0)))
    for step, batch in zip(range(steps), shuffled(len(rows), (BATCH,), rng), strict=False):
        is_shown = rng.random(dropout.shape, np.float32) >= dropout
        rate = np.float32(RATE * (1 - step / steps))
        state = descend(state, rows[batch].T.copy(), is_shown, rate)
    return {name: np.asarray(array) for name, array in state.weights.items()}


def _descend(
    graph: DependencyGraph, state: AdamW, values: Array, is_shown: Array, rate: Array
) -> AdamW:
    return state.stepped(gradient(state.weights, graph, values, is_shown), rate)


def gradient(network: Weights, graph: DependencyGraph, values: Array, is_shown: Array) -> Weights:
    """Of the cross-entropy of `values` (slots, rows), summed over slots and averaged over rows.

    Only the cells that are shown serve as inputs.
    """
    xp, (slots, rows) = namespace(values), values.shape
    bins = graph.slots.soft_bins(values)
    inputs = bins * is_shown[:, None].astype(np.float32)
    codes = encode(network, graph, inputs, matmul)
    hidden = hidden_layer(network, codes, matmul)
    odds = xp.exp(logits_of(network, graph.prior, hidden, matmul))
    # Each `at_` is the gradient at that layer. A missing cell has no bins, and so gives none.
    at_logits = (odds * (over_bins(bins) / over_bins(odds))[:, None] - bins) / rows
    at_hidden = (network["output"].mT @ at_logits) * (hidden > 0)
    at_codes = _by_parent(graph, network["hidden"].mT @ at_hidden).reshape(slots, -1, rows)
    return {
        "code": at_codes @ inputs.mT,
        "hidden": at_hidden @ codes.reshape(slots, -1, rows).mT,
        "bias": at_hidden @ xp.ones((rows, 1), np.float32),
        "output": at_logits @ hidden.mT,
    }


def _by_parent(graph: DependencyGraph, inputs: Array) -> Array:
    """For each slot, the sum of `inputs` (slots, parents, ...) over the places where it is one."""
    xp, parents, mask = namespace(inputs), graph.parents.ravel(), graph.parent_mask.ravel()
    inputs, shape = inputs.reshape(len(parents), -1), (len(graph.parents), len(parents))
    if xp is np:  # which is slow to scatter
        return scipy.sparse.csc_array((mask, parents, np.arange(len(parents) + 1)), shape) @ inputs
    sums = xp.zeros((shape[0], inputs.shape[1]), inputs.dtype)
    return sums.at[parents].add(inputs * mask[:, None])

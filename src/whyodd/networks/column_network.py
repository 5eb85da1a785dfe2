"""The column autoencoder's network: each cell is rebuilt from other cells of its row.

Each slot (see `slots`) is encoded as a short vector. A small network of its own then rebuilds it,
as a distribution over its bins, from the vectors of its parents and never from itself.
`encode` and `decode` take NumPy arrays too, so that a few rows are explained without compiling.
"""

from functools import reduce
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from whyodd.networks import Weights, training
from whyodd.networks.shapes import pad, padded_size
from whyodd.networks.slots import BINS, MOST_WINDOWS, Slots

CODE, HIDDEN = 3, 12
BATCH = 64
DOUBT = 2e-4  # the weight left to the column's own distribution; it bounds a conflict


class Wiring(NamedTuple):
    """The fixed part of the network: only the slots that are linked, and their parents."""

    slots: Slots
    parents: np.ndarray  # (slots, parents)
    parent_mask: np.ndarray  # (slots, parents): 1 for a real parent, and 0 for a spare place
    dropout: np.ndarray  # (slots, 1): how often training hides the slot in any row
    prior: np.ndarray  # (slots, BINS, 1): each slot's own distribution
    slots_of: np.ndarray  # (columns, windows). A spare place points past the end

    @classmethod
    def of(cls, slots: Slots, parents: np.ndarray, values: np.ndarray, drifts: np.ndarray) -> Self:
        """`parents` is -1 for none. A column that `drifts` has no reading in next month's rows."""
        linked = np.union1d(np.flatnonzero((parents >= 0).any(1)), parents[parents >= 0])
        size = padded_size(len(linked), 8)
        slots = Slots(*(pad(field, size) for field in slots.take(linked)))
        counts = slots.soft_bins(values[slots.column], np).sum(2, keepdims=True)
        counts += 0.1 * slots.peak + 1e-9

        column = slots.column[: len(linked)]
        window = np.arange(len(linked)) - np.searchsorted(column, column)
        slots_of = np.full((len(values), MOST_WINDOWS if window.any() else 1), size, np.int32)
        slots_of[column, window] = np.arange(len(linked))
        return cls(
            slots,
            parents=pad(np.searchsorted(linked, parents[linked]).astype(np.int32), size),
            parent_mask=pad((parents[linked] >= 0).astype(np.float32), size),
            dropout=drifts[slots.column, None] / np.float32(3),
            prior=counts / counts.sum(1, keepdims=True),
            slots_of=slots_of,
        )

    @property
    def parent_columns(self) -> np.ndarray:
        """(slots, parents), with -1 for none."""
        return np.where(self.parent_mask > 0, self.slots.column[self.parents], -1)


def start(wiring: Wiring, is_category: np.ndarray, rng: np.random.Generator) -> Weights:
    """An untrained network, which predicts each column's own distribution."""
    size, parents = wiring.parents.shape
    # A number's code starts as waves along its range, so that neighbouring bins begin alike.
    prior, waves = wiring.prior.transpose(0, 2, 1), np.arange(1, CODE + 1)[:, None]
    smooth = 1.4 * np.cos(np.pi * waves * (prior.cumsum(2) - prior / 2)) / waves
    random = rng.normal(0, 0.5, smooth.shape)
    code = np.where(is_category[wiring.slots.column, None, None], random, smooth)
    fan_in = np.sqrt(wiring.parent_mask.sum(1).clip(1))[:, None, None]
    return {
        "code": code - (code * prior).sum(2, keepdims=True),  # (slots, CODE, BINS)
        "hidden": rng.normal(0, 0.3, (size, HIDDEN, parents * CODE)) / fan_in,
        "bias": rng.normal(0, 0.5, (size, HIDDEN, 1)),
        "output": np.zeros((size, BINS, HIDDEN)),
    }


def train(
    network: Weights, wiring: Wiring, values: np.ndarray, steps: int, rng: np.random.Generator
) -> Weights:
    plan = training.Plan(steps, BATCH, 0.02, "adamw", anneal=True, block=25)
    fixed = wiring._replace(slots_of=np.zeros(0))  # its shape would only cause more compiling
    return training.train(_loss, network, fixed, values.T.take(wiring.slots.column, 1), plan, rng)


def _loss(network: Weights, wiring: Wiring, batch: jax.Array, step: training.Step) -> jax.Array:
    bins = wiring.slots.soft_bins(batch.T)
    # The last third of a batch has inputs hidden at random, from none up to nearly all. So the
    # network stays right when cells are missing, and can say what a few parents alone imply.
    rates = jnp.maximum(jnp.linspace(-1.7, 0.9, len(batch)), wiring.dropout)
    kept = jax.random.uniform(step.key, batch.T.shape) >= rates
    logits = decode(network, jnp.log(wiring.prior), encode(network, wiring, bins * kept[:, None]))
    return -(jax.nn.log_softmax(logits, 1) * bins).sum((0, 1)).mean()


def encode(network: Weights, wiring: Wiring, bins: Any) -> Any:
    """(slots, BINS, rows) -> the codes of each slot's parents (slots, parents, CODE, rows)."""
    return (network["code"] @ bins)[wiring.parents] * wiring.parent_mask[..., None, None]


def decode(network: Weights, log_prior: Any, codes: Any) -> Any:
    """(slots, parents, CODE, rows) -> logits (slots, BINS, rows)."""
    inputs = codes.reshape(len(codes), -1, codes.shape[-1])
    hidden = network["hidden"] @ inputs + network["bias"]  # (slots, HIDDEN, rows)
    return network["output"] @ (hidden * (hidden > 0)) + log_prior


def judge(fitted: tuple[Weights, Wiring], values: jax.Array) -> tuple[jax.Array, ...]:
    """Each cell's conflict (columns, rows), and each row's conflict and surprise, all in nats.

    Surprise is minus the log of a cell's chance given its row, less the usual surprise there.
    Conflict leaves out most of what the value owes to being rare in itself. Both are 0 for a
    missing cell, and for a column that has no parents.
    """
    network, wiring = fitted
    values, prior = values[wiring.slots.column], wiring.prior
    bins = wiring.slots.soft_bins(values)
    logits = jnp.clip(decode(network, jnp.log(prior), encode(network, wiring, bins)), -60, 60)
    odds = jnp.exp(logits)
    total, alone = _over_bins(odds), _over_bins(prior * bins) + 1e-30
    usual = jnp.log(total) - _over_bins(odds * logits) / total
    nats = -jnp.log(_over_bins(odds * bins) / total + DOUBT * alone) - usual
    nats = jnp.where(wiring.slots.in_window(values) & (wiring.parent_mask[:, :1] > 0), nats, 0)

    rarity = jnp.maximum(-jnp.log(alone) - usual, 0)
    conflict = jnp.maximum(nats - 0.75 * rarity, 0)
    # Towards a flag, a bin that holds 5% of the rows is not rare, and any cell may be a little off.
    surprise = jnp.maximum(nats - jnp.clip(-jnp.log(alone) - 3, 0, rarity) - 1.5, 0)
    by_column = conflict.at[wiring.slots_of].get(mode="fill", fill_value=0).sum(1)
    return by_column, jnp.linalg.norm(conflict, axis=0), surprise.sum(0)


def _over_bins(array: jax.Array) -> jax.Array:
    """`array.sum(1)`, spelt out. The compiler then joins it with its neighbours in one pass."""
    return reduce(jnp.add, jnp.unstack(array, axis=1))

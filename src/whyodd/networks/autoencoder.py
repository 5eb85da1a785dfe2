"""A plain autoencoder of any depth. A row's error is its distance from its reconstruction."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

from whyodd.networks import Weights
from whyodd.networks.layers import Outputs, affine, glorot_layers, masked, settled, squared_errors
from whyodd.networks.training import Plan, Step, train

ACTIVATIONS = {
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
    "sigmoid": jax.nn.sigmoid,
    "linear": lambda inputs: inputs,
}
LOSSES = ("mse", "bce")
LEAST_VARIANCE = 0.7
SPECTRUM_ROWS = 2000
MOST_UNITS = 128


def width_rule(entries: np.ndarray, least_variance: float = LEAST_VARIANCE) -> int:
    """One hidden unit for each principal component of the correlations that is worth keeping.

    A column related to nothing has a variance of 1, less sampling noise, and needs a unit. A
    relation leaves a direction of little variance, where only a row that breaks it stands out.

    >>> a, b = np.random.default_rng(0).normal(size=(2, 500))
    >>> width_rule(np.column_stack([a, a, -a, b, b]))
    2
    """
    # The rows are evenly spaced, and few enough for a wide table's spectrum to take a second.
    sample = np.ma.masked_invalid(entries[:: -(-len(entries) // SPECTRUM_ROWS)])
    sample = sample[:, sample.ptp(0).filled(0) > 0]
    scores = ((sample - sample.mean(0)) / sample.std(0)).filled(0)
    products = scores.T @ scores if scores.shape[1] < len(scores) else scores @ scores.T
    components = (np.linalg.eigvalsh(products / len(scores)) > least_variance).sum()
    # With a unit for every entry, the network would copy any row.
    return int(max(min(components, scores.shape[1] - 1, MOST_UNITS), 1))


def steps_rule(units: int, outlier_share: float = 0) -> int:
    """Training steps: more for a wider code, and fewer where outliers are many.

    A network learns directions one after another, each in a time inverse to its variance. The
    variance of a direction that only outliers take is in proportion to their share.

    >>> steps_rule(2), steps_rule(80), steps_rule(80, outlier_share=0.25)
    (600, 2000, 800)
    """
    steps = min(500 + 50 * units, 2000)
    return min(steps, round(200 / outlier_share)) if outlier_share else steps


@dataclass(frozen=True)
class Network:
    """Everything about a network but its weights. The narrowest hidden layer holds the code."""

    hidden: tuple[int, ...]
    activation: str
    loss: str
    bounded: bool  # entries lie in [0, 1], so the output passes through a sigmoid
    trimmed: int = 0  # the worst rows of each batch, which the loss leaves out

    @property
    def code_layer(self) -> int:
        return self.hidden.index(min(self.hidden))

    def encode(self, weights: Weights, inputs: jax.Array) -> jax.Array:
        """(rows, width) -> (rows, code)"""
        return self._through(range(self.code_layer + 1), weights, inputs)

    def decode(self, weights: Weights, codes: jax.Array) -> jax.Array:
        """(rows, code) -> (rows, width)"""
        outputs = self._outputs(weights, codes)
        return jax.nn.sigmoid(outputs) if self.bounded else outputs

    def _outputs(self, weights: Weights, codes: jax.Array) -> jax.Array:
        last = self._through(range(self.code_layer + 1, len(self.hidden)), weights, codes)
        return affine(weights, f"layer{len(self.hidden)}", last)

    def _through(self, layers: range, weights: Weights, units: jax.Array) -> jax.Array:
        for number in layers:
            units = ACTIVATIONS[self.activation](affine(weights, f"layer{number}", units))
        return units

    def __call__(self, weights: Weights, layout: Weights, batch: jax.Array, _: Step) -> jax.Array:
        """The loss: a mean over rows and entries, as Keras takes it."""
        inputs, importance = masked(layout, batch)  # (rows, width)
        codes = self.encode(weights, inputs)
        if self.loss == "mse":
            losses = (inputs - self.decode(weights, codes)) ** 2
        else:
            losses = optax.sigmoid_binary_cross_entropy(self._outputs(weights, codes), inputs)
        if self.trimmed:
            errors = squared_errors(layout, batch, self.decode(weights, codes)).sum(1)
            importance = importance.at[jax.lax.top_k(errors, self.trimmed)[1]].set(0)
        return (importance * losses).mean()

    def fit(
        self, entries: np.ndarray, layout: Weights, plan: Plan, rng: np.random.Generator
    ) -> Weights:
        width = entries.shape[1]
        weights = glorot_layers("layer", (width, *self.hidden, width), rng)
        return train(self, weights, layout, entries, plan, rng)

    @partial(jax.jit, static_argnums=0)
    def codes(self, weights: Weights, entries: jax.Array) -> jax.Array:
        """As `encode`, for rows that may have missing entries."""

        def rebuild(inputs: jax.Array) -> jax.Array:
            return self.decode(weights, self.encode(weights, inputs))

        return self.encode(weights, settled(rebuild, weights, entries))

    @partial(jax.jit, static_argnums=0)
    def assess(self, weights: Weights, entries: jax.Array) -> Outputs:
        rebuilt = self.decode(weights, self.codes(weights, entries))
        errors = squared_errors(weights, entries, rebuilt)
        return Outputs(jnp.sqrt(errors.sum(1)), errors, rebuilt)

"""The variational autoencoder, scored by reconstruction probability (An and Cho, 2015)."""

import jax
import jax.numpy as jnp
import numpy as np

from whyodd.networks import Weights
from whyodd.networks.layers import Outputs, affine, glorot_layers, masked, settled
from whyodd.networks.shapes import pad, padded_size
from whyodd.networks.training import Plan, Step, train

LARGEST_LOGIT = 10.0  # keeps exp finite


def encode(weights: Weights, inputs: jax.Array) -> list[jax.Array]:
    """The mean and the log of the deviation of each row's code, both (rows, latent)."""
    hidden = jnp.tanh(affine(weights, "encoder0", inputs))
    return jnp.split(affine(weights, "encoder1", hidden), 2, axis=1)


def decode(weights: Weights, codes: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Each entry's mean (a level's probability) and deviation, both (rows, width)."""
    hidden = jnp.tanh(affine(weights, "decoder0", codes))
    location, spread = jnp.split(affine(weights, "decoder1", hidden), 2, axis=1)
    odds = jnp.exp(jnp.clip(location, -LARGEST_LOGIT, LARGEST_LOGIT))
    members = weights["members"]  # (one-hot categories, width); a scatter is ten times as slow
    probability = odds / jnp.where(members.any(0), odds @ members.T @ members, 1 + odds)
    # Without a floor, a column of one repeated value has an infinite likelihood.
    deviation = weights["least_deviation"] + jax.nn.softplus(spread)
    return jnp.where(weights["level"] < 0, location, probability), deviation


def surprise(
    weights: Weights, inputs: jax.Array, mean: jax.Array, deviation: jax.Array
) -> jax.Array:
    """Minus the log-likelihood (rows, width), counted from the least that it can be."""
    width = jnp.log(deviation / weights["least_deviation"])
    number = ((inputs - mean) / deviation) ** 2 / 2 + width
    probability = jnp.clip(mean, 1e-9, 1 - 1e-6)
    level = -inputs * jnp.log(probability)
    two_valued = ~weights["members"].any(0)  # its one entry stands for both of its levels
    level -= two_valued * (1 - inputs) * jnp.log1p(-probability)
    return jnp.where(weights["level"] < 0, number, level)


def loss(weights: Weights, fixed: Weights, batch: jax.Array, step: Step) -> jax.Array:
    """Minus the evidence lower bound, up to a constant."""
    weights = weights | fixed
    inputs, importance = masked(fixed, batch)
    centre, log_spread = encode(weights, inputs)
    codes = centre + jnp.exp(log_spread) * jax.random.normal(step.key, centre.shape)
    divergence = (centre**2 + jnp.exp(2 * log_spread) - 1) / 2 - log_spread  # from N(0, 1)
    misfit = importance * surprise(weights, inputs, *decode(weights, codes))
    return (misfit.sum(1) + divergence.sum(1)).mean()


def fit(
    entries: np.ndarray,
    layout: Weights,
    plan: Plan,
    rng: np.random.Generator,
    *,
    hidden: int,
    latent: int,
    samples: int,
    least_deviation: float,
) -> Weights:
    width = entries.shape[1]
    members = layout["column"] == layout["column"][layout["level"] == 0, None]
    fixed = {
        "members": np.float32(pad(members, padded_size(len(members)))),
        "least_deviation": np.array([least_deviation], np.float32),
    }
    weights = glorot_layers("encoder", (width, hidden, 2 * latent), rng)
    weights |= glorot_layers("decoder", (latent, hidden, 2 * width), rng)
    weights = train(loss, weights, layout | fixed, entries, plan, rng)
    return weights | fixed | {"noise": rng.standard_normal((samples, latent), np.float32)}


@jax.jit
def assess(weights: Weights, entries: jax.Array) -> Outputs:
    """A row's error is its surprise, averaged over the codes that the fixed noise gives."""

    def rebuild(inputs: jax.Array) -> jax.Array:
        return decode(weights, encode(weights, inputs)[0])[0]

    inputs = settled(rebuild, weights, entries)
    centre, log_spread = encode(weights, inputs)

    def add_sample(total: jax.Array, noise: jax.Array) -> tuple[jax.Array, None]:
        predicted = decode(weights, centre + jnp.exp(log_spread) * noise)
        return total + surprise(weights, inputs, *predicted), None

    total = jax.lax.scan(add_sample, jnp.zeros_like(inputs), weights["noise"])[0]
    errors = weights["importance"] * total / len(weights["noise"])
    return Outputs(errors.sum(1), errors, rebuild(inputs))

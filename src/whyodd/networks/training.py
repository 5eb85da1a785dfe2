"""The published methods' training loop: gradient descent on shuffled batches, in `lax.scan`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from whyodd.networks import Weights
from whyodd.networks.batches import shuffled
from whyodd.networks.compiled import full_precision
from whyodd.progress import track

OPTIMISERS: dict[str, Callable[[Any], optax.GradientTransformation]] = {
    "adadelta": partial(optax.adadelta, rho=0.95, eps=1e-7),
    "adam": optax.adam,
    "adamw": partial(optax.adamw, b2=0.99, weight_decay=0.1),
    "rmsprop": optax.rmsprop,
    "sgd": optax.sgd,
}


class Plan(NamedTuple):
    steps: int
    batch_size: int
    learning_rate: float
    optimiser: str = "adam"
    anneal: bool = False  # lower the rate in a line, to zero at the last step
    block: int = 50  # steps in one compiled call; progress and Ctrl-C are seen between calls


class Step(NamedTuple):
    """What a loss may know about the step it is in."""

    key: jax.Array
    progress: jax.Array  # from 0 at the first step towards 1


Loss = Callable[[Weights, Any, Any, Step], jax.Array]
"""(trained weights, fixed arrays, batch with rows first, step) -> a number.

It is a key of the compilation cache: use a module-level function or a frozen dataclass.
"""


def train(
    loss: Loss, weights: Weights, fixed: Any, data: Any, plan: Plan, rng: np.random.Generator
) -> Weights:
    """Lower `loss` on `data`, one array or a tuple of arrays with rows on the first axis."""
    rows = len(jax.tree.leaves(data)[0])
    weights, fixed = jax.device_put((jax.tree.map(np.float32, weights), fixed))
    state = weights, _start(plan.optimiser, weights)
    seed = np.uint32(rng.integers(2**32))
    batches = shuffled(rows, (plan.block, plan.batch_size), rng)
    starts = range(0, plan.steps, plan.block)
    for start in track(starts, "Training", len(starts)):
        numbers = np.arange(start, start + plan.block, dtype=np.int32)
        progress = (numbers / plan.steps).astype(np.float32)
        rates = plan.learning_rate * (1 - plan.anneal * progress)
        # Batches are drawn here, while the last block still runs, so that the compiled code does
        # not depend on the table's length.
        drawn = jax.tree.map(partial(np.take, indices=next(batches), axis=0), data)
        schedule = drawn, numbers, progress, rates
        state = _descend(loss, plan.optimiser, jax.block_until_ready(state), fixed, seed, schedule)
    return jax.device_get(state[0])


@partial(jax.jit, static_argnums=0)
def _start(optimiser: str, weights: Weights) -> Any:
    return OPTIMISERS[optimiser](1.0).init(weights)


@partial(jax.jit, static_argnums=(0, 1))
def _descend(loss: Loss, optimiser: str, state: Any, fixed: Any, seed: Any, schedule: Any) -> Any:
    def step(state: Any, scheduled: Any) -> tuple[Any, None]:
        batch, number, progress, rate = scheduled
        weights, moments = state
        key_data = jnp.stack([seed, number.astype(jnp.uint32)])
        key = jax.random.wrap_key_data(key_data, impl="threefry2x32")
        gradient = jax.grad(loss)(weights, fixed, batch, Step(key, progress))
        # The last block may run past the plan's end; those steps change nothing.
        descent = OPTIMISERS[optimiser](jnp.where(progress < 1, rate, 0))
        updates, moments = descent.update(gradient, moments, weights)
        return (optax.apply_updates(weights, updates), moments), None

    with full_precision():
        return jax.lax.scan(step, state, schedule)[0]

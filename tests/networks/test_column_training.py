"""The gradient and the optimiser that are written out, against JAX's and Optax's own."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from whyodd.networks import column_network, column_training
from whyodd.networks.chunks import LONG, sized_for
from whyodd.networks.column_network import DependencyGraph, encode, hidden_layer, logits_of
from whyodd.networks.slots import Slots


@pytest.fixture
def problem(rng):
    """Five related columns with blanks. They have one to three parents."""
    values = (rng.normal(size=200) + rng.normal(0, 0.3, (5, 200))).astype(np.float32)
    values[rng.random(values.shape) < 0.1] = np.nan
    parents = np.array([[1, 2, 4], [0, -1, -1], [0, 1, -1], [0, 4, -1], [3, -1, -1]])
    slots = Slots.fit(np.sort(values), np.zeros(5, int))
    graph = DependencyGraph.of(slots, parents, values, np.zeros(5, bool))
    network = column_network.start(graph, np.zeros(5, bool), rng)
    network["output"] = rng.normal(0, 0.3, network["output"].shape)
    return jax.tree.map(np.float32, network), graph, values


def loss(network, graph, values, is_shown):
    bins = graph.slots.soft_bins(jnp.asarray(values))
    hidden = hidden_layer(network, encode(network, graph, bins * is_shown[:, None]))
    logits = logits_of(network, graph.prior, hidden)
    return -(jax.nn.log_softmax(logits, 1) * bins).sum((0, 1)).mean()


def test_steps_follow_the_gradient_as_adamw_does(problem, rng):
    network, graph, values = problem
    values = values[graph.slots.column]
    is_shown = rng.random(values.shape) > 0.2
    optimiser, slope_of = optax.adamw(0.02, b2=0.99, weight_decay=0.1), jax.jit(jax.grad(loss))
    ours, theirs, state = column_training.AdamW.start(network), network, optimiser.init(network)
    for _ in range(3):
        slope = slope_of(theirs, graph, values, is_shown)
        own = column_training.gradient(ours.weights, graph, values, is_shown)
        updates, state = optimiser.update(slope, state, theirs)
        ours, theirs = ours.stepped(slope, np.float32(0.02)), optax.apply_updates(theirs, updates)
        for name in network:
            np.testing.assert_allclose(own[name], slope[name], atol=1e-5)
            np.testing.assert_allclose(ours.weights[name], theirs[name], atol=1e-5)


def test_compiled_training_learns_the_same(problem):
    network, graph, values = problem
    losses, whole = [], values[graph.slots.column]
    for job in (0, LONG):
        with sized_for(job):
            trained = column_training.train(network, graph, values, 30, np.random.default_rng(0))
        losses.append(float(loss(trained, graph, whole, np.ones(whole.shape, bool))))
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)
    assert losses[0] < 0.8 * loss(network, graph, whole, np.ones(whole.shape, bool))

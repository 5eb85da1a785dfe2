"""The default model's parts, against known values and brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyodd.networks import dependence, folds
from whyodd.networks.chunks import LONG, in_chunks, sized_for
from whyodd.networks.prototypes import Prototypes, Shape
from whyodd.networks.slots import Slots


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1, max_size=60), st.floats(-1e7, 1e7))
def test_a_value_is_shared_out_wholly_among_bins(sample, value):
    fitted = Slots.fit(np.sort(np.float32([sample])), [0])
    bins = fitted.soft_bins(np.float32([[value, np.nan]]))
    np.testing.assert_allclose(bins.sum(1), [[1, 0]], atol=1e-3)


def test_each_of_many_levels_has_a_bin_of_its_own_in_one_window():
    levels = np.arange(30, dtype=np.float32)
    fitted = Slots.fit(np.repeat(levels, 10)[None], [30])
    values = np.tile(levels, (len(fitted.column), 1))
    owned = fitted.soft_bins(values) * fitted.in_window(values)[:, None]
    flat = owned.reshape(-1, 30)
    np.testing.assert_array_equal(flat.T @ flat, np.eye(30))


def test_links_are_found_in_curves_and_in_groups_that_show_in_no_pair():
    a, b, c, d, noise = np.random.default_rng(0).uniform(-1, 1, (5, 2000)).astype(np.float32)
    values = np.stack([a, a**2 + d / 99, b, c, np.sign(b * c), noise])
    parents, in_groups = dependence.parents(values, np.zeros(6, bool), np.arange(6))
    assert [set(own) - {-1} for own in parents] == [{1}, {0}, {3, 4}, {2, 4}, {2, 3}, set()]
    assert in_groups


def test_row_distances_and_errors_match_brute_force():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(5, 200)).astype(np.float32)
    model = Prototypes.fit(points, Shape(3, 4, 6), rng)
    points[2, :50] = np.nan
    squares = (model.points[..., None] - points) ** 2  # (members, prototypes, features, rows)
    totals = np.where(np.isnan(squares), model.usual_errors[:, None], squares).sum(2)
    np.testing.assert_allclose(
        model.distance(points, True), np.sqrt(totals.min(1)).mean(0), rtol=1e-4
    )
    nearest = np.take_along_axis(squares, totals.argmin(1)[:, None, None], 1)[:, 0]
    np.testing.assert_allclose(
        model.errors(points, True), np.nan_to_num(nearest.mean(0)), atol=1e-5
    )


def test_a_row_is_hidden_from_its_own_fold_unless_it_repeats():
    values = np.random.default_rng(0).normal(size=(3, 400)).astype(np.float32)
    values[:, :5] = 1
    masks = np.array(list(folds.train_masks(values)))
    assert masks[:, :5].all()
    np.testing.assert_array_equal(masks[:, 5:].argmin(0), folds.fold_of(values, 4)[5:])
    assert (masks[:, 5:].sum(0) == 3).all()


def scaled(factor, array):
    return factor * array, array.sum(0)


@pytest.mark.parametrize("job", [0, LONG])
@pytest.mark.parametrize("rows", [0, 1, 1025, 300_001])
def test_chunks_cover_any_number_of_rows(rows, job):
    array = np.arange(2 * rows, dtype=np.float32).reshape(2, rows)
    with sized_for(job):
        doubled, sums = in_chunks(scaled, np.float32(2), array)
    np.testing.assert_array_equal(doubled, 2 * array)
    np.testing.assert_array_equal(sums, array.sum(0))

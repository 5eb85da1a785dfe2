"""From a column's values to their rarity, against known laws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from whyodd.distributions.curves import Curves
from whyodd.distributions.groups import Sample, sort_out
from whyodd.distributions.regression import regress


def nats(sample, *values, step=0.0, trusted=False):
    column = Sample(np.sort(np.float32(sample)), step=step, zero=0.0)
    return np.asarray(Curves.fit(1, sort_out({0: column}, trusted))(np.float32([values])))[0]


@pytest.mark.parametrize(
    "law", [stats.norm, stats.laplace, stats.t(3), stats.cauchy, stats.lognorm(1)]
)
def test_nats_are_the_chance_of_lying_as_far_out(law, rng):
    chances = np.array([1e-2, 1e-3, 1e-4])
    found = nats(law.rvs(size=20_000, random_state=rng), *law.isf(chances / 2))
    np.testing.assert_allclose(found, -np.log(chances), atol=1.2)


def test_values_past_a_gap_do_not_widen_the_tail(rng):
    sample = rng.normal(size=5000)
    spoilt = nats(np.append(sample, np.full(200, 100)), 6, 50, 100)
    np.testing.assert_allclose(spoilt, nats(sample, 6, 50, 100), rtol=0.1)


def test_trusted_values_are_all_learned(rng):
    assert nats(np.append(rng.normal(size=990), [100] * 10), 100, trusted=True) < 5


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.floats(-1e9, 1e9, width=32) | st.integers(0, 3), min_size=1, max_size=80),
    st.sampled_from([0, 1]),
    st.booleans(),
)
def test_any_column_gives_finite_nats_and_few_for_its_median(sample, step, trusted):
    median = sorted(sample)[(len(sample) - 1) // 2]
    *found, blank = nats(sample, median, *sample, -1e12, 1e12, np.nan, step=step, trusted=trusted)
    assert np.isfinite(found).all()
    assert min(found) >= -1e-4
    assert blank == 0
    assert min(found[:-2]) <= np.log(len(sample)) + 0.1


def test_a_sum_is_recovered_despite_outliers(rng):
    a, b, noise = rng.uniform(1, 9, (3, 1000))
    total = 2 * a + b
    total[:50] *= 3
    factors, looseness = regress(np.array([total, a, noise, b]))
    np.testing.assert_allclose(factors, [1, -2, 0, -1], atol=1e-6)
    assert looseness < 1e-6

import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.neighbors import LocalOutlierFactor

from whyodd.networks import hics


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def contrast(values, rng):
    ranks = hics.ranks_of(np.array(values), rng)
    return hics.contrast(ranks, ranks.argsort(1), tuple(range(len(values))), 400, 0.1, rng)


def test_deviations_are_kolmogorov_smirnov_statistics(rng):
    ranks = rng.permuted(np.tile(np.arange(100), (20, 1)), axis=1)[:, :40]
    inside = rng.random(ranks.shape) < 0.5
    expected = [
        ks_2samp(r[i], np.arange(100)).statistic for r, i in zip(ranks, inside, strict=True)
    ]
    assert hics.deviations(ranks, inside, 100) == pytest.approx(expected, abs=1e-6)
    assert not hics.deviations(ranks, inside & False, 100).any()


def test_the_contrast_of_a_copied_column_has_its_worked_value(rng):
    # A slice leaves 1 - sqrt(0.1) outside, and the larger side holds 3/4 of that on average.
    column = rng.random(1000)
    assert contrast([column, column], rng) == pytest.approx(0.75 * (1 - 0.1**0.5), abs=0.02)


def test_ties_and_gaps_give_no_contrast(rng):
    tied = np.float32(rng.random((2, 1000)) < 0.1)
    tied[:, :300] = np.nan
    assert contrast(tied, rng) < 0.07


def test_a_subspace_is_dropped_if_a_superset_beats_it():
    contrasts = {(0, 1): 0.2, (0, 2): 0.5, (3, 4): 0.1, (0, 1, 2): 0.3}
    assert hics.unbeaten(contrasts) == [(0, 2), (0, 1, 2), (3, 4)]


def test_the_search_finds_a_relation_that_shows_in_no_pair(rng):
    values = rng.random((6, 1000))
    values[5] = (values[1] + values[3]) % 1
    assert hics.search(values, rng, slices=50, share=0.1, candidates=400)[0] == (1, 3, 5)


def test_factors_match_scikit_learn_for_reference_rows_and_new_rows(rng):
    values, new = rng.normal(size=(2, 3, 200))
    weights = hics.fit(values, [(0, 1), (1, 2)], neighbours=10)
    own, others = [], []
    for columns in ([0, 1], [1, 2]):
        scale = values[columns].std(1)
        lof = LocalOutlierFactor(10, novelty=True).fit(values[columns].T / scale)
        own.append(-lof.negative_outlier_factor_)
        others.append(-lof.score_samples(new[columns].T / scale))
    assert hics.assess(weights, values)[0] == pytest.approx(np.mean(own, 0))
    assert hics.assess(weights, new)[0] == pytest.approx(np.mean(others, 0))


def test_a_subspace_with_a_missing_cell_counts_as_ordinary(rng):
    values = rng.normal(size=(3, 100))
    values[2, 5:] = np.nan  # too few rows are left for the second subspace
    weights = hics.fit(values, [(0, 1), (1, 2)], neighbours=10)
    factors, cells = hics.assess(weights, np.array([[np.nan, 9], [9, 9], [9, 9]]))
    assert factors[0] == 1
    assert (cells > 0).tolist() == [[False, True], [False, True], [False, False]]


def test_duplicates_have_a_factor_of_one():
    values = np.zeros((2, 50))
    assert hics.assess(hics.fit(values, [(0, 1)], 10), values)[0] == pytest.approx(1)

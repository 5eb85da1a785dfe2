import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyodd.scoring.calibration import Calibration


@pytest.mark.parametrize("trusted", [False, True])
def test_a_score_is_minus_the_log_of_a_rate(trusted):
    signals = np.random.default_rng(0).exponential(size=50_000)
    rates = np.array([0.5, 0.1, 0.01, 0.001])
    scores = Calibration.fit(signals, trusted)(-np.log(rates))
    np.testing.assert_allclose(scores, -np.log10(rates), atol=0.15)


def test_outliers_do_not_raise_the_bar():
    rng = np.random.default_rng(0)
    normal, odd = rng.normal(size=860), rng.normal(9, 1, size=140)
    curve = Calibration.fit(np.append(normal, odd), trusted=False)
    assert (curve(odd) > 3).all()
    assert (curve(normal) > 3).sum() <= 1


def test_trusted_rows_bound_the_rate_however_heavy_the_tail():
    rng = np.random.default_rng(0)
    curves = [Calibration.fit(rng.pareto(1, 2000), trusted=True) for _ in range(40)]
    fresh = rng.pareto(1, 20_000)
    assert np.mean([curve(fresh) > 2 for curve in curves]) <= 0.011


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.lists(st.floats(-50, 50, width=32), min_size=2, max_size=300), st.booleans())
def test_the_curve_is_finite_and_never_falls(signals, trusted):
    scores = Calibration.fit(np.array(signals), trusted)(np.linspace(-60, 60, 500))
    assert np.isfinite(scores).all()
    assert (np.diff(scores) >= -1e-9).all()


@pytest.mark.parametrize("draw", ["standard_normal", "standard_exponential", "standard_cauchy"])
def test_errors_of_any_shape_keep_the_rate(draw):
    logs = np.log(1 + np.abs(getattr(np.random.default_rng(0), draw)(52_000)))
    scores = Calibration.of_any_shape(logs[:2000])(logs[2000:])
    assert 0.005 < np.mean(scores > 2) < 0.02
    assert np.mean(scores > 3) < 0.002

"""The combiner spends no more than its false alarms, and its formulas give known values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyodd.checks.check import Certain, Chance, Evidence, Measure
from whyodd.scoring.blend import belief_in_conflicts
from whyodd.scoring.combiner import Combiner, lifted, shares_of

LN10 = np.log(10)


def evidence(rng, rows, outliers=0, more=(), certain=0.0):
    """Of clean rows, but for the first `outliers`, which break a relation."""
    conflict = rng.exponential(1, rows)
    conflict[:outliers] += 15
    signals = (
        Measure("surprise", conflict),
        Chance("extreme", rng.exponential(1, rows), 1),
        Certain("rule", np.zeros(rows) + certain),
        *(Chance(name, rng.exponential(1, rows), 1) for name in more),
    )
    parts = {"distance": rng.normal(size=rows), "rarity": rng.gamma(5, size=rows)}
    return [Evidence(signals=signals, conflict=conflict, **parts)]


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(["extreme", "surprise", "rank", "a", "b"])), st.floats(0, 1))
def test_the_shares_never_pass_the_whole(names, belief):
    shares = shares_of(names, belief)
    assert sum(shares[name] for name in names) <= 1 + 1e-9
    assert all(share > 0 for share in shares.values())


def test_new_signals_get_a_share_and_the_rate_holds(rng):
    more = [f"new {number}" for number in range(20)]
    combiner = Combiner.fit(evidence(rng, 5000, more=more), trusted=False)
    assert sum(combiner.shares.values()) == pytest.approx(0.75)
    assert combiner.shares["new 0"] == pytest.approx(0.75 * 10 / 280)
    assert 0.5e-3 < np.mean(combiner(evidence(rng, 200_000, more=more)) > 3) < 1e-3


def test_surprise_gets_more_false_alarms_only_where_rows_break_relations(rng):
    clean = Combiner.fit(evidence(rng, 2000), trusted=False)
    assert clean.shares["surprise"] == pytest.approx(0.75 * 10 / 80)
    combiner = Combiner.fit(evidence(rng, 2000, outliers=100), trusted=False)
    assert combiner.shares["surprise"] == pytest.approx(0.75 * 210 / 280)
    assert np.mean(combiner(evidence(rng, 200_000)) > 3) <= 1e-3


def test_a_chance_is_scored_against_its_share_and_its_tests():
    once_in = np.array([4000.0, 40_000])  # 2 tests at half of the false alarms cost a factor of 4
    signals = Certain("rule", np.zeros(2)), Chance("extreme", np.log(once_in), tests=2)
    assert Combiner({}, shares={"extreme": 0.5})([Evidence(signals=signals)]) == pytest.approx(
        [3, 4]
    )


@pytest.mark.parametrize(("standout", "belief"), [(0, 0), (5.5, 0), (9.25, 0.5), (30, 1)])
def test_the_belief_rises_with_the_conflicts_of_rows_that_lie_near(standout, belief):
    distance, conflict = np.arange(1000.0), np.ones(1000)
    conflict[:10] += standout
    conflict[-100:] += 50  # far rows do not count
    found = [Evidence(signals=(Certain("rule", distance),), distance=distance, conflict=conflict)]
    assert belief_in_conflicts(found) == pytest.approx(belief)


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.floats(0, 20), st.floats(0, 400), st.floats(0, 5))
def test_a_lift_keeps_the_rate_and_the_order(rank, signal, more):
    score = lifted(rank, signal)
    assert rank <= score <= max(rank, signal) + 1e-9
    assert score >= 3 or signal < 3
    assert min(lifted(rank + more, signal), lifted(rank, signal + more)) >= score - 1e-9


@pytest.mark.parametrize("certain", [1.0, 2.0, 2.99, 3.4])
def test_a_certain_signal_sets_a_lower_score_and_never_adds_to_one(certain):
    combiner = Combiner.fit(evidence(np.random.default_rng(0), 2000), trusted=False)
    alone, both = (
        combiner(evidence(np.random.default_rng(1), 5000, certain=nats))
        for nats in (0, certain * LN10)
    )
    assert (both <= np.maximum(alone, certain)).all()
    assert both == pytest.approx(np.maximum(alone, certain), abs=1e-3)
    assert (np.diff(both[np.argsort(alone)]) >= 0).all()  # the odder still comes first

"""The false alarms go where the outliers are, and their total stays the same."""

import numpy as np
import pytest

from whyodd.checks.check import Evidence, Signal
from whyodd.scoring.combiner import Combiner


def evidence(rng, rows, outliers=0):
    conflict = rng.exponential(1, rows)
    conflict[:outliers] += 15
    signals = (
        Signal("surprise", conflict, 0.2),
        Signal("extreme", rng.exponential(1, rows), 0.65, 1),
    )
    parts = {"distance": rng.normal(size=rows), "rarity": rng.gamma(5, size=rows)}
    return [
        Evidence(
            signals=(*signals, Signal("rule", np.zeros(rows), tests=1)), conflict=conflict, **parts
        )
    ]


def test_surprise_gets_more_false_alarms_only_where_rows_break_relations(rng):
    assert Combiner.fit(evidence(rng, 2000), trusted=False).leftover == 1
    combiner = Combiner.fit(evidence(rng, 2000, outliers=200), trusted=False)
    assert 0.65 * combiner.leftover + 0.6 == pytest.approx(0.85)
    assert np.mean(combiner(evidence(rng, 200_000)) > 3) <= 1e-3

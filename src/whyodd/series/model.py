"""All that is learned of a log's sensors."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.series.alarm import Alarm
from whyodd.series.baseline import Baseline, Habits
from whyodd.series.gauges import Gauges
from whyodd.series.pace import Pace
from whyodd.series.readings import Steps
from whyodd.series.views import Views


class SeriesModel(NamedTuple):
    pace: Pace
    habits: Habits
    baseline: Baseline
    views: Views
    gauges: Gauges
    alarm: Alarm

    @classmethod
    def fit(cls, steps: Steps, pace: Pace, habits: Habits, rng: np.random.Generator) -> Self:
        """From normal rows. Each part learns from what the one before makes of held-out blocks."""
        baseline, residuals = Baseline.fit(steps, habits)
        views, seen = Views.fit(steps, residuals, habits)
        gauges, departure = Gauges.fit(seen, rng)
        return cls(pace, habits, baseline, views, gauges, Alarm.fit(departure))

"""All that is learned of a log's sensors."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.series.alarm import Alarm
from whyodd.series.baseline import Baseline
from whyodd.series.gauges import Gauges
from whyodd.series.habits import Habits
from whyodd.series.holds import Holds
from whyodd.series.memory import Batch
from whyodd.series.pace import Pace
from whyodd.series.readings import Steps
from whyodd.series.views import Measured, Views


class SeriesModel(NamedTuple):
    pace: Pace
    habits: Habits
    baseline: Baseline
    views: Views
    gauges: Gauges
    alarm: Alarm
    holds: Holds | None = None  # a model from release 0.2.0 knows a frozen sensor by its roughness

    @classmethod
    def fit(
        cls, steps: Steps, pace: Pace, habits: Habits, holds: Holds, rng: np.random.Generator
    ) -> Self:
        """From normal rows. Each part learns from what the one before makes of held-out blocks."""
        batch, strides = Batch(steps.readings.machines), habits.strides(steps)
        baseline, residuals = Baseline.fit(steps.readings, habits.measures(steps, strides), pace)
        resting = holds.judge(steps, pace)[1]
        views, seen = Views.fit(Measured(residuals, np.abs(strides), resting), batch)
        gauges, departure = Gauges.fit(seen, batch, rng)
        alarm = Alarm.fit(
            departure, batch, adapts=pace.is_slow and bool(habits.wanders.mean() >= 0.5)
        )
        return cls(pace, habits, baseline, views, gauges, alarm, holds)

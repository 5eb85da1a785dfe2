"""What a sensor did during an episode, in the user's units."""

from typing import NamedTuple

import numpy as np

from whyodd.checks.sensors import Sensors, amount, moved
from whyodd.columns.history import History
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.context.spans import duration
from whyodd.series.views import View

LASTING = 4  # rows


class Story(NamedTuple):
    kind: str
    sentence: str


def story(
    check: Sensors, usual: ReferenceQuantiles, sensor: int, history: History, start: float
) -> Story:
    """From the `history` of the flagged rows. The sensor went wrong at the time `start`."""
    frozen, blame = history.frozen[sensor] > 1, history.blame[sensor]
    if frozen.mean() > 1 / 3:
        return _of_row(
            check, usual, sensor, history, int((history.steady[sensor] * frozen).argmax())
        )

    peak = int(blame.argmax())
    is_known = np.isfinite(history.residuals[sensor] + history.changes[sensor] + history.times)
    rows = np.flatnonzero(is_known)
    if len(rows) < LASTING or blame[peak] > blame.sum() / (LASTING - 1):  # a few rows are all of it
        return _of_row(check, usual, sensor, history, peak)

    column = check.log.columns(usual.columns)[sensor]
    name, span = column.name, duration(history.times[rows].max() - start, check.log.is_dated)
    values, changes, residuals = (
        array[sensor, rows].astype(float)
        for array in (history.values, history.changes, history.residuals)
    )
    strongest = np.bincount(history.view[sensor], history.nats[sensor]).argmax()
    if strongest != View.ROUGHNESS and is_one_sided(residuals):
        if check.series.habits.wanders[sensor]:
            did, usually = (moved(column, steps.sum()) for steps in (changes, changes - residuals))
            return Story("level", f"{name} {did} in {span}, where as a rule it {usually}")
        mean = column.format(values.mean())
        expected = column.format(np.maximum(values - residuals, check.floor(usual, sensor)).mean())
        if mean != expected:
            return Story("level", f"{name} averaged {mean} for {span}; expected about {expected}")
    moves, usual_move = np.abs(changes).mean(), check.usual_move(history, sensor, peak)
    if not 2 / 3 < moves / usual_move < 3 / 2:
        did = f"moved by {amount(column, moves)} a reading for {span}"
        return Story("roughness", f"{name} {did}; it usually moves by {amount(column, usual_move)}")
    return _of_row(check, usual, sensor, history, peak)


def is_one_sided(residuals: np.ndarray) -> bool:
    return bool(abs(residuals.mean()) > np.abs(residuals).mean() / 2)


def _of_row(
    check: Sensors, usual: ReferenceQuantiles, sensor: int, history: History, row: int
) -> Story:
    expected = check.told(usual, history, sensor, row)
    if expected.statement:
        return Story(expected.kind, expected.statement)
    column, value = check.log.columns(usual.columns)[sensor], float(history.values[sensor, row])
    wanted = column.format_range(*expected.ranges[0], value)
    return Story(expected.kind, f"{column.name} reached {column.format(value)}; expected {wanted}")

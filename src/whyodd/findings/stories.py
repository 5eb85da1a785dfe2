"""What a sensor did during an episode, in the user's units."""

import numpy as np

from whyodd.checks.sensors import Sensors, amount, moved
from whyodd.columns.history import History
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.context.spans import duration
from whyodd.series.views import View

LASTING = 4  # rows


def story(check: Sensors, usual: ReferenceQuantiles, sensor: int, history: History) -> str:
    """From the `history` of the episode's rows."""
    column, floor = usual.columns[place := check.log.sensors[sensor]], usual.floor(place)
    frozen = check.is_frozen(history, sensor)
    if frozen.mean() > 1 / 3:
        longest = int(np.argmax(np.where(frozen, history.steady[sensor], 0)))
        return _of_row(check, usual, sensor, history, longest)

    blame = history.blame[sensor]
    peak = int(blame.argmax())
    is_known = np.isfinite(history.residuals[sensor] + history.changes[sensor] + history.times)
    rows = np.flatnonzero(is_known)
    if len(rows) < LASTING or blame[peak] > blame.sum() / LASTING:  # a few rows are all of it
        return _of_row(check, usual, sensor, history, peak)

    name, span = column.name, duration(np.ptp(history.times[rows]), check.log.is_dated)
    values, changes, residuals = (
        array[sensor, rows].astype(float)
        for array in (history.values, history.changes, history.residuals)
    )
    strongest = np.bincount(history.view[sensor], history.nats[sensor]).argmax()
    is_one_sided = abs(residuals.mean()) > np.abs(residuals).mean() / 2
    if strongest != View.ROUGHNESS and is_one_sided:
        if check.series.habits.wanders[sensor]:
            as_a_rule = moved(column, (changes - residuals).sum())
            return (
                f"{name} {moved(column, changes.sum())} in {span}, where as a rule it {as_a_rule}"
            )
        off = _rows_off(residuals, check.series.views.units[View.LEVEL, sensor, 0])
        mean, expected = (
            column.format(own[:off].mean())
            for own in (values, np.maximum(values - residuals, floor))
        )
        if mean != expected:
            lasted = duration(np.ptp(history.times[rows[:off]]), check.log.is_dated)
            return f"{name} averaged {mean} for {lasted}; expected about {expected}"
    moves, usual_move = np.abs(changes).mean(), check.series.views.units[View.ROUGHNESS, sensor, 0]
    if not 2 / 3 < moves / usual_move < 3 / 2:
        usually = check.usual_move(column, sensor)
        return f"{name} moved by {amount(column, moves)} a reading for {span}; {usually}"
    return _of_row(check, usual, sensor, history, peak)


def _rows_off(residuals: np.ndarray, spread: float) -> int:
    """Until the sensor is back at its level. Later rows would water its mean down."""
    mean = residuals.mean()
    excess = np.sign(mean) * residuals - min(abs(mean), spread) / 2
    return max(int(np.cumsum(excess).argmax()) + 1, LASTING)


def _of_row(
    check: Sensors, usual: ReferenceQuantiles, sensor: int, history: History, row: int
) -> str:
    column = usual.columns[place := check.log.sensors[sensor]]
    expected = check.expectation(column, history, sensor, row)
    if expected.statement:
        return expected.statement
    value = float(history.values[sensor, row])
    [ends] = usual.possible(place, *expected.ranges[0]) or expected.ranges
    wanted = column.format_range(*ends, value)
    return f"{column.name} reached {column.format(value)}; expected {wanted}"

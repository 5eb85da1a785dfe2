"""The number or date that was probably meant.

An odd value has two kinds of explanation: it is rare but right, or it is a usual value after a
slip. A slip is suggested only if it is clearly likelier than all other explanations together.
"""

import datetime as dt
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.checks.check import Expectation
from whyodd.columns.keys import as_text
from whyodd.columns.misspellings import DIGIT_LOOKALIKES, is_garbled
from whyodd.columns.moments import DateColumn
from whyodd.columns.numbers import NumberColumn
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.distributions.slips import FACTORS

# These are prior beliefs, set by hand.
SLIP_RATE = 1e-3  # the share of cells that are taken to have any one slip
CENTURY_RATE = 0.05  # years of two digits make this one far more common
EXTRA_DIGITS_RATE = 1e-3  # of right values that have more decimals than their column
CLEARLY = 0.75  # the chance that a slip must have, among all explanations
SMALL = 4  # of the quantiles. A negative of so small a size has only crossed zero


class Slip(NamedTuple):
    """A value with one kind of slip taken back."""

    kind: str
    reading: float
    text: str
    rate: float = SLIP_RATE


def likely_slip(
    usual: ReferenceQuantiles, place: int, expected: Expectation, cell: pl.Series
) -> Slip | None:
    """`cell` holds the one odd cell, which is of the column at `place`."""
    column = usual.columns[place]
    if not (isinstance(column, NumberColumn | DateColumn) and expected.ranges):
        return None
    typed, step = _reading(column, cell), column.step * column.unit
    low = expected.ranges[0][0] * column.unit + column.centre
    high = expected.ranges[-1][1] * column.unit + column.centre
    if not np.isfinite(typed):
        return None
    if isinstance(column, DateColumn):
        candidates = _year_slips(typed, as_text(cell)[0].removesuffix(".000000"), (low + high) / 2)
    else:
        candidates = _number_slips(column, typed)
    slack = (high - low) / 10 + step / 2 + 1e-6 * abs(high)  # a range leaves out a few values
    slips = [slip for slip in candidates if low - slack <= slip.reading <= high + slack]
    if not slips:
        return None
    if typed < 0 and np.isfinite(usual.floor(place)) and low < high:
        # No tail of such a column goes far below zero, so only the size is in question.
        is_small = -typed < column.to_user(usual.quantiles[place, SMALL]) - step / 2
        return None if is_small else next((slip for slip in slips if slip.kind == "sign"), None)

    least, most = usual.quantiles[place, [0, -1]]
    if expected.kind == "conflict" and least <= (typed - column.centre) / column.unit <= most:
        return None  # the cell that it conflicts with is as likely to be wrong

    is_amount = isinstance(column, NumberColumn) and low > -step / 2
    readings = np.array([typed, *(slip.reading for slip in slips)])
    chances = _density(readings, low, high, step, is_amount)
    chances[1:] *= [slip.rate for slip in slips]
    if isinstance(column, NumberColumn) and not step:
        chances[1:] *= np.abs(readings[1:] / typed)  # a change of unit stretches a density
    elif isinstance(column, NumberColumn) and not _is_multiple(typed, step):
        chances[0] *= EXTRA_DIGITS_RATE
    best = int(chances[1:].argmax())
    return slips[best] if chances[1 + best] > CLEARLY * chances.sum() else None


def retyped(column: NumberColumn, text: str) -> str | None:
    """A number with a letter for a digit that looks like it, or with its unit mistyped."""
    suffix = column.style.suffix
    number, unit = text[: len(text) - len(suffix)], text[len(text) - len(suffix) :]
    if re.search(r"\d", number) and (unit == suffix or is_garbled(unit, suffix)):
        mended = number.translate(str.maketrans(DIGIT_LOOKALIKES)) + suffix
        if np.isfinite(_reading(column, pl.Series([mended]))):
            return mended
    return None


def _reading(column: NumberColumn | DateColumn, cell: pl.Series) -> float:
    return float(column.convert(cell).to_numpy()[0])


def _density(
    readings: np.ndarray, low: float, high: float, step: float, is_amount: bool
) -> np.ndarray:
    """Of right values, most of which lie from `low` to `high`. Amounts may be skewed."""
    high = max(high, low + step, low + 1e-6 * abs(low), low + 1e-300)
    density = _heavy_tailed(readings, low, high)
    if is_amount:
        sizes = np.maximum(readings, 1e-300)
        least = max(low, step / 2, 1e-6 * high)
        of_logs = _heavy_tailed(np.log(sizes), np.log(least), np.log(high))
        density += np.where(readings > 0, of_logs, 0) / sizes
    return density


def _heavy_tailed(places: np.ndarray, low: float, high: float) -> np.ndarray:
    """Student's t with 3 degrees of freedom, up to a factor. It gives rare values their due."""
    spread = (high - low) / 4
    deviations = np.clip((places - (low + high) / 2) / spread, -1e50, 1e50)
    return (1 + deviations**2 / 3) ** -2 / spread


def _is_multiple(number: float, step: float) -> bool:
    steps = number / step
    return bool(abs(steps - np.rint(steps)) <= 1e-12 * abs(steps))


def _number_slips(column: NumberColumn, typed: float) -> Iterator[Slip]:
    if not 1e-290 < abs(typed) < 1e290:
        return
    yield Slip("sign", -typed, _written(column, -typed))
    for factor in FACTORS:
        for meant in (typed / factor, typed * factor):
            # A slip leaves its zeros behind: 70,000 was 70, but 70,123 was not 70.123.
            if not column.step or _is_multiple(meant, column.step * column.unit):
                yield Slip("scale", meant, _written(column, meant))


def _written(column: NumberColumn, number: float) -> str:
    number = float(f"{number:.15g}")
    decimals = next((n for n in range(15) if round(number, n) == number), 15)
    if decimals > 9:
        return repr(number).replace(".", column.style.decimal)
    return column.style.write(number, max(decimals, column.style.places))


def _year_slips(typed: float, text: str, middle: float) -> Iterator[Slip]:
    """Another century, or a year near the date `middle` that is one slip of the finger away."""
    if max(abs(typed), abs(middle)) >= 6e10:  # the years that Python has
        return
    epoch = dt.datetime(1970, 1, 1)
    moment, usual = (epoch + dt.timedelta(seconds=seconds) for seconds in (typed, middle))
    if str(moment.year) not in text or (moment.month, moment.day) == (2, 29):
        return
    in_century = moment.year + 100 * round((usual.year - moment.year) / 100)
    for year in sorted({in_century, usual.year - 1, usual.year, usual.year + 1} - {moment.year}):
        digits, typed_digits = f"{year:04}", f"{moment.year:04}"
        changed = sum(a != b for a, b in zip(digits, typed_digits, strict=True))
        is_swap = changed == 2 and sorted(digits) == sorted(typed_digits)
        if year == in_century or changed == 1 or is_swap or abs(year - moment.year) == 1:
            meant = (moment.replace(year=year) - epoch).total_seconds()
            rate = CENTURY_RATE if year == in_century else SLIP_RATE
            yield Slip("year", meant, text.replace(str(moment.year), str(year), 1), rate)

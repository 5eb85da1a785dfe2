"""The value that was probably meant: a slip is likely where undoing it lands as expected."""

import datetime as dt
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.checks.check import Expectation
from whyodd.columns import Column
from whyodd.columns.keys import as_text
from whyodd.columns.misspellings import DIGIT_LOOKALIKES, is_garbled
from whyodd.columns.moments import DateColumn
from whyodd.columns.numbers import NumberColumn
from whyodd.distributions.slips import FACTORS


class Undone(NamedTuple):
    """A value with one kind of slip taken back."""

    kind: str
    reading: float
    text: str | None = None  # of a date. A number is written only if it fits


def with_suggestion(column: Column, expected: Expectation, cell: pl.Series) -> Expectation:
    """`cell` holds the one odd cell."""
    if isinstance(column, NumberColumn) and expected.kind == "text":
        return expected._replace(suggested=_retyped(column, as_text(cell)[0]))
    if expected.suggested is not None or not expected.ranges:
        return expected
    (low, _), (_, high) = expected.ranges[0], expected.ranges[-1]
    middle = (low + high) / 2 * column.unit + column.centre
    slack = (high - low) / 10 + column.step / 2  # a range leaves out a few normal values
    is_narrow = 0 < high - column.zero < 10 * (low - column.zero)
    has_both_signs = low + column.step / 2 < column.zero < high - column.step / 2
    fits = [
        undone
        for undone in _undone(column, cell, middle, is_narrow)
        if undone.kind == expected.kind
        or (
            low - slack <= (undone.reading - column.centre) / column.unit <= high + slack
            and not (undone.kind == "sign" and has_both_signs)
        )
    ]
    if fits and (len(fits) == 1 or fits[0].kind == "year"):
        kind, reading, text = fits[0]
        text = _written(column, reading) if isinstance(column, NumberColumn) else text
        if kind != "scale":  # a credit is negative by right, so that is never sure
            return expected._replace(kind=kind, suggested=text)
        # It must land near the middle of the range, since that may be wide.
        ends = column.to_user(np.array([low, high]))
        typed, centre = abs(_reading(column, cell)), np.sqrt(max(ends.prod(), 0))
        # In a conflict another cell may be the wrong one, and a mere tenfold fits too easily.
        is_telling = expected.kind != "conflict" or abs(np.log10(typed / abs(reading))) > 1.5
        lands = centre and 2 * abs(np.log(abs(reading) / centre)) < abs(np.log(typed / centre))
        if is_telling and lands:
            is_sure = expected.kind == "extreme" and max(abs(ends)) < 4 * min(abs(ends))
            return expected._replace(kind=kind, suggested=text, is_sure=bool(is_sure))
    if low == high and expected.kind in ("formula", "conflict"):
        text = column.levels[int(low)] if column.is_category else column.format(low)
        return expected._replace(suggested=text)
    return expected


def _retyped(column: NumberColumn, text: str) -> str | None:
    """A number with a letter for a digit that looks like it, or with its unit mistyped."""
    suffix = column.style.suffix
    number, unit = text[: len(text) - len(suffix)], text[len(text) - len(suffix) :]
    if re.search(r"\d", number) and (unit == suffix or is_garbled(unit, suffix)):
        mended = number.translate(str.maketrans(DIGIT_LOOKALIKES)) + suffix
        if np.isfinite(_reading(column, pl.Series([mended]))):
            return mended
    return None


def _reading(column: Column, cell: pl.Series) -> float:
    if isinstance(column, NumberColumn | DateColumn):
        return float(column.convert(cell).to_numpy()[0])
    return np.nan


def _undone(column: Column, cell: pl.Series, middle: float, is_narrow: bool) -> Iterator[Undone]:
    """`middle` is a reading like those that were expected."""
    if np.isfinite(reading := _reading(column, cell)):
        if isinstance(column, NumberColumn):
            yield from _undone_numbers(column, reading, middle, is_narrow)
        elif max(abs(reading), abs(middle)) < 6e10:  # the years that Python has
            yield from _undone_years(reading, as_text(cell)[0].removesuffix(".000000"), middle)


def _undone_numbers(
    column: NumberColumn, reading: float, middle: float, is_narrow: bool
) -> Iterator[Undone]:
    if reading * middle < 0 or reading < 0 <= middle:
        yield Undone("sign", -reading)
        return
    for factor in FACTORS[not is_narrow :]:  # a tenth of anything lands in a wide range
        meant = reading / factor if abs(reading) > abs(middle) else reading * factor
        # A slip leaves its zeros behind: 70,000 was 70, but 70,123 was not 70.123.
        steps = meant / (column.step * column.unit) if column.step else 0
        if reading and abs(steps - round(steps)) <= 1e-12 * abs(steps):
            yield Undone("scale", meant)


def _written(column: NumberColumn, number: float) -> str:
    number = float(f"{number:.15g}")
    decimals = next((n for n in range(15) if round(number, n) == number), 15)
    if decimals > 9:
        return repr(number).replace(".", column.style.decimal)
    return column.style.write(number, max(decimals, column.style.places))


def _undone_years(reading: float, text: str, middle: float) -> Iterator[Undone]:
    """The century first, then the years around the usual date, if they differ by one digit."""
    epoch = dt.datetime(1970, 1, 1)
    moment, usual = (epoch + dt.timedelta(seconds=seconds) for seconds in (reading, middle))
    years = [
        moment.year + 100 * round((usual.year - moment.year) / 100),
        usual.year,
        usual.year - 1,
        usual.year + 1,
    ]
    for year in dict.fromkeys(years):
        digits = sum(a != b for a, b in zip(f"{year:04}", f"{moment.year:04}", strict=True))
        is_slip = (
            digits == 1
            or (digits and (year - moment.year) % 100 == 0)
            or abs(year - moment.year) == 1
        )
        if is_slip and str(moment.year) in text and (moment.month, moment.day) != (2, 29):
            meant = (moment.replace(year=year) - epoch).total_seconds()
            yield Undone("year", meant, text.replace(str(moment.year), str(year), 1))

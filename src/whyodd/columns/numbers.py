"""Columns of numbers."""

import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
import polars as pl

from whyodd.columns import measures
from whyodd.columns.calendars import seconds
from whyodd.columns.column import Column, Kind, mark_changes
from whyodd.columns.numerals import NumberStyle
from whyodd.columns.quantities import Quantity, as_string
from whyodd.columns.spelling import spell
from whyodd.columns.states import State
from whyodd.files.units import CURRENCIES
from whyodd.thresholds import PRIVACY_FLOOR


@dataclass(frozen=True, kw_only=True)
class NumberColumn(Quantity):
    """Numbers, amounts and percentages. 12.5% reads as 12.5."""

    kind: Kind = Kind.NUMBER
    style: NumberStyle
    decimals: int | None = None
    codes: tuple[float, ...] = ()  # numbers that stand for "no reading"

    def convert(self, series: pl.Series) -> pl.Series:
        dtype = series.dtype
        if dtype == pl.Float64:
            return series
        if dtype.is_numeric() or dtype == pl.Boolean:
            return series.cast(pl.Float64)
        if dtype == pl.Duration:
            return seconds(series)
        text = as_string(series)
        numbers = self.style.read(text)
        if self._holds_fractions:
            percentages = text.str.ends_with("%").fill_null(False)
            numbers = (numbers / 100).round_sig_figs(15).zip_with(percentages, numbers)
        return numbers

    @property
    def _holds_fractions(self) -> bool:
        """Whether it was fitted on bare numbers such as 0.125, for which 12.5% then stands.

        That is how pandas reads a workbook's percentages, and how release 0.2.0 did.
        """
        is_small = 0 < abs(self.centre) < 3 or (self.centre == 0 and self.unit < 1)
        return is_small and not (self.style.unit or self.is_whole)

    def _scaled(self, ordered: np.ndarray) -> Self:
        ordered, codes = measures.split_codes(ordered)
        centre, unit = measures.centre_and_unit(ordered)
        decimals = measures.usual_decimals(ordered)
        step = 0.0 if decimals is None else 10.0**-decimals / unit
        return replace(self, centre=centre, unit=unit, step=step, decimals=decimals, codes=codes)

    def mark(self, readings: np.ndarray, states: np.ndarray) -> None:
        for code in self.codes:
            states[readings == code] = State.CODE
        super().mark(readings, states)

    def _is_plausible(self, readings: np.ndarray) -> np.ndarray:
        return super()._is_plausible(readings) & (readings >= min(self.start, 0))

    def read(self, series: pl.Series, values: np.ndarray, states: np.ndarray) -> None:
        super().read(series, values, states)
        if self.kind is Kind.CONSTANT:
            noise = 0 if self.centre.is_integer() else 1e-7 * abs(self.centre)  # of a float32
            mark_changes(np.abs(values) > noise, values, states)

    @property
    def is_amount(self) -> bool:
        """Whether it looks like money."""
        unit = (self.style.prefix or self.style.suffix).strip()
        is_named = re.search("amount|amt|total|price|cost|paid", self.name, re.IGNORECASE)
        return self.kind is Kind.NUMBER and (
            unit in CURRENCIES or (not unit and bool(is_named or self.decimals == 2))
        )

    def describe(self) -> str:
        if self.kind is Kind.CONSTANT:
            return f"constant, {self.format(0)}"
        return self._style_described() + (", growing" if self.drifts else "")

    def _style_described(self) -> str:
        if self.style.duration:
            return "duration"
        unit = (self.style.prefix or self.style.suffix).strip()
        if unit == "%":
            return "percentage"
        if unit:
            return f"{'amount' if unit in CURRENCIES else 'number'} in {unit}"
        if self.decimals == self.style.places == 0:
            return "whole number"
        return "number, decimal comma" if self.style.decimal == "," else "number"

    def stand_ins(self) -> list[str]:
        return [*map(spell, self.codes), *super().stand_ins()]

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "blank"
        offset = float(value) * self.unit
        number = self.centre + offset
        decimals = self.decimals
        if decimals is None:
            scale = abs(number) / 1000 if self.kind is Kind.CONSTANT else self.unit
            decimals = max(0, 3 - math.floor(math.log10(scale or 1)))
        decimals = max(decimals, self.style.places)
        if offset and math.isfinite(number) and abs(number) < 1e300:
            number = round(number, 6 - math.floor(math.log10(abs(offset))))  # a float32's digits
        return self.style.write(number, decimals)

    def format_range(
        self, low: float, high: float, outsider: float = np.nan, cell: object = None
    ) -> str:
        first, last, outsider = (
            float(value) * self.unit + self.centre for value in (low, high, outsider)
        )
        # A float32 cannot tell so small an end from 0.
        first, last = (0.0 if abs(end) <= 2e-7 * abs(self.centre) else end for end in (first, last))
        if low == high:
            steps = first / (self.step * self.unit) if self.step else 0.5
            noise = 1e-3 + 2e-7 * abs(low / (self.step or np.inf))  # of a float32
            is_exact = not abs(steps - np.rint(steps)) > noise
            return self.format(low) if is_exact else f"about {self.format(low)}"
        if not 1e-9 < last - first < 1e15:
            return super().format_range(low, high)
        for digits in range(1, 16):
            start, end, text = _rounded_range(self.style, first, last, digits, self.decimals)
            if not start <= outsider <= end:
                break
        return text


@lru_cache(4096)  # most reasons on a column give one of a few ranges
def _rounded_range(
    style: NumberStyle, first: float, last: float, digits: int, finest: int | None
) -> tuple[float, float, str]:
    """Two digits of a range's width are all that an estimate deserves, or of a smaller end."""
    sizes = [min(last - first, abs(end) or np.inf) for end in (first, last)]
    finest = 15 if finest is None else finest
    decimals = [min(digits - math.floor(math.log10(size)), finest) for size in sizes]
    ends = round(first, decimals[0]), round(last, decimals[1])
    needed = [next((n for n in range(15) if round(end, n) == end), 15) for end in ends]
    needed = [max(needed)] * 2 if decimals[0] == decimals[1] else needed
    places = [n and max(n, style.places) for n in needed]  # $4.30, and not $4.3
    return *ends, " to ".join(dict.fromkeys(map(style.write, ends, places)))


def as_constant(column: Column, ordered: np.ndarray) -> Column:
    """`column` as a constant, if enough rows show that it is one."""
    if len(ordered) >= PRIVACY_FLOOR and ordered[0] == ordered[-1]:
        return replace(column, kind=Kind.CONSTANT, step=0.0)
    return column

"""Settles the two spellings that can mean two things: 1,234 and 01/02/2024.

The user's word comes first, then the column's other cells, then the table's other columns.
"""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property

import polars as pl

from whyodd.columns.calendars import DAY_AND_MONTH, FIRST_YEAR, two_digit_years
from whyodd.columns.hints import Hints
from whyodd.columns.numerals import NumberStyle, pattern
from whyodd.columns.spelling import probe
from whyodd.errors import ColumnError

_WITH_POINT, _WITH_COMMA = re.compile(pattern(".")), re.compile(pattern(","))
_FOREIGN_SHARE = 0.1


class Conventions:
    """The decimal mark and the order of day and month, for the columns of one table."""

    def __init__(self, frame: pl.DataFrame, hints: Hints) -> None:
        self._frame, self._hints = frame, hints

    def usual_style(self) -> NumberStyle:
        """The style for a column that arrived as numbers, should it arrive as text later."""
        return NumberStyle(self._hints.decimal or self._written_mark or ".")

    def number_style(self, text: pl.Series) -> NumberStyle:
        """The style of a column of numbers written as text."""
        cells = probe(text)
        mark = self._hints.decimal or self._decimal_mark(text, NumberStyle.of(cells, "."))
        style = NumberStyle.of(cells, mark)
        if not style.unit:
            return style
        # A few cells in another currency are findings. Where there are many, it is a mixed column.
        strict, stripped = replace(style, strict=True), text.str.strip_chars()
        numbers = stripped.str.contains(style.pattern(mark)).sum()
        in_unit = stripped.str.contains(strict.pattern(mark)).sum()
        return strict if int(in_unit) >= (1 - _FOREIGN_SHARE) * int(numbers) else style

    def day_first(self, series: pl.Series) -> bool | None:
        """Whether a column of dates puts the day first; None if the question never comes up."""
        if self._hints.day_first is not None or series.dtype != pl.String:
            return self._hints.day_first
        parts = _day_and_month(series)
        if (order := _order_shown_by(parts)) is not None:
            return order
        swappable = parts.filter(pl.col("first") != pl.col("second"))
        if swappable.is_empty():
            return None
        if self._written_order is not None:
            return self._written_order
        # No country that writes 01.02.2024 or 1,5 puts the month first.
        if (parts["mark"] == ".").all() or self.usual_style().decimal == ",":
            return True
        if len(parts) < 0.05 * series.count():
            return None  # a few strays among clear dates: they are reported as unreadable
        raise ColumnError(
            f"Column {series.name!r} has dates such as {swappable['cell'][0]!r}, where either "
            "number could be the month. "
            "Give --day-first or --month-first (day_first=True or False)."
        )

    def first_year(self, series: pl.Series) -> int | None:
        """The first of the hundred years that 01/02/26 may lie in; None if years are in full."""
        if series.dtype != pl.String:
            return None
        years = two_digit_years(series)
        if years.is_empty():
            return None
        # Few tables reach the 2060s, and many hold births in the 1960s. Spreadsheets use 1930.
        return 1930 if years.is_between(60, 69).sum() >= max(2, 0.02 * len(years)) else FIRST_YEAR

    def _decimal_mark(self, text: pl.Series, style: NumberStyle) -> str:
        text = text.drop_nulls().str.strip_chars()
        point, comma = (text.str.contains(style.pattern(mark)) for mark in ".,")
        marked = text.str.contains("[.,]")
        doubtful = text.filter(point & comma & marked)
        lead = int((point & ~comma).sum()) - int((comma & ~point).sum())
        if abs(lead) > 0.02 * len(doubtful):  # one typo must not turn the column
            return "." if lead > 0 else ","
        if doubtful.is_empty() or self._written_mark or self._has_fractions:
            return self.usual_style().decimal

        # Every mark has three digits after it. Beside 987, or in an amount, 1,234 is a thousand;
        # with nothing to say otherwise, 1.234 is a fraction.
        example = doubtful[0]
        has_whole_numbers = text.filter(point & ~marked).str.contains("[1-9]").any()
        if "," in example and (has_whole_numbers or style.prefix):
            return "."
        if "." in example and not has_whole_numbers and "€" not in example:
            return "."
        raise ColumnError(
            f"Column {text.name!r} has numbers such as {example!r}, where the mark could set off "
            "thousands or decimals. Give --decimal . or --decimal , (decimal='.' or ',')."
        )

    @cached_property
    def _text_columns(self) -> list[pl.Series]:
        return [series for series in self._frame.get_columns() if series.dtype == pl.String]

    @cached_property
    def _written_mark(self) -> str | None:
        """The decimal mark of the text columns that leave no doubt."""
        votes: Counter[str] = Counter()
        for text in self._text_columns[:200]:
            fits = Counter(
                (bool(_WITH_POINT.match(cell)), bool(_WITH_COMMA.match(cell)))
                for cell in probe(text)
            )
            if fits[False, False] <= 0.15 * fits.total():
                votes += Counter({".": fits[True, False], ",": fits[False, True]})
        return votes.most_common(1)[0][0] if votes else None

    @cached_property
    def _has_fractions(self) -> bool:
        """Whether some column was already read as numbers with a decimal point."""
        floats = (series for series in self._frame.get_columns() if series.dtype.is_float())
        return any((series.fill_nan(None) % 1 != 0).any() for series in floats)

    @cached_property
    def _written_order(self) -> bool | None:
        dates = (
            text
            for text in self._text_columns
            if any(re.match(DAY_AND_MONTH, cell) for cell in probe(text))
        )
        orders = {_order_shown_by(_day_and_month(text)) for text in dates} - {None}
        return orders.pop() if len(orders) == 1 else None


def _day_and_month(text: pl.Series) -> pl.DataFrame:
    parts = text.str.extract_groups(DAY_AND_MONTH).struct.unnest()
    parts.columns = ["first", "mark", "second"]
    numbers = pl.col("first", "second").cast(pl.Int32)
    plausible = pl.all_horizontal(numbers.is_between(1, 31))
    return parts.with_columns(numbers, cell=text).filter(plausible)


def _order_shown_by(parts: pl.DataFrame) -> bool | None:
    lead = int((parts["first"] > 12).sum()) - int((parts["second"] > 12).sum())
    return lead > 0 if lead else None

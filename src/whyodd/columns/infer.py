"""Decides the kind of one column."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from whyodd.columns.addresses import holds_addresses
from whyodd.columns.calendars import DAY, are_compact_times, seconds
from whyodd.columns.categories import count_levels, fit_addresses, fit_category
from whyodd.columns.column import Column, Kind
from whyodd.columns.conventions import Conventions
from whyodd.columns.identifiers import (
    has_codes_with_letters,
    has_leading_zeros,
    is_date_name,
    is_id_name,
    name_words,
    numbers_are_labels,
    only_counts_rows,
)
from whyodd.columns.moments import DateColumn, TimeColumn
from whyodd.columns.numbers import NumberColumn, as_constant
from whyodd.columns.numerals import NumberStyle, looks_numeric
from whyodd.columns.quantities import Quantity
from whyodd.columns.spelling import level_key, narrowed, probe, tally
from whyodd.columns.states import State
from whyodd.errors import ColumnError
from whyodd.files.durations import DURATION
from whyodd.thresholds import COMMON_ROWS, PRIVACY_FLOOR

STRAY_SHARE = 0.15  # of a number or date column's filled cells may be other text
PROBED = 500  # cells
_UNUSED = {"id": Kind.ID, "label": Kind.LABEL, "ignore": Kind.IGNORED}
_DATE_NAME = re.compile(r"date|datum|day|_dt$", re.IGNORECASE)
_TIME_WORDS = {"ts", "time", "timestamp", "epoch", "unixtime", "at"}
# About 1940 to 2060 in a spreadsheet's days, and 1990 to 2060 in Unix seconds and milliseconds.
_COUNTED_DATES = ((15e3, 58e3), (6e8, 3e9), (6e11, 3e12))
_MAYBE_MOMENT = re.compile(
    r"\d[-/.:年]\d{1,4}[-/.:月]\d|\d:\d\d|\d{4}-\d\d$|[A-Za-z]{3}[-., ]{1,3}\d"
    r"|^\d\d?(?:\.\d\d)?\s?(?i:[ap]\.?\s?m\.?)$"
)


def infer_columns(
    frame: pl.DataFrame, roles: dict[str, str], missing: tuple[str, ...], conventions: Conventions
) -> tuple[Column, ...]:
    """Every column of a fit sample. `roles` has the option that names each, if any."""
    columns = [
        infer_column(series, roles.get(series.name), missing, conventions) for series in frame
    ]
    if any(column.is_used for column in columns):
        return tuple(columns)
    # With nothing else to learn from, running numbers are what the table is about.
    return tuple(
        infer_column(series, "numeric", missing, conventions)
        if column.kind is Kind.ID and series.name not in roles and only_counts_rows(series)
        else column
        for column, series in zip(columns, frame, strict=True)
    )


def infer_column(
    series: pl.Series, role: str | None, missing: tuple[str, ...], conventions: Conventions
) -> Column:
    """The column for a fit sample. `role` is the option that names it, if any."""
    name, dtype = series.name, series.dtype
    if role in _UNUSED:
        return Column(name=name, kind=_UNUSED[role])
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return Column(name=name, kind=Kind.IGNORED)
    if series.null_count() == len(series):
        return Column(name=name, kind=Kind.EMPTY)

    declared_category = dtype in (pl.Categorical, pl.Enum)
    if declared_category:
        series = series.cast(pl.String)
    cells = narrowed(series) if series.dtype == pl.String else series
    if role in ("numeric", "date"):
        return _forced_quantity(cells, role, missing, conventions)
    if holds_addresses(cells):
        return fit_addresses(name, count_levels(series, missing), missing)
    if role is None and not declared_category:
        for candidate in _candidates(cells, missing, conventions):
            if column := _quantity(candidate, cells, conventions):
                return column
    return _levels(name, count_levels(series, missing), missing, forced=role is not None)


def _candidates(
    series: pl.Series, missing: tuple[str, ...], conventions: Conventions
) -> list[Quantity]:
    """The scales that a column may be on, likeliest first."""
    name, dtype = series.name, series.dtype
    number = NumberColumn(name=name, missing=missing, style=conventions.usual_style())
    if (dtype.is_numeric() or dtype == pl.String) and are_compact_times(series):
        return [TimeColumn(name=name, missing=missing, compact=True), number]
    if dtype.is_numeric():
        return [*_compact_dates(series, missing), number]
    if dtype == pl.Duration:
        is_long = (seconds(series).abs() >= 60).sum() * 2 >= series.count()
        return [
            replace(number, style=NumberStyle(suffix=" s", duration="h:mm:ss" if is_long else ""))
        ]
    if dtype == pl.Time:
        return [TimeColumn(name=name, missing=missing)]
    if dtype.is_temporal():
        return [DateColumn(name=name, missing=missing)]
    if dtype != pl.String:
        return []

    cells = probe(series)
    with_digits = [cell for cell in cells if re.search("[0-9]", cell)]
    if cells and not with_digits:
        return []
    if 2 * sum(bool(_MAYBE_MOMENT.search(cell)) for cell in with_digits) > len(with_digits):
        if style := _duration_style(series):
            return [replace(number, style=style)]
        date = DateColumn(name=name, missing=missing, counted=is_date_name(name))
        moments: list[Quantity] = [date, TimeColumn(name=name, missing=missing)]
        # 10.11.12 is either, and 1.234.567 is neither.
        return [*(reversed(moments) if "time" in name.lower() else moments), number]
    if (cells and not any(map(looks_numeric, cells))) or has_leading_zeros(series):
        return []
    style = NumberStyle.of(with_digits, number.style.decimal)
    return [*_compact_dates(series, missing), replace(number, style=style)]


def _compact_dates(series: pl.Series, missing: tuple[str, ...]) -> list[Quantity]:
    """20260117, a spreadsheet's day 46039 or a Unix time is a date only if the name says so."""
    if name_words(series.name)[-1] in _TIME_WORDS:
        # Durations have such names too, but they do not all lie in so narrow a range.
        numbers = series.cast(pl.Float64, strict=False).fill_nan(None)
        low, high = (numbers.quantile(share) or 0 for share in (0.05, 0.95))
        if any(low / tick > 6e8 and high / tick < 3e9 for tick in (1, 1e3, 1e6, 1e9)):
            return [DateColumn(name=series.name, missing=missing, counted=True)]
    is_named = is_date_name(series.name)
    if is_named or _DATE_NAME.search(series.name):
        middle = series.cast(pl.Float64, strict=False).fill_nan(None).median()
        if isinstance(middle, float):
            counted = is_named and any(low < middle < high for low, high in _COUNTED_DATES)
            if counted or 19e6 < middle < 22e6:
                return [DateColumn(name=series.name, missing=missing, counted=counted)]
    return []


def _duration_style(series: pl.Series) -> NumberStyle | None:
    """The style of times such as 30:15 or -0:45, if too many lie outside a day to be slips."""
    if series.dtype != pl.String or not any(re.match(DURATION, cell) for cell in probe(series)):
        return None
    clocks = series.str.strip_chars().str.extract(DURATION, 0).drop_nulls()
    style = NumberStyle(suffix=" s", duration="h:mm:ss")
    lengths = style.read(clocks)
    if (~lengths.is_between(0, DAY)).sum() < max(3, 0.02 * series.count()):
        return None
    return style if clocks.str.contains(":.*:").any() else replace(style, duration="h:mm")


def _quantity(column: Quantity, series: pl.Series, conventions: Conventions) -> Column | None:
    """`column` fitted to the series, or None if the series is not on its scale."""
    if series.dtype == pl.String and len(some := series.drop_nulls()) > PROBED:
        # A column of codes is turned down on a few of them, as wording each failure is slow.
        some = some.gather_every(len(some) // PROBED)
        if some.n_unique() > PROBED / 2 and (_read_any_way(column, some)[1] != State.OK).all():
            return None
    # Whether the cells fit at all is asked first, so that other columns raise no doubts.
    readings, states = _read_any_way(column, series)
    usable = readings[states == State.OK] if states.any() else readings
    words = _repeated_words(series, states, usable)
    if words is None:
        return None
    if not len(usable):
        return Column(name=column.name, kind=Kind.EMPTY) if _all_blank(series, states) else None

    settled = _settle(column, series, conventions)
    if settled != column or isinstance(column, DateColumn):
        readings, states = _read(settled, series)
        usable = readings[states == State.OK]
    if not len(usable):  # only the other order of day and month would do
        return None
    ordered = np.sort(usable)
    if isinstance(settled, NumberColumn):
        is_bare = not (settled.style.prefix or settled.style.suffix or settled.style.grouped)
        if is_bare and (
            numbers_are_labels(column.name, usable, ordered)
            or has_codes_with_letters(series, states == State.UNREADABLE, ordered)
        ):
            return None
        if states.max() <= State.MISSING:
            return as_constant(settled.fitted(ordered), ordered)
    return replace(settled, words=words).fitted(ordered)


def _forced_quantity(
    series: pl.Series, role: str, missing: tuple[str, ...], conventions: Conventions
) -> Column:
    """A column that the user called numeric or a date, however many cells disagree."""
    name = series.name
    candidates: list[Quantity] = [
        DateColumn(name=name, missing=missing, counted=True),
        TimeColumn(name=name, missing=missing),
    ]
    if role == "numeric":
        style = _duration_style(series) or conventions.usual_style()
        candidates = [NumberColumn(name=name, missing=missing, style=style)]
    for candidate in candidates:
        column = _settle(candidate, series, conventions)
        readings, states = _read(column, series)
        if (states == State.OK).any():
            return column.fitted(np.sort(readings[states == State.OK]))
    raise ColumnError(
        f"Column {name!r} has no {'number' if role == 'numeric' else 'date'} that can be read; "
        f"its first value is {str(series.drop_nulls()[0])[:60]!r}. Leave out --{role} ({role}=)."
    )


def _settle(column: Quantity, series: pl.Series, conventions: Conventions) -> Quantity:
    """`column` with its decimal mark, or its order of day and month, decided."""
    if isinstance(column, DateColumn):
        return replace(
            column,
            day_first=conventions.day_first(series),
            first_year=conventions.first_year(series),
        )
    if isinstance(column, NumberColumn) and series.dtype == pl.String and not column.style.duration:
        return replace(column, style=conventions.number_style(series))
    return column


def _read(column: Quantity, series: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    states = np.zeros(len(series), np.uint8)
    return column.readings(series, states), states


def _read_any_way(column: Quantity, series: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """With the day before the month, or after it."""
    readings, states = _read(column, series)
    if not (isinstance(column, DateColumn) and (states == State.UNREADABLE).any()):
        return readings, states
    one, other = (_read(replace(column, day_first=order), series) for order in (True, False))
    return np.fmax(one[0], other[0]), np.minimum(one[1], other[1])


def _all_blank(series: pl.Series, states: np.ndarray) -> bool:
    """Text such as "None" throughout is left to become a constant."""
    return series.dtype != pl.String and not (states == State.UNREADABLE).any()


def _repeated_words(
    series: pl.Series, states: np.ndarray, usable: np.ndarray
) -> tuple[str, ...] | None:
    """The words that stand in for readings; None if there is too much text for a scale."""
    unreadable = states == State.UNREADABLE
    if not unreadable.any():
        return ()
    counts: Counter[str] = Counter()
    for text, rows in tally(series.filter(unreadable)):
        counts[level_key(text)] += rows
    filled = len(usable) + counts.total()
    least = max(PRIVACY_FLOOR, 0.02 * filled)
    words = sorted(word for word, rows in counts.items() if rows >= least)
    # 1, 2, 3 and "4+" are levels; hundreds of incomes and "refused" are numbers.
    if len(words) > 3 or (words and len(np.unique(usable)) < 15):
        return None
    strays = counts.total() - sum(counts[word] for word in words)
    return tuple(words) if strays <= STRAY_SHARE * (len(usable) + strays) else None


def _levels(name: str, counts: Counter[str], missing: tuple[str, ...], forced: bool) -> Column:
    """A category if its values repeat enough to learn from, else an id or free text."""
    if not counts:
        return Column(name=name, kind=Kind.EMPTY)
    variety = len(counts) / counts.total()
    if len(counts) <= 20:
        repeats = variety <= 0.8
    else:
        repeats = variety <= 0.5 and max(counts.values()) >= COMMON_ROWS
    if forced or repeats:
        return fit_category(name, counts, missing)
    is_code = sum(" " in level for level in counts) <= 0.05 * len(counts)
    is_id = is_id_name(name) or (is_code and variety >= 0.95)
    return Column(name=name, kind=Kind.ID if is_id else Kind.TEXT)

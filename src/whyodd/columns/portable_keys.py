"""Cells as 64-bit keys that are the same in any copy of a table, whichever program wrote it.

Numbers, times and durations are read, and their values are hashed. Precision that some formats
lose does not count: a moment is cut to the second, and a fraction to what a float32 holds.
Saved verdicts rely on these very numbers.
"""

import numpy as np
import polars as pl

from whyodd.columns.calendars import DAY, read_dates, seconds
from whyodd.columns.hashing import mixed, text_keys
from whyodd.columns.keys import folded
from whyodd.columns.spelling import cell_list, spell

_ISO_DATE = r"^\d{4}-\d\d-\d\d(?:$|[ t]\d)"
_LONG_CODE = r"^-?0*[1-9]\d{15,}$"  # a float would lose its last digits
_DURATIONS = (
    # 10:30, 30:15:00.5, and "-1 days +23:53:00" as pandas and Python write it
    r"^(?:(?P<days>-?\d+) days?,? ?\+?)?"
    r"(?:(?P<minus>-)?(?P<hours>\d+):(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))?)?$",
    # ISO 8601, such as P1DT6H1.5S
    r"^(?P<minus>-)?p(?:(?P<days>-?\d+)d)?"
    r"(?:t(?:(?P<hours>\d+)h)?(?:(?P<minutes>\d+)m)?(?:(?P<seconds>[\d.]+)s)?)?$",
)
_SECONDS_IN = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}


def portable_keys(columns: list[pl.Series]) -> np.ndarray:
    """(columns, rows) uint64, and 0 for a missing cell."""
    # As one long column, so that a wide table takes no more calls.
    text = folded(pl.concat([_as_text(series) for series in columns]))
    numbers = _numbers(text)
    is_whole = (numbers == np.rint(numbers)) & (np.abs(numbers) < 1e15)
    with np.errstate(over="ignore"):
        numbers = np.where(is_whole, numbers, numbers.astype(np.float32))
    # Adding 0.0 turns -0.0 into 0.0, and adding 1 keeps the key of 0 apart from that of a blank.
    number_keys = mixed((numbers + 0.0).view(np.uint64) + np.uint64(1))
    return np.where(np.isnan(numbers), text_keys(text), number_keys).reshape(len(columns), -1)


def _as_text(series: pl.Series) -> pl.Series:
    if series.dtype in (pl.Date, pl.Datetime):
        series = _whole_seconds(seconds(series))
    elif series.dtype.is_temporal():
        series = _days(seconds(series))
    elif series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary):
        return pl.Series([spell(cell) for cell in cell_list(series)], dtype=pl.String)
    return series.cast(pl.String)


def _numbers(text: pl.Series) -> np.ndarray:
    """What each cell stands for, or NaN if it is only text."""
    plain = text.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False)
    numbers = plain.to_numpy().copy()
    numbers[_matching(text, _LONG_CODE)] = np.nan
    if len(rows := _matching(text, _ISO_DATE)):
        numbers[rows] = _whole_seconds(read_dates(text[rows], day_first=None)).to_numpy()
    for form in _DURATIONS:
        if len(rows := _matching(text, form)):
            numbers[rows] = _days(_duration(text[rows], form)).to_numpy()
    return numbers


def _matching(text: pl.Series, form: str) -> np.ndarray:
    return text.str.contains(form).arg_true().to_numpy()


def _duration(text: pl.Series, form: str) -> pl.Series:
    """In seconds; null if no part of it is given, as in the word "pt"."""
    parts = [pl.col(name).cast(pl.Float64, strict=False) * n for name, n in _SECONDS_IN.items()]
    sign = pl.when(pl.col("minus").is_null()).then(1).otherwise(-1)
    total = pl.when(pl.coalesce(parts).is_not_null()).then(sign * pl.sum_horizontal(parts))
    return text.str.extract_groups(form).struct.unnest().select(total).to_series()


def _whole_seconds(moments: pl.Series) -> pl.Series:
    return moments.round(3).floor()  # a workbook rounds to the millisecond


def _days(spans: pl.Series) -> pl.Series:
    """A workbook holds a duration, or a time of day, as a number of days."""
    return spans.round(3) / DAY

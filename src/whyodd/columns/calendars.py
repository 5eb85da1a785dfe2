"""Dates and times of day as people write them, read as seconds."""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import polars as pl

from whyodd.columns.spelling import narrowed
from whyodd.thresholds import SELDOM

DAY = 86_400
FIRST_YEAR = 1970  # of the hundred that a two-digit year lies in, unless a column says otherwise

_CLOCK = r"\d{1,2}(?:(?::\d\d(?::\d\d(?:[.,]\d+)?)?|\.\d\d\.\d\d)(?: ?[AP]M)?|(?:\.\d\d)? ?[AP]M)"
_CLOCK_PARTS = (
    r"^(?P<hour>\d+)(?:[:.](?P<minute>\d\d))?(?:[:.](?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[AP])?"
)
_ZONE = r"Z|UTC|GMT|[-+]\d\d(?::?\d\d)?"
_WEEKDAY = r"(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? "
_MOMENT = rf"^(?:{_WEEKDAY})?(?P<day>.+?)(?:(?:T|,? +)(?P<clock>{_CLOCK}) ?(?P<zone>{_ZONE})?)?$"
# As servers and loggers write a moment, and how `_MOMENT` takes it.
_LOGGED_FORMS = {
    r"^\[?(\d\d?/[A-Z]{3}/\d{4}):([^\]]+)\]?$": "$1 $2",  # 17/May/2015:10:05:03 +0000
    r"^(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}[ T]\d\d?)$": "$1:00",  # 04/07/16 00
    # Mon Jan 04 15:53:47 2027
    rf"^(?:{_WEEKDAY})?([A-Z]{{3}} \d\d?) ({_CLOCK}(?: (?:{_ZONE}))?) (\d{{4}})$": "$1 $3 $2",
}
# A date whose day and month could be swapped, such as 01/02/2024.
DAY_AND_MONTH = r"^\s*([0-9]{1,2})([-/.])([0-9]{1,2})[-/.](?:[0-9]{4}|[0-9]{2})\b"

# Each format has a guard, because strptime alone takes 01-02-03 as the year 1.
_DAY_FORMATS = {
    r"\d{4}-\d\d?-\d\d?": "%Y-%m-%d",
    r"\d{8}": "%Y%m%d",
    r"\d{4}-\d\d": "%Y-%m",
    r"\d\d?-[A-Z]+-\d{4}": "%d-%B-%Y",
    r"[A-Z]+-\d\d?-\d{4}": "%B-%d-%Y",
    r"[A-Z]+-\d{4}": "%B-%Y",
}
_SHORT_YEAR = r"^\d\d?-(?:\d\d?|[A-Z]+)-(\d\d)$"
# Only what the general reader would read alike: it alone knows 24:00 and leap seconds.
_ISO_END = r"(?:\.[0-9]+)?(?:Z|[-+][0-9]{2}:?[0-9]{2})?"
_ISO_CLOCK = f"(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9]{_ISO_END})?"
_ISO = f"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(?:[ T]{_ISO_CLOCK})?"
_ISO_FORMATS = {10: "%Y-%m-%d", 16: "%Y-%m-%dT%H:%M", 19: "%Y-%m-%dT%H:%M:%S"}  # by length
_ISO_LENGTH = max(_ISO_FORMATS)  # up to any fraction or zone
_DAYS_1900_TO_1970 = 25_569  # as spreadsheets count them


def seconds(series: pl.Series) -> pl.Series:
    """A temporal column as Float64 seconds: since 1970 (UTC), or since midnight."""
    ticks = series.to_physical().to_numpy().astype(np.float64)
    if series.dtype == pl.Date:
        return pl.Series(ticks * DAY, nan_to_null=True)
    per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(series.dtype, "time_unit", "ns")]
    return pl.Series(ticks / per_second)


def read_dates(
    text: pl.Series, day_first: bool | None, counted: bool = False, first_year: int | None = None
) -> pl.Series:
    """Seconds since 1970 (UTC), null where the text is no date or its order is in doubt."""
    if (plain := _read_iso(text)) is not None:
        return plain

    def read(cells: pl.Series) -> pl.Series:
        parts = _parts(cells).with_columns(_with_century(pl.col("day"), first_year or FIRST_YEAR))
        clock = _clock(parts["clock"]).set(parts["clock"].is_null(), 0)
        moment = _midnight(day_first) + clock - _offset(pl.col("zone"))
        return parts.select(pl.coalesce(moment, _count(pl.col("cell")) if counted else None))[:, 0]

    return _once_per_spelling(read, text)


def read_counts(numbers: pl.Series) -> pl.Series:
    """Seconds since 1970, for numbers that count from a spreadsheet's first day or from then."""
    return numbers.to_frame().select(_count(pl.first())).to_series()


def read_times(text: pl.Series) -> pl.Series:
    """Seconds since midnight, null where the text is no time of day."""
    return _once_per_spelling(lambda cells: _clock(_tidy(cells).str.extract(f"^({_CLOCK})$")), text)


def read_compact_times(cells: pl.Series) -> pl.Series:
    """Seconds since midnight for 517 or 0517, as timetables write 05:17; else null."""
    number = pl.first().cast(pl.Float64, strict=False)
    is_time = number.is_between(0, 2400) & (number % 100 < 60) & (number % 1 == 0)
    moment = pl.when(is_time).then(number // 100 * 3600 + number % 100 * 60)
    return cells.to_frame().select(moment).to_series()


def are_compact_times(cells: pl.Series) -> bool:
    """Whether numbers spread over many hours and minutes, and none ends in 60 to 99."""
    numbers = cells.head(5000).cast(pl.Float64, strict=False).to_numpy()
    numbers = np.unique(numbers[np.isfinite(numbers)])
    hours, minutes = np.divmod(numbers, 100)
    is_time = (numbers >= 0) & (numbers <= 2400) & (minutes < 60) & (numbers % 1 == 0)
    # So many values are no accident, as two in five would have other endings.
    is_spread = len(np.unique(hours[is_time])) >= 6 and len(np.unique(minutes[is_time])) >= 10
    is_spread &= minutes[is_time].max(initial=0) >= 55  # the rooms of a floor run out sooner
    return bool(is_spread and is_time.sum() >= 50 and is_time.mean() >= 1 - SELDOM)


def two_digit_years(text: pl.Series) -> pl.Series:
    """The 26 of 01/02/26, for each cell that has such a year."""
    cells = text.filter(~text.str.contains("^[0-9]{4}"))
    return _parts(cells)["day"].str.extract(_SHORT_YEAR).cast(pl.Int32, strict=False).drop_nulls()


def century_note(name: str, first_year: int) -> str:
    return f"Two-digit years in {name!r} are read as {first_year} to {first_year + 99}."


def _tidy(cells: pl.Series) -> pl.Series:
    """In capitals, with plain digits and spaces, and with p.m. as PM."""
    cells = narrowed(cells).str.strip_chars().str.to_uppercase()
    cells = cells.str.replace_all(r"\s{2,}|[\t\u00a0\u202f]", " ")
    return cells.str.replace(r"([\d ][AP])\. ?M\b\.?", "${1}M")


def _parts(cells: pl.Series) -> pl.DataFrame:
    """Each `cell` with its `day`, `clock` and `zone`. The parts of a day are joined by dashes."""
    cells = _tidy(cells)
    for form, usual in _LOGGED_FORMS.items():
        cells = cells.str.replace(form, usual)
    day = pl.col("day").str.replace(r"(\d)(?:(?:ST|ND|RD|TH)\b|日)", "$1")
    parts = cells.str.extract_groups(_MOMENT).struct.unnest()
    return parts.with_columns(day.str.replace_all(r"[-/., 年月]+", "-"), cell=cells)


def _with_century(day: pl.Expr, first_year: int) -> pl.Expr:
    short = day.str.extract(_SHORT_YEAR).cast(pl.Int32, strict=False)
    year = first_year + (short - first_year) % 100
    return pl.coalesce(day.str.head(-2) + year.cast(pl.String), day)


def _once_per_spelling(read: Callable[[pl.Series], pl.Series], text: pl.Series) -> pl.Series:
    cells = text.unique()
    if 2 * len(cells) > len(text):
        return read(text)
    return text.replace_strict(cells, read(cells), return_dtype=pl.Float64)


def _read_iso(text: pl.Series) -> pl.Series | None:
    """The commonest case in one step: every cell is an ISO date of the same form."""
    first = next((cell for cell in text.head(8).to_list() if cell), "")
    if not re.fullmatch(_ISO, first):
        return None
    if len(text) == 1 and len(first) <= _ISO_LENGTH:
        with suppress(ValueError):
            return pl.Series([dt.datetime.fromisoformat(first).replace(tzinfo=dt.UTC).timestamp()])
    cell, end = pl.first(), pl.first().str.slice(_ISO_LENGTH)
    form = _ISO_FORMATS[min(len(first), _ISO_LENGTH)].replace("T", first[10:11])
    moment = cell.str.head(_ISO_LENGTH).str.to_datetime(form, time_unit="ms", strict=False)
    moment = moment.dt.epoch("s").cast(pl.Float64)
    if text.str.len_bytes().gt(_ISO_LENGTH).any():
        fraction = end.str.extract(r"^\.[0-9]+", 0).cast(pl.Float64, strict=False).fill_null(0)
        # Added up as the general reader does, so that the last digit is the same.
        moment = moment - moment % DAY + (moment % DAY + fraction).round(6)
        moment -= _offset(end.str.strip_chars_start(".0123456789"))
    moments = text.to_frame().select(pl.when(cell.str.contains(f"^{_ISO}$")).then(moment))[:, 0]
    return moments if moments.null_count() == text.null_count() else None


def _count(text: pl.Expr) -> pl.Expr:
    """Days in a spreadsheet, or Unix seconds down to nanoseconds: their sizes do not overlap."""
    number = text.cast(pl.Float64, strict=False)
    return pl.coalesce(
        pl.when(number.is_between(1e4, 1e5)).then(((number - _DAYS_1900_TO_1970) * DAY).round()),
        pl.when(number.is_between(1e8, 1e10)).then(number),
        pl.when(number.is_between(1e11, 1e13)).then((number / 1000).round(3)),
        pl.when(number.is_between(1e14, 1e16)).then(number / 1e6),
        pl.when(number.is_between(1e17, 1e19)).then(number / 1e9),
    )


def _midnight(day_first: bool | None) -> pl.Expr:
    def attempt(formats: dict[str, str]) -> pl.Expr:
        return pl.coalesce(
            pl.col("day").str.extract(f"^{guard}$", 0).str.to_date(format, strict=False)
            for guard, format in formats.items()
        )

    day_month, month_day = (
        attempt({r"\d\d?-\d\d?-\d{4}": format}) for format in ("%d-%m-%Y", "%m-%d-%Y")
    )
    ordered = day_month if day_first else month_day
    if day_first is None:
        dotted = pl.when(pl.col("cell").str.contains(r"^\d\d?\.")).then(day_month)  # 01.02.2024
        agreed = (day_month == month_day).fill_null(True)
        ordered = pl.when(agreed).then(pl.coalesce(day_month, month_day)).otherwise(dotted)
    return pl.coalesce(attempt(_DAY_FORMATS), ordered).to_physical().cast(pl.Float64) * DAY


def _clock(text: pl.Series) -> pl.Series:
    """Seconds since midnight, for matches of `_CLOCK`."""
    hour = pl.col("hour").cast(pl.Float64, strict=False)
    minute = pl.col("minute").fill_null("0").cast(pl.Float64, strict=False)
    second = pl.col("second").fill_null("0").str.replace(",", ".").cast(pl.Float64, strict=False)
    half = pl.col("half")
    hours = pl.when(half.is_null()).then(hour).when(hour.is_between(1, 12))
    seconds = hours.then(hour % 12 + 12 * (half == "P")) * 3600 + minute * 60 + second
    # A day may end at 24:00, or with a leap second.
    is_leap = (hour == 23) & (minute == 59) & (second < 61)
    is_valid = (minute < 60) & (second < 60) & (seconds <= DAY) | is_leap
    parts = text.str.extract_groups(_CLOCK_PARTS).struct.unnest()
    return parts.select(pl.when(is_valid).then(seconds.round(6))).to_series()


def _offset(zone: pl.Expr) -> pl.Expr:
    digits = zone.str.replace(":", "").str.pad_end(5, "0").cast(pl.Int32, strict=False)  # -0530
    return (digits.sign() * (digits.abs() // 100 * 3600 + digits.abs() % 100 * 60)).fill_null(0)

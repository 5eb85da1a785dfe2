"""Sees through what a spreadsheet does to the cells of a file that it opens and saves.

It drops leading zeros, rounds long numbers, and writes numbers and dates as its user's country
does. `is_same` tells such a cell from one that has changed, and `restyled` undoes the rewriting.
"""

import datetime as dt
import re
from contextlib import suppress
from functools import cached_property

import polars as pl

from whyodd.columns.calendars import read_dates, read_times
from whyodd.columns.changes import Change, blamed_on
from whyodd.columns.numerals import NumberStyle, other_mark, pattern
from whyodd.columns.spelling import probe, quote, spell
from whyodd.errors import WhyoddError
from whyodd.files.cell_lines import is_applied
from whyodd.files.durations import read_durations

_PROBED_CELLS = 300
_ROUNDED_DIGITS = 9  # a spreadsheet shows at least so many digits of a fraction that it rounds
_EXACT_DIGITS = 15  # and it holds no more than these
_SHORTENED = re.compile(r"-?\d(?:[.,]\d+)?[eE]\+\d\d")  # 1.23457E+11
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}(?:[ T,]+\d\d?:\d\d.*)?")
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y")
_DATE_FORMATS = [day + time for day in _DAYS for time in ("", " %H:%M", " %H:%M:%S", "T%H:%M:%S")]
_PLAIN = r"-?\d+(?:[.,]\d+)?"
_TRUTHS = ("true", "false")


def is_same(value: str, cell: object) -> bool:
    """Whether `value`, which was written for a cell, still stands for `cell`."""
    value, text = (_tidy(side) for side in (value, spell(cell)))
    if value in (text, _tidy(quote(cell))):
        return True
    if value.endswith("…") and len(value) > 50:  # cut short
        return text.startswith(value[:-1])
    if text.lower() in _TRUTHS:
        return is_applied(value) == is_applied(text)
    return _is_same_number(value, text) or _is_same_moment(value, text)


def is_cut(text: str) -> bool:
    """Whether a long number ends in zeros where a spreadsheet would have put them."""
    return text.isdecimal() and set(text[_EXACT_DIGITS:]) == {"0"}


def _tidy(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text).strip()


def _readings(text: str) -> list[float]:
    """The number with either decimal mark. A spreadsheet stores 12.5% as 0.125."""
    numbers = [NumberStyle(mark).read(pl.Series([text]))[0] for mark in ".,"]
    numbers = [number for number in numbers if number is not None]
    return numbers + [number / 100 for number in numbers if text.endswith("%")]


def _is_same_number(value: str, text: str) -> bool:
    if value.isdecimal() and text.isdecimal():  # a code or an account, in which every digit counts
        value, text = value.lstrip("0"), text.lstrip("0")
        kept = text[:_EXACT_DIGITS].ljust(len(text), "0")
        return value in (text, kept)
    digits = len(re.sub(r"\D", "", re.split("[eE]", value)[0]).lstrip("0"))
    is_rounded = bool(re.search(r"\d[eE][-+]", value))
    is_rounded |= len(re.sub(r"\D", "", value)) >= _ROUNDED_DIGITS and bool(
        re.search("[.,]", value)
    )
    places = min(digits, _EXACT_DIGITS) if is_rounded else _EXACT_DIGITS
    return any(
        f"{first:.{places}g}" == f"{second:.{places}g}"
        for first in _readings(value)
        for second in _readings(text)
    )


def _is_same_moment(value: str, text: str) -> bool:
    pair = pl.Series([value, text])
    readings = [read_dates(pair, day_first) for day_first in (True, False)]
    readings += [read_times(pair), read_durations(pair)]
    # What is shown of a time may lack its seconds, or their fraction.
    tick = 60 if value.count(":") == 1 else 1
    return any(
        first is not None and second is not None and -0.5 <= second - first < tick
        for first, second in readings
    )


def as_moment(text: str) -> dt.datetime | None:
    """In UTC if it has a zone. A date that could be read in two ways is refused."""
    readings = {read_dates(pl.Series([text]), day_first)[0] for day_first in (True, False)} - {None}
    if len(readings) > 1:
        raise WhyoddError(f"in {text!r}, either number could be the month. Write it as 2026-01-17.")
    return dt.datetime(1970, 1, 1) + dt.timedelta(seconds=readings.pop()) if readings else None


def with_mark(text: str, mark: str) -> str:
    """A number with `mark` as its decimal mark, and no other. Any other text is left as it is."""
    fits = [other for other in (mark, other_mark(mark)) if re.match(pattern(other), text)]
    if not fits or not re.fullmatch(r"[-+]?[\d.,' \u00a0\u202f]+(?:[eE][-+]?\d+)?", text):
        return text
    if len(fits) == 2 and other_mark(mark) in text:
        raise WhyoddError(
            f"{text!r} could be {text.replace(other_mark(mark), mark)} or "
            f"{text.replace(other_mark(mark), '')}. Write it in one of these ways."
        )
    return re.sub(rf"[^-+\deE{fits[0]}]", "", text).replace(fits[0], mark)


def restyled(changes: list[Change], frame: pl.DataFrame) -> list[Change]:
    """`changes`, each new text written as the other cells of its column in `frame` are."""
    styles = {
        place: _Style(probe(cells.cast(pl.String), _PROBED_CELLS))
        for place in {change.place for change in changes}
        if (cells := frame.to_series(place)).dtype in (pl.String, pl.Categorical, pl.Enum)
    }
    written = []
    for change in changes:
        with blamed_on(change.origin):
            if change.new and change.place in styles:
                change = change._replace(new=styles[change.place].write(change.new))
        written.append(change)
    return written


class _Style:
    """How a column of text writes its values.

    >>> _Style(["01002", "20004"]).write("1003"), _Style(["6.5", "8"]).write("7,5")
    ('01003', '7.5')
    """

    def __init__(self, cells: list[str]) -> None:
        self.cells = cells

    def write(self, text: str) -> str:
        if text in self.cells:
            return text
        if text.lower() in _TRUTHS:
            return next((cell for cell in self.cells if cell.lower() == text.lower()), text)
        if self._date_formats:
            return self._date(text)
        if self._is_percent and re.fullmatch(_PLAIN, text):  # 0.125 is how a workbook holds 12.5%
            raise WhyoddError(f"the column holds percentages. Write {text!r} as text, with its %.")
        if self._mark:
            return with_mark(text, self._mark)
        if not self._is_whole:
            return text
        if _SHORTENED.fullmatch(text):
            raise WhyoddError(f"a spreadsheet has cut {text!r} short. Type its digits as text.")
        text = re.sub(r"^(-?\d+)[.,]00?$", r"\1", text)
        return text.zfill(self._code_width) if text.isdecimal() else text

    def _share(self, regex: str) -> float:
        return sum(bool(re.fullmatch(regex, cell)) for cell in self.cells) / max(len(self.cells), 1)

    @cached_property
    def _is_whole(self) -> bool:
        return self._share(r"-?\d+") > 0.5

    @cached_property
    def _is_percent(self) -> bool:
        return self._share(rf"{_PLAIN}\s?%") > 0.5

    @cached_property
    def _code_width(self) -> int:
        """The length of its codes, if they are filled up with zeros; else 0."""
        widths = {len(cell) for cell in self.cells if re.fullmatch(r"0\d+", cell)}
        width = widths.pop() if len(widths) == 1 else 0
        return width if self._share(rf"\d{{{width}}}") > 0.5 else 0

    @cached_property
    def _mark(self) -> str | None:
        """The decimal mark of a column of plain numbers, which do not set off their thousands."""
        marks = [mark for mark in ".," if self._share(rf".*\d[{mark}]\d.*")]
        if len(marks) != 1 or self._share(_PLAIN) <= 0.5:
            return None
        return marks[0] if self._share(r"-?\d+[.,](?:\d\d?|\d{4,})|-?0[.,]\d+") else None

    @cached_property
    def _date_formats(self) -> list[str]:
        """Those that fit most cells. There are two if no cell tells day from month."""
        dates = [cell for cell in self.cells if _DATE.fullmatch(cell)]
        counts = {form: sum(_fits(cell, form) for cell in dates) for form in _DATE_FORMATS}
        most = max(counts.values())
        return [form for form, count in counts.items() if count == most > len(self.cells) / 2]

    def _date(self, text: str) -> str:
        formats = self._date_formats
        if re.fullmatch(_PLAIN, text):  # such as a spreadsheet's count of days
            raise WhyoddError(f"{text!r} is no date. Write it like {self.cells[0]}.")
        if any(_fits(text, form) for form in formats) or (moment := as_moment(text)) is None:
            return text
        written = {moment.strftime(form) for form in formats}
        if len(written) > 1:
            raise WhyoddError(f"write {text!r} like the column's other dates: {self.cells[0]}.")
        # A time of day is not dropped to fit a column of days.
        new = written.pop()
        return new if dt.datetime.strptime(new, formats[0]) == moment else text


def _fits(text: str, form: str) -> bool:
    with suppress(ValueError):
        return bool(dt.datetime.strptime(text, form))
    return False

"""Numbers as people write them: $1,200.50, (300), 12,5 %, 1 234 kr."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from statistics import median_low

import polars as pl

from whyodd.columns.spelling import narrow, narrowed
from whyodd.files.durations import read_durations, spell_duration
from whyodd.files.units import CURRENCIES, SIGNS, is_measure

_GAPS = " \u00a0\u202f'\u2019"  # between thousands, whichever the decimal mark is
_MINUS = "\u2212"
_SPACE = " \t\r\n\u00a0\u202f"  # spelled out, since Python and Polars differ on what \s is
_INFINITY = "[-+]?(?i:inf|infinity)"
_FEW_CELLS = 16
_CURRENCY = "|".join(map(re.escape, CURRENCIES))
_NUMERIC_START = re.compile(rf"(?:[-+(.,\s{_MINUS}]|{_CURRENCY})*[0-9]")
_AFFIXES = re.compile(
    rf"[-+({_MINUS}]*(?P<prefix>(?:{_CURRENCY})\s?)?[-+({_MINUS}]?[\d.,{_GAPS}]*\d"
    rf"(?P<suffix>\s?(?:%|°[CF]?|{_CURRENCY})|\s[^\W\d]{{1,12}}|(?P<symbol>\s?[^\s\d.,()-]\S{{0,11}}))?[-)]?"
)


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def looks_numeric(cell: str) -> bool:
    """A quick test that lets through every number, and little else."""
    return bool(_NUMERIC_START.match(cell))


@cache
def pattern(decimal: str, unit: str = "", only: str = "") -> str:
    """A regular expression for a whole cell that is a number with this decimal mark.

    It may have `unit`, a percent sign or any currency, unless `only` names the one allowed.
    """
    currencies = _spellings(only) if only else CURRENCIES
    signs = "|".join(map(re.escape, currencies))
    units = signs if only else f"{signs}|%|{re.escape(unit or '%')}"
    group = f"[{other_mark(decimal)}{_GAPS}]"
    whole = rf"[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})|[0-9]+"
    digits = rf"(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    before = f"(?:(?:{signs})[{_GAPS}]?)?" if currencies[0] in CURRENCIES else ""
    after = f"(?:[{_GAPS}]?(?:{units}))?"
    sign = f"[-+{_MINUS}]"
    return (
        rf"^(?:(?:{sign}?{before}|{before}{sign}){digits}{after}"
        rf"|{before}\({before}{digits}{after}\){after}|{before}{digits}-|{_INFINITY})$"
    )


def _spellings(unit: str) -> tuple[str, ...]:
    """The ways to write a unit: $ is also USD, but NOK is not SEK, though both are kr."""
    codes = [code for code, sign in SIGNS.items() if sign == unit]
    return (unit, SIGNS.get(unit, unit), *codes)


@cache
def _swaps(decimal: str, unit: str) -> dict[str, str]:
    """The replacements, longest first, that make a match of `pattern` a plain number."""
    noise = {*CURRENCIES, *_GAPS, "%", ")", other_mark(decimal), unit} - {""}
    swaps = dict.fromkeys(sorted(noise, key=len, reverse=True), "")
    return swaps | {decimal: ".", "(": "-", _MINUS: "-"}


@cache
def _swapped(decimal: str, unit: str) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, _swaps(decimal, unit))))


def _affixes(cell: str) -> tuple[str, str] | None:
    """What stands before and after a number. 12kg and 12 km/h have a unit, but 12B is a code."""
    match = _AFFIXES.fullmatch(cell) if len(cell) < 100 else None
    if not match or (match["symbol"] and not is_measure(match["symbol"].strip())):
        return None
    return match["prefix"] or "", match["suffix"] or ""


@dataclass(frozen=True)
class NumberStyle:
    """How a column writes its numbers."""

    decimal: str = "."
    prefix: str = ""
    suffix: str = ""
    grouped: bool = False
    places: int = 0  # decimals that are written even when they are zeros
    strict: bool = False  # whether a cell with another currency or unit is no number
    duration: str = ""  # "h:mm" or "h:mm:ss" if the numbers are seconds, written so

    @property
    def unit(self) -> str:
        return (self.prefix or self.suffix).strip()

    def pattern(self, decimal: str) -> str:
        """A regular expression for the cells that are numbers in this style, with this mark."""
        return pattern(decimal, self.suffix.strip(), self.unit if self.strict else "")

    @classmethod
    def of(cls, cells: list[str], decimal: str) -> "NumberStyle":
        """The style of most of `cells`."""
        affixes = Counter(filter(None, map(_affixes, cells)))
        (prefix, suffix), rows = affixes.most_common(1)[0] if affixes else (("", ""), 0)
        if 2 * rows <= len(cells):
            prefix = suffix = ""
        thousands = re.compile(rf"\d[{other_mark(decimal)}{_GAPS}]\d{{3}}")
        fractions = [re.match(r"\d*", cell.partition(decimal)[2]) for cell in cells]
        places = median_low([fraction.end() for fraction in fractions if fraction] or [0])
        return cls(decimal, prefix, suffix, any(map(thousands.search, cells)), min(places, 2))

    def read(self, text: pl.Series) -> pl.Series:
        """Text as Float64, null where it is no number.

        A cell that makes sense only with the other decimal mark is read with that one.
        """
        if len(text) <= _FEW_CELLS:
            return pl.Series([self._read_one(cell) for cell in text.to_list()], dtype=pl.Float64)
        if self.decimal == ".":
            numbers = text.cast(pl.Float64, strict=False).fill_nan(None)
        else:
            numbers = self._read_with(text, ",")
        readers: list[Callable[[pl.Series], pl.Series]]
        readers = [partial(self._read_with, decimal=mark) for mark in self._marks]
        for read in [*readers, read_durations] if self.duration else readers:
            if numbers.null_count() > text.null_count():
                rows = (numbers.is_null() & text.is_not_null()).arg_true()
                numbers.scatter(rows, read(narrowed(text.gather(rows))))
        return numbers

    @property
    def _marks(self) -> tuple[str, str]:
        return self.decimal, other_mark(self.decimal)

    def _read_with(self, text: pl.Series, decimal: str) -> pl.Series:
        cell = pl.first().str.strip_chars(_SPACE)
        swaps = _swaps(decimal, self.suffix.strip())
        bare = cell.str.replace_many(swaps, leftmost=True).str.strip_suffix("-")
        sign = pl.when(cell.str.ends_with("-")).then(-1.0).otherwise(1.0)
        valid = cell.str.contains(self.pattern(decimal))
        number = bare.cast(pl.Float64, strict=False) * sign
        if self.suffix:  # the unit "in" must not be cut out of "inf"
            number = number.fill_null(cell.cast(pl.Float64, strict=False))
        return text.to_frame().select(pl.when(valid).then(number)).to_series()

    def _read_one(self, cell: str | None) -> float | None:
        """The same steps in Python, which is quicker for a row or two."""
        cell, unit = narrow(cell or "").strip(_SPACE), self.suffix.strip()
        if re.fullmatch(_INFINITY, cell, re.ASCII):
            return float(cell)
        for decimal in self._marks:
            if re.match(self.pattern(decimal), cell, re.ASCII):
                swaps = _swaps(decimal, unit)
                bare = _swapped(decimal, unit).sub(lambda old: swaps[old[0]], cell)  # noqa: B023
                with suppress(ValueError):
                    return -float(bare[:-1]) if bare.endswith("-") else float(bare)
        return read_durations(pl.Series([cell]))[0] if self.duration else None

    def write(self, number: float, decimals: int) -> str:
        """`number` in this style."""
        if self.duration and abs(number) < 1e15:
            tick = 60 if self.duration == "h:mm" else 1
            text = spell_duration(round(number / tick) * tick)
            return text.removesuffix(":00") if tick == 60 else text
        size = round(abs(number), decimals) if decimals < 15 else abs(number)
        if size >= 1e15 or decimals > 9:
            digits = f"{size:.6g}"
        else:
            grouping = "," if self.grouped or self.prefix else ""
            digits = f"{size:{grouping}.{decimals}f}"
        if self.decimal == ",":
            digits = digits.translate(str.maketrans(".,", ",."))
        return f"{'-' if number < 0 and size else ''}{self.prefix}{digits}{self.suffix}"

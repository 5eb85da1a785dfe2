"""Weka's ARFF files, dense or sparse."""

import datetime as dt
import re
from collections.abc import Iterator
from functools import cache

import polars as pl

from whyodd.errors import FileError
from whyodd.files.batches import Batch
from whyodd.files.streams import File

_ATTRIBUTE = r"""(?im)^([ \t]*@attribute\s+(?:'(?:[^'\\]|\\.)*'|"[^"]*"|[^\s'"]\S*)\s+)"""
_DATE = r"date\b(.*)$"
_INTEGER_ATTRIBUTE = r"(?im)^(\s*@attribute\s.*\s)integer\s*$"
_DIRECTIVES = {
    **{"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"},
    **{"EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f"},
    **{"Z": "%z", "X": "%z", "z": "%Z"},
}


def read_arff(file: File) -> Iterator[Batch]:
    """The whole table. Nominal attributes are Enums, so that {0, 1} stays a category."""

    import arff

    # liac-arff refuses dates, and cuts the decimals off anything declared an integer.
    text = file.text()
    formats = [format for _, format in re.findall(f"{_ATTRIBUTE}(?:{_DATE})?", text)]
    text = re.sub(_ATTRIBUTE + _DATE, r"\1string", text)
    try:
        content = arff.loads(re.sub(_INTEGER_ATTRIBUTE, r"\1real", text))
    except arff.ArffException as error:
        # Not str(error), which itself fails when the line holds a percent sign.
        cause = error.message.replace("%d", f"{error.line:,}")[:200].rstrip(".")
        raise FileError(
            f"{file.name} is not valid ARFF: {cause}. "
            "Mend that line, or export the file again if it was cut short."
        ) from error
    if content["data"]:
        cells = map(_plain_dates, formats, zip(*content["data"], strict=True))
        columns = zip(content["attributes"], cells, strict=True)
        yield Batch(pl.DataFrame([_series(name, kind, cells) for (name, kind), cells in columns]))


def _plain_dates(declared: str, cells: tuple) -> tuple:
    """Dates in a declared format, spelled so that nobody need guess it. Other cells stay."""
    declared = re.sub(r"""^(["'])(.*)\1$""", r"\2", declared.strip()).replace("\\'", "'")
    format = re.sub(r"'([^']*)'|([A-Za-z])\2*|%", _directive, declared)
    if not re.search("%[Yy]", format) or not re.search("%[mbBj]", format):
        return cells
    # A year of two digits stays so, and gets its century as it would in any other file.
    day = "%d %b %y" if "%y" in format else "%Y-%m-%d"
    clock = " %H:%M:%S" if re.search("%[HI]", format) else ""
    plain = day + clock + (".%f%z" if "%f" in format else "%z")

    @cache
    def respelled(cell: str | None) -> str | None:
        try:
            return cell and dt.datetime.strptime(cell, format).strftime(plain)
        except ValueError:
            return cell

    return tuple(map(respelled, cells))


def _directive(field: re.Match[str]) -> str:
    """One field of Java's SimpleDateFormat, as strptime has it."""
    if field[2]:
        return _DIRECTIVES.get(field[0][:4]) or _DIRECTIVES.get(field[2], field[0])
    return (field[0] if field[1] is None else field[1] or "'").replace("%", "%%")


def _series(name: str, kind: str | list[str], cells: tuple) -> pl.Series:
    if isinstance(kind, list):
        levels = [level for level in dict.fromkeys(kind) if level is not None]
        return pl.Series(name, cells, pl.String).cast(pl.Enum(levels))
    return pl.Series(name, cells, pl.String if kind == "STRING" else pl.Float64, strict=False)

"""A copy of an .xlsx workbook with some cells rewritten in its XML, so that all else stays."""

import datetime as dt
import io
import re
import zipfile
from collections import Counter, defaultdict
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple
from xml.sax.saxutils import escape

import polars as pl

from whyodd.errors import FileError
from whyodd.files.durations import DURATION, read_durations
from whyodd.files.number_formats import padding_formats
from whyodd.files.xlsx import BOOK, STYLES, column_number, part_of

_ROW = re.compile(
    r"""(?P<start><(?P<prefix>(?:\w+:)?)row\s(?:[^>]*?\s)?r=["'](?P<line>\d+)["'][^>]*(?<!/)>)"""
    r"(?P<cells>.*?)(?=</(?:\w+:)?row>)",
    re.DOTALL,
)
_CELL = re.compile(r"<(?:\w+:)?c\b([^>]*?)(?:/>|>(.*?)</(?:\w+:)?c>)", re.DOTALL)
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?(?:[eE][-+]?\d\d?)?")
# XML cannot hold these as they are, so a workbook writes them as _x000D_.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ELSEWHERE = "Write the copy as .csv or .parquet"


class _Look(NamedTuple):
    """How a cell is stored."""

    style: str
    type: str  # "n" for a number or a date, "b" for true or false, and "s" for anything else


def rewritten(content: bytes, sheet: str, cells: dict[tuple[int, str], str | None]) -> bytes:
    """`cells` maps a cell's line and its column's letters to its new value, as text."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        part, book = part_of(archive, sheet), archive.read(BOOK).decode()
        padded = padding_formats(archive.read(STYLES)) if STYLES in archive.namelist() else {}
        is_1904 = re.search(r"""date1904=["'](?:1|true)""", book)
        day_zero = dt.datetime(1904, 1, 1) if is_1904 else dt.datetime(1899, 12, 30)
        editor = _Editor(archive.read(str(part)).decode(), set(map(str, padded)), day_zero)
        parts = {part: editor.with_cells(cells)}
        if cells and "fullCalcOnLoad" not in book:  # formulas may rest on the changed cells
            parts[BOOK] = re.sub(r"(<(?:\w+:)?calcPr)\b", r'\1 fullCalcOnLoad="1"', book)
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as copy:
            for name in archive.namelist():
                copy.writestr(name, parts[name] if name in parts else archive.read(name))
    return packed.getvalue()


class _Editor:
    """A new value is stored as the rest of its column is: as a number, a date or text."""

    def __init__(self, xml: str, padded_styles: set[str], day_zero: dt.datetime) -> None:
        self.xml, self.padded_styles, self.day_zero = xml, padded_styles, day_zero
        self.looks: dict[str, Counter[_Look]] = defaultdict(Counter)
        for attributes, content in _CELL.findall(xml):
            if content:
                self.looks[_letters(attributes)][_look(attributes)] += 1

    def with_cells(self, cells: dict[tuple[int, str], str | None]) -> str:
        by_line: dict[int, dict[str, str | None]] = defaultdict(dict)
        for (line, letters), text in cells.items():
            by_line[line][letters] = text

        def with_row(row: re.Match[str]) -> str:
            texts = by_line.pop(int(row["line"]), None)
            return row[0] if texts is None else row["start"] + self._row(row, texts)

        xml = _ROW.sub(with_row, self.xml)
        if by_line or "" in self.looks:
            raise FileError(f"The cells of this workbook do not say where they lie. {_ELSEWHERE}.")
        return xml

    def _row(self, row: re.Match[str], texts: dict[str, str | None]) -> str:
        old = {_letters(cell[1]): cell for cell in _CELL.finditer(row["cells"])}
        new = {letters: cell[0] for letters, cell in old.items()}
        for letters, text in texts.items():
            address, cell = letters + row["line"], old.get(letters)
            if cell and re.search(r"<(?:\w+:)?f\b", cell[2] or ""):
                raise FileError(
                    f"Cell {address} is a formula, which a mend would destroy. "
                    f"{_ELSEWHERE}, or leave that cell out."
                )
            usual = max(self.looks[letters].items(), key=lambda pair: pair[1], default=None)
            look = usual[0] if usual else _Look("0", "s")
            if cell and _look(cell[1]).type == look.type and cell[2]:
                look = _look(cell[1])
            xml = f'<c r="{address}" s="{look.style}"{self._value(text, look)}</c>'
            new[letters] = re.sub(r"<(/?)", rf"<\1{row['prefix']}", xml)
        return "".join(new[key] for key in sorted(new, key=lambda key: column_number(key.encode())))

    def _value(self, text: str | None, look: _Look) -> str:
        """The end of a cell's opening tag, and its content."""
        if text is None:
            return ">"
        if look.type == "b" and text.lower() in ("true", "false"):
            return f' t="b"><v>{int(text.lower() == "true")}</v>'
        if look.type == "n" and (number := self._number(text, look)) is not None:
            return f"><v>{number}</v>"
        text = _TO_ESCAPE.sub(lambda letter: f"_x{ord(letter[0]):04X}_", escape(text))
        return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is>'

    def _number(self, text: str, look: _Look) -> float | None:
        """A date or a time is a number of days."""
        if _NUMBER.fullmatch(text):
            loses_zeros = re.match(r"0\d", text) and look.style not in self.padded_styles
            return None if loses_zeros else int(text) if text.isdecimal() else float(text)
        if text.endswith("%") and _NUMBER.fullmatch(text[:-1].strip()):
            return float(Decimal(text[:-1]) / 100)
        if re.match(DURATION, text) and not text.startswith("-"):
            return read_durations(pl.Series([text])).item() / 86_400
        with suppress(ValueError, TypeError):  # no date, or one with a zone
            days = (dt.datetime.fromisoformat(text) - self.day_zero) / dt.timedelta(days=1)
            return days if days > 60 else None  # a spreadsheet's calendar is wrong before that
        return None


def _attribute(attributes: str, name: str) -> str:
    found = re.search(rf"""\s{name}=["']([^"']*)""", attributes)
    return found[1] if found else ""


def _letters(attributes: str) -> str:
    return _attribute(attributes, "r").rstrip("0123456789")


def _look(attributes: str) -> _Look:
    kind = _attribute(attributes, "t") or "n"
    return _Look(_attribute(attributes, "s") or "0", kind if kind in ("n", "b") else "s")

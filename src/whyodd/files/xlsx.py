"""Mends the XML of one sheet, where fastexcel would fail on it or lose something.

fastexcel refuses an error that it does not know, such as #SPILL!, takes a formula with no stored
value for a blank, and allocates every cell of the rectangle around the filled ones.
"""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass
from decimal import Decimal
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import numpy as np

from whyodd.errors import FileError
from whyodd.files import limits
from whyodd.files.number_formats import as_percentage, as_shown, padding_formats, percent_formats

BOOK, STYLES = "xl/workbook.xml", "xl/styles.xml"
_CELL = rb"<(?:\w+:)?c\s[^>]*?"
_PLACE = re.compile(rb"(" + _CELL + rb"""\br=["'])([A-Z]{1,3})([0-9]+)""")
_EMPTY_CELL = re.compile(_CELL + rb"(?:/>|></(?:\w+:)?c>)")
_ERROR_CELL = re.compile(rb"(" + _CELL + rb"""\bt=["'])e\b""")
_NUMBER_CELL = re.compile(
    rb"(?P<tag><(?:\w+:)?c)(?P<attributes>\s[^>]*(?<!/))>"
    rb"(?P<before>\s*(?:<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</(?:\w+:)?f>))?\s*<(?:\w+:)?v>)"
    rb"(?P<value>-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?)(?=<)"
)
_OPEN_PERCENTAGE = re.compile(rb'office:value-type="percentage"\s+office:value="([-+.0-9eE]+)"')
_FORMULA_CELL = re.compile(
    rb"(?P<cell>" + _CELL + rb">)\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</(?:\w+:)?f>)"
    rb"\s*(?:<(?:\w+:)?v>(?P<value>[^<]*))?"
)


@dataclass(frozen=True)
class Mended:
    """A workbook in which one sheet is safe to load."""

    content: bytes
    lines: np.ndarray | None = None  # the sheet's own number for each row, if gaps were closed
    uncalculated: int = 0  # formulas with no stored value
    moved: dict[bytes, bytes] | None = None  # a column's letters here -> the sheet's own

    def letters(self, index: int) -> str:
        """What the sheet itself calls a column, which counts from 0 here."""
        letters = _column_letters(index + 1)
        return (self.moved or {}).get(letters, letters).decode()


def mend(name: str, content: bytes, sheet: str, *, with_zeros: bool = False) -> Mended:
    """`content` with `sheet` mended. A workbook in another format is left as it is.

    A percentage becomes the text that is shown. `with_zeros`, so does a number to which its
    format adds zeros.
    """
    if not content.startswith(b"PK"):
        return Mended(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        part = part_of(archive, sheet)
        if part is None:
            return Mended(_with_percent_signs(archive) or content)
        xml = archive.read(part)
        uncalculated = _count_uncalculated(xml, archive.read(BOOK))
        if b't="e"' in xml or b"t='e'" in xml:
            xml = _ERROR_CELL.sub(rb"\1str", xml)
        if STYLES in archive.namelist():
            styles = archive.read(STYLES)
            formats = percent_formats(styles) | (padding_formats(styles) if with_zeros else {})
            xml = _as_shown(xml, formats)
        lines = moved = None
        if _may_be_sparse(xml):
            xml, lines, moved = _without_gaps(name, xml)

        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as copy:
            for other in archive.namelist():
                is_needed = other.endswith((".xml", ".rels")) and "worksheets/" not in other
                if other == part or is_needed:
                    copy.writestr(other, xml if other == part else archive.read(other))
    return Mended(packed.getvalue(), lines, uncalculated, moved)


def _with_percent_signs(archive: zipfile.ZipFile) -> bytes | None:
    """An OpenDocument workbook with its percentages as text; None if there are none."""

    def as_text(cell: re.Match[bytes]) -> bytes:
        text = as_percentage(Decimal(cell[1].decode()))
        return b'office:value-type="string" office:string-value="%s"' % text.encode()

    parts = {name: archive.read(name) for name in archive.namelist()}
    parts["content.xml"], count = _OPEN_PERCENTAGE.subn(as_text, parts.get("content.xml", b""))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
        for name, data in parts.items() if count else ():
            copy.writestr(name, data)
    return packed.getvalue() if count else None


def is_xlsx(content: bytes) -> bool:
    if not content.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # With macros, Excel would not open it under that name.
        return BOOK in archive.namelist() and "xl/vbaProject.bin" not in archive.namelist()


def unpacked_size(content: bytes) -> int:
    if not content.startswith(b"PK"):
        return len(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return sum(entry.file_size for entry in archive.infolist())


def part_of(archive: zipfile.ZipFile, sheet: str) -> str | None:
    """The name of the sheet's XML in the archive."""
    if BOOK not in archive.namelist():
        return None
    book = ElementTree.fromstring(archive.read(BOOK))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    parts = (
        posixpath.normpath(posixpath.join("/xl", targets[value])).lstrip("/")
        for entry in book.iterfind(".//{*}sheet")
        if entry.get("name") == sheet
        for key, value in entry.items()
        if key.endswith("}id")
    )
    return next((part for part in parts if part in archive.namelist()), None)


def _count_uncalculated(xml: bytes, book: bytes) -> int:
    if b"f>" not in xml:
        return 0
    # A formula that gave empty text is typed as text, and has an empty value.
    values = [value for cell, value in _FORMULA_CELL.findall(xml) if value or b'"str"' not in cell]
    # Some writers store 0 for every formula, and ask Excel to calculate when it opens the file.
    if b"fullCalcOnLoad" in book and set(values) == {b"0"}:
        return len(values)
    return values.count(b"")


def _as_shown(xml: bytes, formats: dict[int, str]) -> bytes:
    def as_text(cell: re.Match[bytes]) -> bytes:
        attributes = re.sub(rb"""\st=["']n["']""", b"", cell["attributes"])
        style = re.search(rb"""\ss=["']([0-9]+)""", attributes)
        code = formats.get(int(style[1]) if style else 0)
        if not code or re.search(rb"\st=", attributes):  # which marks text, or true and false
            return cell[0]
        # Excel stores 0.1 as 0.10000000000000001.
        text = as_shown(Decimal(repr(float(cell["value"]))), code)
        if text is None:
            return cell[0]
        return cell["tag"] + attributes + b' t="str">' + cell["before"] + escape(text).encode()

    return _NUMBER_CELL.sub(as_text, xml) if formats else xml


def _may_be_sparse(xml: bytes) -> bool:
    """A quick look at the last row's number and at the columns beyond Z."""
    last = re.findall(rb"""\br=["'][A-Z]*([0-9]+)""", xml[max(xml.rfind(b"row r="), 0) :][:99])
    columns = max(map(column_number, set(re.findall(rb' r="([A-Z]{2,3})', xml))), default=26)
    filled = xml.count(b"v></") + xml.count(b"is></")
    return not last or int(last[0]) * columns > max(limits.FREE_CELLS, 26 * filled)


def _without_gaps(name: str, xml: bytes) -> tuple[bytes, np.ndarray | None, dict[bytes, bytes]]:
    """The sheet with no empty rows, and with one empty column in place of each run of them."""
    xml = _EMPTY_CELL.sub(b"", xml) if _PLACE.search(xml) else xml
    places = [match.group(2, 3) for match in _PLACE.finditer(xml)]
    if not places:  # cells that do not say where they are follow each other
        return xml, None, {}
    lines = np.unique([int(row) for _, row in places])
    letters = sorted({column for column, _ in places}, key=column_number)
    if limits.is_too_sparse(len(lines), len(letters), len(places)):
        raise FileError(
            f"{name} has cells in {len(lines):,} rows and {len(letters):,} columns, and under 1 in "
            f"{limits.SPARSEST} is filled, which is the limit. Copy the table to a new workbook."
        )
    steps = np.minimum(np.diff([0, *map(column_number, letters)]), 2)
    columns = dict(zip(letters, map(_column_letters, steps.cumsum().tolist()), strict=True))
    rows = {line: b"%d" % number for number, line in enumerate(lines.tolist(), 1)}
    xml = _PLACE.sub(lambda cell: cell[1] + columns[cell[2]] + rows[int(cell[3])], xml)
    return xml, lines, {new: old for old, new in columns.items()}


def column_number(letters: bytes) -> int:
    return column_number(letters[:-1]) * 26 + letters[-1] - ord("A") + 1 if letters else 0


def _column_letters(number: int) -> bytes:
    rest, last = divmod(number - 1, 26)
    return _column_letters(rest) + bytes([ord("A") + last]) if number else b""

"""Finds the table in a grid of text: below any title, with or without a header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median_low

from whyodd.files.names import column_names
from whyodd.files.units import is_unit

Row = Sequence[str]
PROBE_ROWS = 100
_NUMBER = re.compile(r"[-+($€£¥ ]*[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?[ %$€£)]*")
_MOMENT = re.compile(r"\d+[-/:]\d+[-/:.\dTZ+ APM]*")
_DASHES = re.compile(r"[(\[]?[-=_\u2010-\u2015\u2212]+[)\]]?")  # for "no unit", or as a rule
_BLANKS = {"", "?", "-", "na", "n/a", "nan", "null", "none"}


@dataclass(frozen=True)
class Layout:
    """Where a table's data starts, and what its columns are called."""

    start: int  # position of the first row below the header and its units
    header: list[str]  # blank where a column has no name
    header_row: int | None = None

    @property
    def names(self) -> list[str]:
        return column_names(self.header)


def find_layout(
    rows: Sequence[Row], width: int, header: bool | None, note: Callable[[str], None]
) -> Layout:
    """The layout of a grid that starts with `rows`, of which at least one is not blank."""
    rows = [[cell.strip() for cell in row] for row in rows]
    positions = [position for position, row in enumerate(rows) if any(row)]
    filled = [rows[position] for position in positions]
    titles = _count_titles(filled, width)
    if titles:
        note(f"Skipped {titles} title row{'s' * (titles > 1)} above the table.")
    first, *body = filled[titles:]
    if header is None:
        header = _is_header(first, body)
        if not header:
            note("Found no header, so the columns are called x0, x1, ….")
    if not header:
        return Layout(positions[titles], [""] * width)
    names = [*first, *[""] * width][:width]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        note(f"Numbered the repeated column names, such as {repeated[0]!r}.")
    has_units = len(body) > 1 and _is_units(body[0], body[1:])
    if has_units:
        note(f"Skipped the row of units below the header: {', '.join(filter(None, body[0]))[:60]}.")
    return Layout(positions[titles + has_units] + 1, names, positions[titles])


def _is_units(row: Row, body: Sequence[Row]) -> bool:
    """Whether `row` has units where numbers belong, and nothing that a row of data would."""
    columns = [(cell, cells) for cell, cells in _columns(row, body) if cell]
    if len(columns) > 1 and all(_DASHES.fullmatch(cell) for cell, _ in columns):
        return True
    filled = [
        pair for pair in columns if not (_shape(pair[0]) == "blank" or _DASHES.fullmatch(pair[0]))
    ]
    if any(_shape(cell) != "text" or cell in cells for cell, cells in filled):
        return False
    above_numbers = [cell for cell, cells in filled if _holds(cells, "number")]
    units = [cell for cell, _ in filled if is_unit(cell)]
    if any(map(is_unit, above_numbers)):
        return 2 * len(units) > len(filled) or 2 * len(set(above_numbers)) > len(filled)
    # Unknown units differ from each other, where "pending" or "error" would repeat.
    return len(filled) == len(above_numbers) and len(set(above_numbers)) >= 3


def _count_titles(rows: Sequence[Row], width: int) -> int:
    """A title is much emptier than the table, or has a better header right below it."""
    usual = median_low(map(_count_filled, rows[len(rows) // 2 :]))
    for position, row in enumerate(rows[:-1]):
        below, count = rows[position + 1 :], _count_filled(row)
        count += count == width - 1 and not row[0]  # an index column has no name
        if row[0].startswith("#") and len(row) != width:
            continue
        if count >= usual and len(row) >= width - 1:
            return position
        header_follows = any(
            _count_filled(other) > count and _names_numbers(other, below[index + 1 :])
            for index, other in enumerate(below[:5])
        )
        is_sparse = 2 * count <= usual and (count == 1 or not _names_numbers(row, below))
        is_data = len(row) == width and _shape(next(filter(None, row))) != "text"
        if not header_follows and (is_data or not is_sparse):
            return position
    return len(rows) - 1


def _count_filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_header(first: Row, body: Sequence[Row]) -> bool:
    if not body or _names_numbers(first, body):
        return True
    columns = _columns(first, body)
    numbers = [(cell, cells) for cell, cells in columns if _shape(cell) in ("number", "moment")]
    if numbers:
        return _counts_up(numbers)
    # All text: names do not come back in their own columns, but levels do.
    return 2 * sum(cell in cells for cell, cells in columns if cell) < len(columns)


def _names_numbers(row: Row, body: Sequence[Row]) -> bool:
    """Whether `row` has words where the columns below it have numbers or dates."""
    for cell, cells in _columns(row, body):
        shape = _shape(cell)
        is_name = shape != "blank" and cells.count(cell) <= 1
        if is_name and any(_holds(cells, other) for other in {"number", "moment"} - {shape}):
            return True
    return False


def _holds(cells: list[str], shape: str) -> bool:
    """Whether most of the filled cells have this shape."""
    shapes = [found for found in map(_shape, cells) if found != "blank"]
    return shapes.count(shape) > 0.7 * len(shapes)


def _counts_up(columns: list[tuple[str, list[str]]]) -> bool:
    """Whether numbers are names: 0, 1, 2 or 2015, 2016 above columns that hold other things."""
    if not all(cell.isdecimal() and len(cell) <= 4 for cell, _ in columns):
        return False
    numbers = [int(cell) for cell, _ in columns]
    if all(1900 <= number <= 2100 for number in numbers):
        below = [cell for _, cells in columns for cell in cells]
        return 2 * sum(bool(re.fullmatch(r"(19|20)\d\d", cell)) for cell in below) < len(below)
    is_run = numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    unlike_below = not any(cell.isdecimal() for cell in columns[-1][1][:10])
    return is_run and (len(numbers) >= 5 or unlike_below)


def _columns(row: Row, body: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Each cell of `row` with the cells below it. The first columns of a wide table suffice."""
    return [
        (cell, [other[index] for other in body if index < len(other)])
        for index, cell in enumerate(row[:200])
    ]


def is_number(cell: str) -> bool:
    return _shape(cell) == "number"


def _shape(cell: str) -> str:
    if cell.lower() in _BLANKS:
        return "blank"
    cell = unicodedata.normalize("NFKC", cell[:100])  # full-width digits and marks
    return "number" if _NUMBER.fullmatch(cell) else "moment" if _MOMENT.fullmatch(cell) else "text"

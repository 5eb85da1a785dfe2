"""Finds the rows that add up other rows.

A label alone proves nothing, as a firm may be called Total. So a row is skipped only if its
numbers are the sums of the rows that it stands for.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from whyodd.files.batches import Batch
from whyodd.files.layout import is_number

_WORD = (
    r"(?:grand |sub-? ?)?(?:totals?|totaa?l[et]?|totaux)|sum|summ[ae]|suma|somme|gesamt\w*"
    r"|(?:zwischen|end)summe|insgesamt|razem|итого|合計|合计|総計|总计|小計|小计"
)
_BARE = rf"(?i)^\W*(?:{_WORD})\W*$"
_FIRST = rf"(?i)^\W*(?:{_WORD})(?:\W|$)"
_LABEL = rf"{_FIRST}|\s(?:{_WORD})\W*$"
_SUBTOTAL = r"(?i)(?:sub-?| )total:?$"
_STATISTIC = r"(?i)^\W*(?:average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|st\.? ?d\w*)\W*$"
_FEW_ROWS = 10  # an unlabelled row may match the sum of fewer by chance
_FOOTER_ROWS = 8


def find_totals(text: Iterable[Batch], note: Callable[[str], None]) -> list[int]:
    """The lines of totals in a table of text. Only a table that may have some is added up."""
    if not any(_suspects(batch.frame, is_last).any() for batch, is_last in _with_ends(text)):
        return []
    suspects, sums, counts, rows = _add_up(text)
    footer = rows - _FOOTER_ROWS
    found = _totals_among(suspects, sums, counts, rows)
    # Subtotals come as a set. One match among many such labels is chance.
    inner = [row for row in suspects if 0 < row.position < footer]
    matched = sum(row.line in found for row in inner)
    if matched and (len(found) < 2 or 2 * matched <= len(inner)):
        outer = [row for row in suspects if not 0 < row.position < footer]
        found = _totals_among(outer, sums, counts, rows)

    if found:
        more = f" and {len(found) - 1:,} more" if len(found) > 1 else ""
        note(f"Skipped the totals on line {min(found):,}{more}.")
    claims = [row for row in suspects if row.has(_BARE)]
    if len(claims) == 1 and claims[0].position == rows - 1 and claims[0].line not in found:
        line = claims[0].line
        note(f"Line {line:,} is labelled as totals but does not add up, so it is read as data.")
    return sorted(found)


@dataclass(frozen=True)
class _Suspect:
    """Arrays hold each column twice: read with a decimal point, and with a comma."""

    line: int
    position: int
    cells: list[str]  # those that are filled
    numbers: np.ndarray  # (2, columns), 0 where there is none
    sums: np.ndarray  # (2, columns), of all the rows above

    def has(self, label: str) -> bool:
        return any(re.search(label, cell) for cell in self.cells)

    def matches(self, sums: np.ndarray, tolerance: float) -> float:
        """The share of its numbers that equal `sums`, within `tolerance` of their size."""
        equal = np.isclose(self.numbers, sums, rtol=tolerance, atol=0.0051) & (self.numbers != 0)
        return equal.any(axis=0).sum() / max(self.numbers.any(axis=0).sum(), 1)


def _totals_among(
    suspects: list[_Suspect], sums: np.ndarray, counts: np.ndarray, rows: int
) -> set[int]:
    """The lines of the suspects that add up all the rows of data, or the latest group of them."""
    lines: set[int] = set()
    skipped = np.zeros_like(sums)
    marks = [skipped]  # the data's sums where a group may have begun
    latest = -2  # the position of the latest row of totals
    for row in suspects:
        above, is_last = row.sums - skipped, row.position == rows - 1
        if row.has(_STATISTIC) and not row.has(_LABEL):
            is_total = latest == row.position - 1
        elif not row.has(_LABEL):
            is_total = _is_bare_sum(row, above, counts)
        elif row.position < 2:  # the totals may lead the table
            is_total = not row.position and rows > 2 and row.matches(sums - row.numbers, 1e-4) > 0.5
        else:
            groups = [marks[0], *marks[-50:]]
            is_total = any(row.matches(above - mark, 1e-4) > 0.5 for mark in groups)
            if row.position >= rows - _FOOTER_ROWS and row.has(_FIRST):
                # One sum will do beside averages and counts, and so will formulas without values.
                is_total |= row.matches(above * (counts > 3), 2e-3) > 0
                is_total |= is_last and len(row.cells) == 1 < sums.shape[1] and row.has(_BARE)
        if is_total:
            lines.add(row.line)
            latest, skipped = row.position, skipped + row.numbers
            marks.append(above)
    return lines


def _is_bare_sum(row: _Suspect, above: np.ndarray, counts: np.ndarray) -> bool:
    """Without a label, every cell must be the exact sum of a column that has enough to add."""
    is_enough = (counts[row.numbers != 0] > _FEW_ROWS).all()
    return bool(is_enough and all(map(is_number, row.cells)) and row.matches(above, 1e-9) == 1)


def _add_up(batches: Iterable[Batch]) -> tuple[list[_Suspect], np.ndarray, np.ndarray, int]:
    """The suspects; each column's sum and count of numbers other than 0; the count of rows."""
    suspects: list[_Suspect] = []
    sums, counts, rows = np.zeros((2, 1)), np.zeros((2, 1)), 0
    for batch, is_last in _with_ends(batches):
        frame = batch.frame
        found = np.flatnonzero(_suspects(frame, is_last, is_first=not rows))
        numbers = np.stack([_numbers(cells) for cells in frame], axis=1)  # (2, columns, rows)
        above = sums[..., None] + numbers.cumsum(axis=2)[..., found] - numbers[..., found]
        for place, (index, cells) in enumerate(zip(found, frame[found].rows(), strict=True)):
            line, position = int(np.asarray(batch.lines)[index]), rows + int(index)
            texts = [cell.strip() for cell in cells if cell and cell.strip()]
            suspects.append(
                _Suspect(line, position, texts, numbers[..., index].copy(), above[..., place])
            )
        sums, counts = sums + numbers.sum(axis=2), counts + np.count_nonzero(numbers, axis=2)
        rows += frame.height
    return suspects, sums, counts, rows


def _suspects(frame: pl.DataFrame, is_last: bool, is_first: bool = True) -> np.ndarray:
    """True for the rows that may be totals, by tests that cost an ordinary table little."""
    found = np.zeros(frame.height, bool)
    found[-_FOOTER_ROWS:] = is_last
    found[0] |= is_first
    edges = np.flatnonzero(found)
    found[edges] = _rows_with(frame[edges], _LABEL)

    # Amid the data, a label stands in the first column or in one of text, and beside a blank.
    # A full row that is just called "total" is a level, such as both sexes.
    sample = frame[:, :20].gather_every(frame.height // 5 + 1)
    texts = [
        cells.name
        for index, cells in enumerate(sample)
        if not index or not any(cell and re.match(r"\W*\d", cell) for cell in cells)
    ]
    has_blank = frame.select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy()
    found[has_blank] |= _rows_with(frame[texts].filter(has_blank), _LABEL)
    if len(texts) == 1:  # a subtotal then has no cell to leave blank
        found |= frame[texts[0]].str.contains(_SUBTOTAL).fill_null(False).to_numpy()
    if is_last:
        if found[-_FOOTER_ROWS:].any():
            found[-_FOOTER_ROWS:] |= _rows_with(frame.tail(_FOOTER_ROWS), _STATISTIC)
        found[-1] |= _outweighs_the_rest(frame)
    return found


def _rows_with(frame: pl.DataFrame, pattern: str) -> np.ndarray:
    matches = pl.any_horizontal(pl.all().fill_null("").str.contains(pattern))
    return frame.select(matches).to_series().to_numpy()


def _outweighs_the_rest(frame: pl.DataFrame) -> bool:
    """Whether the last row has only numbers, each as large as the sum of the cells above it."""
    filled = [cells for cells in frame.iter_columns() if (cells[-1] or "").strip()]
    return all(is_number(cells[-1].strip()) for cells in filled) and all(
        (np.abs(numbers[:, -1]) >= 0.99 * np.abs(numbers[:, :-1].sum(axis=1))).any()
        for numbers in map(_numbers, filled)
    )


def _numbers(text: pl.Series) -> np.ndarray:
    """(2, rows): the cells as read with a decimal point, and with a comma; 0 if no number."""
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count() and not text.str.contains(r"\.\d{3}$").any():
        both = [plain, plain]
    else:
        digits = text.str.extract(r"^\D{0,5}\d[\d.,'\s]*\D{0,6}$", 0)
        digits = digits.str.replace_many(["(", "\u2212"], ["-"]).str.replace_all(r"[^\d.,-]", "")
        point = digits.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
        comma = digits.str.replace_many([".", ","], ["", "."]).cast(pl.Float64, strict=False)
        both = [plain.fill_null(point), comma]
    return np.nan_to_num([numbers.to_numpy() for numbers in both], posinf=0, neginf=0)


def _with_ends(batches: Iterable[Batch]) -> Iterator[tuple[Batch, bool]]:
    """Each batch, and whether it is the last."""
    held = None
    for batch in batches:
        if held is not None:
            yield held, False
        held = batch
    if held is not None:
        yield held, True

"""Finds what parts the cells of a text file: a character, spaces, or nothing at all."""

import re
from collections import Counter
from collections.abc import Callable

from whyodd.files import limits
from whyodd.files.aligned import Alignment, find_alignment
from whyodd.files.layout import PROBE_ROWS
from whyodd.files.records import UNQUOTED, Records
from whyodd.files.streams import lines_of

SEPARATORS = "\t;|,"  # a tie goes to the earlier, because commas also occur inside numbers
_PROBE_LINES = 2000
_LOOSE_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_COMMA_NUMBER = re.compile(
    r"(?:[^\w,]*|[A-Z]{3} )(?:\d[\d. ]*,\d+|\d{1,3}(?:,\d{3})+(?:\.\d+)?)[^\d,]*"
)


class FirstRows:
    """The first records of a file, as one separator would part them."""

    def __init__(self, text: str, separator: str | Alignment) -> None:
        self.separator = separator
        text, self.character = delimited(text, separator)
        records = Records(text, self.character, width=1)
        self.starts = records.starts[: PROBE_ROWS + 1].tolist()
        self.texts = records.texts(range(len(self.starts) - 1))
        self.widths = [
            records.misfits[row].actual_columns if row in records.misfits else 1
            for row in range(len(self.texts))
        ]
        filled = Counter(
            width
            for text, width in zip(self.texts, self.widths, strict=True)
            if text.strip(f'{self.character} \t"')
        )
        # The commonest number of cells in a row, and the share of rows that have it.
        self.width = max(filled, key=lambda width: (filled[width], width), default=1)
        self.share = filled[self.width] / max(filled.total(), 1)

    def cells(self) -> list[list[str]]:
        """Of each record, as they were typed."""
        most = max(self.widths, default=1)
        if most > limits.MOST_COLUMNS:
            raise limits.LimitError(
                f"{most:,} columns, and the limit is {limits.MOST_COLUMNS:,}. "
                "If it is a series, write one value on each line."
            )
        pairs = list(zip(self.texts, self.widths, strict=True))
        padded = "\n".join(text + self.character * (most - width) for text, width in pairs)
        rows = Records(padded + "\n", self.character, most).frame.fill_null("").rows()
        return [list(row[:width]) for row, width in zip(rows, self.widths, strict=False)]


def delimited(text: str, separator: str | Alignment) -> tuple[str, str]:
    """The text with a character between its cells, and that character."""
    if isinstance(separator, str):
        return text, separator
    rows = (separator.split(line.rstrip("\r\n")) for line in lines_of(text))
    return "".join(UNQUOTED.join(cells) + "\n" for cells in rows), UNQUOTED


def find_separator(text: str, note: Callable[[str], None]) -> FirstRows:
    """The rows that `text` starts with, as its separator parts them. A single column gets a tab."""
    lines = lines_of(text)[:_PROBE_LINES]
    text, lines = "".join(lines), [line.rstrip("\r\n") for line in lines]
    candidates = [FirstRows(text, separator) for separator in SEPARATORS]
    one_column = candidates[0]
    best = max(candidates, key=lambda rows: rows.share if rows.width > 1 else 0)
    if best.width > 1 and (best.separator != "," or _has_loose_commas(lines[:PROBE_ROWS])):
        # "Lee, Ann" on every line is no CSV, if a header with no comma stands over aligned cells.
        alignment = None if best.character in f"\t{lines[0]}" else find_alignment(lines)
        if alignment and len(alignment.spans) > best.width:
            is_header = len(lines[0].rstrip()) > alignment.spans[-1][0]
            return FirstRows(text, alignment) if is_header else best
        return best
    if alignment := find_alignment(lines):
        return FirstRows(text, alignment)
    return one_column if best.width > 1 and _is_one_column(best.cells(), note) else best


def _has_loose_commas(lines: list[str]) -> bool:
    """Whether there is a comma that is neither inside a number nor in quotes."""
    return any(_LOOSE_COMMA.search(re.sub(r'"[^"]*"', "x", line)) for line in lines)


def _is_one_column(rows: list[list[str]], note: Callable[[str], None]) -> bool:
    """Whether rows such as 70,5 are one number each, and not two."""
    rows = [[cell.lstrip(" ") for cell in row] for row in rows if row != [""]]
    split = [row for row in rows if len(row) > 1]
    if not all(_COMMA_NUMBER.fullmatch(",".join(row)) for row in split):
        return False
    # A lone name, a number without a comma, and 70,05 each speak against two columns.
    if len(split) < len(rows) or any(re.fullmatch(r"0\d+\D*", row[1]) for row in split):
        return True
    note(
        f"Read {','.join(split[0])[:30]} as {len(split[0])} cells. "
        "If it is one number, put a line with the column's name above it."
    )
    return False

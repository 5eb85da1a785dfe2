"""Text whose columns are set off by spaces, as instruments, R and printed tables have it."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from whyodd.files.layout import is_number

_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_RULE = re.compile(r"[-=_+\s]*[-=_]{3}[-=_+\s]*")  # as below a header
_GROUPED = re.compile(r"\W*\d{1,3}(?: \d{3})*(?:[.,]\d+)?\D{0,4}")  # 1 234 567 is one number
_SPELLED_DATE = re.compile(
    r"(?i)(?:\w+,? )?(?:\d\d?\w* )?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*"
    r"(?: \d\d?\w*,?)? \d\d+(?: \d\d?:\S+(?: [a-z.]+)?)?\s*$"
)
_TITLE_LINES, _WIDEST = 5, 5000

Span = tuple[int, int]


@dataclass(frozen=True)
class Alignment:
    """Where the columns stand. With no spans, each word is a cell."""

    spans: tuple[Span, ...] = ()

    def split(self, line: str) -> list[str]:
        """The cells of a line: by position if it keeps to the columns, and else by word."""
        if not line.strip() or _RULE.fullmatch(line):
            return []
        if line.startswith("# "):
            return [line]
        if self.spans:
            cuts = [0, *(end for _, end in self.spans[:-1]), len(line)]
            if not any(line[cut : cut + 1].strip() for cut in cuts[1:-1]):
                return [line[start:end].strip() for start, end in pairwise(cuts)]
        return _words(line)


def find_alignment(lines: list[str]) -> Alignment | None:
    """How `lines` are aligned; None if they are one column, whose cells may hold spaces."""
    lines = [line for line in lines if _words(line) and not _RULE.fullmatch(line)]
    lines = [line.replace("\u00a0", " ") for line in lines if not line.startswith("#")]
    titles = min(_TITLE_LINES, len(lines) // 3)
    body = lines[titles:]
    if len(body) < 2:
        return None
    if _are_padded(body) and max(map(len, lines)) <= _WIDEST:
        # A title ends before the last column begins, and the header does not.
        last = _spans(body)[-1][0]
        start = next(place for place, line in enumerate(lines) if len(line.rstrip()) > last)
        header, *rows = lines[start:]
        # One line that is out of place would join two columns, so each half has a say.
        parts = [rows, rows[: len(rows) // 2], rows[len(rows) // 2 :]] if rows[20:] else [rows]
        spans = max((_joined(_spans([header, *part]), header, part) for part in parts), key=len)
        if len(spans) > 1 and not any(_holds_several(span, rows[:100]) for span in spans):
            return Alignment(tuple(spans))
    return Alignment() if _are_cells(lines[0], body[:100]) else None


def _holds_several(span: Span, lines: list[str]) -> bool:
    """Columns that are padded but not aligned share only some gaps, and so share a span."""
    cells = [line[slice(*span)].strip() for line in lines]
    spaced = [cell for cell in cells if " " in cell and not _GROUPED.fullmatch(cell)]
    several = sum("  " in cell or all(map(is_number, cell.split())) for cell in spaced)
    return 2 * several > len(cells)


def _are_cells(first: str, body: list[str]) -> bool:
    """Whether the words of each line are cells, unlike those of 12 kg or 17 Jan 2026."""
    width = _usual_words(body)
    rows = [row for row in map(_words, body) if len(row) == width]
    columns = list(zip(*rows, strict=True))
    is_numeric = [2 * sum(map(is_number, cells)) > len(cells) for cells in columns]
    if width < 2 or not any(is_numeric) or all(map(_SPELLED_DATE.match, body)):
        return False
    if is_numeric[1] and all(map(_GROUPED.fullmatch, body)):
        return False
    names = [word for word in _words(first) if not is_number(word)]
    if all(is_numeric):
        return len(names) != 1 or len(_words(first)) == width  # not phone numbers below one name
    if width > 2:
        return len(names) == width or sum(is_numeric) > 2 or first.count('"') > 2
    # Of two words, one that is always the same is a unit or a prefix.
    return len(names) == 2 and all(len(set(cells)) > 1 for cells in columns)


def _words(line: str) -> list[str]:
    if '"' not in line:
        return line.split()
    return [quoted or bare for quoted, bare in _WORD.findall(line)]


def _usual_words(lines: list[str]) -> int:
    """The count of words that nearly every line has; 0 if there is none."""
    counts = np.bincount([len(_words(line)) for line in lines])
    return int(counts.argmax()) if counts.max() >= 0.9 * len(lines) else 0


def _are_padded(lines: list[str]) -> bool:
    return 2 * sum("  " in line.strip() for line in lines) > len(lines)


def _spans(lines: list[str]) -> list[Span]:
    """The runs of positions at which some line has a character."""
    used = np.zeros(max(map(len, lines)) + 2, bool)
    for line in lines:
        characters = np.frombuffer(line.encode("utf-32-le"), "<u4")
        used[1 : len(line) + 1] |= characters != ord(" ")
    edges = np.flatnonzero(np.diff(used)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _joined(spans: list[Span], header: str, body: list[str]) -> list[Span]:
    """Spans with those joined that one space parts, if only one has a name or only one has cells.

    That keeps 2026-01-17 18:00 together, and so the name "unit price".
    """

    def is_whole(span: Span) -> bool:
        cells = [line[slice(*span)].strip() for line in body[:100]]
        is_index = span == spans[0] and all(map(str.isdecimal, cells))
        return is_index or (bool(header[slice(*span)].strip()) and any(cells))

    joined = [spans[0]]
    starts = {start for start, _ in spans}
    for span in spans[1:]:
        before = joined[-1]
        leans_right = span[1] + 1 in starts
        is_part = not is_whole(before) or not (is_whole(span) or leans_right)
        if span[0] - before[1] == 1 and is_part:
            joined[-1] = (before[0], span[1])
        else:
            joined.append(span)
    return joined

"""Ids, codes and free text: is the cell filled, and does it have its column's shape?"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.checks.check import Check, Evidence, Expectation, Expectations, Priority, broken_rule
from whyodd.checks.rules import FILLED, counted_nats, rule_nats
from whyodd.checks.training import Training
from whyodd.columns import Cells
from whyodd.columns.addresses import is_address
from whyodd.columns.categories import CategoryColumn
from whyodd.columns.identifiers import is_running
from whyodd.columns.keys import as_text
from whyodd.columns.misspellings import DIGIT_LOOKALIKES
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.thresholds import COMMON_ROWS, SELDOM

MOST_SHAPES = 4


class Format(NamedTuple):
    """A shape has A for a letter and 9 for a digit, as in AA-9999."""

    column: int
    shapes: tuple[str, ...]  # the commonest first
    common: int  # how many of them are worth naming
    any_length: bool  # whether runs of letters and digits may have any length, as in A…-9…
    share: float  # of the cells that have one of those
    nats: float
    is_address: bool = False  # then the form is that of any IP address, and there are no shapes

    def is_kept(self, cells: pl.Series) -> np.ndarray:
        if self.is_address:
            return is_address(as_text(cells).str.to_lowercase()).to_numpy()
        return _shapes(cells, self.any_length).is_in(self.shapes).to_numpy()


@dataclass(frozen=True, eq=False)
class Formats(Check):
    priority = Priority.FORM

    formats: tuple[Format, ...]
    blank: np.ndarray  # (judged columns,): nats for a blank in one that is not learned from

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        judged, profile = training.schema.judged, training.profile
        blank = rule_nats(
            profile.blank, profile.rows, 0 if training.trusted else SELDOM * profile.rows
        )
        blank[: len(training.columns)] = 0  # those are for the rules
        found = (_format(training, place) for place, c in enumerate(judged) if not c.is_number)
        formats = tuple(filter(None, found))
        return cls(formats, blank.astype(np.float32)) if formats or blank.any() else None

    def assess(self, cells: Cells) -> Evidence:
        nats = np.zeros((len(self.blank), len(cells)), np.float32)
        for column in np.flatnonzero(self.blank).tolist():
            if cells.has(column):
                nats[column] = self.blank[column] * _is_blank(cells, column)
        for form in self.formats:
            if cells.has(form.column) and len(rows := _unnamed(cells, form.column)):
                is_kept = form.is_kept(cells.typed(form.column).gather(rows))
                nats[form.column, rows[~is_kept]] = form.nats
        return broken_rule(nats)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        blanks = {column: _is_blank(cells, column) for column in set(places[:, 0].tolist())}
        formats = {form.column: form for form in self.formats}
        return [
            FILLED
            if blanks[column][row]
            else _expectation(formats[column], cells.typed(column)[row : row + 1])
            for column, row in places.tolist()
        ]


def _expectation(form: Format, cell: pl.Series) -> Expectation:
    text = as_text(cell)[0]
    # A stray sign, or one letter that looks like a digit.
    tries = [text.removeprefix("-")]
    tries += [
        text[:at] + DIGIT_LOOKALIKES[letter] + text[at + 1 :]
        for at, letter in enumerate(text[:40])
        if letter in DIGIT_LOOKALIKES
    ]
    fits = pl.Series(tries).filter(form.is_kept(pl.Series(tries)))
    suggested = fits[0] if len(fits) == 1 else None
    if form.is_address:
        return Expectation(words="an IP address", kind="format", suggested=suggested)
    return Expectation(
        words=f"the form {' or '.join(form.shapes[: form.common])}",
        kind="format",
        suggested=suggested,
        grounds=f"as in {int(1000 * form.share) / 10:g}% of filled rows",
    )


def _format(training: Training, place: int) -> Format | None:
    cells, column = training.sample, training.schema.judged[place]
    text = as_text(cells.typed(place)).filter(~_is_blank(cells, place))
    if len(text) < 10 * COMMON_ROWS or text.head(1000).str.contains("[0-9]").mean() < 0.9:  # type: ignore[operator]
        return None
    if isinstance(column, CategoryColumn) and column.is_address:
        breaks = len(text) - int(is_address(text.str.to_lowercase()).sum())
        nats = counted_nats(breaks, len(text))
        holds = breaks <= (0 if training.trusted else SELDOM * len(text))
        return Format(place, (), 0, False, 1 - breaks / len(text), nats, True) if holds else None
    # A count gets longer as it goes, unless it is padded with zeros.
    count = text.str.extract(r"([0-9]+)\D*$")
    counts_up = not column.is_used and is_running(count) and not count.str.contains("^0.").any()
    for any_length in (True,) if counts_up else (False, True):
        shapes = _shapes(text, any_length).alias("shape").value_counts(name="rows")
        shapes = shapes.sort("rows", "shape", descending=True)
        common = shapes.filter(pl.col("rows") >= max(SELDOM * len(text), COMMON_ROWS))
        lengths_vary = _shapes(common["shape"], any_length=True).n_unique() < len(common)
        if not 0 < len(common) <= MOST_SHAPES or (lengths_vary and not any_length):
            continue
        if max(map(len, common["shape"])) > 40:  # prose
            return None
        # A value that several rows have is no slip, and nor is any other of its shape.
        recurring = text.alias("cell").value_counts().filter(pl.col("count") > 2)["cell"]
        allowed = tuple(
            dict.fromkeys([*common["shape"], *sorted(set(_shapes(recurring, any_length)))])
        )
        breaks = int(shapes.filter(~pl.col("shape").is_in(allowed))["rows"].sum())
        share = int(common["rows"].sum()) / len(text)
        if share >= 1 - 2 * SELDOM and breaks <= (
            0 if training.trusted else max(SELDOM / 2 * len(text), 1)
        ):
            nats = counted_nats(breaks, len(text))
            return Format(place, allowed, len(common), any_length, share, nats)
    return None


def _shapes(cells: pl.Series, any_length: bool) -> pl.Series:
    run, mark = ("+…?", "…") if any_length else ("", "")
    return (
        as_text(cells)
        .str.replace_all(r"\p{L}" + run, "A" + mark)
        .str.replace_all("[0-9]" + run, "9" + mark)
    )


def _is_blank(cells: Cells, column: int) -> np.ndarray:
    if column < len(cells.values):
        return np.isnan(cells.values[column])
    return cells.folded(column).is_null().to_numpy()


def _unnamed(cells: Cells, column: int) -> np.ndarray:
    """The filled rows whose cell few others share. A level that many have is no slip."""
    if column < len(cells.values):
        return np.flatnonzero(cells.values[column] >= len(cells.columns[column].levels))
    return np.flatnonzero(~_is_blank(cells, column))

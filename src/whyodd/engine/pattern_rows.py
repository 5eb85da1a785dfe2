"""Finds what a verdict on a pattern is about: the pattern's rows, and the kinds of their faults."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from whyodd.columns.hints import listed
from whyodd.engine.model import Model
from whyodd.engine.scan import GROUPED_ROWS
from whyodd.engine.tables import Slice, Table
from whyodd.errors import WhyoddError
from whyodd.findings import merge_patterns
from whyodd.scoring.assessment import Assessment
from whyodd.verdicts.cases import Case, stories_of
from whyodd.verdicts.resemblance import SIMILAR

MOST_ROWS = 1000  # of a pattern that are learned from, taken from all over it
MOST_NAMED = 8

# Each row of a pattern, with its odd columns in that. A row that only resembles problems has none.
Members = dict[int, list[str]]


def find_patterns(model: Model, table: Table, names: Collection[str]) -> dict[str, Members]:
    """The patterns of a matched `table` that have these `names`.

    One that already has a verdict need not be in the table, so that this can be taken back.
    """
    found = _patterns(model, table) if names else {}
    if model.feedback and set(names) - found.keys():  # its verdicts may have quieted them
        judged = {pattern.name: Members() for pattern in model.feedback.patterns}
        found = judged | _patterns(replace(model, feedback=None), table) | found
    for name in names:
        if name not in found:
            some = listed([repr(known) for known in found][:MOST_NAMED], "or") if found else ""
            hint = f"Name one such as {some}" if some else "Nothing in it is flagged"
            raise WhyoddError(
                f"There is a verdict on the pattern {name!r}, which {table.name} does not have, "
                "nor an episode with that reason. "
                f"{hint}. Rows go by their positions."
            )
    return {name: found[name] for name in names}


def cases_in(model: Model, table: Table, patterns: Mapping[str, Members]) -> dict[str, list[Case]]:
    """The faults that make up each pattern. A row's other faults are no part of it."""
    rows, stories = sorted(set().union(*patterns.values())), {}
    if rows:
        found = stories_of(model.schema, model.usual, model.assess_rows(table, np.array(rows)))
        stories = dict(zip(rows, found, strict=True))
    return {
        name: [
            case
            for row, columns in members.items()
            for story in stories[row]
            if story[0].column in columns
            for case in story
        ]
        for name, members in patterns.items()
    }


def _patterns(model: Model, table: Table) -> dict[str, Members]:
    """As a report or a workbook names them."""

    def odd_cells(assessment: Assessment, part: Slice) -> pl.DataFrame:
        rows = np.flatnonzero(assessment.scores > model.threshold)
        return model.findings(assessment.take(rows)).renumbered(part.rows[rows]).cells

    parts, flagged = [], 0
    for cells in model.stream_silently(table, odd_cells):
        parts.append(cells)
        flagged += cells["row"].n_unique()
        if flagged >= GROUPED_ROWS:
            break
    odd = pl.col("column").filter((pl.col("kind") != SIMILAR).all())
    members = merge_patterns(pl.concat(parts)).group_by("pattern", "row").agg(odd).sort("row")
    return {
        name: dict(rows.select("row", "column").gather_every(len(rows) // MOST_ROWS + 1).rows())
        for (name,), rows in members.group_by("pattern", maintain_order=True)
    }

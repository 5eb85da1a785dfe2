"""The rows of a table that people will read: the oddest, and the oddest of each kind."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.engine.tables import Slice
from whyodd.findings import Findings
from whyodd.scoring.assessment import Assessment

MOST_KINDS = 200


class Shortlist(NamedTuple):
    assessment: Assessment
    # `row`, [`line`], `score`; `kind`, the odd columns; `cause`; and `rows`, that share the cause.
    places: pl.DataFrame

    @classmethod
    def of(cls, assessment: Assessment, part: Slice, found: Findings | None, count: int) -> Self:
        """Of one slice, with the findings of its flagged rows if they are at hand."""
        # The flagged rows may all share one cause, so `count` others are taken beside them.
        wanted = max(count, 1) + (int(found.table["flagged"].sum()) if found else 0)
        scores = assessment.scores
        least = np.partition(scores, -wanted)[-wanted] if wanted < len(scores) else -np.inf
        listed = np.flatnonzero(scores >= least)
        lines = {} if part.lines is None else {"line": part.lines[listed]}
        places = pl.DataFrame(
            {"row": part.rows[listed], **lines, "score": scores[listed], "rows": 1}
        )
        labels = pl.DataFrame(schema={"row": pl.Int64, "kind": pl.String, "cause": pl.String})
        if found:
            kind = pl.col("subspace").first().list.join("\t")
            # A row with a further fault has a story of its own.
            cause = pl.when(pl.col("subspace").n_unique() == 1).then(pl.col("cause").first())
            labels = found.flagged_cells.group_by("row").agg(kind=kind, cause=cause)
        places = places.join(labels, "row", "left", maintain_order="left")
        return cls(assessment.take(listed), places).best(count)

    def best(self, count: int, of_each_kind: bool = True) -> Self:
        """Oddest first, and ties in file order. One row stands for all that share its cause."""
        places, cause = self.places.with_row_index("place"), pl.col("cause")
        places = places.sort("score", "row", descending=[True, False]).with_columns(
            rows=pl.when(cause.is_null()).then("rows").otherwise(pl.col("rows").sum().over(cause))
        )
        places = places.filter(cause.is_null() | cause.is_first_distinct())
        leads = pl.col("kind").is_first_distinct() & pl.col("kind").is_not_null() & of_each_kind
        places = places.filter(
            (pl.int_range(pl.len()) < count) | (leads & (leads.cum_sum() <= MOST_KINDS))
        )
        return type(self)(self.assessment.take(places["place"].to_numpy()), places.drop("place"))

    def joined(self, other: Self, count: int) -> Self:
        places = pl.concat([self.places, other.places])
        return type(self)(self.assessment.joined(other.assessment), places).best(count)

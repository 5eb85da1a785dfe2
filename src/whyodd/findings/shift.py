"""Says when so many rows are flagged that the table has changed, not just some rows of it."""

import polars as pl

from whyodd.files.names import listing

TIMES = 5  # as many flags as at fit
LEAST_SHARE, LEAST_ROWS = 0.02, 10


def describe_shift(flagged_cells: pl.DataFrame, rows: int, fitted_rate: float) -> str | None:
    """A note on a table of `rows` rows with these odd cells, or None if it has not shifted."""
    flagged = flagged_cells["row"].n_unique()
    if flagged < max(LEAST_ROWS, rows * max(LEAST_SHARE, TIMES * fitted_rate)):
        return None
    blame = flagged_cells["column"].value_counts().sort("count", "column", descending=[True, False])
    most = blame.filter(pl.col("count") >= pl.col("count").max() / 4)["column"].to_list()
    return (
        f"The data has shifted since the fit, mostly in {listing(most, 5)}: "
        f"{flagged / rows:.1%} of rows are flagged, against {fitted_rate:.1%} then. "
        "If the change is expected, fit again on recent rows."
    )

"""Reads a column that says which rows are outliers."""

import numpy as np
import polars as pl

from whyodd.columns.spelling import BLANKS, distinct, level_key
from whyodd.errors import ColumnError
from whyodd.files.names import listing


def read_labels(series: pl.Series, normal: str | None = None) -> np.ndarray:
    """True for each outlier: any value but `normal`, or by default any but 0, false and no."""
    spellings, positions = distinct(series)
    keys = np.array([level_key(cell) for cell in spellings], dtype=object)
    normals = ["0", "false", "no"] if normal is None else [level_key(normal)]
    blank = np.isin(keys, list(BLANKS - set(normals)))[positions]
    if blank.any():
        raise ColumnError(
            f"The label column {series.name!r} is blank in {blank.sum():,} of {len(blank):,} rows, "
            f"first in row {blank.argmax()}. Fill them in, or leave out --label (label=)."
        )
    odd = ~np.isin(keys, normals)[positions]
    if len(odd) and odd.all():
        wanted = "0, false or no" if normal is None else repr(normal)
        raise ColumnError(
            f"The label column {series.name!r} has no {wanted}, only "
            f"{listing(sorted(set(keys[positions])))}. "
            "Name the value of normal rows with --normal VALUE (normal=)."
        )
    return odd

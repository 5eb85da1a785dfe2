"""From a table's cells to numbers: each column's kind is decided at fit, then held."""

from whyodd.columns.cells import Cells
from whyodd.columns.column import Column, Kind
from whyodd.columns.frames import as_frame
from whyodd.columns.hints import Hints, find_column
from whyodd.columns.labels import read_labels
from whyodd.columns.schema import Schema
from whyodd.columns.states import State

__all__ = [
    "Cells",
    "Column",
    "Hints",
    "Kind",
    "Schema",
    "State",
    "as_frame",
    "find_column",
    "read_labels",
]

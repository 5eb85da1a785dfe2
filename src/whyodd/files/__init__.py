"""From bytes to a table, and back."""

from whyodd.files.batches import Batch, Reading
from whyodd.files.reading import open_table, read_table
from whyodd.files.source import Source
from whyodd.files.writing import TableWriter, atomic_path, check_output

__all__ = [
    "Batch",
    "Reading",
    "Source",
    "TableWriter",
    "atomic_path",
    "check_output",
    "open_table",
    "read_table",
]

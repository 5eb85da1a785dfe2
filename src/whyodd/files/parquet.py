"""A Parquet file, which may be one part of a folder as Spark and Hive write it."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet

from whyodd.files import limits
from whyodd.files.arrow import from_arrow
from whyodd.files.batches import Batch, batch_rows
from whyodd.files.streams import File


def read_parquet(file: File, place: Path) -> Iterator[Batch]:
    """`place` is the file's path inside its folder. A step such as year=2026 becomes a column."""
    # PyArrow reads a page at a time, where Polars would map the whole file into memory.
    part = pyarrow.parquet.ParquetFile(
        file.stream,
        buffer_size=2**16,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # nanoseconds reach only from 1677 to 2262
    )
    # A page is unpacked whole, so huge cells are looked for in the sizes that the footer gives.
    for group in map(part.metadata.row_group, range(part.num_row_groups)):
        if group.total_byte_size > max(file.most_unpacked, 10_000 * group.num_rows):
            raise limits.too_tightly_packed(file.name)
    schema = part.schema_arrow
    for block in part.iter_batches(batch_rows(len(schema))):
        table = pa.Table.from_batches([block], schema)
        for name, value in _partitions(place).items():
            if name not in schema.names:
                cells = pa.repeat(pa.scalar(value, pa.string()), len(table))
                table = table.append_column(name, cells)
        frame = from_arrow(table).drop("__index_level_0__", strict=False)  # pandas' unnamed index
        yield Batch(frame, original=table if file.reading.copy == ".parquet" else None)


def _partitions(place: Path) -> dict[str, str | None]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in place.parts[:-1] if "=" in folder)
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in pairs}

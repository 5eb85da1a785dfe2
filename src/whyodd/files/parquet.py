"""A Parquet file, or a folder of them as Spark and Hive write it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from whyodd.errors import FileError
from whyodd.files import limits
from whyodd.files.arrow import from_arrow
from whyodd.files.names import column_names
from whyodd.files.source import BATCH_CELLS, Batch, batch_rows


def parquet_parts(folder: Path) -> list[Path]:
    """The data files of a folder, without markers such as _SUCCESS."""
    parts = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in (".parquet", ".pq")
        and path.is_file()
        and not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    ]
    if not parts:
        raise FileError(f"The folder {folder} holds no Parquet files. Name a file in it instead.")
    return parts


def is_small(parts: list[Path]) -> bool:
    """Whether the table is small enough to hold in memory, going by its cells."""
    import pyarrow.parquet

    footers = map(pyarrow.parquet.read_metadata, parts)
    return sum(footer.num_rows * footer.num_columns for footer in footers) <= 4 * BATCH_CELLS


def read_parquet(root: Path, parts: list[Path]) -> Iterator[Batch]:
    """Batches with the columns of all parts, and those that folders such as year=2026 stand for."""
    import pyarrow

    def as_frame(table: Any, part: Path) -> pl.DataFrame:
        frame = from_arrow(table)
        frame = frame.drop("__index_level_0__", strict=False)  # pandas' unnamed index
        folders = _partitions(part.relative_to(root)).items()
        return frame.with_columns(pl.lit(value, pl.String).alias(name) for name, value in folders)

    def no_rows(part: Path) -> pl.DataFrame:
        with _open_part(part) as file:
            _check_cells(part, file.metadata)
            return as_frame(pyarrow.Table.from_batches([], file.schema_arrow), part)

    template = pl.concat(map(no_rows, parts), how="diagonal_relaxed")
    size = batch_rows(template.width)
    for part in parts:
        with _open_part(part) as file:
            for block in file.iter_batches(size):
                frame = as_frame(block, part)
                if frame.schema != template.schema:
                    frame = pl.concat([template, frame], how="diagonal_relaxed")
                yield Batch(frame)


def is_uniform(root: Path, parts: list[Path]) -> bool:
    """Whether all parts have the same columns, with the same types."""
    import pyarrow.parquet

    first, *others = (
        (pyarrow.parquet.read_schema(part), list(_partitions(part.relative_to(root))))
        for part in parts
    )
    return all(other == first for other in others)


def read_arrow(root: Path, parts: list[Path]) -> Iterator[tuple[Any, list[str]]]:
    """Uniform parts with their own types, metadata and index, and what each column is called."""
    import pyarrow

    for part in parts:
        with _open_part(part) as file:
            for block in file.iter_batches(batch_rows(len(file.schema_arrow))):
                table = pyarrow.Table.from_batches([block], file.schema_arrow)
                for name, value in _partitions(part.relative_to(root)).items():
                    if name not in table.schema.names:
                        cells = pyarrow.repeat(pyarrow.scalar(value, pyarrow.string()), len(table))
                        table = table.append_column(name, cells)
                yield table, column_names(table.schema.names)


def _open_part(part: Path) -> Any:
    """PyArrow reads a page at a time, where Polars would map the whole file into memory."""
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(
        part,
        buffer_size=2**16,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # nanoseconds reach only from 1677 to 2262
    )


def _check_cells(part: Path, footer: Any) -> None:
    """A page is unpacked whole, so huge cells are looked for in the sizes that the footer gives."""
    most = limits.most_unpacked(part.stat().st_size)
    for group in map(footer.row_group, range(footer.num_row_groups)):
        if group.total_byte_size > max(most, 10_000 * group.num_rows):
            raise limits.too_tightly_packed(part.name)


def _partitions(part: Path) -> dict[str, str | None]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in part.parts[:-1] if "=" in folder)
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in pairs}

"""Writes outputs so that none is ever half there, and none replaces an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Self

import polars as pl

from whyodd.errors import FileError

FORMULA = r"^(?:\s*[-+=@]|[\t\r])"
_NUMBER = r"^[-+]?[$€£]?[0-9.,]*[0-9](?:[eE][-+]?[0-9]+)?%?$|^-$"


def check_output(path: str | os.PathLike[str], *, inputs: Iterable[Path] = ()) -> None:
    """Raise a FileError now if `path` could not, or must not, be written later."""
    path = Path(path)
    try:
        if path.is_dir():
            raise FileError(f"{path} is a folder. Name a file to write.")
        if path.exists():
            if any(Path(other).exists() and path.samefile(other) for other in inputs):
                raise FileError(f"{path} is an input, and would be overwritten. Name another file.")
            if not path.is_file() or not os.access(path, os.W_OK):
                raise FileError(f"{path} is read-only or not a plain file. Name another file.")
        trial = _temporary(path)
        trial.touch()
        trial.unlink()
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path to write to. It replaces `path` only if the block succeeds."""
    with writing(path), _replacing(path) as temporary:
        yield temporary


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Blame `path` for an error of the system. So nothing else may be written inside."""
    try:
        yield
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def _replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    target = Path(path).resolve()  # through a link, as a plain write would go
    temporary = _temporary(target)
    try:
        temporary.touch()
        mode = (target if target.exists() else temporary).stat().st_mode
        yield temporary
        temporary.chmod(mode & 0o777)  # some writers make their files private
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def is_workbook(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".xlsx"


class TableWriter:
    """Writes frames one after another to a .csv or .parquet file, atomically."""

    def __init__(self, path: str | os.PathLike[str], *, as_typed: bool = False) -> None:
        """Unless `as_typed`, text that a spreadsheet would run gets a quote before it."""
        self.path, self._as_typed = Path(path), as_typed
        if self.path.suffix.lower() not in (".csv", ".parquet"):
            raise FileError(
                f"Cannot tell which format {path} should be. End it in .csv or .parquet."
            )
        self.is_csv = self.path.suffix.lower() == ".csv"
        self.header: list[str] | None = None  # of a CSV file, in place of the names; [] for none
        self._parquet: Any = None

    def __enter__(self) -> Self:
        with writing(self.path), ExitStack() as stack:
            temporary = stack.enter_context(_replacing(self.path))
            self._stream: IO[bytes] = stack.enter_context(temporary.open("wb"))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        # After another failure the file is thrown away, and the first cause is the one to tell.
        with suppress(OSError) if error[0] else writing(self.path):
            self._stack.__exit__(*error)

    def write(self, frame: Any) -> None:
        """Append rows, which have the same columns every time. Parquet takes Arrow tables too."""
        with writing(self.path):
            self._append(frame)
            self._stream.flush()  # so that a full disk shows before another output is put in place

    def _append(self, frame: Any) -> None:
        if self.is_csv:
            header = frame.columns if self.header is None else self.header
            if header and not self._stream.tell():
                names = pl.DataFrame([[name or None for name in header]], orient="row")
                _for_csv(names, self._as_typed).write_csv(self._stream, include_header=False)
            _for_csv(frame, self._as_typed).write_csv(self._stream, include_header=False)
            return

        import pyarrow.parquet

        table = frame.to_arrow() if isinstance(frame, pl.DataFrame) else frame
        if self._parquet is None:
            # To look for repeats among numbers would take as long as to write them.
            is_number = pyarrow.types.is_floating, pyarrow.types.is_integer
            texts = [f.name for f in table.schema if not any(test(f.type) for test in is_number)]
            texts += [f"{name}.list.element" for name in texts]
            writer = pyarrow.parquet.ParquetWriter(self._stream, table.schema, use_dictionary=texts)
            self._parquet = self._stack.enter_context(writer)
        is_alike = table.schema == self._parquet.schema
        self._parquet.write_table(table if is_alike else table.cast(self._parquet.schema))


def csv_lines(frame: pl.DataFrame) -> list[str]:
    """The header and each row, as `TableWriter` would write them but without their line ends."""
    header = pl.DataFrame([frame.columns], orient="row")
    rows = [_for_csv(header), *_for_csv(frame).iter_slices(1)]
    return [row.write_csv(include_header=False).removesuffix("\n") for row in rows]


def _for_csv(frame: pl.DataFrame, as_typed: bool = False) -> pl.DataFrame:
    return pl.DataFrame([inert(series, as_typed) for series in frame.iter_columns()])


def inert(series: pl.Series, as_typed: bool = False) -> pl.Series:
    """A column that CSV can hold, with a quote before text that a spreadsheet would run."""
    dtype = series.dtype
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time):
        return series
    if dtype == pl.Duration:
        return series.dt.to_string()
    if isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested():
        series = series.cast(pl.List(pl.String)).list.join(",").replace("", None)
    elif dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        cells = [None if cell is None else str(cell) for cell in series.to_list()]
        series = pl.Series(series.name, cells, pl.String)
    text = pl.first().cast(pl.String)
    runs = text.str.contains(FORMULA) & ~text.str.contains(_NUMBER) & (not as_typed)
    inert = pl.when(runs).then("'" + text).otherwise(text)
    return series.to_frame().select(inert.alias(series.name)).to_series()


def _temporary(path: Path) -> Path:
    return path.with_name(f".whyodd-{secrets.token_hex(4)}{path.suffix}")


def _unwritable(path: str | os.PathLike[str], error: OSError) -> FileError:
    cause = "its folder does not exist" if isinstance(error, FileNotFoundError) else error.strerror
    cause = cause or str(error).partition(" (os error")[0]  # as Polars words it
    return FileError(f"Cannot write {path}: {cause}. Choose another place.")

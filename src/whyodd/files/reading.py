"""Reads a table in any format. The content decides which, not the file's name."""

import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import polars as pl

from whyodd.errors import FileError, WhyoddError
from whyodd.files import limits
from whyodd.files.arff import read_arff
from whyodd.files.batches import Batch, Reading, join, resized
from whyodd.files.excel import read_excel
from whyodd.files.jsonl import read_json
from whyodd.files.source import Originals, Source
from whyodd.files.spool import temporary_space
from whyodd.files.streams import File

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1\x15"  # the last byte tells it from a column called PAR1
_ARFF = re.compile(r"(?:^|\r)[ \t]*@relation\s", re.IGNORECASE | re.MULTILINE)
_JSON = re.compile(r'(?:(?:#|//|```).*\n)*\s*(?:\[\s*)?\{\s*["}]')

log = logging.getLogger("whyodd")


class NoRowsError(FileError):
    """A table has a header at most."""


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> pl.DataFrame:
    """Read a CSV, TSV, Parquet, Excel, ARFF or JSON Lines file; "-" is standard input.

    `sheet` names the sheet of a workbook. `header` says whether the first row holds the
    column names; by default that is detected. `encoding` is that of a text file that is neither
    Unicode nor Windows-1252. What was skipped or assumed is a warning of the `whyodd` logger.
    """
    reading = Reading(sheet, header, encoding, may_use_disk=False)
    with explained(_name(path)):
        table = join(_batches(path, reading)).frame.rechunk()
    for note in reading.notes:
        log.warning("%s", note)
    return table


def open_table(path: str | os.PathLike[str], **options: Any) -> Source:
    """Like `read_table`, for a table that may be larger than memory. See `Reading`."""
    reading, name = Reading(**options), _name(path)
    batches, originals = _batches(path, reading), Originals()
    with explained(name):
        batches = map(originals.keep, batches) if reading.copy else batches
        source = Source(name, resized(batches), reading, originals)
    if reading.copy == ".xlsx" and not reading.rewrite:
        raise FileError(
            "Only an .xlsx workbook can be copied to another. "
            "End the name of the copy in .csv or .parquet."
        )
    return source


def files_of(path: str | os.PathLike[str]) -> list[Path]:
    """The file, or the data files of a folder, without markers such as _SUCCESS."""
    if str(path) == "-":
        return []
    folder = Path(path).expanduser()
    if not folder.is_dir():
        return [folder]
    parts = [
        part
        for part in sorted(folder.rglob("*"))
        if part.suffix.lower() in (".parquet", ".pq")
        and part.is_file()
        and not any(step.startswith(("_", ".")) for step in part.relative_to(folder).parts)
    ]
    if not parts:
        raise FileError(f"The folder {folder} holds no Parquet files. Name a file in it instead.")
    return parts


def _name(path: str | os.PathLike[str]) -> str:
    return "standard input" if str(path) == "-" else str(path)


def _batches(path: str | os.PathLike[str], reading: Reading) -> Iterator[Batch]:
    rows = 0
    parts: list[Path | None] = [*files_of(path)] or [None]
    for part in parts:
        place = part.relative_to(Path(path).expanduser()) if part else Path()
        with _opened(part) as stream:
            for batch in _read_file(File(stream, _name(path), reading), place):
                rows += len(batch.frame)
                yield batch
    if not rows:
        raise NoRowsError(f"{_name(path)} has no rows of data. Check how it was exported.")


def _read_file(file: File, place: Path) -> Iterator[Batch]:
    """The readers that need PyArrow are imported late, as that is slow."""
    if file.reading.sheet is not None and not file.head.startswith(_WORKBOOK):
        raise FileError(f"{file.name} is not a workbook. Leave out --sheet (sheet=).")
    if file.magic.startswith(_PARQUET):
        from whyodd.files.parquet import read_parquet

        return read_parquet(file, place)
    if file.head.startswith(_PARQUET):
        raise FileError(f"{file.name} holds a Parquet file. Unpack it first.")
    if not file.head or file.head.isspace():
        raise limits.empty(file.name)
    if file.head.startswith(_WORKBOOK):
        return read_excel(file)
    start = file.start(2**18)
    if start.lstrip().startswith(("%", "@")) and _ARFF.search(start):
        return read_arff(file)
    if _JSON.match(start):
        return read_json(file)

    from whyodd.files.delimited import read_delimited

    return read_delimited(file)


@contextmanager
def _opened(path: Path | None) -> Iterator[IO[bytes]]:
    """Some formats are read from their end, so a pipe is copied to a file that has no name."""
    with path.open("rb") if path else nullcontext(sys.stdin.buffer) as stream:
        if path and path.is_file():
            yield stream
            return
        with temporary_space():
            copy = tempfile.TemporaryFile()  # noqa: SIM115
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
        with copy:
            yield copy


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn whatever the libraries raise for a bad file into one message."""
    try:
        yield
    except (WhyoddError, MemoryError):
        raise
    except (PermissionError, FileNotFoundError) as error:
        raise FileError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise FileError(
            f"{name} has bytes that make no text in the encoding that it was read with. Name its "
            "encoding with --encoding (encoding=), such as cp1252, cp1251, cp932 or gb18030, "
            "or save it again as UTF-8."
        ) from error
    except limits.LimitError as error:
        raise FileError(f"{name} has {error}") from error
    except Exception as error:  # each parser and decompressor has its own classes
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise FileError(
            f"Cannot read {name}: {cause}. It may be damaged or cut short; export it again."
        ) from error

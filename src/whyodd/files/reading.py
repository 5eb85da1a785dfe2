"""Opens a table in any format. The content decides which, not the file's name."""

import logging
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import polars as pl

from whyodd.errors import FileError
from whyodd.files.arff import read_arff
from whyodd.files.delimited import DelimitedReader
from whyodd.files.excel import read_excel, read_shown, rewrite_excel
from whyodd.files.jsonl import read_json
from whyodd.files.parquet import is_small, is_uniform, parquet_parts, read_arrow, read_parquet
from whyodd.files.source import Batch, Original, Reader, Source, explained, join
from whyodd.files.streams import WINDOWS, File
from whyodd.files.xlsx import is_xlsx

_STDIN = "standard input"
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(r"^[ \t]*@relation\s", re.IGNORECASE | re.MULTILINE)
_JSON = re.compile(r'(?:(?:#|//|```).*\n)*\s*(?:\[\s*)?\{\s*["}]')

log = logging.getLogger("whyodd")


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
    source = _open(path, sheet, header, encoding, whole=True)
    table = join(list(source.batches())).frame.rechunk()
    for note in source.notes:
        log.warning("%s", note)
    return table


def open_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Source:
    """Like `read_table`, for a file that may be larger than memory."""
    return _open(path, sheet, header, encoding, whole=False)


def _open(
    path: str | os.PathLike[str],
    sheet: str | None,
    header: bool | None,
    encoding: str | None,
    whole: bool,
) -> Source:
    """A small file is read whole, and with `whole` any file."""
    name = _STDIN if str(path) == "-" else str(path)
    path = Path(path).expanduser()
    with explained(name):
        if name is not _STDIN and path.is_dir():
            parts = parquet_parts(path)
            return _parquet_source(name, parts, path, parts)
        is_pipe = name is _STDIN or path.is_fifo() or path.is_char_device()
        file = _spooled(path, name, encoding) if is_pipe else File(path, name, encoding)
        return _source(file, [] if is_pipe else [path], sheet, header, whole or file.is_small)


def _source(
    file: File, paths: list[Path], sheet: str | None, header: bool | None, whole: bool
) -> Source:
    if not file.head.strip():
        raise FileError(f"{file.name} is empty. Check how it was exported.")
    if file.head.startswith(_WORKBOOK):
        place = file, sheet, header
        original = Original(
            verbatim=partial(read_shown, *place),
            rewrite=partial(rewrite_excel, *place) if is_xlsx(file.content()) else None,
        )
        return Source(file.name, paths, partial(read_excel, *place), keep=True, original=original)
    if sheet is not None:
        raise FileError(f"{file.name} is not a workbook. Leave out --sheet (sheet=).")
    if file.head.startswith(b"PAR1\x15"):  # the last byte tells it from a column called PAR1
        if file.is_packed:
            raise FileError(f"{file.name} holds a Parquet file. Unpack it first.")
        return _parquet_source(file.name, paths, file, [file.path])
    return _text_source(file, paths, header, whole)


def _parquet_source(name: str, paths: list[Path], root: Path | File, parts: list[Path]) -> Source:
    def where() -> tuple[Path, list[Path]]:
        """This holds on to a `File`, as the copy of a pipe lasts no longer than that."""
        return root.path if isinstance(root, File) else root, parts

    original = Original(arrow=(lambda: read_arrow(*where())) if is_uniform(*where()) else None)
    return Source(
        name, paths, lambda _: read_parquet(*where()), keep=is_small(parts), original=original
    )


def _text_source(file: File, paths: list[Path], header: bool | None, whole: bool) -> Source:
    def source(reader: Reader, keep: bool, original: Original) -> Source:
        def with_encoding_noted(note: Callable[[str], None]) -> Iterator[Batch]:
            if file.given_encoding is None and file.encoding == WINDOWS:
                note(f"Read the text as {WINDOWS}; --encoding (encoding=) names another encoding.")
            return reader(note)

        return Source(file.name, paths, with_encoding_noted, keep=keep, original=original)

    start = file.start(2**18)
    if start.lstrip().startswith(("%", "@")) and _ARFF.search(start):
        return source(lambda _: read_arff(file), True, Original())
    if _JSON.match(start):
        original = Original(lambda _, as_text, keep_totals: read_json(file, whole and not as_text))
        return source(lambda _: read_json(file, whole), whole, original)
    reader = DelimitedReader(file, header, whole)
    is_csv = isinstance(reader.separator, str)
    return source(reader, whole, Original(reader.verbatim, is_csv=is_csv))


def _spooled(path: Path, name: str, encoding: str | None) -> File:
    """A pipe can be read only once, so it is copied to a file that lasts as long as it is used."""
    with nullcontext(sys.stdin.buffer) if name is _STDIN else path.open("rb") as pipe:
        try:
            with tempfile.NamedTemporaryFile(prefix="whyodd-", delete=False) as copy:
                file = File(Path(copy.name), name, encoding)
                weakref.finalize(file, file.path.unlink, missing_ok=True)
                shutil.copyfileobj(pipe, copy)
        except OSError as error:
            raise FileError(
                f"Cannot copy {name} to a temporary file: {error.strerror}. "
                "Set TMPDIR to a folder with room, or name a file."
            ) from error
    return file

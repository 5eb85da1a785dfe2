"""Reads one file in any format. The content decides which, not the file's name."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from whyodd.errors import FileError, WhyoddError
from whyodd.files import limits, server_logs
from whyodd.files.arff import read_arff
from whyodd.files.batches import Batch, Reading
from whyodd.files.excel import read_excel
from whyodd.files.jsonl import read_json
from whyodd.files.places import Part
from whyodd.files.spool import temporary_space
from whyodd.files.streams import File

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1\x15"  # the last byte tells it from a column called PAR1
_DATABASES = {"sqlite": rb"SQLite format 3\0", "duckdb": rb"(?s).{8}DUCK.\0"}
_ARFF = re.compile(r"(?:^|\r)[ \t]*@relation\s", re.IGNORECASE | re.MULTILINE)
_JSON = re.compile(r'(?:(?:#|//|```).*\n)*\s*(?:\[\s*)?\{\s*["}]')


def read_part(part: Part, reading: Reading) -> Iterator[Batch]:
    with explained(part.name), _opened(part.path) as stream:
        yield from _reader(File(stream, part.name, reading), part)


def _reader(file: File, part: Part) -> Iterator[Batch]:
    """The readers that need PyArrow or SQLAlchemy are imported late, as that is slow."""
    reading = file.reading
    if reading.sheet is not None and not file.head.startswith(_WORKBOOK):
        raise FileError(f"{file.name} is not a workbook. Leave out --sheet (sheet=).")
    if (dialect := _dialect(file.magic)) and part.path and part.path.is_file():
        from whyodd.files.databases import file_url, read_database

        return read_database(file_url(dialect, part.path), reading)
    if file.magic.startswith(_PARQUET) and reading.table is reading.query is None:
        from whyodd.files.parquet import read_parquet

        reading.has_optional_columns = part.in_folder is not None
        return read_parquet(file, part.in_folder or Path())
    if _dialect(file.head):
        raise FileError(f"{file.name} holds a database. Unpack or save it, and name that file.")
    if reading.table is not None or reading.query is not None:
        raise FileError(f"{file.name} is no database. Leave out --table and --query.")
    if file.head.startswith(_PARQUET):
        raise FileError(f"{file.name} holds a Parquet file. Unpack it first.")
    if not file.head or file.head.isspace():
        raise limits.empty(file.name)
    return read_excel(file) if file.head.startswith(_WORKBOOK) else _text_reader(file)


def _text_reader(file: File) -> Iterator[Batch]:
    start = file.start(2**18)
    if start.lstrip().startswith(("%", "@")) and _ARFF.search(start):
        return read_arff(file)
    if _JSON.match(start):
        return read_json(file)
    if server_logs.is_zeek(start):
        return server_logs.read_zeek(file)
    if server_logs.is_web_log(start):
        return server_logs.read_web_log(file)
    server_logs.refuse_syslog(file.name, start)

    from whyodd.files.delimited import read_delimited

    return read_delimited(file)


def _dialect(head: bytes) -> str | None:
    return next((name for name, magic in _DATABASES.items() if re.match(magic, head)), None)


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
        raise FileError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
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

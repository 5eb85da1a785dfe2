"""The bytes inside a file that is compressed with gzip, bzip2, xz or zip."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from whyodd.errors import FileError

CHUNK_BYTES = 2**20
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}


def chunks_of(stream: Any) -> Iterator[bytes]:
    return iter(partial(stream.read, CHUNK_BYTES), b"")


def unpacked(stream: IO[bytes], magic: bytes) -> Iterator[bytes] | None:
    """The content in chunks; None if the file is not compressed, or is a workbook."""
    if magic.startswith(b"\x1f\x8b"):
        return chunks_of(gzip.open(stream))
    if re.match(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)", magic):
        return _every_stream(stream, bz2.BZ2Decompressor)
    if magic.startswith(b"\xfd7zXZ"):
        return _every_stream(stream, lzma.LZMADecompressor)
    if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        archive = zipfile.ZipFile(stream)
        if not _WORKBOOK_PARTS & set(archive.namelist()):
            return chunks_of(archive.open(_only_table(archive)))
        stream.seek(0)
    return None


def _every_stream(stream: IO[bytes], new_decompressor: Any) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` would take a damaged later stream for the end of the file."""
    decompressor = None
    for data in chunks_of(stream):
        while data:
            if decompressor is None or decompressor.eof:
                if not (data := data.lstrip(b"\0")):  # zeros may pad a stream
                    break
                decompressor = new_decompressor()
            yield decompressor.decompress(data, CHUNK_BYTES)
            while not (decompressor.eof or decompressor.needs_input):
                yield decompressor.decompress(b"", CHUNK_BYTES)
            data = decompressor.unused_data
    if decompressor and not decompressor.eof:
        raise EOFError("the compressed data ends too soon")


def _only_table(archive: zipfile.ZipFile) -> str:
    names = [entry.filename for entry in archive.infolist() if _is_content(entry)]
    names = [name for name in names if not is_leaflet(name)] or names
    if len(names) != 1:
        shown = ", ".join(map(repr, names[:5])) + (", …" if len(names) > 5 else "")
        raise FileError(
            f"The zip file holds {len(names):,} files{f' ({shown})' if names else ''}, not one "
            "table. Unpack it, and name the file to read."
        )
    if archive.getinfo(names[0]).flag_bits & 1:
        raise FileError("The zip file has a password. Unpack it, and name the file to read.")
    return names[0]


def _is_content(entry: zipfile.ZipInfo) -> bool:
    """Not a folder, nor what macOS adds."""
    parts = PurePosixPath(entry.filename).parts
    return not entry.is_dir() and not any(part.startswith((".", "__MACOSX")) for part in parts)


def is_leaflet(name: str) -> bool:
    return PurePosixPath(name).name.lower().startswith(("readme", "license", "licence"))

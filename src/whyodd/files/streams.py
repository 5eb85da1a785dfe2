"""A file's bytes and text, however it is compressed or encoded."""

import bz2
import codecs
import gzip
import io
import lzma
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from whyodd.errors import FileError
from whyodd.files import limits
from whyodd.files.archives import open_zip

# A file up to this size is read once and held in memory. A longer one is streamed.
SMALL_BYTES = 32 * 2**20
BLOCK_CHARACTERS = 8 * 2**20
WINDOWS = "Windows-1252"
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"PK(?:\x03\x04|\x05\x06)": open_zip,
}
# Tables hold little prose to judge by: given any further choice, chardet takes £ or ñ for it.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", WINDOWS]


@dataclass
class File:
    """A file on disk. `name` is what messages call it."""

    path: Path
    name: str
    given_encoding: str | None = None

    def open(self) -> IO[bytes]:
        """The bytes from the start, decompressed."""
        return (self._unpacker or open)(self.path, "rb")

    @property
    def is_packed(self) -> bool:
        return self._unpacker is not None

    @cached_property
    def _unpacker(self) -> Callable[..., Any] | None:
        with self.path.open("rb") as stream:
            magic = stream.read(10)
        return next((f for start, f in _UNPACKERS.items() if re.match(start, magic)), None)

    @cached_property
    def head(self) -> bytes:
        """All of a small file, or the start of a long one."""
        with self.open() as stream:
            return stream.read(SMALL_BYTES + 1)

    @property
    def is_small(self) -> bool:
        return len(self.head) <= SMALL_BYTES

    @property
    def most_unpacked(self) -> int:
        return limits.most_unpacked(self.path.stat().st_size)

    @cached_property
    def encoding(self) -> str:
        if self.given_encoding is not None:
            return _codec(self.given_encoding)

        import chardet

        found = chardet.detect(self.head, max_bytes=len(self.head), include_encodings=_ENCODINGS)
        if found["encoding"] is None:
            raise FileError(
                f"{self.name} is neither text nor a table in a known format. "
                "Give CSV, TSV, Parquet, Excel, ARFF or JSON Lines."
            )
        # A long file may have its first accent beyond the head.
        return "utf-8" if found["encoding"] == "ascii" else found["encoding"]

    def open_text(self, newline: str | None = None) -> IO[str]:
        """The text from the start, with every line ending as \\n unless `newline` is empty."""
        return io.TextIOWrapper(self.open(), self.encoding, newline=newline)

    def start(self, size: int) -> str:
        """The first `size` characters."""
        with self.open_text() as stream:
            return stream.read(size)

    def content(self) -> bytes:
        """All the bytes, for a format that cannot be read in pieces."""
        pieces, size = [], 0
        with self.open() as stream:
            while piece := stream.read(SMALL_BYTES):
                pieces.append(piece)
                if (size := size + len(piece)) > self.most_unpacked:
                    raise limits.too_tightly_packed(self.name)
        return b"".join(pieces)

    def text(self) -> str:
        """All the text."""
        return io.TextIOWrapper(io.BytesIO(self.content()), self.encoding).read()


def next_line(stream: IO[str], begun: int = 0) -> str:
    """The rest of a line, of which `begun` characters have been read."""
    room = limits.LONGEST_LINE - begun
    line = stream.readline(room + 1)
    if len(line.removesuffix("\n")) > room:
        raise limits.LongLineError
    return line


def next_lines(stream: IO[str], size: int | None = None) -> str:
    """The next `size` characters, or few megabytes, up to the end of a line; empty at the end."""
    text = stream.read(size or BLOCK_CHARACTERS)
    return text + next_line(stream, begun=len(text) - text.rfind("\n") - 1)


def _codec(name: str) -> str:
    try:
        "".encode(name)  # unlike a look-up, this refuses codecs that are not for text
    except LookupError:
        raise FileError(
            f"There is no encoding {name!r}. Give --encoding (encoding=) a name such as "
            "utf-8, cp1250, cp1251, cp932 or gb18030."
        ) from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name  # Excel writes a BOM

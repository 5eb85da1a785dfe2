"""A file's bytes and text, however it is compressed or encoded. Each byte is read once."""

import codecs
import io
import os
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import IO, Any

import numpy as np
import polars as pl

from whyodd.errors import FileError
from whyodd.files import limits
from whyodd.files.batches import Reading
from whyodd.files.unpacking import chunks_of, unpacked

HEAD_BYTES = 32 * 2**20
BLOCK_CHARACTERS = 8 * 2**20
WINDOWS = "Windows-1252"
# Tables hold little prose to judge by: given any further choice, chardet takes £ or ñ for it.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", WINDOWS]
_CONTROL_CODES = bytes([*range(1, 9), *range(14, 32)])


class File:
    """An open file. Its `head` tells the format, and may be looked at any number of times."""

    def __init__(self, stream: IO[bytes], name: str, reading: Reading) -> None:
        self.stream, self.name, self.reading = stream, name, reading
        self.most_unpacked = limits.most_unpacked(os.fstat(stream.fileno()).st_size)
        self.magic = stream.read(16)  # the first bytes, before any unpacking
        stream.seek(0)
        self._rest = unpacked(stream, self.magic) or chunks_of(stream)

    @cached_property
    def head(self) -> bytes:
        """All of a small file, or the start of a long one."""
        return self._read_beyond(HEAD_BYTES)

    def _read_beyond(self, size: int) -> bytes:
        content = io.BytesIO()
        while content.tell() <= size and (chunk := next(self._rest, None)) is not None:
            content.write(chunk)
        return content.getvalue()

    @cached_property
    def content(self) -> bytes:
        """All the bytes, for a format that cannot be read in pieces."""
        content = self.head + self._read_beyond(self.most_unpacked - len(self.head))
        if len(content) > self.most_unpacked:
            raise limits.too_tightly_packed(self.name)
        return content

    @cached_property
    def encoding(self) -> str:
        if self.reading.encoding is not None:
            return _codec(self.reading.encoding)
        found = _detected(self.head)
        if found is None and b"\0" not in self.head:  # other control codes do not make it binary
            found = _detected(self.head.translate(None, _CONTROL_CODES) or b"\0")
        if found is None:
            raise FileError(
                f"{self.name} is neither text nor a table in a known format. "
                "Give CSV, TSV, Parquet, Excel, ARFF or JSON Lines."
            )
        if found == WINDOWS:
            self.reading.note(
                f"Read the text as {WINDOWS}; --encoding (encoding=) names another encoding."
            )
        return "utf-8" if found == "ascii" else found  # an accent may come beyond the head

    def start(self, size: int) -> str:
        """The first `size` characters, up to the end of a line."""
        head = io.TextIOWrapper(io.BytesIO(self.head), self.encoding, newline="")
        return next_lines(head, size)

    def blocks(self) -> Iterator[str]:
        """All the text, in runs of whole lines that keep their line ends."""
        chunks = _Chunks(chain([self.head], self._rest))
        stream = io.TextIOWrapper(io.BufferedReader(chunks), self.encoding, newline="")
        return iter(lambda: next_lines(stream, BLOCK_CHARACTERS), "")

    def numbered_lines(self) -> Iterator[tuple[pl.Series, np.ndarray]]:
        """Runs of the lines that are not blank, without their ends, and the number of each."""
        first = 1
        for block in self.blocks():
            block = block.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
            text = pl.Series([block]).str.split("\n")[0].str.strip_chars_end(" ")
            filled = text.str.contains(r"[^\s\x1a]").arg_true()
            if len(filled):
                yield text.gather(filled), first + filled.to_numpy().astype(np.int64)
            first += len(text)

    def bad_line(self, number: int, text: str, what: str) -> FileError:
        return FileError(
            f"Line {number:,} of {self.name} is not {what}: {text[:60]!r}. "
            "Mend or remove that line, or export the file again if it was cut short."
        )

    def text(self) -> str:
        """All the text, for a format that cannot be read in pieces."""
        return io.TextIOWrapper(io.BytesIO(self.content), self.encoding).read()


class _Chunks(io.RawIOBase):
    """Chunks of bytes as a stream."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._current = filter(None, chunks), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._current.readinto(buffer):
            return count
        self._current = io.BytesIO(next(self._chunks, b""))
        return self._current.readinto(buffer)


def next_lines(stream: IO[str], size: int) -> str:
    """The next `size` characters, up to the end of a line; empty at the end."""
    text = stream.read(size)
    begun = len(text) - max(text.rfind("\n"), text.rfind("\r")) - 1
    rest = stream.readline(limits.LONGEST_LINE - begun + 2)
    if begun + len(rest.rstrip("\r\n")) > limits.LONGEST_LINE:
        raise limits.LimitError(
            f"a line of more than {limits.LONGEST_LINE:,} characters, which is the limit. "
            "Shorten its longest cell, or export the table without that column."
        )
    return text + rest


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, this takes no control code for the end of one."""
    return io.StringIO(text, newline="").readlines()


def _detected(head: bytes) -> str | None:
    import chardet

    return chardet.detect(head, max_bytes=len(head), include_encodings=_ENCODINGS)["encoding"]


def _codec(name: str) -> str:
    try:
        "".encode(name)  # unlike a look-up, this refuses codecs that are not for text
    except LookupError:
        raise FileError(
            f"There is no encoding {name!r}. Give --encoding (encoding=) a name such as "
            "utf-8, cp1250, cp1251, cp932 or gb18030."
        ) from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name  # Excel writes a BOM

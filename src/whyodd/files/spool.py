"""A list that moves to disk once it is large, so that a source need be read only once.

The file on disk has no name. So no other user can open it, and the system removes it when the
process ends, even by a kill or a crash.
"""

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import IO, Generic, TypeVar
from weakref import finalize

from whyodd.errors import FileError

T = TypeVar("T")
MEMORY_BYTES = 96 * 2**20


class Spool(Generic[T]):
    """Its items stay in memory while they are few, and then all go to a temporary file."""

    def __init__(self, *, may_use_disk: bool = True) -> None:
        self._room = MEMORY_BYTES if may_use_disk else float("inf")
        self._held: list[T] = []
        self._offsets: list[int] = []
        self._file: IO[bytes] | None = None
        self._lock = Lock()  # several passes may be under way at once

    def append(self, item: T, size: float) -> None:
        """`size` is about how many bytes the item takes."""
        self._room -= size
        self._held.append(item)
        if self._room >= 0:
            return
        with temporary_space():
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                finalize(self, _discard, self._file)
            while self._held:
                self._offsets.append(self._file.seek(0, os.SEEK_END))
                pickle.dump(self._held.pop(0), self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()

    def __iter__(self) -> Iterator[T]:
        yield from self._held
        yield from map(self._load, self._offsets)

    def _load(self, offset: int) -> T:
        assert self._file
        with self._lock:
            self._file.seek(offset)
            return pickle.load(self._file)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing tries the failed write again
        file.close()


@contextmanager
def temporary_space() -> Iterator[None]:
    """Blame the folder of temporary files for an error of the system."""
    try:
        yield
    except OSError as error:
        raise FileError(
            f"Cannot keep the table in a temporary file: {error.strerror}. "
            "Set TMPDIR to a folder with room."
        ) from error

"""Text as codes into a dictionary, so that slow work is done once for each distinct value."""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from threading import RLock
from types import MappingProxyType
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl

T = TypeVar("T")
FEWEST_ROWS = 4096  # on a shorter batch, a dictionary costs more than it saves
MOST_BYTES = 2**27  # of all the dictionaries of a table
_BYTES_PER_VALUE = 64  # beside its text


class Dictionary:
    """The distinct values of one column of text. It grows while the table is read."""

    def __init__(self, name: str, most_bytes: float) -> None:
        self._name, self._most_bytes = name, most_bytes
        self._categories = pl.Categories.random()
        # Polars forgets the categories once no series has their type.
        self._empty = pl.Series(dtype=pl.Categorical(self._categories))
        self._has_begun = self._is_full = False
        self._results: dict[Hashable, Any] = {}
        self._lock = RLock()

    def encode(self, text: pl.Series) -> pl.Series | None:
        """Each cell's position in `values`. None from the point where too many are distinct."""
        if not self._has_begun:
            distinct, self._has_begun = text.n_unique(), True
            self._is_full = distinct > min(0.9 * len(text), self._most_bytes / _BYTES_PER_VALUE)
        if self._is_full:
            return None
        codes = (text.cast(self._empty.dtype).to_physical() + 1).fill_null(0)
        size = _BYTES_PER_VALUE + text.estimated_size() / len(text)
        self._is_full = size * codes.to_numpy().max() > self._most_bytes
        return codes

    @cached_property
    def values(self) -> pl.Series:
        """A null, and then each distinct text. Ask only once the whole table has been read."""
        return pl.Series(self._name, [None, *self._categories], pl.String)

    def apply(self, function: Callable[..., Any], *arguments: Hashable) -> Any:
        """`function(*arguments, values)`, which is worked out only the first time."""
        with self._lock:
            if (key := (function, *arguments)) not in self._results:
                self._results[key] = function(*arguments, self.values)
            return self._results[key]


class CodedFrame(pl.DataFrame):
    """A frame that knows the dictionary and the codes (rows,) of some of its columns of text.

    A frame that Polars derives from it knows none, and is merely slower to work on.
    """

    coded: Mapping[str, tuple[Dictionary, np.ndarray]] = MappingProxyType({})

    @classmethod
    def of(cls, frame: pl.DataFrame, coded: Mapping[str, Any]) -> pl.DataFrame:
        if not coded:
            return frame
        frame = cls(frame)
        frame.coded = coded
        return frame


def with_codes(frame: pl.DataFrame) -> pl.DataFrame:
    """A long frame that is in memory, with a dictionary for each column of text that repeats."""
    coded = {}
    for text in frame.select(pl.col(pl.String)):
        dictionary = Dictionary(text.name, MOST_BYTES / frame.width)
        if (codes := dictionary.encode(text)) is not None:
            coded[text.name] = dictionary, codes.to_numpy()
    return CodedFrame.of(frame, coded)


def per_value(frame: pl.DataFrame, name: str, function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments, column)`, worked out on the column's dictionary if it has one.

    It must treat each cell by itself, and give a Series, an array or a tuple of arrays.
    """
    if name not in _coded(frame):
        return function(*arguments, frame[name])
    dictionary, codes = _coded(frame)[name]
    result: Any = dictionary.apply(function, *arguments)
    if isinstance(result, tuple):
        return cast(T, tuple(array.take(codes) for array in result))
    return cast(T, result.gather(codes) if isinstance(result, pl.Series) else result.take(codes))


def take_rows(frame: pl.DataFrame, rows: np.ndarray | slice) -> pl.DataFrame:
    """`frame[rows]`, with their codes."""
    coded = {name: (dictionary, codes[rows]) for name, (dictionary, codes) in _coded(frame).items()}
    return CodedFrame.of(frame[rows], coded)


def with_names(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The same columns and codes under other names."""
    new_names = dict(zip(frame.columns, names, strict=True))
    renamed = frame.clone()
    renamed.columns = names
    return CodedFrame.of(renamed, {new_names[name]: pair for name, pair in _coded(frame).items()})


def _coded(frame: pl.DataFrame) -> Mapping[str, tuple[Dictionary, np.ndarray]]:
    return frame.coded if isinstance(frame, CodedFrame) else {}

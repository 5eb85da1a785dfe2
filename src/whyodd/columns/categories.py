"""Columns of levels: categories, booleans and constant text."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from whyodd.columns import addresses
from whyodd.columns.column import Column, Kind, mark_changes
from whyodd.columns.hashing import WHOLE, bits_for, look_up, text_keys
from whyodd.columns.spelling import BLANKS, TRUTHS, distinct, level_key, level_words, quote, tally
from whyodd.columns.states import State
from whyodd.thresholds import PRIVACY_FLOOR

FEW_LEVELS = 50
_SHORT_DIGEST = 5  # hexadecimal digits
_TEXT = (pl.String, pl.Categorical, pl.Enum)
_PLAIN_KEY = r"^[a-z0-9_/#-]+( [a-z0-9_/#-]+)*$"  # text that `level_key` leaves as it is


@dataclass(frozen=True, kw_only=True)
class CategoryColumn(Column):
    """A value is its level's position in `levels`, or `len(levels)` for any other level."""

    size: int  # levels seen at fit, named or not
    closed: bool  # whether a level never seen at fit is a surprise
    rare: tuple[str, ...] = ()  # hashes of a closed column's unnamed levels
    is_address: bool = False  # whether the levels are IP addresses
    hash_bits: int = 0  # if the column is private, `levels` are hashes of this length
    rounds_decimals: bool = True  # as release 0.2.0 did, to the digits of a float

    @property
    def is_private(self) -> bool:
        return bool(self.hash_bits)

    def hidden(self) -> Self:
        """This column with a short hash in place of each level's name."""
        column = replace(self, hash_bits=bits_for(self.size))
        # A longer hash of a rare level would give it away, and a shorter one is the start of it.
        rare = tuple(sorted(digest[:_SHORT_DIGEST] for digest in self.rare))
        return replace(column, levels=column._hashed(self.levels), rare=rare)

    def level_of(self, name: str) -> str:
        """The entry that a level of this name has in `levels`, or would have."""
        return self._hashed([name])[0] if self.is_private else name

    def keys(self, series: pl.Series) -> np.ndarray:
        """A private column's cells as whole hashes (rows,), with 0 for a blank."""
        words, positions = self._words(self._as_fitted(series))
        return (text_keys(words) * ~self._is_blank(words))[positions]

    def describe(self) -> str:
        if self.kind is Kind.CONSTANT:
            return "constant" if self.is_private else f"constant, {self.format(0)}"
        if self.is_address:
            return f"category, {self.size:,} IP addresses"
        if self.kind is Kind.BOOLEAN:
            return "boolean"
        return f"category, {self.size:,} level{'s' * (self.size != 1)}"

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "blank"
        code = round(float(value))
        if self.is_private and code < len(self.levels):
            return "a known value"
        return quote(self.levels[code]) if code < len(self.levels) else "a rare value"

    def read(self, series: pl.Series, values: np.ndarray, states: np.ndarray) -> None:
        series = self._as_fitted(series)
        found, positions = self._by_hash(series) if self.is_private else self._by_name(series)
        values[:] = found[:, 0].take(positions)
        states[:] = found[:, 1].take(positions)
        if self.kind is Kind.CONSTANT:
            mark_changes(values > 0, values, states)

    def _as_fitted(self, series: pl.Series) -> pl.Series:
        is_rounded = self.rounds_decimals and series.dtype.is_decimal()
        return series.cast(pl.String).cast(pl.Float64) if is_rounded else series

    def _by_name(self, series: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """The value and the state of each distinct cell, and each row's position among those."""
        spellings, positions = distinct(self._with_rare_levels_merged(series))
        found = [self._named.get(cell) or self._look_up(level_key(cell)) for cell in spellings]
        return np.array(found), positions

    def _by_hash(self, series: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """`_by_name`, for a private column."""
        words, positions = self._words(series)
        hashes, codes = self._sorted_hashes
        places = look_up(hashes, text_keys(words), self.hash_bits)
        found = np.zeros((len(words), 2))
        found[:, 0] = np.append(codes, len(self.levels))[places]
        is_blank = (places < 0) & self._is_blank(words)
        found[is_blank] = np.nan, State.MISSING
        if self.closed:
            for place in np.flatnonzero((places < 0) & ~is_blank).tolist():
                is_known = _digest(self.name, words[place])[:_SHORT_DIGEST] in self.rare
                found[place, 1] = State.OK if is_known else State.NEW
        return found, positions

    def _words(self, series: pl.Series) -> tuple[pl.Series, np.ndarray]:
        """The `level_key` of each distinct cell, and each row's position among those."""
        if series.dtype.is_integer():
            series = series.cast(pl.String)
        cells, positions = distinct(series)
        words = level_words(cells)
        return addresses.canonical(words) if self.is_address else words, positions

    def _is_blank(self, words: pl.Series) -> np.ndarray:
        return words.is_in([*BLANKS, *self.missing]).to_numpy()

    def _hashed(self, names: Sequence[str]) -> tuple[str, ...]:
        words, positions = self._words(pl.Series(names, dtype=pl.String))
        hashes = text_keys(words)[positions] >> np.uint64(WHOLE - self.hash_bits)
        return tuple(f"#{number:x}" for number in hashes.tolist())

    @cached_property
    def level_hashes(self) -> np.ndarray:
        """Of a private column: each level's key, shortened to `hash_bits`."""
        hashes = np.array([int(level[1:], 16) for level in self.levels], np.uint64)
        return hashes << np.uint64(WHOLE - self.hash_bits)

    @cached_property
    def _sorted_hashes(self) -> tuple[np.ndarray, np.ndarray]:
        """Also the level of each."""
        order = np.argsort(self.level_hashes, kind="stable")
        return self.level_hashes[order], order

    def _with_rare_levels_merged(self, series: pl.Series) -> pl.Series:
        """So that thousands of rare levels cost one look-up. Odd spellings are left to it."""
        many = min(self.size - len(self.levels), len(series)) > FEW_LEVELS**2
        if not (many and (series.dtype.is_integer() or series.dtype in _TEXT)):
            return series
        keys = series.cast(pl.String).str.to_lowercase()
        known = keys.is_in([*self._codes, *BLANKS, *self.missing])
        rare = (keys.str.contains(_PLAIN_KEY) & ~known).fill_null(False)
        return series.cast(pl.String).set(rare, keys.filter(rare).first())

    def _look_up(self, key: str) -> tuple[float, int]:
        if key in self._codes:
            return self._codes[key], State.OK
        if key in BLANKS or key in self.missing:
            return np.nan, State.MISSING
        is_new = self.closed and _digest(self.name, key) not in self.rare
        return len(self.levels), State.NEW if is_new else State.OK

    @cached_property
    def _named(self) -> dict[object, tuple[float, int]]:
        """Most cells are spelled just as their level is named."""
        return {level: self._look_up(level_key(level)) for level in self.levels}

    @cached_property
    def _codes(self) -> dict[str, int]:
        codes = {level_key(level): code for code, level in enumerate(self.levels)}
        for key, code in list(codes.items()):
            for alias in self._aliases(key):
                codes.setdefault(alias, code)
        return codes

    def _aliases(self, key: str) -> list[str]:
        """What other programs turn a level into: "007" into 7, "yes" into True or 1."""
        if key.isdigit():
            return [key.lstrip("0") or "0"]
        if self.kind is not Kind.CATEGORY and key in TRUTHS:
            return ["true", "1"] if TRUTHS[key] else ["false", "0"]
        return []


def count_levels(series: pl.Series, missing: tuple[str, ...]) -> Counter[str]:
    """Rows per level, under each level's most frequent spelling. Missing cells are left out."""
    return merge_spellings(tally(series), missing)


def fit_addresses(name: str, counts: Counter[str], missing: tuple[str, ...]) -> CategoryColumn:
    """`fit_category` for IP addresses. They are levels however few of them repeat."""
    merged: Counter[str] = Counter()
    spellings = addresses.canonical(level_words(list(counts)))
    for address, rows in zip(spellings, counts.values(), strict=True):
        merged[address] += rows
    return replace(fit_category(name, merged, missing), is_address=True)


def merge_spellings(spellings: list[tuple[str, int]], missing: tuple[str, ...]) -> Counter[str]:
    """`count_levels` from each spelling's rows, most frequent first."""
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for text, rows in spellings:
        counts[names.setdefault(level_key(text), text.strip())] += rows
    for key in ((BLANKS - _real_levels(names)) | set(missing)) & names.keys():
        del counts[names[key]]
    return counts


def fit_category(name: str, counts: Counter[str], missing: tuple[str, ...]) -> CategoryColumn:
    """A column with the levels in `counts`."""
    keys = {level: level_key(level) for level in counts}
    common = [level for level, rows in counts.items() if rows >= PRIVACY_FLOOR]
    levels = sorted(common, key=lambda level: (-counts[level], keys[level]))
    rare = [keys[level] for level, rows in counts.items() if rows < PRIVACY_FLOOR]
    named_rows = [counts[level] for level in levels]
    # The share of rows whose level occurs once is the chance of a new one (Good-Turing).
    singles = sum(rows == 1 for rows in counts.values())
    closed = len(counts) <= FEW_LEVELS and singles <= 0.01 * counts.total()

    kind = Kind.CATEGORY
    if len(counts) == len(levels) == 1:
        kind = Kind.CONSTANT
    elif len(counts) == 2 and {TRUTHS.get(key) for key in keys.values()} == {True, False}:
        kind = Kind.BOOLEAN
    return CategoryColumn(
        name=name,
        kind=kind,
        missing=missing,
        levels=tuple(levels),
        counts=(*named_rows, counts.total() - sum(named_rows)),
        size=len(counts),
        closed=closed,
        rounds_decimals=False,
        rare=tuple(sorted(_digest(name, key) for key in rare)) if closed else (),
    )


def _real_levels(names: dict[str, str]) -> set[str]:
    """Spellings of "missing" that their company makes real: NA beside EU, or - beside +."""
    real = {"-", "--"} if "+" in names else set()
    if names.get("na") == "NA" and names.keys() & {"eu", "emea", "apac", "latam", "za"}:
        real.add("na")
    return real


def _digest(column: str, key: str) -> str:
    return hashlib.blake2b(f"{column}\0{key}".encode(), digest_size=6).hexdigest()

"""Cells as text: how one is quoted, when two are the same, and which mean "missing"."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import polars as pl

from whyodd.files.durations import spell_duration

BLANKS = frozenset({"", "?", "-", "--", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n"})
# These can be real categories, so they are missing only among numbers and dates.
BLANK_READINGS = BLANKS | {"none", "nil", "empty", "missing", "n.a.", ".", "\u2013", "\u2014"}
TRUTHS = {"true": True, "yes": True, "t": True, "y": True, "on": True}
TRUTHS |= {"false": False, "no": False, "f": False, "n": False, "off": False}

_PADDED_DECIMAL = re.compile(r"-?\d+\.\d*0")
# Full-width and Arabic digits, and the marks that go with them. NFKC would also turn ½ and m².
_WIDE = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_WIDE |= {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)}
_WIDE |= {"\u3000": " ", "\uffe5": "¥", "\uffe1": "£", "\uffe6": "₩", "\u066b": ".", "\u066c": ","}
_NARROWING = str.maketrans(_WIDE)


def narrow(cell: str) -> str:
    """A cell with its digits and marks as ASCII has them."""
    return cell if cell.isascii() else cell.translate(_NARROWING)


def narrowed(text: pl.Series) -> pl.Series:
    """`narrow` for a column."""
    is_wide = text.str.contains("[\u0660-\u06f9\u3000\uff01-\uffe6]").any()
    return text.str.replace_many(_WIDE) if is_wide else text


def spell(value: object) -> str:
    """A cell as a text file would hold it. Missing is the empty string."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool() | np.bool_():
            return str(value).lower()
        case float() | Decimal() | dt.datetime() if value != value:  # NaN, or pandas' NaT
            return ""
        case Decimal() if abs(value) >= 1e15 or Decimal(repr(float(value))) != value:
            text = f"{value:f}"  # a float would round it
            return text.rstrip("0").rstrip(".") if "." in text else text
        case float() | Decimal():
            return repr(float(value) + 0.0).removesuffix(".0")
        case dt.datetime() if value.time() == dt.time() and not value.utcoffset():
            return str(value.date())
        case dt.timedelta():
            return spell_duration(value.total_seconds())
    return str(value)


def level_key(value: object) -> str:
    """What the spellings of one level share: 7, 7.0 and "7", or "Pro" and " pro"."""
    key = spell(value)
    if not key.isascii():
        key = unicodedata.normalize("NFKC", key)
    key = " ".join(key.lower().rstrip("\0").split())
    if key.endswith("0"):
        if _PADDED_DECIMAL.fullmatch(key):
            return key.rstrip("0").rstrip(".")
        return key.removesuffix(" 00:00:00")
    return key


def level_words(cells: list) -> pl.Series:
    """`level_key` of each cell. Plain text, as most is, needs no call of it."""
    words = pl.Series(
        [cell if type(cell) is str else spell(cell) for cell in cells], dtype=pl.String
    )
    odd = (~words.str.contains(r"^[!-~]+( [!-~]+)*$") | words.str.contains(r"[.:]\d*0$")).arg_true()
    keys = [level_key(word) for word in words.gather(odd)]
    return words.str.to_lowercase().scatter(odd, keys) if keys else words.str.to_lowercase()


def level_keys(values: Iterable[object]) -> tuple[str, ...]:
    """The distinct keys of `values`, sorted."""
    return tuple(sorted({level_key(value) for value in values}))


def cell_list(series: pl.Series) -> list:
    """The cells as Python objects, with a float32 0.1 still 0.1."""
    if series.dtype == pl.Float32:
        series = series.cast(pl.String).cast(pl.Float64)
    elif series.dtype.is_nested():
        return [None if cell is None else str(cell) for cell in series.to_list()]
    return series.to_list()


def tally(series: pl.Series) -> list[tuple[str, int]]:
    """Each spelling with its number of rows, most frequent first and ties by name."""
    cells, positions = distinct(series)
    counts = np.bincount(positions, minlength=len(cells)).tolist()
    pairs = [(spell(cell), rows) for cell, rows in zip(cells, counts, strict=True) if rows]
    return sorted(pairs, key=lambda pair: (-pair[1], pair[0]))


def distinct(series: pl.Series) -> tuple[list, np.ndarray]:
    """The distinct cells, and each row's position among them: slow work is then done once."""
    if len(series) <= 3000:  # a dictionary is done before Polars has started
        seen: dict[object, int] = {}
        rows = [seen.setdefault(cell, len(seen)) for cell in cell_list(series)]
        return list(seen), np.array(rows, np.intp)
    if series.dtype.is_numeric() or series.dtype.is_temporal():
        cells = series.drop_nulls().unique().sort()
        positions = cells.search_sorted(series).set(series.is_null(), len(cells))
    else:
        text = series.cast(pl.String)
        cells = text.drop_nulls().unique()
        positions = text.cast(pl.Enum(cells)).to_physical().cast(pl.UInt32).fill_null(len(cells))
    return [*cell_list(cells), None], positions.to_numpy()


def probe(text: pl.Series, size: int = 60) -> list[str]:
    """A few filled cells from all over a text column, for quick first guesses."""
    text = text.drop_nulls()
    cells = [narrow(cell).strip() for cell in text.gather_every(len(text) // size + 1).to_list()]
    return [cell for cell in cells if cell.lower() not in BLANK_READINGS]


def quote(value: object, width: int = 60) -> str:
    """A cell as a reason shows it."""
    if isinstance(value, float) and not value.is_integer():
        value = float(f"{value:.15g}")  # 0.1 + 0.2 is shown as 0.3
    text = spell(value).strip() or "blank"
    return text if len(text) <= width else text[: width - 1] + "…"

"""JSON Lines, and a JSON array of records."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from whyodd.errors import FileError
from whyodd.files import limits
from whyodd.files.batches import Batch
from whyodd.files.names import column_names
from whyodd.files.streams import File

_KEY = r'"[^"\n]*"\s*:'
_NEXT_RECORD = r"\}\s*[,\n]\s*\{"


def read_json(file: File) -> Iterator[Batch]:
    file.reading.has_optional_columns = True
    if file.start(4096).lstrip().startswith("["):
        yield Batch(_flattened(_parse_array(file, file.text())))
        return
    keys, rows, filled = set(), 0, 0
    for text, lines in file.numbered_lines():
        block, nested = _parse_lines(file, text, lines)
        frame, original = _flattened(nested), None
        if file.reading.copy == ".csv":  # as text, so that 1 beside 2.5 does not become 1.0
            original = _flattened(pl.read_ndjson(block, schema=_as_text(nested.schema)))
        keys.update(frame.columns)
        rows, filled = rows + len(frame), filled + sum(map(pl.Series.count, frame))
        _check_density(file, rows, len(keys), filled)
        yield Batch(frame, lines, original)


def _as_text(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: pl.Struct(_as_text(dtype.to_schema())) if isinstance(dtype, pl.Struct) else pl.String
        for name, dtype in schema.items()
    }


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """The keys of a nested object become columns, such as flow.bytes."""
    leaves = [leaf for cells in frame for leaf in _leaves(cells)]
    names = column_names([cells.name for cells in leaves])
    return pl.DataFrame(dict(zip(names, leaves, strict=True)))


def _leaves(cells: pl.Series) -> Iterator[pl.Series]:
    if not isinstance(cells.dtype, pl.Struct):
        yield cells
        return
    for inner in cells.struct.unnest():
        yield from _leaves(inner.alias(f"{cells.name}.{inner.name}"))


def _check_keys(file: File, text: str) -> None:
    """Polars makes a column of every key, at any depth, so they are counted before it starts."""
    # A twentieth of the text shows whether there are many keys, or rare ones.
    sample = "\n,".join(text[start : start + 1000] for start in range(0, len(text), 20_000))
    counts = _keys(sample).unique_counts()
    if len(counts) > limits.SPARSEST or (counts == 1).any():
        keys = _keys(text)
        rows = pl.Series([text]).str.count_matches(_NEXT_RECORD).item() + 1
        _check_density(file, rows, keys.n_unique(), len(keys))


def _keys(text: str) -> pl.Series:
    return pl.Series([text]).str.extract_all(_KEY).item()


def _check_density(file: File, rows: int, keys: int, filled: int) -> None:
    if limits.is_too_sparse(rows, keys, filled):
        raise FileError(
            f"{file.name} has {keys:,} different keys, and a record has under 1 in "
            f"{limits.SPARSEST} of them, which is the limit. If the keys are data, such as ids or "
            'dates, write them as values: {"name": "key7", "value": 1}.'
        )


def _parse_array(file: File, text: str) -> pl.DataFrame:
    _check_keys(file, text)
    try:
        return pl.read_json(text.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        return pl.read_json(json.dumps(_loads(text)).encode(), infer_schema_length=None)


def _parse_lines(file: File, text: pl.Series, lines: np.ndarray) -> tuple[bytes, pl.DataFrame]:
    """The lines as Polars takes them, and their records."""
    _check_keys(file, joined := text.str.join("\n").item())
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_ndjson(block := joined.encode(), infer_schema_length=None)
        if len(frame) == len(lines):
            return block, frame
    block = "\n".join(_strict(file, *line) for line in zip(text, lines, strict=True)).encode()
    return block, pl.read_ndjson(block, infer_schema_length=None)


def _strict(file: File, line: str, number: int) -> str:
    with suppress(ValueError):
        if isinstance(record := _loads(line), dict):
            return json.dumps(record)
    raise file.bad_line(number, line, "a JSON object")


def _loads(text: str) -> Any:
    """JSON without the NaN and Infinity that Python writes and Polars refuses."""
    return json.loads(text, parse_constant=lambda word: None if word == "NaN" else word)

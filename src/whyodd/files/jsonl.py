"""JSON Lines, and a JSON array of records."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from whyodd.errors import FileError
from whyodd.files import limits
from whyodd.files.batches import Batch
from whyodd.files.streams import File

_KEY = r'"[^"\n]*"\s*:'
_NEXT_RECORD = r"\}\s*[,\n]\s*\{"


def read_json(file: File) -> Iterator[Batch]:
    if file.start(4096).lstrip().startswith("["):
        yield Batch(_parse_array(file, file.text()))
        return
    line, keys, rows, filled = 1, set(), 0, 0
    for text in file.blocks():
        text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        if not text.isspace():
            _check_keys(file, text)
            frame = _parse_lines(file, text, line)
            keys.update(frame.columns)
            rows, filled = rows + len(frame), filled + sum(map(pl.Series.count, frame))
            _check_density(file, rows, len(keys), filled)
            yield Batch(frame)
        line += text.count("\n")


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


def _parse_lines(file: File, text: str, first_line: int) -> pl.DataFrame:
    try:
        return pl.read_ndjson(text.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        lines = enumerate(text.split("\n"), first_line)
        text = "\n".join(_strict(file, line, number) for number, line in lines if line.strip())
        return pl.read_ndjson(text.encode(), infer_schema_length=None)


def _strict(file: File, line: str, number: int) -> str:
    try:
        record = _loads(line)
    except ValueError:
        record = None
    if not isinstance(record, dict):
        raise FileError(
            f"Line {number:,} of {file.name} is not a JSON object: {line[:60]!r}. "
            "Mend or remove that line, or export the file again if it was cut short."
        )
    return json.dumps(record)


def _loads(text: str) -> Any:
    """JSON without the NaN and Infinity that Python writes and Polars refuses."""
    return json.loads(text, parse_constant=lambda word: None if word == "NaN" else word)

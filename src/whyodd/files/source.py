"""A table that was read once, and can be gone through often, whether or not it fits in memory."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from whyodd.files.arrow import from_arrow
from whyodd.files.batches import Batch, Reading, size_of, stacked
from whyodd.files.dictionary import FEWEST_ROWS, MOST_BYTES, CodedFrame, Dictionary
from whyodd.files.spool import Spool


class Originals:
    """For a copy: all rows as they are stored, so that 1.50 is not 1.5, and spaces stay."""

    def __init__(self) -> None:
        self._stored = Spool[Any]()
        self._schemas: list[Any] = []

    def keep(self, batch: Batch) -> Batch:
        rows = batch.frame if batch.original is None else batch.original
        if (schema := (type(rows), rows.schema)) not in self._schemas:
            self._schemas.append(schema)
        self._stored.append(rows, size_of(batch.frame))
        return batch

    def __iter__(self) -> Iterator[Any]:
        """Frames or Arrow tables. If their types differ, they are merged."""
        if len(self._schemas) == 1:
            return iter(self._stored)
        template = stacked([from_arrow(rows).clear() for rows in self._stored])
        return (stacked([template, from_arrow(rows)]) for rows in self._stored)


class Source:
    """Keeps the rows in a compact form: text that repeats is held as codes into a dictionary."""

    def __init__(
        self,
        name: str,
        batches: Iterable[Batch],
        reading: Reading | None = None,
        originals: Originals | None = None,
    ) -> None:
        self.name, self.reading = name, reading or Reading()
        self.originals = originals or Originals()  # filled only if a copy was asked for
        self._rows = 0
        self._dictionaries: dict[str, Dictionary] = {}
        self._stored = Spool[tuple[Batch, list[str]]]()  # with the names of its coded columns
        self._template = pl.DataFrame()  # no rows, and types that can hold those of every batch
        for batch in batches:
            self._append(batch)

    def __len__(self) -> int:
        return self._rows

    @property
    def names(self) -> list[str]:
        return self._template.columns

    def batches(self) -> Iterator[Batch]:
        """All rows in order, with the same types in every batch."""
        for batch, names in self._stored:
            frame = batch.frame
            coded = {name: (self._dictionaries[name], frame[name].to_numpy()) for name in names}
            texts = [dictionary.values.gather(codes) for dictionary, codes in coded.values()]
            frame = stacked([self._template, frame.with_columns(texts)])
            yield Batch(CodedFrame.of(frame, coded), batch.lines)

    def with_files(self, findings: pl.DataFrame) -> pl.DataFrame:
        """Of several files: `findings` with the `file` of each `row`, before its line."""
        if not self.reading.files:
            return findings
        names, rows = zip(*self.reading.files, strict=True)
        places = np.searchsorted(np.cumsum(rows), findings["row"].to_numpy(), "right")
        taken = "file"
        while taken in findings:  # by a column of the table
            taken = f"input_{taken}"
        findings = findings.rename({"file": taken}, strict=False)
        return findings.insert_column(1, pl.Series("file", names).gather(places))

    def _append(self, batch: Batch) -> None:
        frame, encoded = batch.frame, []
        self._rows += len(frame)
        self._template = stacked([self._template, frame.clear()])
        for text in frame.select(pl.col(pl.String)) if len(frame) >= FEWEST_ROWS else ():
            if text.name not in self._dictionaries:
                self._dictionaries[text.name] = Dictionary(text.name, MOST_BYTES / frame.width)
            if (codes := self._dictionaries[text.name].encode(text)) is not None:
                encoded.append(codes)
        frame, names = frame.with_columns(encoded), [codes.name for codes in encoded]
        self._stored.append((Batch(frame, batch.lines), names), size_of(frame))

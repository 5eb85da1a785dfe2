"""Several files as one table. Each is read in its own way, and columns are matched by name."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from whyodd.errors import FileError
from whyodd.files.arrow import from_arrow
from whyodd.files.batches import Batch, Reading
from whyodd.files.formats import read_part
from whyodd.files.limits import EmptyError
from whyodd.files.names import listing, loose_name
from whyodd.files.places import Part, short_names


def read_several(parts: list[Part], reading: Reading) -> Iterator[Batch]:
    """Every row has a line. In a format without lines, that is its number in its file, from 1."""
    notes: dict[str, list[str]] = defaultdict(list)  # each with the files that it is about
    first: tuple[Part, list[str]] | None = None
    are_csv = []
    for part, short_name in zip(parts, short_names(parts), strict=True):
        of_part, rows = replace(reading, notes=[], files=[]), 0
        names: dict[str, None] = {}  # in their order
        with suppress(EmptyError):
            for batch in read_part(part, of_part):
                batch = _renamed(batch, first[1] if first else [])
                lines = (
                    np.arange(len(batch.frame)) + rows + 1 if batch.lines is None else batch.lines
                )
                yield replace(batch, lines=lines)
                rows += len(batch.frame)
                names |= dict.fromkeys(batch.frame.columns)
        for note in of_part.notes if rows else ["No rows of data."]:
            notes[note].append(short_name)
        if rows:
            first = first or (part, list(names))
            _check_columns(*first, part, list(names), of_part.has_optional_columns)
            reading.files.append((short_name, rows))
            are_csv.append(of_part.is_csv)
    reading.is_csv = all(are_csv)
    for note, files in notes.items():
        more = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
        reading.note(f"{files[0]}{more}: {note}")


def _renamed(batch: Batch, known: list[str]) -> Batch:
    """With each column spelled as in the first file. Letter case and spacing do not count."""
    frame, original = batch.frame, batch.original
    absent = {loose_name(name): name for name in known if name not in frame}
    new_names = {
        name: absent.pop(loose_name(name))
        for name in frame.columns
        if loose_name(name) in absent and name not in known
    }
    # Arrow's own types are kept if they can be. Unnamed empty columns are no part of the table.
    if original is not None and (new_names or isinstance(original, type(frame))):
        original = from_arrow(original)[frame.columns].rename(new_names)
    return Batch(frame.rename(new_names), batch.lines, original)


def _check_columns(
    first: Part, expected: list[str], part: Part, names: list[str], are_optional: bool
) -> None:
    shared = set(expected) & set(names)
    if are_optional and 2 * len(shared) >= min(len(expected), len(names)):
        return
    differences = [
        f"only {file.name} has {listing(only)}"
        for file, columns in ((first, expected), (part, names))
        if (only := [name for name in columns if name not in shared])
    ]
    if differences:
        raise FileError(
            f"The columns of {first.name} and {part.name} differ: {', and '.join(differences)}. "
            "Give them the same names, or read the files apart."
        )

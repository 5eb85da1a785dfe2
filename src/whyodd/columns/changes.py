"""What a mend does to one cell."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from whyodd.errors import WhyoddError


class Change(NamedTuple):
    """One cell's new value, as text."""

    row: int
    place: int  # of its column
    old: str  # as a reason quotes it
    new: str | None  # None empties the cell
    origin: str  # what an error should name: "cells.csv, line 3"


@contextmanager
def blamed_on(origin: str) -> Iterator[None]:
    """Name the line that an error inside is about."""
    try:
        yield
    except WhyoddError as error:
        raise type(error)(f"{origin}: {error}") from error

"""A finding about a set of rows."""

from typing import Any, NamedTuple


class Episode(NamedTuple):
    first_row: int | None  # None where the trouble is that rows are absent
    last_row: int | None
    start: float  # seconds since 1970, or a log's own count; NaN without a time
    end: float
    rows: int
    score: float
    columns: list[str]
    reason: str
    kind: str
    where: str | None = None  # names the set, as in "vendor is Acme"; None for the whole table
    # These two are a log's.
    machine: Any = None
    key: int = 0  # the machine's hash

    @property
    def pattern(self) -> str:
        """What the pattern of its rows is called, if they are flagged."""
        return f"{self.kind} of {' and '.join(self.columns)}"

    def explains(self, other: "Episode") -> bool:
        """Whether these rows of one actor make up much of a load that has changed."""
        is_part = self.where is not None and other.where is None and 4 * self.rows >= other.rows > 0
        has_rows = self.first_row is not None and other.first_row is not None
        return is_part and has_rows and self.start <= other.end and other.start <= self.end

"""What the user says about the columns, which overrules what is inferred."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from whyodd.errors import ColumnError
from whyodd.files.names import listing


@dataclass(frozen=True)
class Hints:
    """The column options. Each is named after its command-line twin."""

    id: str | None = None
    label: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    date: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    day_first: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ColumnError(
                f"{self.decimal!r} is no decimal mark. Give --decimal (decimal=) '.' or ','."
            )

    def roles(self, names: Sequence[str]) -> dict[str, str]:
        """The option that names each hinted column, checked against the table's `names`."""
        roles: dict[str, str] = {}
        for option in ("id", "label", "ignore", "categorical", "numeric", "date"):
            given = getattr(self, option) or ()
            for name in [given] if isinstance(given, str) else given:
                earlier = roles.setdefault(find_column(name, names), option)
                # An id or a label is not learned from anyway, so ignoring it too is no conflict.
                if earlier != option and option != "ignore":
                    raise ColumnError(
                        f"Column {name!r} is given to both --{earlier} and --{option} "
                        f"({earlier}= and {option}=). Keep one."
                    )
        return roles


def find_column(name: str, names: Iterable[str]) -> str:
    """Return `name` if it is one of `names`, or raise a ColumnError that suggests the nearest."""
    name, names = str(name), list(names)
    if name in names:
        return name
    nearest = nearest_name(name, names)
    remedy = f"Did you mean {nearest!r}?" if nearest else f"The columns are {listing(names)}."
    raise ColumnError(f"There is no column {name!r}. {remedy}")


def nearest_name(name: str, names: Iterable[str]) -> str | None:
    """The name that `name` is probably a misspelling of."""
    lowered = {other.lower(): other for other in names}
    matches = difflib.get_close_matches(name.lower(), lowered, n=1)
    return lowered[matches[0]] if matches else None


def listed(parts: Sequence[str], word: str) -> str:
    """Parts of a sentence: "a, b and c"."""
    return f"{', '.join(parts[:-1])} {word} {parts[-1]}" if len(parts) > 1 else parts[0]

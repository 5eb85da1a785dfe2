"""Column names that are all there and all different."""

from collections.abc import Sequence


def is_pattern(name: str) -> bool:
    """Whether Polars would take the name for a wildcard or a regular expression."""
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def loose_name(name: str) -> str:
    """What the spellings of one name share: letter case and spacing do not count."""
    return "".join(name.casefold().replace("_", " ").split())


def listing(names: Sequence[str], most: int = 8) -> str:
    """Names for a message, quoted and cut short."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def column_names(header: Sequence[str | None]) -> list[str]:
    """Blank names become x0, x1, … by position, and repeats become price_2, price_3, ….

    A name that Polars would take for a pattern is put in brackets.
    """
    header = [f"({name})" if name and is_pattern(name) else name for name in header]
    taken, names = set(header), {}
    for position, given in enumerate(header):
        name = stem = given or f"x{position}"
        repeat = 1
        while name in names or (name != given and name in taken):
            repeat += 1
            name = f"{stem}_{repeat}"
        names[name] = position
    return list(names)

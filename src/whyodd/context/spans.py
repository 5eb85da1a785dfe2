"""Lengths of time, as people say them."""

_UNITS = ("year", 31_557_600), ("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1)


def duration(seconds: float, is_dated: bool = True) -> str:
    """A log that is timed by a plain count has no unit.

    >>> duration(60_300), duration(3600), duration(0.25), duration(12, is_dated=False)
    ('17 hours', '1 hour', '0.25 seconds', '12 counts')
    """
    fitting = (unit for unit in _UNITS if seconds >= 2 * unit[1] or seconds == unit[1])
    name, size = next(fitting, _UNITS[-1]) if is_dated else ("count", 1)
    count = float(f"{seconds / size:.2g}") if seconds < 10 * size else round(seconds / size)
    return f"{count:,g} {name}{'s' * (count != 1)}"


def every(seconds: float, is_dated: bool = True) -> str:
    """To follow "every": "hour", or "5 minutes"."""
    return duration(seconds, is_dated).removeprefix("1 ")

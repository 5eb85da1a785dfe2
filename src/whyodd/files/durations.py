"""Lengths of time as a spreadsheet shows them: 30:15, or 30:15:00."""

import polars as pl

DURATION = r"^(-?)([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?$"


def spell_duration(seconds: float) -> str:
    minutes, microseconds = divmod(round(abs(seconds) * 1e6), 60_000_000)
    rest = f"{microseconds / 1e6:09.6f}".removesuffix(".000000")
    return f"{'-' if seconds < 0 else ''}{minutes // 60}:{minutes % 60:02}:{rest}"


def read_durations(text: pl.Series) -> pl.Series:
    """In seconds; null where the text is no duration."""
    parts = text.str.strip_chars().str.extract_groups(DURATION).struct.unnest()
    hours, minutes, seconds = parts[:, 1:].cast(pl.Float64)
    length = hours * 3600 + minutes * 60 + seconds.fill_null(0)
    return (-length).zip_with(parts[:, 0] == "-", length).alias(text.name)

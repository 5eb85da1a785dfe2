"""A verdicts file: the report's download, a filled-in workbook, or a list typed by hand."""

import os
from contextlib import suppress

import polars as pl

from whyodd.errors import FileError
from whyodd.files.batches import Batch, join
from whyodd.files.reading import open_table
from whyodd.files.source import Source

SHEET, PATTERNS_SHEET, EPISODES_SHEET = "Findings", "Patterns", "Episodes"
VERDICT, PATTERN, EPISODE = "verdict", "pattern", "episode_reason"
EXAMPLE_ROW = "example_row"  # with its code, it ties a pattern's line to the table
_PROBLEM = """problem, problems, p, bad, wrong, error, issue, fraud, outlier, anomaly, invalid,
    real, real problem, not ok, not fine, nok, true positive, tp, true, t, yes, y, 1"""
_FINE = """fine, f, ok, okay, good, normal, valid, legit, legitimate, expected, no problem,
    not a problem, false alarm, false positive, fp, false, no, n, 0"""
SPELLINGS = {
    word.strip(): is_problem
    for words, is_problem in ((_PROBLEM, True), (_FINE, False))
    for word in words.split(",")
}


def read_verdict_file(path: str | os.PathLike[str]) -> dict[str, Batch]:
    """The lines that have a verdict, which is True for a problem. Names are in lower case.

    They are listed under what an error should call their file or sheet.
    """
    try:
        sources = {f"{path}": open_table(path, sheet=SHEET, header=True)}
    except FileError:  # it is not our workbook
        sources = {f"{path}": open_table(path, header=True)}
    for sheet in (PATTERNS_SHEET, EPISODES_SHEET):
        with suppress(FileError):
            sources[f"{path}, sheet {sheet}"] = open_table(path, sheet=sheet, header=True)
    # The Patterns sheet of release 0.2.0 has no column for verdicts.
    parts = {where: _verdicts(where, source) for where, source in sources.items()}
    found = {where: part for where, part in parts.items() if part is not None}
    if not found:
        raise FileError(f"{path} has no column {VERDICT!r}. Add one, with problem or fine.")
    if not any(len(part.frame) for part in found.values()):
        raise FileError(f"{path} has no verdict yet. Write problem or fine under {VERDICT!r}.")
    return {where: part for where, part in found.items() if len(part.frame)}


def _verdicts(where: str, source: Source) -> Batch | None:
    """None if there is no column for them."""
    whole = join(source.batches())
    # Of two names that differ only in case, the first counts.
    columns = {name_key(series.name): series for series in reversed(whole.frame.get_columns())}
    if "first_row" in columns:  # a list of episodes
        columns = {"row": columns["first_row"]} | columns
        if "reason" in columns:  # which tells of many rows
            columns[EPISODE] = columns.pop("reason")
    if VERDICT not in columns:
        return None
    lines = (
        pl.int_range(1, len(whole.frame) + 1, eager=True) if whole.lines is None else whole.lines
    )
    typed = columns[VERDICT].cast(pl.String).fill_null("").str.strip_suffix(".0")
    words = typed.str.normalize("NFKC").str.to_lowercase()
    words = words.str.replace_all(r"[\s_.!-]+", " ").str.strip_chars()
    columns[VERDICT] = words.replace_strict(SPELLINGS, default=None, return_dtype=pl.Boolean)
    if len(unknown := (columns[VERDICT].is_null() & (words != "")).arg_true()):
        raise FileError(
            f"{where}, line {lines[unknown[0]]}: {typed[unknown[0]]!r} is no verdict. "
            "Write problem or fine, or leave it empty."
        )
    given = columns[VERDICT].is_not_null()
    return Batch(pl.DataFrame(columns).filter(given), pl.Series(lines).filter(given).to_numpy())


def name_key(name: str) -> str:
    return "_".join(name.casefold().split())
